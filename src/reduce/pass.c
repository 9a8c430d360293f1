#include "reduce/pass.h"

#include "reduce.cl.h"

#include <math.h>

enum {
    MOST_GROUPS = 1024,
    CPU_GROUPS = 64,
    GROUP_SIZE = 256,
    WIDEST_TEAM = 32,
    BATCH_BYTES = 32, /* mirrors reduce.cl */
    SHORT_ROW = 8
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
    int64_t op, tiles_per_row, tiles, share, continues;
} job;

static bool is_signed(hl_request request)
{
    return (request.type == HALO_INT32 || request.type == HALO_INT64) &&
           request.op != HALO_OP_MAX_ABS;
}

halo_scalar hl_identity(hl_request request)
{
    const bool least = request.op == HALO_OP_MIN;
    if (!least && request.op != HALO_OP_MAX) {
        return (halo_scalar){.u64 = 0};
    }
    if (hl_is_float(request.type)) {
        return (halo_scalar){.f64 = least ? INFINITY : -INFINITY};
    }
    return is_signed(request) ? (halo_scalar){.i64 = least ? INT64_MAX : INT64_MIN}
                              : (halo_scalar){.u64 = least ? UINT64_MAX : 0};
}

halo_scalar hl_combine(hl_request request, halo_scalar a, halo_scalar b)
{
    const bool is_float = hl_is_float(request.type);
    if (request.op == HALO_OP_SUM || request.op == HALO_OP_DOT) {
        return is_float ? (halo_scalar){.f64 = a.f64 + b.f64} : (halo_scalar){.u64 = a.u64 + b.u64};
    }
    if (is_float && (isnan(a.f64) || isnan(b.f64))) {
        return isnan(a.f64) ? a : b;
    }
    const bool b_is_less = is_float             ? b.f64 < a.f64
                           : is_signed(request) ? b.i64 < a.i64
                                                : b.u64 < a.u64;
    return b_is_less == (request.op == HALO_OP_MIN) ? b : a;
}

halo_status hl_pass_init(hl_pass *pass, hl_part *part)
{
    pass->part = part;
    HL_TRY(hl_buffer_create(part, MOST_GROUPS * sizeof(halo_scalar), HL_ON_DEVICE, &pass->totals));
    return hl_pinned_create(&pass->host, part, MOST_GROUPS * sizeof(halo_scalar));
}

void hl_pass_free(hl_pass *pass)
{
    for (int type = 0; type < HL_TYPES; type++) {
        hl_kernel_free(&pass->kernels[type][0]);
        hl_kernel_free(&pass->kernels[type][1]);
    }
    hl_kernel_free(&pass->fold);
    hl_event_release(&pass->read);
    hl_pinned_free(&pass->host);
    hl_buffer_release(&pass->totals);
}

static bool totals_are_single(const hl_pass *pass, hl_request request)
{
    return hl_is_float(request.type) && !pass->part->device.has_double;
}

static halo_status build_kernel(hl_kernel *kernel, const hl_pass *pass, hl_request request)
{
    static const char *const options[HL_TYPES] = {
        [HALO_FLOAT32] = "-DVALUE=float -DTOTAL=double -DSUMMED=double",
        [HALO_FLOAT64] = "-DVALUE=double -DTOTAL=double -DSUMMED=double",
        [HALO_INT32] = "-DVALUE=int -DTOTAL=long -DSUMMED=ulong",
        [HALO_INT64] = "-DVALUE=long -DTOTAL=long -DSUMMED=ulong",
        [HALO_UINT32] = "-DVALUE=uint -DTOTAL=ulong -DSUMMED=ulong",
        [HALO_UINT64] = "-DVALUE=ulong -DTOTAL=ulong -DSUMMED=ulong",
    };
    const bool single = totals_are_single(pass, request);
    const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem),
                            sizeof(cl_mem), GROUP_SIZE * sizeof(halo_scalar),
                            sizeof(job),    single ? sizeof(float) : sizeof(halo_scalar)};
    hl_text source = {0};
    halo_status status = hl_text_append(
        &source, "#define HALO_CPU_ %d\n#define EXACT %d\n%s%s", hl_is_cpu(&pass->part->device),
        request.exact * (request.type == HALO_FLOAT32 ? 32 : 64), hl_tally_source(), reduce_cl);
    if (status == HALO_OK) {
        status = hl_kernel_init(kernel, pass->part, source.items,
                                single ? "-DVALUE=float -DTOTAL=float -DSUMMED=float"
                                       : options[request.type],
                                "reduce");
    }
    free(source.items);
    for (size_t i = 0; status == HALO_OK && i < HL_COUNT(sizes); i++) {
        status = hl_kernel_declare(kernel, sizes[i], i == SHARED);
    }
    return status;
}

/* A kernel that failed to build is forgotten, so that the next request tries again. */
static halo_status keep_if_built(hl_kernel *kernel, halo_status status)
{
    if (status != HALO_OK) {
        hl_kernel_free(kernel);
        *kernel = (hl_kernel){0};
    }
    return status;
}

halo_status hl_pass_prepare(hl_pass *pass, hl_request request)
{
    hl_kernel *kernel = &pass->kernels[request.type][request.exact];
    if (kernel->handle == NULL) {
        HL_TRY(keep_if_built(kernel, build_kernel(kernel, pass, request)));
    }
    return request.exact && pass->fold.handle == NULL
               ? keep_if_built(&pass->fold, hl_total_kernel_init(&pass->fold, pass->part, true))
               : HALO_OK;
}

/* Appends a dimension, or lengthens the last if the new one goes on where that ends. */
static void add_dimension(job *work, int *rank, int64_t extent, const int64_t strides[2])
{
    const int last = *rank - 1;
    if (last >= 0 && strides[0] == work->extent[last] * work->stride[0][last] &&
        strides[1] == work->extent[last] * work->stride[1][last]) {
        work->extent[last] *= extent;
    } else if (extent > 1) {
        /* A few interleaved components would leave most work-items idle, so they go second. */
        const int place = last == 0 && work->extent[0] < hl_min(SHORT_ROW, extent) ? 0 : *rank;
        work->extent[*rank] = work->extent[place];
        work->extent[place] = extent;
        for (int f = 0; f < 2; f++) {
            work->stride[f][*rank] = work->stride[f][place];
            work->stride[f][place] = strides[f];
        }
        ++*rank;
    }
}

static job describe_job(const halo_field *const fields[2], uint32_t local, const hl_box *box,
                        int64_t first_component, int64_t components)
{
    const hl_layout *layouts[2] = {&fields[0]->layouts[local], &fields[1]->layouts[local]};
    job work = {.extent = {1, 1, 1, 1}, .offset = {layouts[0]->offset, layouts[1]->offset}};
    int rank = 0;
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        const int dimension = fields[0]->order[d];
        const bool is_axis = dimension != HL_COMPONENT;
        const int64_t strides[2] = {layouts[0]->stride[dimension], layouts[1]->stride[dimension]};
        add_dimension(&work, &rank, is_axis ? hl_box_size(box, dimension) : components, strides);
        for (int f = 0; f < 2; f++) {
            work.offset[f] += (is_axis ? box->low[dimension] : first_component) * strides[f];
        }
    }
    return work;
}

/* The first job sets the groups' totals, and later ones add to as many of them as they need. */
static halo_status launch_job(hl_pass *pass, hl_kernel *kernel, job *work, int64_t batch)
{
    const bool on_cpu = hl_is_cpu(&pass->part->device);
    const int64_t items =
        on_cpu ? 1 : hl_floor_power_of_two(hl_min(GROUP_SIZE, (int64_t)kernel->largest_group));
    const int64_t wanted = hl_ceil_divide(work->extent[0], batch);
    const int64_t width = hl_min(hl_min(items, WIDEST_TEAM), hl_ceil_power_of_two(wanted));
    work->tiles_per_row = hl_ceil_divide(work->extent[0], width * batch);
    work->tiles = work->tiles_per_row * work->extent[1] * work->extent[2] * work->extent[3];
    work->continues = pass->groups > 0;
    const int64_t most = work->continues ? (int64_t)pass->groups
                         : on_cpu        ? CPU_GROUPS
                                         : MOST_GROUPS;
    const size_t groups = (size_t)hl_min(hl_ceil_divide(work->tiles, items / width), most);
    work->share = hl_ceil_divide(work->tiles, (int64_t)groups * (items / width));
    const hl_range range = {{groups * (size_t)width, (size_t)(items / width), 1},
                            {(size_t)width, (size_t)(items / width), 1}};
    pass->groups = work->continues ? pass->groups : groups;
    hl_kernel_set(kernel, JOB, work);
    return hl_kernel_launch(kernel, &range, (hl_label){"reduce", NULL}, NULL);
}

halo_status hl_pass_enqueue(hl_pass *pass, hl_request request, const halo_field *const fields[2],
                            uint64_t mask, cl_mem tally)
{
    const uint32_t local = pass->part->local;
    hl_kernel *kernel = &pass->kernels[request.type][request.exact];
    const halo_scalar start = hl_identity(request);
    const float single_start = (float)start.f64;
    hl_kernel_set(kernel, FIRST, &fields[0]->buffers[local]);
    hl_kernel_set(kernel, SECOND, &fields[1]->buffers[local]);
    hl_kernel_set(kernel, TOTALS, request.exact ? &tally : &pass->totals);
    hl_kernel_set(kernel, IDENTITY,
                  totals_are_single(pass, request) ? (const void *)&single_start : &start);
    pass->groups = 0;
    const hl_box *box = NULL;
    for (size_t i = 0; (box = hl_owned_box(fields[0], local, i)) != NULL; i++) {
        int64_t first = 0;
        int64_t count = 0;
        while (hl_box_volume(box) > 0 && hl_next_components(fields[0], mask, &first, &count)) {
            job work = describe_job(fields, local, box, first, count);
            work.op = request.op;
            HL_TRY(launch_job(pass, kernel, &work, BATCH_BYTES / fields[0]->element_size));
        }
    }
    if (pass->groups == 0) {
        return HALO_OK;
    }
    const hl_total_job fold = {
        true, 1, {.ops = {HALO_OP_SUM}}, .totals = pass->totals, .tallies = {tally}};
    HL_TRY(request.exact ? hl_total_launch(&pass->fold, &fold, NULL) : HALO_OK);
    hl_command command;
    return HL_ENQUEUE(command, &pass->part->compute, &pass->read, (hl_label){0},
                      clEnqueueReadBuffer, pass->totals, CL_FALSE, 0,
                      (request.exact ? HL_TOTAL_WORDS : pass->groups) * sizeof(halo_scalar),
                      pass->host.memory);
}

halo_status hl_pass_collect(const hl_pass *pass, hl_request request, uint64_t *plain,
                            uint64_t *exact)
{
    const void *totals = pass->host.memory;
    halo_scalar total = hl_identity(request);
    HL_TRY(hl_host_wait(pass->part, pass->read, "reduction"));
    for (size_t w = 0; request.exact && pass->groups > 0 && w < HL_TOTAL_WORDS; w++) {
        exact[w] += ((const uint64_t *)totals)[w];
    }
    for (size_t g = 0; !request.exact && g < pass->groups; g++) {
        total = hl_combine(request, total,
                           totals_are_single(pass, request)
                               ? (halo_scalar){.f64 = ((const float *)totals)[g]}
                               : ((const halo_scalar *)totals)[g]);
    }
    *plain = total.u64;
    return HALO_OK;
}
