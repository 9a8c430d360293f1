#include "geometry/strides.h"

#include "base/arithmetic.h"
#include "base/memory.h"

static int compare_strides(const void *left, const void *right)
{
    const hl_strided_loop *a = left;
    const hl_strided_loop *b = right;
    HL_ORDER_BY(a->stride[0], b->stride[0]);
    HL_ORDER_BY(a->stride[1], b->stride[1]);
    return 0;
}

static bool continues(const hl_strided_loop *inner, const hl_strided_loop *outer)
{
    return outer->stride[0] == inner->extent * inner->stride[0] &&
           outer->stride[1] == inner->extent * inner->stride[1];
}

size_t hl_merge_loops(hl_strided_loop *loops, size_t count)
{
    size_t kept = 0;
    hl_sort(loops, count, sizeof *loops, compare_strides);
    for (size_t i = 0; i < count; i++) {
        if (loops[i].extent == 1) {
            continue;
        }
        if (kept > 0 && continues(&loops[kept - 1], &loops[i])) {
            loops[kept - 1].extent *= loops[i].extent;
        } else {
            loops[kept++] = loops[i];
        }
    }
    return kept;
}

/* Tries each pass of the outermost loop that leaves the inner ones an offset within their span. */
/* NOLINTNEXTLINE(misc-no-recursion): one level per loop */
static bool reach(const hl_strided_loop *loops, size_t count, int64_t offset, int64_t *tries)
{
    if (count == 0) {
        return offset == 0;
    }
    const hl_strided_loop *outer = &loops[count - 1];
    const int64_t stride = outer->stride[0];
    int64_t span = 0;
    for (const hl_strided_loop *inner = loops; inner < outer; inner++) {
        span += (inner->extent - 1) * inner->stride[0];
    }
    const int64_t last = hl_min(hl_floor_divide(offset, stride), outer->extent - 1);
    for (int64_t pass = hl_max(hl_ceil_divide(offset - span, stride), 0); pass <= last; pass++) {
        if (--*tries < 0 || reach(loops, count - 1, offset - pass * stride, tries)) {
            return true;
        }
    }
    return false;
}

bool hl_loops_may_reach(hl_strided_loop *loops, size_t count, int64_t offset)
{
    int64_t tries = 1 << 16;
    size_t kept = 0;
    hl_sort(loops, count, sizeof *loops, compare_strides);
    for (size_t i = 0; i < count; i++) {
        if (loops[i].extent == 0) {
            return false;
        }
        /* Two loops of one stride reach what one longer loop does, which leaves few to try. */
        if (kept > 0 && loops[kept - 1].stride[0] == loops[i].stride[0]) {
            loops[kept - 1].extent += loops[i].extent - 1;
        } else if (loops[i].stride[0] > 0) {
            loops[kept++] = loops[i];
        }
    }
    return reach(loops, kept, offset, &tries);
}
