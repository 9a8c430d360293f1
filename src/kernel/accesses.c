/* What a stencil touches of its fields. An offset that is a plain number is checked here, and
 * narrows the exchanges. For any other, wherever a macro may hide one, and for a bad one that an
 * #if may leave out, the kernel checks. */
#include "kernel/stencil.h"

#include <stdio.h>

static uint32_t count_indices(const halo_field *field)
{
    return field->grid->partition.dimensions + (field->components > 1);
}

/* The place in an hl_access of the index that comes as this argument. */
static int place_of(const halo_field *field, uint32_t index)
{
    return index < field->grid->partition.dimensions ? (int)index : HL_COMPONENT;
}

static halo_status add_unknown(hl_stencil *stencil, uint32_t arg)
{
    const halo_field *field = stencil->kernel->arguments.items[arg].field;
    hl_access access = {.arg = arg};
    stencil->kernel->arguments.items[arg].is_read = true;
    for (uint32_t index = 0; index < count_indices(field); index++) {
        access.is_computed[place_of(field, index)] = true;
    }
    return HL_PUSH(stencil->accesses, access);
}

/* Whether the tokens from `first` to before `end` are a number, with or without a sign. */
static bool read_number(const hl_token *first, const hl_token *end, int64_t *number)
{
    const bool has_sign = end - first == 2 && HL_IS_ANY(*first, "+", "-");
    if (end - first != 1 + has_sign) {
        return false;
    }
    char *after = NULL;
    const int64_t size = hl_min(strtoll(end[-1].start, &after, 0), INT32_MAX);
    *number = hl_token_is(*first, "-") ? -size : size;
    return after == end[-1].start + end[-1].length;
}

static bool is_assigned(const hl_code *code, const hl_token *name, const hl_token *closing)
{
    const char *before = hl_token_near(code, name, -2).start;
    const char *after = hl_token_near(code, closing, 1).start;
    const bool shifts = strncmp(after, "<<", 2) == 0 || strncmp(after, ">>", 2) == 0;
    const size_t signs = shifts ? 2 : strspn(after, "+-*/%&|^");
    return (after[signs] == '=' && after[signs + 1] != '=') || strncmp(after, "++", 2) == 0 ||
           strncmp(after, "--", 2) == 0 || strncmp(before, "++", 2) == 0 ||
           strncmp(before, "--", 2) == 0;
}

/* Whether an & stands before the access, with no operand before that. A cast ends in "*)". */
static bool is_pointed_to(const hl_code *code, const hl_token *name)
{
    ptrdiff_t places = -1;
    while (hl_token_is(hl_token_near(code, name, places), "(")) {
        places--;
    }
    const hl_token before = hl_token_near(code, name, places - 1);
    const bool after_cast =
        hl_token_is(before, ")") && hl_token_is(hl_token_near(code, name, places - 2), "*");
    return hl_token_is(hl_token_near(code, name, places), "&") &&
           hl_token_is(hl_token_near(code, name, 1), "(") &&
           (after_cast || HL_IS_ANY(before, "(", ",", "=", "?", ":", "{"));
}

/* `name` is followed by a parenthesis. */
static halo_status add_access(hl_stencil *stencil, uint32_t arg, const hl_token *name)
{
    hl_argument *argument = &stencil->kernel->arguments.items[arg];
    const hl_token *end = stencil->code.tokens.items + stencil->code.tokens.count;
    const hl_token *first = name + 2;
    const hl_token *word = first;
    hl_access access = {.arg = arg, .is_conditional = name->conditional};
    uint32_t count = 0;
    for (int depth = 1; word < end && depth > 0; word++) {
        depth += hl_token_is(*word, "(") - hl_token_is(*word, ")");
        if (depth == 0 || (depth == 1 && hl_token_is(*word, ","))) {
            const int place = place_of(argument->field, count);
            access.is_computed[place] = !read_number(first, word, &access.at[place]);
            count += word > first;
            first = word + 1;
        }
    }
    /* The compiler refuses such a call, if it gets to see it. */
    if (name->conditional && count != count_indices(argument->field)) {
        return HALO_OK;
    }
    const int length = (int)hl_min(word[-1].start + 1 - name->start, 80);
    HL_REQUIRE(count == count_indices(argument->field),
               "stencil \"%s\" has \"%.*s\", but \"%s\" takes %u offsets, x first%s",
               stencil->kernel->name, length, name->start, argument->name,
               argument->field->grid->partition.dimensions,
               argument->field->components > 1 ? ", and then a component" : "");
    HL_REQUIRE(hl_is_written(argument) || !is_assigned(&stencil->code, name, word - 1),
               "stencil \"%s\" writes \"%.*s\", but \"%s\" is only to be read: pass it as "
               "HALO_ARG_WRITE or HALO_ARG_UPDATE",
               stencil->kernel->name, length, name->start, argument->name);
    const char *after = hl_token_near(&stencil->code, word - 1, 1).start;
    argument->is_read |= after[0] != '=' || after[1] == '=';
    return HL_PUSH(stencil->accesses, access);
}

/* Outside the body, only macros can reach a field. */
static halo_status find_for(hl_stencil *stencil, uint32_t arg)
{
    const hl_code *code = &stencil->code;
    HL_EACH (const hl_token, word, code->tokens) {
        const bool in_macro = word->in_directive;
        /* After a point it is a member, or the end of a number such as 2.f. */
        const bool is_field = hl_token_is(*word, stencil->kernel->arguments.items[arg].name) &&
                              (in_macro || word >= code->tokens.items + stencil->body) &&
                              !hl_is_macro_parameter(code, word) &&
                              !hl_token_is(hl_token_near(code, word, -1), ".") &&
                              !hl_token_is(hl_token_near(code, word, -2), "halo_has");
        HL_REQUIRE(
            !is_field || !is_pointed_to(code, word),
            "stencil \"%s\" takes an address in \"%.*s\", through which it could reach other "
            "cells unchecked: use a local variable, and assign that",
            stencil->kernel->name, (int)word->length, word->start);
        if (is_field && !in_macro && hl_token_is(hl_token_near(code, word, 1), "(")) {
            HL_TRY(add_access(stencil, arg, word));
        } else if (is_field || (in_macro && (hl_pastes(*word) || hl_token_is(*word, "include")))) {
            HL_TRY(add_unknown(stencil, arg));
        }
    }
    return HALO_OK;
}

static int64_t own_cells_along(const halo_field *field, const hl_user_kernel *kernel, int axis)
{
    const int64_t size = field->grid->partition.size[axis];
    return hl_ceil_divide(size, kernel->grid->partition.size[axis]) - 1;
}

static bool leaves_own_cells(const hl_user_kernel *kernel, const hl_access *access, int axis)
{
    const halo_field *field = kernel->arguments.items[access->arg].field;
    return access->is_computed[axis] || access->at[axis] < 0 ||
           access->at[axis] > own_cells_along(field, kernel, axis);
}

static halo_status check_name(const hl_user_kernel *kernel, uint32_t arg)
{
    const hl_argument *argument = &kernel->arguments.items[arg];
    HL_REQUIRE(argument->kind != HALO_ARG_LOCAL, "a stencil has no local memory");
    HL_REQUIRE(argument->name != NULL, "stencil \"%s\" needs the `names` of its args",
               kernel->name);
    HL_REQUIRE(strncmp(argument->name, "halo_", 5) != 0,
               "stencil \"%s\" has an argument \"%s\", but such names are the library's",
               kernel->name, argument->name);
    for (const hl_argument *other = kernel->arguments.items; other < argument; other++) {
        HL_REQUIRE(strcmp(other->name, argument->name) != 0,
                   "stencil \"%s\" has two arguments named \"%s\"", kernel->name, argument->name);
    }
    return HALO_OK;
}

/* Whether the stencil plainly reads the point on the high side of its cell. */
static bool reads_high_side(const hl_stencil *stencil, const halo_field *field, int axis)
{
    const hl_user_kernel *kernel = stencil->kernel;
    HL_EACH (const hl_access, access, stencil->accesses) {
        if (kernel->arguments.items[access->arg].field == field && !access->is_computed[axis] &&
            !access->is_conditional && access->at[axis] > own_cells_along(field, kernel, axis)) {
            return true;
        }
    }
    return false;
}

/* A stencil that writes no field runs on the points of those that it reads, if they are alike and
 * it keeps to offset 0, and else on the cells. Where the grid ends, those are one too few. */
halo_status hl_check_coverage(const hl_stencil *stencil)
{
    const hl_user_kernel *kernel = stencil->kernel;
    const hl_partition *partition = &kernel->grid->partition;
    if (kernel->first_written != NULL || stencil->desc->box != NULL ||
        stencil->desc->points != NULL) {
        return HALO_OK;
    }
    HL_EACH (const hl_access, access, stencil->accesses) {
        const hl_argument *argument = &kernel->arguments.items[access->arg];
        HL_EACH_AXIS (axis) {
            const bool ends = !partition->periodic[axis] || hl_partition_has_gaps(partition);
            HL_REQUIRE(!ends || !argument->field->staggered[axis] || argument->is_covered ||
                           reads_high_side(stencil, argument->field, axis),
                       "stencil \"%s\" writes no field, and could run on the cells or on the "
                       "staggered points of \"%s\". On the cells it would miss the last along %c: "
                       "read those too, at a plain offset of %" PRId64
                       " outside any #if, or read that field at "
                       "offset 0 in a stencil of its own, or give a `box` of cells",
                       kernel->name, argument->name, hl_axis_name(axis),
                       own_cells_along(argument->field, kernel, axis) + 1);
        }
    }
    return HALO_OK;
}

halo_status hl_find_accesses(hl_stencil *stencil)
{
    hl_user_kernel *kernel = stencil->kernel;
    const halo_kernel_desc *desc = stencil->desc;
    HL_TRY(hl_tokenize_options(&stencil->code, desc->options != NULL ? desc->options : ""));
    HL_TRY(hl_tokenize(&stencil->code, desc->source != NULL ? desc->source : ""));
    stencil->body = stencil->code.tokens.count;
    HL_TRY(hl_tokenize(&stencil->code, desc->stencil));
    for (uint32_t arg = 0; arg < kernel->arguments.count; arg++) {
        hl_argument *argument = &kernel->arguments.items[arg];
        HL_TRY(check_name(kernel, arg));
        argument->kind = argument->kind == HALO_ARG_READ ? HALO_ARG_READ_CELL : argument->kind;
        if (argument->field != NULL) {
            HL_TRY(find_for(stencil, arg));
        }
    }
    HL_EACH (const hl_access, access, stencil->accesses) {
        hl_argument *argument = &kernel->arguments.items[access->arg];
        HL_EACH_AXIS (axis) {
            if (!hl_is_written(argument) && leaves_own_cells(kernel, access, axis)) {
                argument->kind = HALO_ARG_READ;
            }
        }
    }
    return HALO_OK;
}

halo_status hl_refuse_access(const hl_user_kernel *kernel, const hl_access *access)
{
    const hl_argument *argument = &kernel->arguments.items[access->arg];
    const halo_field *field = argument->field;
    char text[160];
    int length = snprintf(text, sizeof text, "%.80s", argument->name);
    for (uint32_t index = 0; index < count_indices(field); index++) {
        const int place = place_of(field, index);
        length += snprintf(text + length, sizeof text - (size_t)length,
                           access->is_computed[place] ? "%c..." : "%c%" PRId64,
                           index == 0 ? '(' : ',', access->at[place]);
    }
    const int64_t component = access->at[HL_COMPONENT];
    HL_REQUIRE(component >= 0 && component < field->components,
               "stencil \"%s\" uses \"%s)\", but \"%s\" has %u components", kernel->name, text,
               argument->name, field->components);
    HL_REQUIRE(hl_is_written(argument),
               "stencil \"%s\" reads \"%s)\", which lies beyond the ghosts of \"%s\": widen them. "
               "A computed offset must also keep to `radius`, if there is one, and with `sides` an "
               "offset must point straight inwards",
               kernel->name, text, argument->name);
    HL_REQUIRE((access->at[0] | access->at[1] | access->at[2]) == 0,
               "stencil \"%s\" uses \"%s)\", but may touch a field that it writes only at its own "
               "cell. To read \"%s\" around that, pass it under a second name too",
               kernel->name, text, argument->name);
    return HL_FAIL(HALO_ERROR_ARGUMENT,
                   "stencil \"%s\" uses \"%s)\" where only another field that it writes has a "
                   "point: test \"halo_has(%s)\" first",
                   kernel->name, text, argument->name);
}

/* A kernel on staggered points goes one further than the cells where the grid ends, unless its box
 * ends before. Beside a gap it does so anywhere, so no test for the grid's end can tell. */
static bool goes_further(const hl_user_kernel *kernel, const hl_kernel_facts *facts, int axis)
{
    const hl_partition *partition = &kernel->grid->partition;
    const bool ends_before = facts->has_box && facts->box.high[axis] <= partition->size[axis];
    return facts->staggered[axis] &&
           (hl_partition_has_gaps(partition) || !(partition->periodic[axis] || ends_before));
}

static void limit_written(hl_field_limits *limits, const halo_field *field, int axis, bool further)
{
    limits->meets_edge[axis] = further && !field->staggered[axis];
    limits->is_checked |= limits->meets_edge[axis];
}

static void limit_read(hl_field_limits *limits, const halo_field *field, int axis, bool further)
{
    const bool has_gaps = hl_partition_has_gaps(&field->grid->partition);
    const int64_t stored = field->staggered[axis] + field->ghost[axis][1];
    limits->low[axis] = -field->ghost[axis][0];
    limits->safe_high[axis] = stored + (further ? -1 : limits->own_cells[axis]);
    limits->high[axis] = has_gaps ? limits->safe_high[axis] : stored + limits->own_cells[axis];
}

/* The kernel's cells are ghosts of the field that it writes, from which it may look inwards. */
static halo_status limit_at_walls(hl_field_limits *limits, const hl_user_kernel *kernel,
                                  const hl_kernel_facts *facts, const hl_argument *argument)
{
    const halo_field *field = argument->field;
    const halo_field *model = kernel->first_written;
    const hl_partition *partition = &kernel->grid->partition;
    HL_EACH_AXIS (axis) {
        HL_REQUIRE(field->grid == model->grid && field->staggered[axis] == model->staggered[axis] &&
                       field->ghost[axis][0] >= model->ghost[axis][0] &&
                       field->ghost[axis][1] >= model->ghost[axis][1],
                   "stencil \"%s\" runs on the ghosts of \"%s\", so \"%s\" needs its grid and "
                   "staggering, and as many ghosts",
                   kernel->name, model->name, argument->name);
        int64_t thinnest = HALO_MAX_GHOST_WIDTH;
        for (uint32_t part = 0; part < partition->part_count; part++) {
            const hl_box block = hl_partition_block(partition, part);
            thinnest =
                hl_box_volume(&block) > 0 ? hl_min(thinnest, hl_box_size(&block, axis)) : thinnest;
        }
        thinnest += field->staggered[axis];
        if (!hl_is_written(argument) && (facts->sides & hl_side_bit(axis, 0)) != 0) {
            limits->high[axis] = limits->safe_high[axis] = thinnest;
        }
        if (!hl_is_written(argument) && (facts->sides & hl_side_bit(axis, 1)) != 0) {
            limits->low[axis] = -thinnest;
        }
    }
    /* Which way is inwards depends on the side. */
    const uint32_t sides = facts->sides & HALO_ALL_SIDES;
    limits->is_checked = argument->kind == HALO_ARG_READ && (sides & (sides - 1)) != 0;
    return HALO_OK;
}

static halo_status find_limits(hl_field_limits *limits, const hl_user_kernel *kernel,
                               const hl_kernel_facts *facts, const hl_argument *argument)
{
    const halo_field *field = argument->field;
    *limits = (hl_field_limits){.high[HL_COMPONENT] = field->components - 1};
    HL_EACH_AXIS (axis) {
        limits->own_cells[axis] = own_cells_along(field, kernel, axis);
        limits->scale[axis] =
            hl_ratio_of(field->grid->partition.size[axis], kernel->grid->partition.size[axis]);
        if (facts->sides == 0 && hl_is_written(argument)) {
            limit_written(limits, field, axis, goes_further(kernel, facts, axis));
        } else if (facts->sides == 0) {
            limit_read(limits, field, axis, goes_further(kernel, facts, axis));
        }
    }
    return facts->sides != 0 ? limit_at_walls(limits, kernel, facts, argument) : HALO_OK;
}

/* Takes in an access from `low` to `high` along an axis. */
static void extend(hl_field_limits *limits, hl_argument *argument, int axis, int64_t low,
                   int64_t high)
{
    const halo_field *field = argument->field;
    hl_offsets *offsets = &argument->offsets;
    const int64_t ghosts_used = high - (limits->safe_high[axis] - field->ghost[axis][1]);
    offsets->reach[axis] = hl_max(offsets->reach[axis], hl_max(-low, high));
    offsets->depth[axis][0] = hl_max(offsets->depth[axis][0], -low);
    offsets->depth[axis][1] = hl_clamp(ghosts_used, offsets->depth[axis][1], field->ghost[axis][1]);
    limits->meets_edge[axis] |= high > limits->safe_high[axis] ||
                                (field->no_physical_ghosts[axis] && (low < 0 || ghosts_used > 0));
}

halo_status hl_limit_accesses(hl_stencil *stencil, uint32_t arg)
{
    const hl_user_kernel *kernel = stencil->kernel;
    const hl_kernel_facts *facts = stencil->facts;
    hl_field_limits *limits = &stencil->limits[arg];
    hl_argument *argument = &kernel->arguments.items[arg];
    const int64_t radius = facts->radius > 0 ? facts->radius : HL_FAR;
    const bool narrows = facts->sides == 0 && !hl_is_written(argument);
    HL_TRY(find_limits(limits, kernel, facts, argument));
    argument->offsets.known = narrows;
    int64_t highest[3] = {0};
    HL_EACH (const hl_access, access, stencil->accesses) {
        int axes_left = 0;
        for (int place = 0; access->arg == arg && place < HL_DIMENSIONS; place++) {
            int64_t low = access->at[place];
            int64_t high = low;
            if (access->is_computed[place]) {
                limits->is_checked = true;
                low = hl_max(limits->low[place], -radius);
                high = hl_min(limits->high[place],
                              radius + (place < 3 ? limits->own_cells[place] : 0));
            } else if (low < limits->low[place] || low > limits->high[place]) {
                if (!access->is_conditional) {
                    return hl_refuse_access(kernel, access);
                }
                limits->is_checked = true;
                continue;
            }
            if (place < 3 && narrows) {
                extend(limits, argument, place, low, high);
                highest[place] = hl_max(highest[place], high);
                axes_left += leaves_own_cells(kernel, access, place);
            }
        }
        argument->offsets.corners |=
            axes_left > 1 || hl_partition_has_gaps(&kernel->grid->partition);
    }
    for (int axis = 0; axis < 3 && narrows; axis++) {
        /* No more than this is exchanged, or kept apart from other work. */
        limits->low[axis] = -argument->offsets.depth[axis][0];
        limits->high[axis] = highest[axis];
        limits->is_checked |= limits->meets_edge[axis];
    }
    return HALO_OK;
}
