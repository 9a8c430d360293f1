#include "graph/style.h"

#include "graph/slabs.h"

const char *const hl_style_names[HL_STYLES] = {"shells", "whole", "slabs"};

/* Rounded from docs/performance.md. The choice depends on their ratios alone. */
enum {
    MEMORY_BYTES_PER_MICROSECOND = 3000000,
    TRIP_BYTES_PER_MICROSECOND = 25000, /* to the host and back */
    TRIP_MICROSECONDS = 20,
    LAUNCH_MICROSECONDS = 6
};

/* The time that the step's kernels take on the first part, if memory is what limits them. */
static uint64_t compute_microseconds(const hl_step *step)
{
    uint64_t bytes = 0;
    HL_EACH (const hl_stage, stage, step->stages) {
        const hl_box block = hl_stage_block(step, stage, 0);
        const hl_box cells =
            stage->kernel.has_box ? hl_box_intersection(&block, &stage->kernel.box) : block;
        HL_EACH (const hl_use, use, stage->uses) {
            const uint64_t visits = stage->kind == HL_KERNEL && stage->kernel.sides == 0
                                        ? (uint64_t)use->reads + use->writes
                                        : 0;
            bytes =
                hl_add(bytes, hl_multiply(hl_box_volume(&cells),
                                          visits * step->operands.items[use->operand].cell_bytes));
        }
    }
    return bytes / MEMORY_BYTES_PER_MICROSECOND;
}

static bool has_short_rows(const hl_step *step)
{
    const hl_box block = hl_step_block(step, 0);
    HL_EACH (const hl_stage, stage, step->stages) {
        if (stage->kind == HL_KERNEL &&
            !hl_is_long_row(stage->kernel.shapes, hl_box_size(&block, 0))) {
            return true;
        }
    }
    return false;
}

/* What the step's exchanges have in common. */
typedef struct {
    uint64_t bytes; /* of the largest, per part */
    bool any_transfer;
    bool cut[3]; /* a shell would be needed along this axis */
} traffic;

static void add_traffic(traffic *total, const hl_step *step, const hl_stage *stage)
{
    if (stage->kind != HL_EXCHANGE || !stage->exchange.has_messages) {
        return;
    }
    total->bytes = stage->exchange.bytes > total->bytes ? stage->exchange.bytes : total->bytes;
    total->any_transfer = total->any_transfer || !stage->exchange.moved_by_kernels;
    for (uint32_t part = 0; part < step->part_count; part++) {
        const hl_box block = hl_stage_block(step, stage, part);
        HL_EACH_AXIS (axis) {
            total->cut[axis] = total->cut[axis] || hl_box_size(&stage->exchange.unsent[part],
                                                               axis) < hl_box_size(&block, axis);
        }
    }
}

hl_choice hl_choose_style(const hl_step *step, hl_style forced)
{
    traffic total = {0};
    add_traffic(&total, step, &step->own[HL_ROUND]);
    HL_EACH (const hl_stage, stage, step->stages) {
        if (!step->deep) {
            add_traffic(&total, step, stage);
        }
    }
    if (step->no_overlap) {
        return (hl_choice){HL_WHOLE, "the loop has `no_overlap`"};
    }
    if (forced == HL_SLABS && hl_slab_exchange(step) == NULL) {
        return (hl_choice){HL_SHELLS, "this step cannot run in slabs"};
    }
    if (forced != HL_STYLES) {
        return (hl_choice){forced, "HALO_SCHEDULE says so"};
    }
    if (!step->on_gpus || total.bytes == 0) {
        return (hl_choice){HL_SHELLS, "they cost little here"};
    }
    if (!total.any_transfer) {
        return (hl_choice){HL_WHOLE, "the kernels themselves move the messages"};
    }
    const uint64_t trip = TRIP_MICROSECONDS + total.bytes / TRIP_BYTES_PER_MICROSECOND;
    const uint64_t compute = compute_microseconds(step);
    const uint64_t launches = (uint64_t)total.cut[0] + total.cut[1] + total.cut[2];
    if ((compute < trip ? compute : trip) < launches * LAUNCH_MICROSECONDS) {
        return (hl_choice){HL_WHOLE, "a shell's launches would take longer than they hide"};
    }
    /* Slabs take more commands, which gains nothing on a device that other parts keep busy. */
    return total.cut[0] && has_short_rows(step) && !step->parts_share_devices &&
                   hl_slab_exchange(step) != NULL
               ? (hl_choice){HL_SLABS, "a shell normal to x would be slow"}
               : (hl_choice){HL_SHELLS, "they hide more than their launches take"};
}
