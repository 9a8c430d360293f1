/* The compact forms of regions and of happens-before, against plain tables. */
#include "model/clock.h"
#include "model/region.h"
#include "shell.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPACE = 512,
    COMMANDS = 400,
    QUEUES = 3
};

static size_t below(size_t limit)
{
    static unsigned seed = 1;
    return (size_t)rand_r(&seed) % limit;
}

static Region random_region(bool bytes[SPACE])
{
    const size_t origin[] = {below(24), below(2), below(2)};
    const size_t extent[] = {1 + below(5), 1 + below(4), 1 + below(3)};
    const size_t row = extent[0] + below(7);
    const size_t slice = row * extent[1] + below(20);
    memset(bytes, 0, SPACE);
    for (size_t z = origin[2]; z < origin[2] + extent[2]; z++) {
        for (size_t y = origin[1]; y < origin[1] + extent[1]; y++) {
            memset(&bytes[z * slice + y * row + origin[0]], true, extent[0]);
        }
    }
    return region_rect(origin, extent, row, slice);
}

static void regions_agree_with_their_bytes(void **state)
{
    (void)state;
    for (int round = 0; round < 30000; round++) {
        bool in_a[SPACE];
        bool in_b[SPACE];
        const Region a = random_region(in_a);
        const Region b = random_region(in_b);
        bool overlap = false;
        bool covers = true;
        for (size_t i = 0; i < SPACE; i++) {
            overlap = overlap || (in_a[i] && in_b[i]);
            covers = covers && (in_a[i] || !in_b[i]);
        }
        assert_int_equal(regions_overlap(&a, &b), overlap);
        assert_true(covers || !region_covers(&a, &b));
        assert_true(region_covers(&a, &a));
    }
}

static void unite(bool *set, const bool *other)
{
    for (size_t i = 0; i < COMMANDS; i++) {
        set[i] = set[i] || other[i];
    }
}

static void clocks_agree_with_reachability(void **state)
{
    (void)state;
    static Clock clocks[COMMANDS];
    static Stamp stamps[COMMANDS];
    static bool follows[COMMANDS][COMMANDS];
    static bool complete[COMMANDS];
    for (size_t next = 0; next < COMMANDS; next++) {
        for (size_t waits = next == 0 ? 0 : below(3); waits > 0; waits--) {
            const size_t earlier = next - 1 - below(next < 12 ? next : 12);
            clock_join(&clocks[next], &clocks[earlier]);
            unite(follows[next], follows[earlier]);
        }
        stamps[next] = clock_advance(&clocks[next], below(QUEUES));
        follows[next][next] = true;
        for (size_t i = 0; i <= next; i++) {
            assert_int_equal(stamp_precedes(stamps[i], &clocks[next]),
                             follows[next][i] || complete[i]);
        }
        if (below(4) == 0) {
            const size_t awaited = next - below(next < 20 ? next + 1 : 20);
            clock_complete(&clocks[awaited]);
            unite(complete, follows[awaited]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(regions_agree_with_their_bytes),
                                       cmocka_unit_test(clocks_agree_with_reachability)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
