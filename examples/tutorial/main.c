/* Runs the wave on one device and on four parts, and fails unless they agree in every cell. */
#include "example.h"
#include "wave.h"

#include <math.h>
#include <stdio.h>

#define DAMPING 0.002f

static float single[NX * NY], ported[NX * NY], speed2[NX * NY];

/* A drop falls off centre, so that its ripples meet every wall and cut at a different time. */
static void set_up(void)
{
    for (int y = 0; y < NY; y++) {
        for (int x = 0; x < NX; x++) {
            const int i = y * NX + x;
            const double from_drop = hypot(x - 0.3 * NX, y - 0.4 * NY);
            single[i] = ported[i] = (float)(1 / (1 + pow(from_drop / 3, 4)));
            speed2[i] = hypot(x - 0.5 * NX, y - 0.5 * NY) < 0.2 * NY ? 0.1f : 0.4f;
        }
    }
}

int main(void)
{
    set_up();
    wave_single(single, speed2, DAMPING);
    const double crest = wave_ported(ported, speed2, DAMPING);

    float expected_crest = -INFINITY;
    for (int i = 0; i < NX * NY; i++) {
        if (ported[i] != single[i]) {
            example_fail("cell (%d, %d) is %.9g, not %.9g", i % NX, i / NX, ported[i], single[i]);
        }
        expected_crest = fmaxf(expected_crest, single[i]);
    }
    if (crest != expected_crest) {
        example_fail("the highest crest is %.9g, not %.9g", crest, expected_crest);
    }
    printf("%d steps: all %d cells match one device; the highest crest is %.4f\n", STEPS, NX * NY,
           crest);
    return 0;
}
