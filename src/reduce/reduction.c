/* Reductions: each work-group's total goes to the host, which combines them in order. */
#include "cl/buffer.h"
#include "cl/kernel.h"
#include "context/processes.h"
#include "context/profile.h"
#include "field/field.h"
#include "reduce.cl.h"

#include <math.h>

enum {
    MOST_GROUPS = 1024,
    CPU_GROUPS = 64,
    GROUP_SIZE = 256,
    TILE = 2048,
    TYPES = HALO_UINT64 + 1
};
enum {
    FIRST,
    SECOND,
    TOTALS,
    SHARED,
    JOB,
    IDENTITY
};

/* Mirrors reduce.cl. */
typedef struct {
    int64_t extent[HL_DIMENSIONS], offset[2], stride[2][HL_DIMENSIONS];
    int64_t op, component_dimension;
    uint64_t mask;
    int64_t tile, continues;
} job;

typedef struct {
    hl_kernel kernels[TYPES];
    cl_mem totals;
    hl_pinned host;
    size_t groups;
    cl_event read;
} reducer;

struct halo_reduction {
    hl_attachment attachment; /* only for the one that halo_field_reduce keeps */
    halo_context *context;
    reducer *parts;
    uint64_t *results; /* per part of any process, and then the sum of their `request`s */
    uint64_t request;  /* a hash of the op and its operands */
    halo_type type;
    halo_op op;
    bool begun;
};

static bool is_float(halo_type type)
{
    return type == HALO_FLOAT32 || type == HALO_FLOAT64;
}

static bool is_signed(halo_type type)
{
    return type == HALO_INT32 || type == HALO_INT64;
}

static halo_scalar identity(halo_type type, halo_op op)
{
    if (op != HALO_OP_MIN && op != HALO_OP_MAX) {
        return (halo_scalar){.u64 = 0};
    }
    if (is_float(type)) {
        return (halo_scalar){.f64 = op == HALO_OP_MIN ? INFINITY : -INFINITY};
    }
    return is_signed(type) ? (halo_scalar){.i64 = op == HALO_OP_MIN ? INT64_MAX : INT64_MIN}
                           : (halo_scalar){.u64 = op == HALO_OP_MIN ? UINT64_MAX : 0};
}

static halo_scalar combine(const halo_reduction *reduction, halo_scalar a, halo_scalar b)
{
    const halo_type type = reduction->type;
    if (reduction->op != HALO_OP_MIN && reduction->op != HALO_OP_MAX) {
        return is_float(type) ? (halo_scalar){.f64 = a.f64 + b.f64}
                              : (halo_scalar){.u64 = a.u64 + b.u64};
    }
    if (is_float(type) && (isnan(a.f64) || isnan(b.f64))) {
        return isnan(a.f64) ? a : b;
    }
    const bool b_is_less = is_float(type)    ? b.f64 < a.f64
                           : is_signed(type) ? b.i64 < a.i64
                                             : b.u64 < a.u64;
    return b_is_less == (reduction->op == HALO_OP_MIN) ? b : a;
}

static bool totals_are_single(const hl_part *part, halo_type type)
{
    return is_float(type) && !part->device.has_double;
}

static halo_status build_kernel(hl_kernel *kernel, hl_part *part, halo_type type)
{
    static const char *const options[TYPES] = {
        [HALO_FLOAT32] = "-DVALUE=float -DTOTAL=double -DSUMMED=double",
        [HALO_FLOAT64] = "-DVALUE=double -DTOTAL=double -DSUMMED=double",
        [HALO_INT32] = "-DVALUE=int -DTOTAL=long -DSUMMED=ulong",
        [HALO_INT64] = "-DVALUE=long -DTOTAL=long -DSUMMED=ulong",
        [HALO_UINT32] = "-DVALUE=uint -DTOTAL=ulong -DSUMMED=ulong",
        [HALO_UINT64] = "-DVALUE=ulong -DTOTAL=ulong -DSUMMED=ulong",
    };
    const bool single = totals_are_single(part, type);
    const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem),
                            sizeof(cl_mem), GROUP_SIZE * sizeof(halo_scalar),
                            sizeof(job),    single ? sizeof(float) : sizeof(halo_scalar)};
    HL_TRY(hl_kernel_init(kernel, part, reduce_cl,
                          single ? "-DVALUE=float -DTOTAL=float -DSUMMED=float" : options[type],
                          "reduce"));
    for (size_t i = 0; i < HL_COUNT(sizes); i++) {
        HL_TRY(hl_kernel_declare(kernel, sizes[i], i == SHARED));
    }
    return HALO_OK;
}

static halo_status build_kernels(const halo_reduction *reduction, halo_type type)
{
    for (uint32_t i = 0; i < reduction->context->local_count; i++) {
        hl_kernel *kernel = &reduction->parts[i].kernels[type];
        const halo_status status = kernel->handle == NULL
                                       ? build_kernel(kernel, &reduction->context->parts[i], type)
                                       : HALO_OK;
        if (status != HALO_OK) {
            hl_kernel_free(kernel);
            *kernel = (hl_kernel){0};
            return status;
        }
    }
    return HALO_OK;
}

static job describe_job(const halo_field *const fields[2], uint32_t local, const hl_box *box,
                        halo_op op, uint64_t mask)
{
    job work = {.op = op,
                .mask = mask,
                .tile = TILE,
                .extent = {1, 1, 1, 1},
                .component_dimension = HL_DIMENSIONS - 1};
    int rank = 0;
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        const int dimension = fields[0]->order[d];
        const int64_t extent =
            dimension == HL_COMPONENT ? fields[0]->components : hl_box_size(box, dimension);
        if (extent > 1) {
            work.component_dimension = dimension == HL_COMPONENT ? rank : work.component_dimension;
            work.extent[rank] = extent;
            work.stride[0][rank] = fields[0]->layouts[local].stride[dimension];
            work.stride[1][rank++] = fields[1]->layouts[local].stride[dimension];
        }
    }
    for (int f = 0; f < 2; f++) {
        const hl_layout *layout = &fields[f]->layouts[local];
        work.offset[f] = layout->offset;
        HL_EACH_AXIS (axis) {
            work.offset[f] += box->low[axis] * layout->stride[axis];
        }
    }
    return work;
}

/* Reduces a box to one total per work-group. `groups` brings the most that may run, and takes away
 * how many did. */
static halo_status launch_job(hl_kernel *kernel, const job *work, size_t *groups)
{
    /* A power of two of work-items, of which as many as fit run along a row. */
    const int64_t items =
        hl_is_cpu(&kernel->part->device)
            ? 1
            : hl_floor_power_of_two(hl_min(GROUP_SIZE, (int64_t)kernel->largest_group));
    const int64_t width = hl_min(items, hl_ceil_power_of_two(hl_ceil_divide(work->extent[0], 4)));
    const int64_t tiles =
        hl_ceil_divide(work->extent[0], TILE) * work->extent[1] * work->extent[2] * work->extent[3];
    *groups = (size_t)hl_min(hl_ceil_divide(tiles, items / width), (int64_t)*groups);
    const hl_range range = {{*groups * (size_t)width, (size_t)(items / width), 1},
                            {(size_t)width, (size_t)(items / width), 1}};
    hl_kernel_set(kernel, JOB, work);
    return hl_kernel_launch(kernel, &range, (hl_label){"reduce", NULL}, NULL);
}

static halo_status enqueue_part(const halo_reduction *reduction, hl_part *part,
                                const halo_field *const fields[2], uint64_t mask)
{
    reducer *mine = &reduction->parts[part->local];
    hl_kernel *kernel = &mine->kernels[reduction->type];
    const halo_scalar start = identity(reduction->type, reduction->op);
    const float single_start = (float)start.f64;
    hl_kernel_set(kernel, FIRST, &fields[0]->buffers[part->local]);
    hl_kernel_set(kernel, SECOND, &fields[1]->buffers[part->local]);
    hl_kernel_set(kernel, TOTALS, &mine->totals);
    hl_kernel_set(kernel, IDENTITY,
                  totals_are_single(part, reduction->type) ? (const void *)&single_start : &start);
    /* The first box sets the totals. Gap points are combined into as many of them as they need. */
    mine->groups = hl_is_cpu(&part->device) ? CPU_GROUPS : MOST_GROUPS;
    const hl_box *box = NULL;
    for (size_t i = 0; (box = hl_owned_box(fields[0], part->local, i)) != NULL; i++) {
        job work = describe_job(fields, part->local, box, reduction->op, mask);
        work.continues = i > 0;
        HL_TRY(launch_job(kernel, &work, i == 0 ? &mine->groups : &(size_t){mine->groups}));
    }
    hl_command command;
    return HL_ENQUEUE(command, &part->compute, &mine->read, (hl_label){0}, clEnqueueReadBuffer,
                      mine->totals, CL_FALSE, 0, mine->groups * sizeof(halo_scalar),
                      mine->host.memory);
}

static halo_status check_request(const halo_context *context, const halo_field *field, halo_op op,
                                 const halo_field *other, uint64_t components)
{
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE(field->grid->context == context,
               "the field belongs to another context than the reduction");
    HL_REQUIRE(op >= HALO_OP_SUM && op <= HALO_OP_DOT,
               "op is %d; it must be HALO_OP_SUM, HALO_OP_MIN, HALO_OP_MAX or HALO_OP_DOT",
               (int)op);
    HL_REQUIRE((op == HALO_OP_DOT) == (other != NULL),
               "other must be a field for HALO_OP_DOT, and NULL for any other op");
    if (other != NULL) {
        HL_REQUIRE(other->grid == field->grid, "other belongs to another grid");
        HL_REQUIRE(other->type == field->type && other->components == field->components &&
                       memcmp(other->staggered, field->staggered, sizeof field->staggered) == 0,
                   "other differs from the field in type, components or staggering");
    }
    HL_TRY(hl_require_numeric(field, "a reduction"));
    HL_TRY(hl_check_mask(field, components));
    if (context->bridge.process_count > 1 && context->bridge.sum == NULL) {
        return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                       "a reduction over several processes needs the bridge's sum");
    }
    return HALO_OK;
}

halo_status halo_reduction_begin(halo_reduction *reduction, halo_field *field, halo_op op,
                                 halo_field *other, uint64_t components, const cl_event *after)
{
    HL_REQUIRE_POINTER(reduction);
    halo_context *context = reduction->context;
    HL_TRY(hl_require_turn(context, "reduction", reduction->begun, false));
    HL_TRY(check_request(context, field, op, other, components));
    HL_TRY(hl_check_events(context, after));
    HL_TRY(build_kernels(reduction, field->type));
    const halo_field *const fields[2] = {field, other != NULL ? other : field};
    reduction->type = field->type;
    reduction->op = op;
    /* The fields' hashes are added, since a dot product may take them in either order. */
    reduction->request = hl_hash(hl_hash(hl_field_hash(fields[0]) + hl_field_hash(fields[1]), op),
                                 hl_explicit_mask(field, components));
    reduction->begun = true;
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, after)));
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_note_outcome(context,
                               enqueue_part(reduction, &context->parts[i], fields, components)));
    }
    return hl_note_outcome(context, hl_leave_parts(context, NULL));
}

static halo_status collect(const halo_reduction *reduction)
{
    halo_context *context = reduction->context;
    for (uint32_t i = 0; i < context->local_count; i++) {
        const reducer *mine = &reduction->parts[i];
        const void *totals = mine->host.memory;
        const bool single = totals_are_single(&context->parts[i], reduction->type);
        halo_scalar total = identity(reduction->type, reduction->op);
        HL_TRY(hl_host_wait(&context->parts[i], mine->read, "reduction"));
        for (size_t g = 0; g < mine->groups; g++) {
            total = combine(reduction, total,
                            single ? (halo_scalar){.f64 = ((const float *)totals)[g]}
                                   : ((const halo_scalar *)totals)[g]);
        }
        reduction->results[context->first_part + i] = total.u64;
    }
    return HALO_OK;
}

/* Gives every process every part's total, so the order does not depend on who owns which. The last
 * word shows whether all made the same request and succeeded; only if not, they go on to learn why.
 */
static halo_status share(const halo_reduction *reduction, halo_status status)
{
    halo_context *context = reduction->context;
    const halo_bridge *bridge = &context->bridge;
    uint64_t *requests = &reduction->results[context->part_count];
    *requests = status == HALO_OK ? reduction->request : 0;
    HL_TRY(hl_note_outcome(context,
                           bridge->sum(bridge->user, reduction->results, context->part_count + 1)));
    if (status == HALO_OK && *requests == reduction->request * bridge->process_count) {
        return HALO_OK;
    }
    return hl_agree(context, status,
                    &(hl_agreement){.subject = "reduction", .hash = reduction->request});
}

/* Ends a reduction. If `status` is a failure, the other processes must still hear of it. */
static halo_status conclude(halo_reduction *reduction, halo_status status, halo_scalar *result)
{
    halo_context *context = reduction->context;
    const bool shared = context->bridge.process_count > 1 && context->bridge.sum != NULL;
    if (status == HALO_OK && result == NULL) {
        status = HL_FAIL(HALO_ERROR_ARGUMENT, "result is NULL");
    }
    if (status != HALO_OK && !shared) {
        return status;
    }
    memset(reduction->results, 0, context->part_count * sizeof *reduction->results);
    halo_status collected = hl_send_outboxes(context);
    if (collected == HALO_OK && reduction->begun && !context->failed) {
        collected = hl_note_outcome(context, collect(reduction));
        reduction->begun = collected != HALO_OK;
    }
    status = collected != HALO_OK ? collected : status;
    HL_TRY(shared ? share(reduction, status) : status);
    halo_scalar total = identity(reduction->type, reduction->op);
    for (uint32_t part = 0; part < context->part_count; part++) {
        total = combine(reduction, total, (halo_scalar){.u64 = reduction->results[part]});
    }
    *result = total; /* NOLINT(clang-analyzer-core.NullDereference): a NULL has failed above */
    return HALO_OK;
}

halo_status halo_reduction_end(halo_reduction *reduction, halo_scalar *result)
{
    HL_REQUIRE_POINTER(reduction);
    return conclude(reduction,
                    hl_require_turn(reduction->context, "reduction", reduction->begun, true),
                    result);
}

static void free_reduction(void *state)
{
    halo_reduction *reduction = state;
    for (uint32_t i = 0; reduction->parts != NULL && i < reduction->context->local_count; i++) {
        reducer *mine = &reduction->parts[i];
        if (reduction->begun) {
            hl_queue_settle(&reduction->context->parts[i].compute);
        }
        for (int type = 0; type < TYPES; type++) {
            hl_kernel_free(&mine->kernels[type]);
        }
        hl_event_release(&mine->read);
        hl_pinned_free(&mine->host);
        hl_buffer_release(&mine->totals);
    }
    free(reduction->parts);
    free(reduction->results);
    free(reduction);
}

static halo_status build_reduction(halo_reduction **made, halo_context *context)
{
    HL_TRY(hl_require_usable(context));
    HL_TRY(HL_NEW(*made, 1));
    halo_reduction *reduction = *made;
    reduction->context = context;
    HL_TRY(HL_NEW(reduction->parts, context->local_count));
    HL_TRY(HL_NEW(reduction->results, context->part_count + 1));
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_buffer_create(&context->parts[i], MOST_GROUPS * sizeof(halo_scalar), HL_ON_DEVICE,
                                &reduction->parts[i].totals));
        HL_TRY(hl_pinned_create(&reduction->parts[i].host, &context->parts[i],
                                MOST_GROUPS * sizeof(halo_scalar)));
    }
    return HALO_OK;
}

/* It takes no hold on the context, so that the context can keep one for itself. */
static halo_status create_unheld(halo_reduction **reduction, halo_context *context)
{
    const halo_status status = hl_agree(context, build_reduction(reduction, context),
                                        &(hl_agreement){.subject = "reduction"});
    if (status != HALO_OK && *reduction != NULL) {
        free_reduction(*reduction);
        *reduction = NULL;
    }
    return status;
}

halo_status halo_reduction_create(halo_reduction **reduction, halo_context *context)
{
    if (reduction == NULL) {
        return hl_refuse_together(context, "reduction is NULL");
    }
    *reduction = NULL;
    HL_REQUIRE_POINTER(context);
    HL_TRY(create_unheld(reduction, context));
    hl_context_retain(context);
    return HALO_OK;
}

void halo_reduction_destroy(halo_reduction *reduction)
{
    if (reduction != NULL) {
        halo_context *context = reduction->context;
        free_reduction(reduction);
        halo_context_destroy(context);
    }
}

halo_status halo_field_reduce(halo_field *field, halo_op op, halo_field *other, uint64_t components,
                              halo_scalar *result)
{
    HL_REQUIRE_POINTER(field);
    halo_context *context = field->grid->context;
    static const char key = 0;
    halo_reduction *kept = hl_attached(context, &key);
    if (kept == NULL) {
        HL_TRY(create_unheld(&kept, context));
        kept->attachment = (hl_attachment){.key = &key, .state = kept, .destroy = free_reduction};
        hl_attach(context, &kept->attachment);
    }
    const halo_status begun =
        result != NULL ? halo_reduction_begin(kept, field, op, other, components, NULL) : HALO_OK;
    HL_TRY(conclude(kept, begun, result));
    return hl_publish_trace(context);
}
