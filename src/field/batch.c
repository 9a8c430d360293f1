#include "field/batch.h"

#include "cl/buffer.h"
#include "pack.cl.h"

enum {
    FEW_SLOTS = 6,
    TABLE_SLOT = -1
};

/* The kernels' parameters. */
enum {
    TABLE,
    OWNS_PADDING,
    TARGET_SHIFT,
    FIRST_BUFFER
};

/* A CPU runs a group on one thread, so one work-item with a long loop does best there. */
enum {
    GPU_GROUP_SIZE = 256,
    GPU_GROUP_WORDS = 512,
    CPU_GROUP_WORDS = 4096
};

/* These three mirror pack.cl. */
typedef struct {
    int64_t move, first_word;
} device_task;

typedef struct {
    int64_t slot, offset, stride[HL_LOOPS], list;
} device_side;

typedef struct {
    int64_t group_words, words, word_size, action, type, line;
    int64_t maps, map_count;
    int64_t extent[HL_LOOPS - 1];
    device_side source, target;
} device_move;

enum {
    TASK_ENTRIES = sizeof(device_task) / sizeof(int64_t),
    MOVE_ENTRIES = sizeof(device_move) / sizeof(int64_t)
};

struct hl_batch_launch {
    hl_slot_set sources, targets;
    HL_LIST(device_move) moves;
    HL_LIST(int64_t) pool; /* lists and constants; a move refers to them by position plus 1 */
    int64_t groups;
    bool is_general; /* copy_moves cannot run it */
    hl_kernel kernel;
    cl_mem table;
};

int64_t hl_claim_slot(hl_slot_set *set, uint32_t slot)
{
    int64_t index = 0;
    while (index < set->count && set->slots[index] != slot) {
        index++;
    }
    if (index == set->count && index < HL_BATCH_SLOTS) {
        set->slots[set->count++] = slot;
    }
    return index;
}

/* Whether the last launch takes more moves, and has parameters left for this one's buffers. */
static bool has_room(const hl_batch *batch, const hl_move *move)
{
    if (!batch->open) {
        return false;
    }
    hl_slot_set sources = batch->launches.items[batch->launches.count - 1].sources;
    hl_slot_set targets = batch->launches.items[batch->launches.count - 1].targets;
    bool fits = move->terms != NULL || hl_claim_slot(&sources, move->source.slot) < HL_BATCH_SLOTS;
    for (int64_t i = 0; fits && move->terms != NULL && i < move->starts[move->extent[0]]; i++) {
        fits = hl_claim_slot(&sources, move->terms[i].slot) < HL_BATCH_SLOTS;
    }
    return fits && hl_claim_slot(&targets, move->target.slot) < HL_BATCH_SLOTS;
}

/* The room that it makes is padded with zeros to whole words. */
static halo_status grow_pool(hl_batch_launch *launch, int64_t bytes, int64_t *reference)
{
    const size_t entries = (size_t)hl_round_up(bytes, HL_WIDEST_WORD) / sizeof(int64_t);
    HL_TRY(HL_RESERVE(launch->pool, launch->pool.count + entries));
    memset((char *)(launch->pool.items + launch->pool.count) + bytes, 0,
           entries * sizeof(int64_t) - (size_t)bytes);
    *reference = (int64_t)launch->pool.count + 1;
    launch->pool.count += entries;
    return HALO_OK;
}

static halo_status add_to_pool(hl_batch_launch *launch, const void *data, int64_t bytes,
                               int64_t *reference)
{
    HL_TRY(grow_pool(launch, bytes, reference));
    memcpy(&launch->pool.items[*reference - 1], data, (size_t)bytes);
    return HALO_OK;
}

static halo_status place_side(hl_batch_launch *launch, hl_slot_set *slots, const hl_view *view,
                              int64_t length, device_side *side)
{
    side->slot = hl_claim_slot(slots, view->slot);
    side->offset = view->offset;
    if (view->list != NULL) {
        return add_to_pool(launch, view->list, length * (int64_t)sizeof *view->list, &side->list);
    }
    return HALO_OK;
}

/* The list holds the starts and then the terms, each of which packs its offset, whether to clear
 * it, its sign and its buffer. */
static halo_status place_terms(hl_batch_launch *launch, const hl_move *move, device_side *side)
{
    const int64_t start_count = move->extent[0] + 1;
    const int64_t length = start_count + move->starts[move->extent[0]];
    HL_TRY(grow_pool(launch, length * (int64_t)sizeof(int64_t), &side->list));
    int64_t *list = &launch->pool.items[side->list - 1];
    for (int64_t i = 0; i < start_count; i++) {
        list[i] = start_count + move->starts[i];
    }
    for (int64_t i = start_count; i < length; i++) {
        const hl_term *term = &move->terms[i - start_count];
        const bool cleared = move->action == HL_SUM && term->slot == move->target.slot;
        list[i] = (4 * term->offset + 2 * (int64_t)cleared + term->negated) * HL_BATCH_SLOTS +
                  hl_claim_slot(&launch->sources, term->slot);
    }
    return HALO_OK;
}

halo_status hl_batch_add(hl_batch *batch, const hl_move *move)
{
    if (hl_move_elements(move) == 0) {
        return HALO_OK;
    }
    if (batch->moves.count < HL_KEPT_MOVES) {
        HL_TRY(HL_PUSH(batch->moves, hl_make_bitwise(move)));
    }
    hl_strided_loop loops[HL_LOOPS];
    const int64_t word = hl_arrange_loops(move, loops);
    device_move entry = {.words = 1, .word_size = word, .action = move->action, .type = move->type};
    /* Neighbouring work-items write a line together, a widest word each. */
    if (move->line != 0 && word == move->extent[0] * move->element_size && loops[0].extent == 1 &&
        !hl_is_cpu(&batch->part->device)) {
        entry.line = move->line;
        const int64_t step = move->line > 0 ? HL_WIDEST_WORD : -HL_WIDEST_WORD;
        loops[0] = (hl_strided_loop){llabs(move->line) / HL_WIDEST_WORD, {step, 0}};
    }
    for (int d = 0; d < HL_LOOPS; d++) {
        entry.words *= loops[d].extent;
        entry.source.stride[d] = loops[d].stride[HL_SOURCE];
        entry.target.stride[d] = loops[d].stride[HL_TARGET];
        if (d < HL_LOOPS - 1) {
            entry.extent[d] = loops[d].extent;
        }
    }
    if (!has_room(batch, move)) {
        HL_TRY(HL_PUSH(batch->launches, (hl_batch_launch){0}));
        batch->open = true;
    }
    hl_batch_launch *launch = &batch->launches.items[batch->launches.count - 1];
    if (move->constant != NULL) {
        entry.source.slot = TABLE_SLOT;
        HL_TRY(add_to_pool(launch, move->constant, move->element_size, &entry.source.offset));
    } else if (move->terms != NULL) {
        HL_TRY(place_terms(launch, move, &entry.source));
    } else {
        HL_TRY(place_side(launch, &launch->sources, &move->source, move->extent[0], &entry.source));
    }
    HL_TRY(place_side(launch, &launch->targets, &move->target, move->extent[0], &entry.target));
    if (move->action == HL_MAP) {
        entry.map_count = move->map_count;
        HL_TRY(add_to_pool(launch, move->maps, move->map_count * (int64_t)sizeof *move->maps,
                           &entry.maps));
    }
    launch->is_general = launch->is_general || entry.words > INT32_MAX ||
                         loops[HL_LOOPS - 1].extent > 1 || entry.source.list != 0 ||
                         entry.target.list != 0 || launch->sources.count > FEW_SLOTS ||
                         launch->targets.count > FEW_SLOTS;
    entry.group_words = hl_is_cpu(&batch->part->device) ? CPU_GROUP_WORDS : GPU_GROUP_WORDS;
    HL_TRY(HL_PUSH(launch->moves, entry));
    launch->groups += hl_ceil_divide(entry.words, entry.group_words);
    return HALO_OK;
}

void hl_batch_fence(hl_batch *batch)
{
    batch->open = false;
}

/* Opposite x faces lie next to each other in memory, a row apart. Groups that are equally far into
 * their moves run together, so that such neighbours share their visits to DRAM. */
static int compare_progress(const void *left, const void *right)
{
    const device_task *a = left;
    const device_task *b = right;
    HL_ORDER_BY(a->first_word, b->first_word);
    HL_ORDER_BY(a->move, b->move);
    return 0;
}

static void write_table(const hl_batch_launch *launch, int64_t *table, int64_t pool_start)
{
    device_task *task = (device_task *)table;
    int64_t position = launch->groups * TASK_ENTRIES;
    for (size_t m = 0; m < launch->moves.count; m++, position += MOVE_ENTRIES) {
        device_move entry = launch->moves.items[m];
        if (entry.source.list != 0) {
            entry.source.list += pool_start - 1;
        }
        if (entry.target.list != 0) {
            entry.target.list += pool_start - 1;
        }
        entry.maps += pool_start - 1;
        if (entry.source.slot == TABLE_SLOT) {
            entry.source.offset = (pool_start + entry.source.offset - 1) * (int64_t)sizeof *table;
        }
        memcpy(table + position, &entry, sizeof entry);
        for (int64_t word = 0; word < entry.words; word += entry.group_words) {
            *task++ = (device_task){position, word};
        }
    }
    hl_sort(table, (size_t)launch->groups, sizeof *task, compare_progress);
}

/* The pool may be large, so the table is made in its memory. */
static halo_status upload_table(hl_batch *batch, hl_batch_launch *launch)
{
    const int64_t pool_start =
        hl_round_up(launch->groups * TASK_ENTRIES + (int64_t)launch->moves.count * MOVE_ENTRIES, 2);
    const size_t entries = (size_t)pool_start + launch->pool.count;
    HL_TRY(HL_RESERVE(launch->pool, entries));
    int64_t *table = launch->pool.items;
    memmove(table + pool_start, table, launch->pool.count * sizeof *table);
    table[pool_start - 1] = 0; /* it may be padding */
    write_table(launch, table, pool_start);
    batch->table_bytes += entries * sizeof *table;
    return hl_buffer_create_with(batch->part, table, entries * sizeof *table, &launch->table);
}

static void free_drafts(hl_batch_launch *launch)
{
    free(launch->moves.items);
    free(launch->pool.items);
    launch->moves.items = NULL;
    launch->pool.items = NULL;
}

static size_t slots_of(const hl_batch_launch *launch)
{
    return launch->is_general ? HL_BATCH_SLOTS : FEW_SLOTS;
}

halo_status hl_batch_finish(hl_batch *batch)
{
    for (size_t i = 0; i < batch->launches.count; i++) {
        hl_batch_launch *launch = &batch->launches.items[i];
        HL_TRY(hl_kernel_init(&launch->kernel, batch->part, pack_cl, NULL,
                              launch->is_general ? "run_moves" : "copy_moves"));
        for (size_t parameter = 0; parameter < FIRST_BUFFER + 2 * slots_of(launch); parameter++) {
            const bool is_number = parameter == OWNS_PADDING || parameter == TARGET_SHIFT;
            HL_TRY(hl_kernel_declare(&launch->kernel, is_number ? sizeof(cl_int) : sizeof(cl_mem),
                                     false));
        }
        HL_TRY(upload_table(batch, launch));
        free_drafts(launch);
        hl_kernel_set(&launch->kernel, TABLE, &launch->table);
    }
    return HALO_OK;
}

void hl_batch_free(hl_batch *batch)
{
    for (size_t i = 0; i < batch->launches.count; i++) {
        free_drafts(&batch->launches.items[i]);
        hl_kernel_free(&batch->launches.items[i].kernel);
        hl_buffer_release(&batch->launches.items[i].table);
    }
    free(batch->launches.items);
    free(batch->moves.items);
}

halo_status hl_batch_run(const hl_batch *batch, const cl_mem *buffers, hl_label label,
                         cl_event *done)
{
    for (size_t i = 0; i < batch->launches.count; i++) {
        hl_batch_launch *launch = &batch->launches.items[i];
        for (size_t s = 0; s < (size_t)launch->sources.count; s++) {
            hl_kernel_update(&launch->kernel, FIRST_BUFFER + s, &buffers[launch->sources.slots[s]]);
        }
        for (size_t t = 0; t < (size_t)launch->targets.count; t++) {
            hl_kernel_update(&launch->kernel, FIRST_BUFFER + slots_of(launch) + t,
                             &buffers[launch->targets.slots[t]]);
        }
        hl_kernel_update(&launch->kernel, OWNS_PADDING, &batch->owns_padding);
        hl_kernel_update(&launch->kernel, TARGET_SHIFT, &batch->target_shift);
        const size_t group =
            hl_is_cpu(&batch->part->device)
                ? 1
                : (size_t)hl_min(GPU_GROUP_SIZE, (int64_t)launch->kernel.largest_group);
        const hl_range range = {.global = {(size_t)launch->groups * group, 1, 1},
                                .local = {group, 1, 1}};
        HL_TRY(hl_kernel_launch(&launch->kernel, &range, label,
                                i + 1 == batch->launches.count ? done : NULL));
    }
    return HALO_OK;
}
