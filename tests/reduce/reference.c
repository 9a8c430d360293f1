#include "reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PLACE_OF_ONE = 2260,
    TEXT_SIZE = PLACES / 4 + 16
};

/* Long multiplication, bit by bit. */
void add_product(long_sum *sum, double a, double b)
{
    if (!isfinite(a) || !isfinite(b)) {
        sum->not_finite += a * b;
        return;
    }
    int exponents[2];
    const uint64_t a_bits = (uint64_t)ldexp(frexp(fabs(a), &exponents[0]), 53);
    const uint64_t b_bits = (uint64_t)ldexp(frexp(fabs(b), &exponents[1]), 53);
    int64_t *counts = sum->counts + PLACE_OF_ONE + exponents[0] + exponents[1] - 106;
    for (int j = 0; j < 53; j++) {
        for (int i = 0; (b_bits >> j & 1) != 0 && i < 53; i++) {
            counts[i + j] += (int64_t)(a_bits >> i & 1) * ((a < 0) == (b < 0) ? 1 : -1);
        }
    }
}

/* Writes `sign` times the sum, and tells whether that worked, which it does unless it is below 0.
 */
static bool spell(const long_sum *sum, int sign, char text[TEXT_SIZE])
{
    char digits[PLACES / 4 + 1] = "";
    int64_t carry = 0;
    for (int place = 0; place < PLACES; place += 4) {
        for (int bit = 0; bit < 4; bit++) {
            carry += sign * sum->counts[place + bit] * (1 << bit);
        }
        const int64_t digit = (carry % 16 + 16) % 16;
        digits[(PLACES - place) / 4 - 1] = "0123456789abcdef"[digit];
        carry = (carry - digit) / 16;
    }
    snprintf(text, TEXT_SIZE, "%c0x%sp-%d", sign < 0 ? '-' : '+', digits, PLACE_OF_ONE);
    return carry == 0;
}

double nearest_double(const long_sum *sum)
{
    char text[TEXT_SIZE];
    assert_true(spell(sum, 1, text) || spell(sum, -1, text));
    return sum->not_finite != 0 ? sum->not_finite : strtod(text, NULL);
}

float nearest_float(const long_sum *sum)
{
    char text[TEXT_SIZE];
    assert_true(spell(sum, 1, text) || spell(sum, -1, text));
    return sum->not_finite != 0 ? (float)sum->not_finite : strtof(text, NULL);
}

double random_number(test_random *random, int least_exponent, int greatest_exponent, bool single)
{
    const int exponent =
        least_exponent +
        (int)random_between(random, 0, (uint32_t)(greatest_exponent - least_exponent));
    const int width = single ? 23 : 52;
    const double fraction = ldexp((double)(random_next(random) >> (64 - width)), -width);
    const double number = ldexp(1 + fraction, exponent) * (random_one_in(random, 2) ? 1 : -1);
    return single ? (float)number : number;
}

void check_same(double actual, double expected, const char *file, int line)
{
    if (isnan(expected) ? !isnan(actual)
                        : (halo_scalar){actual}.u64 != (halo_scalar){expected}.u64) {
        print_error("%a is not %a\n", actual, expected);
        _fail(file, line);
    }
}

halo_field *field_of(halo_grid *grid, halo_type type, const double *values, size_t count)
{
    halo_field *field = NULL;
    const halo_field_desc desc = {sizeof desc, .type = type, .ghost = {{1, 1}, {1, 1}, {1, 1}}};
    assert_ok(halo_field_create(&field, grid, &desc));
    float *floats = allocate(count, sizeof *floats);
    for (size_t i = 0; i < count; i++) {
        floats[i] = (float)values[i];
    }
    if (values != NULL) {
        assert_ok(halo_field_write(field, NULL, type == HALO_FLOAT32 ? (void *)floats : values));
    }
    free(floats);
    return field;
}
