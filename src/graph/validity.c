/* Every answer here comes from one method: start where a kernel reads a field, and follow that
 * buffer back in time, through the swaps that rename it, to the stages that produced its values.
 * Swaps only permute the names, so after some steps the buffer is back where it was, under the
 * same name. One such lap shows all that ever happens to it. */
#include "graph/validity.h"

#include "graph/refusals.h"

/* A place in a buffer's past. */
typedef struct {
    size_t position; /* just before this stage */
    uint32_t name;
    int64_t steps_back;
} trail;

/* Moves back over one stage, and returns it. */
static const hl_stage *go_back(const hl_step *step, trail *at)
{
    if (at->position == 0) {
        at->position = step->stages.count;
        at->steps_back++;
    }
    const hl_stage *stage = &step->stages.items[--at->position];
    at->name = hl_name_across(stage, at->name);
    return stage;
}

static bool same_place(const trail *a, const trail *b)
{
    return a->position == b->position && a->name == b->name;
}

/* NULL unless the stage is an exchange of that operand's ghosts. */
static const hl_use *exchange_of(const hl_stage *stage, uint32_t operand)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (stage->kind == HL_EXCHANGE && !stage->exchange.redistributes &&
            use->operand == operand) {
            return use;
        }
    }
    return NULL;
}

static bool changes_owned_points(const hl_stage *stage, uint32_t operand)
{
    return stage->kernel.sides == 0 && hl_stage_writes(stage, operand);
}

/* A kernel meets ghosts at its own cells too, if those reach beyond the field's points. On a nested
 * grid its own cells include both ends of those that it overlaps, and a block may not own the last.
 */
static bool reads_ghosts(const hl_step *step, const hl_stage *kernel, const hl_use *use)
{
    const hl_operand *field = &step->operands.items[use->operand];
    bool reaches_beyond = kernel->kernel.sides != 0;
    HL_EACH_AXIS (axis) {
        reaches_beyond =
            reaches_beyond || (field->staggered[axis] ? field->partition != kernel->partition
                                                      : hl_kernel_is_staggered(step, kernel, axis));
    }
    return field->is_field && use->reads &&
           (use->reads_around || (reaches_beyond && !hl_stage_writes(kernel, use->operand)));
}

static halo_status add_catch_up(hl_validity *validity, hl_catch_up wanted)
{
    HL_EACH (hl_catch_up, known, validity->catch_ups) {
        if (known->stage == wanted.stage && known->steps_back == wanted.steps_back) {
            known->overwritten = known->overwritten || wanted.overwritten;
            return HALO_OK;
        }
    }
    return HL_PUSH(validity->catch_ups, wanted);
}

/* What a walk has passed between a read and an exchange. */
typedef struct {
    int64_t write_steps_back;    /* of the earliest write of owned points, or 0 */
    int64_t boundary_steps_back; /* of the earliest boundary kernel, or 0 */
    const hl_stage *boundary_kernel;
    uint32_t sides_just_set; /* by boundary kernels in the reader's own step */
} passed;

/* A run may start at any break between steps that lies between an exchange and its reader, so each
 * gets a catch-up. The exception is a break before which the field was written again: the ghosts
 * are then older than the field, and exchanging anew would change the result. */
static halo_status add_catch_ups(hl_validity *validity, const trail *exchange, const passed *since)
{
    for (int64_t start = since->write_steps_back + 1; start <= exchange->steps_back; start++) {
        HL_TRY(add_catch_up(validity,
                            (hl_catch_up){exchange->position, exchange->steps_back - start + 1,
                                          start <= since->boundary_steps_back}));
    }
    return HALO_OK;
}

/* Whether filling again would overwrite ghosts that a boundary kernel set in an earlier step. A
 * fill covers the corners too, which only a plan with corners has a use for. */
static bool undoes_boundary(const hl_stage *exchange, const hl_use *use, const passed *since)
{
    if (since->boundary_steps_back <= since->write_steps_back || use->filled_sides == 0) {
        return false;
    }
    const uint32_t kept = since->boundary_kernel->kernel.sides & ~since->sides_just_set;
    return (kept & (exchange->exchange.corners ? HALO_ALL_SIDES : use->filled_sides)) != 0;
}

/* Finds the exchanges behind the ghosts that a kernel reads, back to the write that they carried.
 */
static halo_status find_sources(hl_validity *validity, const hl_step *step, const trail start,
                                hl_sources *sources)
{
    trail at = start;
    passed since = {0};
    do {
        const hl_stage *stage = go_back(step, &at);
        const hl_use *exchanged = exchange_of(stage, at.name);
        if (changes_owned_points(stage, at.name)) {
            sources->written = true;
            /* A kernel that scatters may have written the ghosts itself. */
            if (sources->exchange != NULL || stage->kernel.scatters) {
                break;
            }
            sources->overtaker = sources->overtaker != NULL ? sources->overtaker : stage;
            if (stage->exchange.reverse) {
                break;
            }
            since.write_steps_back = at.steps_back;
        } else if (exchanged != NULL) {
            if (sources->exchange == NULL) {
                sources->exchange = stage;
            }
            if (undoes_boundary(stage, exchanged, &since)) {
                sources->undone_kernel = since.boundary_kernel;
            }
            HL_EACH_AXIS (axis) {
                const int64_t *depth = exchanged->depth[axis];
                sources->depth[axis] = hl_max(sources->depth[axis], hl_max(depth[0], depth[1]));
            }
            HL_TRY(add_catch_ups(validity, &at, &since));
        } else if (hl_is_boundary_kernel(stage) && hl_stage_writes(stage, at.name)) {
            since.boundary_kernel = stage;
            since.boundary_steps_back = at.steps_back;
            since.sides_just_set |= at.steps_back == 0 ? stage->kernel.sides : 0;
        }
    } while (!same_place(&at, &start));
    return HALO_OK;
}

static halo_status follow_reads(hl_validity *validity, const hl_step *step, size_t position)
{
    const hl_stage *kernel = &step->stages.items[position];
    HL_EACH (const hl_use, use, kernel->uses) {
        if (!reads_ghosts(step, kernel, use)) {
            continue;
        }
        hl_sources sources = {0};
        HL_TRY(find_sources(validity, step, (trail){position, use->operand, 0}, &sources));
        if (use->reads_around && kernel->kernel.sides == 0) {
            HL_TRY(hl_check_sources(step, kernel, use, &sources));
            if (!sources.written && sources.exchange == NULL &&
                hl_has_neighbours_ghosts(step, use->operand)) {
                hl_demand *demand =
                    &validity->demands[hl_name_at_start(step, position, use->operand)];
                demand->trusting_kernel = kernel;
                demand->trusting_arg = use->arg;
            }
        }
    }
    return HALO_OK;
}

/* Whether a stencil covers any point that a part holds in these layers of its ghosts. */
static bool reaches_ghosts(const hl_stage *stage, int64_t layers)
{
    return stage->kernel.sides == 0 && stage->kernel.clearance <= layers;
}

/* A kernel may leave cells of a field unwritten. If it alone writes the buffer, and always skips
 * the same cells, those never change, so its last launch is all that matters. In any other case an
 * older value may show through. */
static bool has_one_steady_writer(const hl_step *step, const trail start, int64_t layers)
{
    trail at = start;
    const hl_use *writer = NULL;
    do {
        const hl_stage *stage = go_back(step, &at);
        HL_EACH (const hl_use, use, stage->uses) {
            if (use->operand == at.name && use->writes && reaches_ghosts(stage, layers)) {
                if (stage->kernel.takes_step || use->reads || (writer != NULL && writer != use)) {
                    return false;
                }
                writer = use;
            }
        }
    } while (!same_place(&at, &start));
    return true;
}

/* Deep halos: a kernel in step `phase` of a round reads `layers` of a buffer's ghosts. Each write
 * that shows in them must reach them: within the round by a rim, and from before it by the
 * exchange between rounds. The walk goes to the start of the round, and on for one lap. */
static void demand_layers(hl_validity *validity, const hl_step *step, trail at, int64_t phase,
                          int64_t layers)
{
    const bool steady = step->trusts_writes || has_one_steady_writer(step, at, layers);
    bool written = false; /* by a kernel that the walk has passed */
    uint32_t filled_sides = 0;
    trail round_start = {0};
    bool in_round = true;
    do {
        if (in_round && at.position == 0 && at.steps_back == phase) {
            in_round = false;
            round_start = at;
        }
        if (at.position == 0) {
            hl_demand *demand = &validity->demands[at.name];
            demand->opening_depth = hl_max(demand->opening_depth, layers);
        }
        const hl_stage *stage = go_back(step, &at);
        const hl_use *exchanged = exchange_of(stage, at.name);
        if (exchanged != NULL && (exchanged->filled_sides & ~filled_sides) != 0) {
            /* These fills copied older values than the reader sees, which must be right too. */
            validity->sends_physical_ghosts = validity->sends_physical_ghosts || written;
            filled_sides |= exchanged->filled_sides;
            written = false;
        } else if (hl_stage_writes(stage, at.name) &&
                   (hl_is_boundary_kernel(stage) ||
                    (reaches_ghosts(stage, layers) && !(steady && written)))) {
            int64_t *reach =
                in_round ? &validity->rims[(size_t)(phase - at.steps_back) * step->stages.count +
                                           at.position]
                         : &validity->demands[round_start.name].round_depth;
            *reach = hl_max(*reach, layers);
            written = written || !hl_is_boundary_kernel(stage);
        }
    } while (in_round || !same_place(&at, &round_start));
}

/* Goes backwards through the round, so that a kernel's rim is final before its own reads count. */
static halo_status find_rims(hl_validity *validity, const hl_step *step)
{
    for (size_t index = step->round_steps * step->stages.count; index-- > 0;) {
        const size_t position = index % step->stages.count;
        const hl_stage *stage = &step->stages.items[position];
        HL_EACH (const hl_use, use, stage->uses) {
            if (stage->kind != HL_KERNEL || !step->operands.items[use->operand].is_field) {
                continue;
            }
            /* A boundary kernel reads the field that it writes only inwards from the edge. */
            const bool spreads = use->reads_around && !hl_stage_writes(stage, use->operand);
            const int64_t radius = spreads ? stage->kernel.radius : 0;
            const int64_t layers = validity->rims[index] + radius;
            HL_TRY(hl_require_deep_ghosts(step, stage, use, validity->rims[index], radius));
            if (use->reads && layers > 0) {
                demand_layers(validity, step, (trail){position, use->operand, 0},
                              (int64_t)(index / step->stages.count), layers);
            }
        }
    }
    return HALO_OK;
}

/* The widest radius with which a stencil ever reads the buffer. */
static int64_t widest_read(const hl_step *step, const trail start)
{
    trail at = start;
    int64_t radius = 0;
    do {
        const hl_stage *stage = go_back(step, &at);
        HL_EACH (const hl_use, use, stage->uses) {
            if (use->operand == at.name && use->reads_around && stage->kernel.sides == 0) {
                radius = hl_max(radius, stage->kernel.radius);
            }
        }
    } while (!same_place(&at, &start));
    return radius;
}

/* A boundary kernel reads inwards from the edge, and so needs that many valid cells there. */
static halo_status check_boundary_kernels(hl_validity *validity, const hl_step *step)
{
    for (size_t index = 0; index < step->round_steps * step->stages.count; index++) {
        const size_t position = index % step->stages.count;
        const hl_stage *stage = &step->stages.items[position];
        HL_EACH (const hl_use, use, stage->uses) {
            if (!hl_is_boundary_kernel(stage) || !use->writes) {
                continue;
            }
            validity->sends_physical_ghosts = true;
            const int64_t stencil = widest_read(step, (trail){position, use->operand, 0});
            const int64_t rim = validity->rims[index];
            if (stencil > 0) {
                HL_TRY(hl_require_thick_edges(step, stage, use, rim > 0 ? 0 : stencil, rim));
            }
        }
    }
    return HALO_OK;
}

static int compare_earliest_first(const void *left, const void *right)
{
    const hl_catch_up *a = left;
    const hl_catch_up *b = right;
    HL_ORDER_BY(b->steps_back, a->steps_back);
    HL_ORDER_BY(a->stage, b->stage);
    return 0;
}

static halo_status analyse(hl_validity *validity, const hl_step *step)
{
    hl_validity_free(validity);
    *validity = (hl_validity){0};
    HL_TRY(HL_NEW(validity->demands, step->operands.count));
    HL_TRY(HL_NEW(validity->rims, step->round_steps * step->stages.count));
    HL_TRY(step->deep ? hl_check_deep_stages(step) : HALO_OK);
    for (size_t s = 0; s < step->stages.count; s++) {
        HL_TRY(step->stages.items[s].kind == HL_KERNEL ? follow_reads(validity, step, s) : HALO_OK);
    }
    HL_SORT(validity->catch_ups, compare_earliest_first);
    if (!step->deep) {
        return HALO_OK;
    }
    HL_TRY(find_rims(validity, step));
    return check_boundary_kernels(validity, step);
}

halo_status hl_find_validity(hl_validity *validity, hl_step *step)
{
    *validity = (hl_validity){0};
    halo_status status = analyse(validity, step);
    if (status != HALO_ERROR_UNSUPPORTED) {
        return status;
    }
    /* Perhaps the ghosts suffice, were it not for cells that kernels might skip. Since few kernels
     * do, that is no reason to refuse, and a shorter round is always right. */
    step->trusts_writes = true;
    HL_TRY(analyse(validity, step));
    step->trusts_writes = false;
    do {
        step->round_steps--;
        status = analyse(validity, step);
    } while (status == HALO_ERROR_UNSUPPORTED && step->round_steps > 1);
    return status;
}

void hl_validity_free(hl_validity *validity)
{
    free(validity->catch_ups.items);
    free(validity->demands);
    free(validity->rims);
}
