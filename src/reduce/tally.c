#include "reduce/tally.h"

#include "base/arithmetic.h"
#include "cl/buffer.h"
#include "rounding.cl.h"
#include "tally.cl.h"
#include "total.cl.h"

typedef uint64_t u64;
typedef int64_t i64;
#define SPACE
#include "reduce/rounding.cl"

/* The first three mirror tally.cl. */
enum {
    CPU_SLOTS = 64,
    GPU_SLOTS = 4096,
    RESULT_WORDS = 16,
    GROUP_SIZE = 256
};

/* The parameters of total.cl's kernels. */
enum {
    ORDERS,
    TOTALS,
    TALLIES,
    INS = TALLIES + HL_MOST_TOTALS,
    OUTS = INS + HL_MOST_TOTALS,
    SHARED = OUTS + HL_MOST_TOTALS
};

const char *hl_tally_source(void)
{
    return tally_cl;
}

halo_status hl_tally_create(hl_part *part, cl_mem *tally)
{
    const size_t slots = hl_is_cpu(&part->device) ? CPU_SLOTS : GPU_SLOTS;
    const size_t bytes = (RESULT_WORDS + slots * HL_TALLY_ROWS) * sizeof(uint64_t);
    HL_TRY(hl_buffer_create(part, bytes, HL_ON_DEVICE, tally));
    hl_command command;
    return HL_ENQUEUE(command, &part->compute, NULL, (hl_label){0}, clEnqueueFillBuffer, *tally,
                      &(uint32_t){0}, sizeof(uint32_t), 0, bytes);
}

/* Unlike a write, a fill takes its pattern at once. */
halo_status hl_tally_set_result(hl_part *part, cl_mem tally, double result)
{
    const struct {
        double f64;
        float f32, padding;
    } both = {result, (float)result, 0};
    hl_command command;
    return HL_ENQUEUE(command, &part->compute, NULL, (hl_label){0}, clEnqueueFillBuffer, tally,
                      &both, sizeof both, 0, sizeof both);
}

halo_status hl_total_kernel_init(hl_kernel *kernel, hl_part *part, bool folds)
{
    hl_text source = {0};
    halo_status status = hl_text_append(&source, "#define HALO_CPU_ %d\n%s%s%s",
                                        hl_is_cpu(&part->device), tally_cl, rounding_cl, total_cl);
    if (status == HALO_OK) {
        /* Without -w, PoCL warns on the user's stderr of a loop that it did not unroll. */
        status =
            hl_kernel_init(kernel, part, source.items, "-w -Du64=ulong -Di64=long -DSPACE=local",
                           folds ? "fold" : "merge");
    }
    free(source.items);
    HL_TRY(status);
    HL_TRY(hl_kernel_declare(kernel, sizeof(hl_total_orders), false));
    for (size_t p = TOTALS; p < SHARED; p++) {
        HL_TRY(hl_kernel_declare(kernel, sizeof(cl_mem), false));
    }
    return hl_kernel_declare(kernel, sizeof(uint64_t[2][GROUP_SIZE]), true);
}

static void pass_buffers(hl_kernel *kernel, size_t first, const cl_mem *buffers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        hl_kernel_set(kernel, first + i, &buffers[i]);
    }
    /* A buffer left over from another launch would count as being in use. */
    for (uint32_t i = count; i < HL_MOST_TOTALS; i++) {
        const hl_parameter *unused = &kernel->parameters.items[first + i];
        if (memcmp(kernel->values.items + unused->offset, &(cl_mem){NULL}, sizeof(cl_mem)) != 0) {
            hl_kernel_set(kernel, first + i, &(cl_mem){NULL});
        }
    }
}

halo_status hl_total_launch(hl_kernel *kernel, const hl_total_job *job, cl_event *slot)
{
    const size_t items =
        hl_is_cpu(&kernel->part->device)
            ? 1
            : (size_t)hl_floor_power_of_two(hl_min(GROUP_SIZE, (int64_t)kernel->largest_group));
    const size_t groups = (size_t)job->count * (job->folds ? HL_TALLY_ROWS : 1);
    hl_kernel_update(kernel, ORDERS, &job->orders);
    hl_kernel_set(kernel, TOTALS, &job->totals);
    pass_buffers(kernel, TALLIES, job->tallies, job->count);
    pass_buffers(kernel, INS, job->ins, job->orders.ins);
    pass_buffers(kernel, OUTS, job->outs, job->orders.outs);
    return hl_kernel_launch(kernel, &(hl_range){{items, 1, groups}, {items, 1, 1}},
                            (hl_label){"reduce", kernel->name}, slot);
}

double hl_round_total(const uint64_t total[HL_TOTAL_WORDS])
{
    return (halo_scalar){.u64 = encode(read_sum(total), false)}.f64;
}
