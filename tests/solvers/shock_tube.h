/* The exact solution of Sod's shock tube on [0, 1], for a gamma of 1.4. */
#ifndef HALO_TEST_SHOCK_TUBE_H
#define HALO_TEST_SHOCK_TUBE_H

/* Until the shock meets the wall, at a time of 0.285. */
double shock_tube_density(double x, double time);

/* Between that wall and the shock that it has reflected. */
double shock_tube_density_at_wall(void);

#endif
