/* A solution of Poisson's equation on the unit square, and its source. It is 0 at x = 0 and 1, and
 * level at y = 0 and 1. */
#ifndef HALO_EXAMPLE_MANUFACTURED_H
#define HALO_EXAMPLE_MANUFACTURED_H

#include <math.h>
#include <stdint.h>

static inline double exact(double x, double y)
{
    return x * (1 - x) * exp(x) * y * y * (3 - 2 * y);
}

static inline double source(double x, double y)
{
    return x * exp(x) * ((x + 3) * y * y * (3 - 2 * y) - (1 - x) * (6 - 12 * y));
}

static inline double at_cell(double (*function)(double, double), uint64_t cell, uint64_t size)
{
    const uint64_t x = cell % size, y = cell / size;
    return function(((double)x + 0.5) / (double)size, ((double)y + 0.5) / (double)size);
}

#endif
