/* Reductions on the host, by other means than the library's, and numbers that are hard to add. */
#ifndef HALO_TEST_REDUCE_REFERENCE_H
#define HALO_TEST_REDUCE_REFERENCE_H

#include "support.h"

enum {
    PLACES = 4400 /* from below the least product of doubles to above the greatest */
};

/* A count for each power of two. Start it as zeros. */
typedef struct long_sum {
    int64_t counts[PLACES];
    double not_finite;
} long_sum;

void add_product(long_sum *sum, double a, double b);

/* The C library rounds the sum, from its hexadecimal digits. */
double nearest_double(const long_sum *sum);
float nearest_float(const long_sum *sum);

/* Either sign, random digits, and an exponent between the two. */
double random_number(test_random *random, int least_exponent, int greatest_exponent, bool single);

/* Fails unless the two have the same bits, or are both NaN. */
#define assert_same(actual, expected) check_same((actual), (expected), __FILE__, __LINE__)
void check_same(double actual, double expected, const char *file, int line);

/* A field with one ghost all round, and the whole grid's `values` if they are given. */
halo_field *field_of(halo_grid *grid, halo_type type, const double *values, size_t count);

#endif
