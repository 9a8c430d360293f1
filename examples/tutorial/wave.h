/* Ripples on a pond that wraps round in x, has walls in y, and is slower in a lens at its centre.
 */
#ifndef TUTORIAL_WAVE_H
#define TUTORIAL_WAVE_H

#define NX 96
#define NY 64
#define STEPS 150

/*
 * Each starts from the resting `height`, and leaves there the height after STEPS steps.
 * `speed2` is the square of the waves' speed, in cells per step. Both are NY rows of NX cells.
 */
void wave_single(float *height, const float *speed2, float damping);
/* Also returns the greatest height. */
double wave_ported(float *height, const float *speed2, float damping);

#endif
