/* Reducing a field: each part makes a pass, and the host combines what they find, in order. */
#include "context/processes.h"
#include "context/profile.h"
#include "reduce/reduction.h"

/* Sums of integers are exact anyway. */
static hl_request read_op(halo_op op, halo_type type)
{
    const halo_op plain = op == HALO_OP_EXACT_SUM   ? HALO_OP_SUM
                          : op == HALO_OP_EXACT_DOT ? HALO_OP_DOT
                                                    : op;
    return (hl_request){type, plain, plain != op && hl_is_float(type)};
}

static halo_status check_request(const halo_context *context, const halo_field *field, halo_op op,
                                 const halo_field *other, uint64_t components)
{
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE(field->grid->context == context,
               "the field belongs to another context than the reduction");
    HL_REQUIRE(op >= HALO_OP_SUM && op <= HALO_OP_EXACT_DOT,
               "op is %d; it must be a halo_op other than HALO_OP_COPY", (int)op);
    HL_REQUIRE(
        (read_op(op, field->type).op == HALO_OP_DOT) == (other != NULL),
        "other must be a field for HALO_OP_DOT and HALO_OP_EXACT_DOT, and NULL for any other op");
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
    reduction->request = read_op(op, field->type);
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_pass_prepare(&reduction->passes[i], reduction->request));
    }
    const halo_field *const fields[2] = {field, other != NULL ? other : field};
    /* The fields' hashes are added, since a dot product may take them in either order. */
    reduction->hash = hl_hash(hl_hash(hl_field_hash(fields[0]) + hl_field_hash(fields[1]), op),
                              hl_explicit_mask(field, components));
    reduction->begun = true;
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, after)));
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(
            hl_note_outcome(context, hl_pass_enqueue(&reduction->passes[i], reduction->request,
                                                     fields, components, reduction->tallies[i])));
    }
    return hl_note_outcome(context, hl_leave_parts(context, NULL));
}

static uint64_t *exact_total(const halo_reduction *reduction)
{
    return reduction->results + reduction->context->part_count + 1;
}

static halo_status collect(const halo_reduction *reduction)
{
    const halo_context *context = reduction->context;
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_pass_collect(&reduction->passes[i], reduction->request,
                               &reduction->results[context->first_part + i],
                               exact_total(reduction)));
    }
    return HALO_OK;
}

/* Gives every process every part's total, so the order does not depend on who owns which. The next
 * word shows whether all made the same request and succeeded; only if not, they go on to learn why.
 */
static halo_status share(const halo_reduction *reduction, halo_status status)
{
    halo_context *context = reduction->context;
    const halo_bridge *bridge = &context->bridge;
    uint64_t *requests = &reduction->results[context->part_count];
    *requests = status == HALO_OK ? reduction->hash : 0;
    HL_TRY(hl_note_outcome(context, bridge->sum(bridge->user, reduction->results,
                                                context->part_count + 1 + HL_TOTAL_WORDS)));
    if (status == HALO_OK && *requests == reduction->hash * bridge->process_count) {
        return HALO_OK;
    }
    return hl_agree(context, status,
                    &(hl_agreement){.subject = "reduction", .hash = reduction->hash});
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
    memset(reduction->results, 0,
           (context->part_count + 1 + HL_TOTAL_WORDS) * sizeof *reduction->results);
    halo_status collected = hl_send_outboxes(context);
    if (collected == HALO_OK && reduction->begun && !context->failed) {
        collected = hl_note_outcome(context, collect(reduction));
        reduction->begun = collected != HALO_OK;
    }
    status = collected != HALO_OK ? collected : status;
    HL_TRY(shared ? share(reduction, status) : status);
    halo_scalar total = hl_identity(reduction->request);
    for (uint32_t part = 0; part < context->part_count; part++) {
        total =
            hl_combine(reduction->request, total, (halo_scalar){.u64 = reduction->results[part]});
    }
    if (reduction->request.exact) {
        total.f64 = hl_round_total(exact_total(reduction));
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

halo_status halo_field_reduce(halo_field *field, halo_op op, halo_field *other, uint64_t components,
                              halo_scalar *result)
{
    HL_REQUIRE_POINTER(field);
    halo_context *context = field->grid->context;
    static const char key = 0;
    halo_reduction *kept = hl_attached(context, &key);
    if (kept == NULL) {
        HL_TRY(hl_reduction_create_unheld(&kept, context));
        kept->attachment =
            (hl_attachment){.key = &key, .state = kept, .destroy = hl_reduction_free};
        hl_attach(context, &kept->attachment);
    }
    const halo_status begun =
        result != NULL ? halo_reduction_begin(kept, field, op, other, components, NULL) : HALO_OK;
    HL_TRY(conclude(kept, begun, result));
    return hl_publish_trace(context);
}
