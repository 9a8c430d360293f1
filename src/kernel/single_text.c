/* What the library adds to the text of a single-device kernel. No line of it moves. */
#include "kernel/single.h"
#include "kernel/tokens.h"
#include "single.cl.h"

/* Sets a name apart from those of OpenCL's built-in functions, such as `step`. */
#define RENAMED "halo_user_"

/* Copies the source in pieces, between which the caller writes its own text. */
typedef struct {
    hl_text *text;
    const char *copied;
    hl_code code;
} copier;

static halo_status copy_until(copier *out, const char *end)
{
    const char *start = out->copied;
    out->copied = end;
    return hl_text_append(out->text, "%.*s", (int)(end - start), start);
}

static bool names_function(const hl_code *code, const hl_token *word)
{
    HL_EACH (const hl_function, known, code->functions) {
        if (known->brace > 0 && hl_same_token(known->name, *word)) {
            return hl_token_is(hl_token_near(code, word, 1), "(");
        }
    }
    return false;
}

/* Every function takes the ids, and every call passes them on. If a macro hides one of the two, the
 * build fails, and the kernel is launched as it is. */
static halo_status pass_ids(copier *out)
{
    HL_EACH (const hl_token, word, out->code.tokens) {
        if (!names_function(&out->code, word)) {
            continue;
        }
        const hl_token first = hl_token_near(&out->code, word, 2);
        const bool is_void =
            hl_token_is(first, "void") && hl_token_is(hl_token_near(&out->code, word, 3), ")");
        HL_TRY(copy_until(out, word->start));
        HL_TRY(hl_text_append(out->text, RENAMED));
        HL_TRY(copy_until(out, is_void ? first.start : word[1].start + 1));
        HL_TRY(hl_text_append(out->text, "%shalo_ids%s",
                              word->in_braces || word->in_directive ? "" : "const halo_ids_ ",
                              is_void || hl_token_is(first, ")") ? "" : ", "));
        out->copied += is_void ? first.length : 0;
    }
    return hl_text_append(out->text, "%s", out->copied);
}

halo_status hl_write_callable(hl_text *text, const hl_user_kernel *kernel)
{
    copier out = {text, .copied = kernel->texts.items->source};
    HL_TRY(hl_text_append(text, "#define HALO_WHOLE_GROUPS_ 0\n%s#line 1\n", single_cl));
    halo_status status = hl_tokenize(&out.code, out.copied);
    if (status == HALO_OK) {
        status = pass_ids(&out);
    }
    hl_code_free(&out.code);
    return status;
}

/* Only the slowest axis is cut. Its origin comes with the launch, so that all parts share a build.
 */
static halo_status write_id(hl_text *text, const hl_stage *stage, const hl_id *id)
{
    const int slowest = (int)stage->partition->dimensions - 1;
    HL_TRY(hl_text_append(text, "%" PRId64 "L", id->start));
    HL_EACH_AXIS (axis) {
        if (id->weight[axis] != 0) {
            HL_TRY(hl_text_append(text, " + %" PRId64 "L * halo_here.cell.%c", id->weight[axis],
                                  hl_axis_name(axis)));
        }
    }
    if (id->weight[slowest] != 0 && !stage->kernel->single.part_array) {
        HL_TRY(hl_text_append(text, " + %" PRId64 "L * halo_here.%c.block_origin",
                              id->weight[slowest], hl_axis_name(slowest)));
    }
    return HALO_OK;
}

static halo_status write_ids(hl_text *text, const hl_stage *stage, uint32_t part, bool are_real)
{
    HL_TRY(hl_text_append(text, "((halo_ids_){"));
    for (uint32_t d = 0; d < 3; d++) {
        const hl_id id = hl_find_id(stage, part, d);
        HL_TRY(hl_text_append(text, "{"));
        if (are_real) {
            HL_TRY(hl_text_append(text, "halo_real_id_(%u)", d));
        } else if (stage->facts.indexes_whole_arrays && id.end <= INT32_MAX) {
            HL_TRY(hl_text_append(text, "halo_below_("));
            HL_TRY(write_id(text, stage, &id));
            HL_TRY(hl_text_append(text, ", %" PRId64 ")", id.end));
        } else {
            HL_TRY(write_id(text, stage, &id));
        }
        HL_TRY(hl_text_append(text, "%s, %" PRId64 "L, %" PRId64 "L, %" PRId64 "L}, ",
                              stage->facts.points != NULL && d == 0 ? " + halo_here.point" : "",
                              id.offset, id.size, id.group));
    }
    return hl_text_append(text, "%u})", stage->kernel->single.dimensions);
}

halo_status hl_write_single_call(hl_text *text, const hl_stage *stage, uint32_t part)
{
    HL_TRY(hl_text_append(text, RENAMED "%s(", stage->name));
    return write_ids(text, stage, part, false);
}

halo_status hl_write_shift(hl_text *text, const hl_stage *stage, const halo_field *field,
                           size_t layout)
{
    if (stage->kernel->single.part_array) {
        return HALO_OK;
    }
    const int slowest = (int)stage->partition->dimensions - 1;
    const char axis = hl_axis_name(slowest);
    const hl_ratio scale =
        hl_ratio_of(field->grid->partition.size[slowest], stage->partition->size[slowest]);
    HL_TRY(hl_text_append(text, " + %uL * (halo_at%zu.offset - ", field->element_size, layout));
    if (stage->facts.points != NULL) {
        /* In a rim the cell may be a periodic image of the one that the kernel looks up. */
        HL_TRY(hl_text_append(text,
                              "(halo_wrap_(halo_here.%c, halo_here.cell.%c) - halo_here.cell.%c)",
                              axis, axis, axis));
    } else {
        HL_TRY(hl_text_append(text, "halo_here.%c.block_origin", axis));
    }
    return hl_text_append(text, " / %" PRId64 " * %" PRId64 " * halo_at%zu.%c)", scale.below,
                          scale.above, layout, axis);
}

/* The cast lets it change a parameter that is declared `*const`. */
static halo_status write_shifts(hl_text *text, const hl_stage *stage, uint32_t part, bool *any)
{
    const int slowest = (int)stage->partition->dimensions - 1;
    HL_EACH (const hl_argument, argument, stage->kernel->arguments) {
        if (argument->field == NULL || stage->kernel->single.part_array) {
            continue;
        }
        const hl_layout *layout = &argument->field->layouts[part];
        const int64_t shift = layout->offset - layout->origin[slowest] * layout->stride[slowest];
        const char *space = argument->is_constant ? "__constant" : "__global";
        if (shift != 0) {
            *any = true;
            HL_REQUIRE(argument->parameter != NULL,
                       "the driver does not name the kernel's parameters");
            HL_TRY(hl_text_append(text, " *(%s void **)&%s = (%s char *)%s + %" PRId64 "L;", space,
                                  argument->parameter, space, argument->parameter,
                                  shift * argument->field->element_size));
        }
    }
    return HALO_OK;
}

/* An #if may leave a brace open. A head then still differs from a call by the type before it. */
static bool is_head(const hl_code *code, const hl_token *word, const char *name)
{
    return hl_token_is(*word, name) && hl_token_is(hl_token_near(code, word, 1), "(") &&
           (!word->in_braces || hl_is_identifier(hl_token_near(code, word, -1)));
}

/* No statement may come between a brace and a `#pragma OPENCL FP_CONTRACT ON`. */
static const char *start_of_body(const hl_code *code, const hl_token *brace)
{
    const hl_token after_pragma = hl_token_near(code, brace, 6);
    const bool has_pragma = hl_token_is(hl_token_near(code, brace, 1), "#") &&
                            hl_token_is(hl_token_near(code, brace, 4), "FP_CONTRACT");
    const bool has_statement = after_pragma.length > 0 && !after_pragma.in_directive;
    return has_pragma && has_statement ? after_pragma.start : brace->start + 1;
}

/* A kernel with local arrays cannot be called, so it shifts its pointers itself as it starts. Each
 * of its heads does, since only the compiler knows which counts. */
static halo_status shift_pointers(copier *out, const hl_stage *stage, uint32_t part)
{
    bool in_head = false;
    bool found = false;
    bool any = false;
    HL_EACH (const hl_token, word, out->code.tokens) {
        if (word->in_directive) {
            continue;
        }
        if (in_head && hl_token_is(*word, "{")) {
            found = true;
            HL_TRY(copy_until(out, start_of_body(&out->code, word)));
            HL_TRY(write_shifts(out->text, stage, part, &any));
        }
        in_head = (in_head && !HL_IS_ANY(*word, "{", ";")) ||
                  is_head(&out->code, word, hl_text_on(stage->kernel, part)->name);
    }
    if (!found) {
        HL_TRY(write_shifts(out->text, stage, part, &any));
    }
    HL_REQUIRE(found || !any,
               "kernel \"%s\" must be written out in the source, since its pointers are to be "
               "shifted, but a macro or an #include hides it: give that text, or `part_array`",
               stage->name);
    return hl_text_append(out->text, "%s", out->copied);
}

halo_status hl_write_launchable(hl_text *text, const hl_stage *stage, uint32_t part)
{
    const hl_user_kernel *kernel = stage->kernel;
    copier out = {text, .copied = hl_text_on(kernel, part)->source};
    HL_TRY(hl_write_own_prelude(text, kernel));
    /* Without a work_group, only an included file can ask for its local ids. */
    HL_TRY(hl_text_append(text, "#define HALO_WHOLE_GROUPS_ %d\n%s#define halo_ids ",
                          kernel->single.whole_groups || kernel->source_facts.includes, single_cl));
    HL_TRY(write_ids(text, stage, part, true));
    HL_TRY(hl_text_append(text, "\n#line 1\n"));
    halo_status status = hl_tokenize(&out.code, out.copied);
    if (status == HALO_OK) {
        status = shift_pointers(&out, stage, part);
    }
    hl_code_free(&out.code);
    return status;
}
