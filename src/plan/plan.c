/* Making and destroying plans. */
#include "plan/plan.h"

#include "base/sized.h"
#include "base/system.h"

static halo_status check_redistributed(const halo_field *from, const halo_field *to)
{
    const hl_partition *a = &from->grid->partition;
    const hl_partition *b = &to->grid->partition;
    HL_REQUIRE(memcmp(a->size, b->size, sizeof a->size) == 0 &&
                   memcmp(a->periodic, b->periodic, sizeof a->periodic) == 0,
               "\"%s\" cannot be copied to \"%s\": their grids differ in size or periodicity",
               from->name, to->name);
    HL_REQUIRE(from->type == to->type && from->element_size == to->element_size &&
                   from->components == to->components &&
                   memcmp(from->staggered, to->staggered, sizeof to->staggered) == 0,
               "\"%s\" cannot be copied to \"%s\": their type, element size, components or "
               "staggering differ",
               from->name, to->name);
    return HALO_OK;
}

static halo_status check_field_list(halo_field *const *fields, uint32_t count, bool redistribute)
{
    HL_REQUIRE_LIMIT("fields", count, HALO_MAX_FIELDS);
    HL_REQUIRE(!redistribute || count % 2 == 0,
               "redistribute needs as many destinations as sources, but field_count is %u", count);
    for (uint32_t f = 0; f < count; f++) {
        HL_REQUIRE(fields[f] != NULL, "fields[%u] is NULL", f);
        const uint32_t first = redistribute && f >= count / 2 ? count / 2 : 0;
        HL_REQUIRE(fields[f]->grid == fields[first]->grid,
                   "\"%s\" belongs to another grid than \"%s\"", fields[f]->name,
                   fields[first]->name);
        HL_REQUIRE(fields[f]->grid->context == fields[0]->grid->context,
                   "\"%s\" belongs to another context than \"%s\"", fields[f]->name,
                   fields[0]->name);
        HL_TRY(hl_require_unrepeated(fields, f));
        if (first > 0) {
            HL_TRY(check_redistributed(fields[f - first], fields[f]));
        }
    }
    return HALO_OK;
}

static halo_status check_options(const halo_plan_desc *desc, uint32_t field_count)
{
    HL_REQUIRE_LIMIT("copies times fields", (uint64_t)desc->copy_count * field_count,
                     HALO_MAX_COPIES);
    HL_REQUIRE_LIMIT("fills", desc->fill_count, HALO_MAX_COPIES);
    HL_REQUIRE(desc->copies != NULL || desc->copy_count == 0,
               "copies is NULL, but copy_count is %u", desc->copy_count);
    HL_REQUIRE(desc->fills != NULL || desc->fill_count == 0, "fills is NULL, but fill_count is %u",
               desc->fill_count);
    HL_REQUIRE(desc->copies == NULL || desc->subsets == NULL,
               "subsets cannot be combined with copies");
    HL_REQUIRE((uint32_t)desc->reverse <= HALO_OP_MAX,
               "reverse is %d; it must be HALO_OP_COPY, HALO_OP_SUM, HALO_OP_MIN or HALO_OP_MAX",
               (int)desc->reverse);
    HL_REQUIRE(desc->reverse == HALO_OP_COPY || desc->fill_count == 0 || desc->copies == NULL,
               "fills cannot be combined with both reverse and copies");
    HL_REQUIRE(desc->reverse == HALO_OP_COPY || !desc->poison,
               "poison cannot be combined with reverse, which reads the ghosts");
    HL_REQUIRE(!desc->redistribute || (desc->subsets == NULL && desc->fill_count == 0 &&
                                       desc->copies == NULL && desc->reverse == HALO_OP_COPY &&
                                       !desc->corners && !desc->faces_only && !desc->poison),
               "redistribute touches no ghost, so it cannot be combined with subsets, fills, "
               "copies, reverse, corners, faces_only or poison");
    HL_REQUIRE(!desc->corners || !desc->faces_only, "corners cannot be combined with faces_only");
    return HALO_OK;
}

static halo_status read_subset(hl_plan_field *entry, uint32_t index, const halo_subset *subset)
{
    const halo_field *field = entry->field;
    memcpy(entry->shape.depth, field->ghost, sizeof field->ghost);
    memcpy(entry->shape.staggered, field->staggered, sizeof field->staggered);
    for (uint32_t side = 0; subset->depth != NULL && side < 2 * field->grid->partition.dimensions;
         side++) {
        int64_t *depth = &entry->shape.depth[side / 2][side % 2];
        HL_REQUIRE(subset->depth[side] <= *depth,
                   "subsets[%u].depth[%u] is %u, but the ghost width of \"%s\" there is %" PRId64,
                   index, side, subset->depth[side], field->name, *depth);
        *depth = subset->depth[side];
    }
    entry->masked = subset->components != NULL;
    for (int direction = 0; subset->components != NULL && direction < HL_DIRECTIONS; direction++) {
        entry->components[direction] = subset->components[direction];
        if (direction != HL_CENTRE) {
            HL_TRY(hl_check_mask(field, subset->components[direction]));
        }
    }
    return HALO_OK;
}

/* The default is like "u, v", or "rho, u, v and 2 more". */
static halo_status read_name(halo_plan *plan, halo_field *const *fields, uint32_t count,
                             const char *name)
{
    enum {
        MOST_NAMED = 3
    };
    if (name != NULL && name[0] != '\0') {
        return hl_copy_string(&plan->name, name);
    }
    hl_text text = {0};
    halo_status status = HALO_OK;
    for (uint32_t f = 0; status == HALO_OK && f < count && f < MOST_NAMED; f++) {
        status = hl_text_append(&text, "%s%s", f > 0 ? ", " : "", fields[f]->name);
    }
    if (status == HALO_OK && count > MOST_NAMED) {
        status = hl_text_append(&text, " and %u more", count - MOST_NAMED);
    }
    plan->name = text.items;
    return status;
}

static halo_status read_desc(halo_plan *plan, halo_field *const *fields, uint32_t field_count,
                             const halo_plan_desc *desc, hl_plan_scope scope)
{
    bool poison_all = false;
    HL_TRY(hl_environment_flag("HALO_POISON", &poison_all));
    plan->reverse = desc->reverse;
    plan->explicit_copies = desc->copies != NULL;
    plan->loopback = desc->loopback;
    plan->redistributes = desc->redistribute;
    plan->physical = scope.physical;
    plan->clears = scope.clears;
    plan->poison = desc->reverse == HALO_OP_COPY && !desc->redistribute &&
                   (desc->poison || poison_all || scope.clears);
    HL_TRY(read_name(plan, fields, field_count, desc->name));
    HL_TRY(hl_find_transport(plan->grid->context, desc->transport, &plan->transport));
    HL_TRY(HL_NEW(plan->fields, field_count));
    for (uint32_t f = 0; f < field_count; f++) {
        hl_plan_field *entry = &plan->fields[plan->field_count++];
        *entry = (hl_plan_field){.field = hl_field_retain(fields[f]),
                                 .shape = {.corners = !desc->faces_only}};
        HL_EACH_AXIS (axis) {
            if (scope.physical && !fields[f]->no_physical_ghosts[axis]) {
                entry->shape.physical_sides |= hl_side_bit(axis, 0) | hl_side_bit(axis, 1);
            }
        }
        HL_TRY(
            read_subset(entry, f, desc->subsets != NULL ? &desc->subsets[f] : &(halo_subset){0}));
        if (desc->reverse != HALO_OP_COPY) {
            HL_TRY(hl_require_numeric(fields[f], "a reverse exchange"));
        }
        HL_REQUIRE(plan->explicit_copies || plan->redistributes || plan->clears ||
                       !fields[f]->has_ghost_counts,
                   "\"%s\" has ghost_counts, so the plan needs explicit copies", fields[f]->name);
    }
    if (plan->redistributes) {
        HL_TRY(hl_find_in_place(fields, field_count, &plan->in_place));
    }
    const bool takes_fills =
        !plan->redistributes && (plan->reverse == HALO_OP_COPY || !plan->explicit_copies);
    return hl_read_fills(plan, desc, takes_fills && !scope.without_walls);
}

halo_status hl_plan_build(halo_plan **plan, halo_field *const *fields, uint32_t field_count,
                          const halo_plan_desc *desc, hl_plan_scope scope)
{
    halo_plan_desc given;
    HL_TRY(HL_READ_DESC(given, desc));
    HL_TRY(check_field_list(fields, field_count, given.redistribute));
    HL_TRY(check_options(&given, field_count));
    HL_TRY(hl_require_usable(fields[0]->grid->context));
    HL_TRY(hl_check_aliasing(fields, field_count));
    HL_TRY(HL_NEW(*plan, 1));
    (*plan)->references = 1;
    (*plan)->grid = hl_grid_retain(fields[0]->grid);
    (*plan)->planes = scope.planes;
    HL_TRY(read_desc(*plan, fields, field_count, &given, scope));
    return hl_compile_plan(*plan, &given, scope.number);
}

halo_status hl_plan_build_half(halo_plan **half, const halo_plan *whole, hl_plan_scope scope)
{
    const halo_channel *channel = &whole->channel;
    HL_TRY(HL_NEW(*half, 1));
    halo_plan *plan = *half;
    /* It takes the transport that the whole has turned out to use. */
    *plan = (halo_plan){.references = 1,
                        .grid = hl_grid_retain(whole->grid),
                        .planes = scope.planes,
                        .loopback = whole->loopback,
                        .transport = channel->route_count == 1 ? channel->routes[0].transport
                                                               : whole->transport};
    HL_TRY(hl_copy_string(&plan->name,
                          scope.planes == HL_OUTER_PLANES ? "outer planes" : "middle planes"));
    HL_TRY(HL_NEW(plan->fields, whole->field_count));
    for (; plan->field_count < whole->field_count; plan->field_count++) {
        plan->fields[plan->field_count] = whole->fields[plan->field_count];
        hl_field_retain(plan->fields[plan->field_count].field);
    }
    HL_EACH (const halo_plan_fill, fill, whole->fills) {
        HL_TRY(hl_add_fill(&plan->fills, plan->fields[fill->field].field, *fill));
    }
    return hl_compile_plan(plan, NULL, scope.number);
}

/* Any field will do, so that a process with one NULL among them can still tell the others. */
static halo_context *context_of(halo_field *const *fields, uint32_t count)
{
    for (uint32_t f = 0; fields != NULL && f < count && f < HALO_MAX_FIELDS; f++) {
        if (fields[f] != NULL) {
            return fields[f]->grid->context;
        }
    }
    return NULL;
}

static halo_status build_for_user(halo_plan **made, halo_context *context,
                                  halo_field *const *fields, uint32_t field_count,
                                  const halo_plan_desc *desc, hl_agreement *terms)
{
    HL_REQUIRE_POINTER(fields);
    HL_REQUIRE(field_count > 0, "field_count is zero");
    HL_REQUIRE(context != NULL, "fields[0] is NULL");
    HL_TRY(hl_plan_build(made, fields, field_count, desc,
                         (hl_plan_scope){.number = context->channels_created++}));
    const halo_plan *plan = *made;
    terms->hash = hl_hash(plan->reverse, plan->redistributes);
    for (uint32_t f = 0; f < field_count; f++) {
        terms->hash = hl_hash(terms->hash, hl_field_hash(fields[f]));
    }
    /* Without a sum, a process that has no copies cannot learn that no other has any. */
    terms->votes = plan->explicit_copies && plan->reverse == HALO_OP_COPY &&
                   (desc->copy_count > 0 || context->bridge.sum == NULL);
    terms->balance = plan->channel.balance;
    return HALO_OK;
}

halo_status halo_plan_create(halo_plan **plan, halo_field *const *fields, uint32_t field_count,
                             const halo_plan_desc *desc)
{
    halo_context *context = context_of(fields, field_count);
    halo_plan *made = NULL;
    hl_agreement terms = {.subject = "plan"};
    halo_status status = build_for_user(&made, context, fields, field_count, desc, &terms);
    status = HL_END_CREATE(plan, made, context, status, &terms);
    if (status != HALO_OK) {
        halo_plan_destroy(made);
        return status;
    }
    /* Copies in any process count for all, which must derive the same exchanges. */
    made->has_own_copies = terms.votes > 0;
    for (uint32_t f = 0; f < field_count; f++) {
        fields[f]->has_own_copies |= made->has_own_copies;
    }
    return HALO_OK;
}

void hl_plan_release(halo_plan *plan)
{
    if (plan == NULL || --plan->references > 0) {
        return;
    }
    hl_plan_unbind(plan, hl_caller(plan->grid->context));
    for (uint32_t i = 0; plan->parts != NULL && i < plan->grid->context->local_count; i++) {
        hl_plan_part *part = &plan->parts[i];
        hl_batch_free(&part->pack);
        hl_batch_free(&part->poison);
        hl_batch_free(&part->unpack);
        hl_batch_free(&part->fill);
        free(part->ends.items);
        free(part->buffers);
    }
    hl_channel_free(&plan->channel);
    for (uint32_t f = 0; f < plan->field_count; f++) {
        halo_field_destroy(plan->fields[f].field);
    }
    hl_free_fills(&plan->fills);
    free(plan->footprint.fields);
    free(plan->footprint.parts);
    free(plan->fields);
    free(plan->parts);
    free(plan->name);
    halo_grid_destroy(plan->grid);
    free(plan);
}

void halo_plan_destroy(halo_plan *plan)
{
    if (plan != NULL && hl_is_begun(plan, hl_caller(plan->grid->context)) &&
        !plan->grid->context->failed) {
        halo_plan_end(plan, NULL, NULL);
    }
    hl_plan_release(plan);
}

halo_status halo_plan_get_info(const halo_plan *plan, halo_exchange_info *info)
{
    HL_REQUIRE_POINTER(plan);
    return HL_WRITE_INFO(info, plan->channel.info);
}
