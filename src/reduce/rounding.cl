/* Rounding an exact sum. This is both C and OpenCL C, so that host and devices round alike. Its
 * user defines u64, i64, and SPACE as the address space of a total.
 *
 * A total has two words for each row of a tally: the sum of its slots' low halves, and ROWS further
 * on that of their high halves. So any number of totals can be added without overflow. */
enum {
    ROWS = 68,
    INFINITY_ROW = 66,
    DIGITS = INFINITY_ROW + 2
};

/* Its value is bits * 2^(place - 1074). The lowest bit may stand for any that were dropped. */
typedef struct {
    bool negative, infinite, nan;
    u64 bits;
    int place;
} number;

/* The bits of the nearest float or double; ties go to the even one. */
static u64 encode(number value, const bool single)
{
    const int width = single ? 23 : 52;
    const int least_place = single ? 1074 - 149 : 0;
    const u64 infinity = (u64)(single ? 0xff : 0x7ff) << width;
    const u64 sign = (u64)value.negative << (single ? 31 : 63);
    const u64 top_bit = (u64)1 << 63;
    if (value.nan) {
        return infinity | (u64)1 << (width - 1);
    }
    if (value.infinite || value.bits == 0) {
        return sign | (value.infinite ? infinity : 0);
    }
    for (; value.bits < top_bit; value.place--) {
        value.bits <<= 1;
    }
    const bool normal = value.place + 63 - width > least_place;
    const int dropped = normal ? 63 - width : least_place - value.place;
    if (dropped > 64) {
        return sign;
    }
    const u64 kept = value.bits >> 1 >> (dropped - 1);
    const u64 rest = value.bits << (64 - dropped);
    /* The leading bit, and any carry from rounding, add to the exponent as they should. */
    const u64 rounded = ((u64)(value.place + dropped - least_place) << width) + kept +
                        (rest > top_bit || (rest == top_bit && kept % 2 == 1));
    return sign | (rounded < infinity ? rounded : infinity);
}

/* Stores the 32-bit digits of `sign` times the sum, and tells whether that is negative. */
static bool carry_through(SPACE const u64 *total, const i64 sign, unsigned digits[DIGITS])
{
    i64 carry = 0;
    for (int row = 0; row < DIGITS; row++) {
        const u64 low = row < INFINITY_ROW ? total[row] : 0;
        const u64 high = row > 0 && row <= INFINITY_ROW ? total[ROWS + row - 1] : 0;
        carry += sign * (i64)(low + high);
        digits[row] = (unsigned)carry;
        carry = (carry - digits[row]) / ((i64)1 << 32);
    }
    return carry < 0;
}

static number read_sum(SPACE const u64 *total)
{
    const bool above = (total[INFINITY_ROW] | total[ROWS + INFINITY_ROW]) != 0;
    const bool below = (total[INFINITY_ROW + 1] | total[ROWS + INFINITY_ROW + 1]) != 0;
    number sum = {below, above || below, above && below, 0, 0};
    unsigned digits[DIGITS];
    if (sum.infinite) {
        return sum;
    }
    sum.negative = carry_through(total, 1, digits);
    if (sum.negative) {
        carry_through(total, -1, digits);
    }
    /* Digits shift in from the top for as long as they fit, and then what fits of one more. */
    int row = DIGITS;
    while (row > 0 && sum.bits >> 32 == 0) {
        sum.bits = sum.bits << 32 | digits[--row];
    }
    for (sum.place = 32 * row; row > 0 && sum.bits >> 63 == 0; sum.place--) {
        sum.bits = sum.bits << 1 | digits[row - 1] >> 31;
        digits[row - 1] <<= 1;
    }
    while (row > 0) {
        sum.bits |= digits[--row] != 0;
    }
    return sum;
}
