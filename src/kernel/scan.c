/* A kernel may run its own function, the rest of the source, and every function and macro that
 * those mention. */
#include "kernel/scan.h"
#include "kernel/tokens.h"

static bool reach_kernel(hl_code *code, const char *kernel, bool takes_launch)
{
    bool found = false;
    HL_EACH (hl_function, known, code->functions) {
        if (known->brace > 0 && hl_token_is(known->name, kernel) &&
            known->takes_launch == takes_launch) {
            found = known->reached = true;
        }
    }
    return found;
}

/* Reaches the functions of this name, or with none all but the kernels. Tells whether any is new.
 */
static bool reach(hl_code *code, const hl_token *name)
{
    bool any = false;
    HL_EACH (hl_function, known, code->functions) {
        if (!known->reached &&
            (name != NULL ? hl_same_token(known->name, *name) : !known->is_kernel)) {
            any = known->reached = true;
        }
    }
    return any;
}

/* A kernel's name is often a variable's too, or that of a second form of it. */
static bool may_name_function(const hl_code *code, const hl_token *word, const char *kernel)
{
    bool is_kernel = false;
    HL_EACH (const hl_function, known, code->functions) {
        is_kernel |= known->is_kernel && hl_same_token(known->name, *word);
    }
    const bool is_call =
        word->in_directive || (word->in_braces && hl_token_is(hl_token_near(code, word, 1), "("));
    return !is_kernel || (is_call && !hl_token_is(*word, kernel));
}

static void reach_all(hl_code *code, const char *kernel, bool is_single)
{
    /* If a macro makes the kernel, any text may be its own. */
    code->unpaired |=
        !reach_kernel(code, kernel, !is_single) && !reach_kernel(code, kernel, is_single);
    HL_EACH (hl_function, known, code->functions) {
        known->reached |= known == code->functions.items || code->unpaired;
    }
    bool unsure = false; /* a macro may paste a function's name together */
    for (bool more = true; more;) {
        more = false;
        HL_EACH (const hl_token, word, code->tokens) {
            if (code->functions.items[word->function].reached) {
                unsure = unsure || hl_pastes(*word);
                more |= may_name_function(code, word, kernel) && reach(code, word);
            }
        }
        more |= unsure && reach(code, NULL);
    }
}

static uint32_t ids_asked(const hl_code *code, const hl_token *word)
{
    const bool asks = HL_IS_ANY(*word, "get_global_id", "get_group_id", "get_local_id");
    const hl_token dimension = hl_token_near(code, word, 2);
    if (asks && HL_IS_ANY(dimension, "0", "1", "2") &&
        hl_token_is(hl_token_near(code, word, 3), ")")) {
        return 1U << (*dimension.start - '0');
    }
    const bool may_hide =
        hl_pastes(*word) || HL_IS_ANY(*word, "get_global_linear_id", "get_local_linear_id");
    return asks || may_hide ? UINT32_MAX : 0;
}

/* An `if` that does more than compare names. One such as `if (i < n)` does not count. */
static bool starts_branch(const hl_code *code, const hl_token *word)
{
    if (!hl_token_is(*word, "if") || !hl_token_is(hl_token_near(code, word, 1), "(")) {
        return false;
    }
    for (ptrdiff_t places = 2, depth = 1; depth > 0; places++) {
        const hl_token next = hl_token_near(code, word, places);
        if (!hl_is_identifier(next) && !HL_IS_ANY(next, "(", ")", "<", ">", "=", "&", "|")) {
            return true;
        }
        depth += hl_token_is(next, "(") - hl_token_is(next, ")");
    }
    return false;
}

static void note_word(const hl_code *code, const hl_token *word, hl_source_facts *facts)
{
    const hl_function *owner = &code->functions.items[word->function];
    const hl_token before = hl_token_near(code, word, -1);
    facts->includes |= hl_token_is(*word, "include") && hl_token_is(before, "#");
    facts->knows_halo |= facts->includes || HL_IS_ANY(*word, "halo_", "HALO_");
    facts->needs_tallies |= HL_IS_ANY(*word, "halo_sum", "halo_min", "halo_max", "halo_result");
    /* A constant outside the functions needs none, nor does -cl-single-precision-constant. */
    const bool may_be_inside = (word->in_braces || word->in_directive) && !hl_token_is(before, "-");
    facts->needs_kernels |= (may_be_inside && HL_IS_ANY(*word, "constant")) ||
                            HL_IS_ANY(*word, "local", "reqd_work_group_size",
                                      "work_group_size_hint", "vec_type_hint", "intel_reqd_");
    if ((hl_token_is(before, "FP_CONTRACT") && !hl_token_is(*word, "OFF")) ||
        (word->in_directive && hl_token_is(before, "fp") && hl_token_is(*word, "contract"))) {
        facts->may_contract = true;
        facts->contracts |= !word->conditional;
    }
    if (!owner->reached) {
        return;
    }
    facts->shares |= HL_IS_ANY(*word, "local", "get_sub_group_", "get_num_sub_groups",
                               "work_group_", "sub_group_", "intel_sub_group_", "async_work_group_",
                               "asm", "asm__", "builtin_amdgcn_");
    facts->cooperates |= facts->shares || hl_token_is(*word, "barrier");
    /* Whole names, since a helper may well be called get_num_neighbours. */
    const bool is_pasted = HL_IS_ANY(*word, "get_") && hl_pastes(hl_token_near(code, word, 1));
    const bool asks_groups = is_pasted || HL_IS_ANY(*word, "get_group_id", "get_num_groups");
    const bool asks_range = is_pasted || HL_IS_ANY(*word, "get_global_size", "get_global_offset");
    facts->asks_extent |= asks_groups || asks_range;
    facts->asks_group |= asks_groups || HL_IS_ANY(*word, "get_local_id", "get_local_linear_id",
                                                  "get_local_size", "get_enqueued_local_size");
    facts->asks_launch |= asks_range || HL_IS_ANY(*word, "get_global_id", "get_global_linear_id");
    facts->branches |= starts_branch(code, word);
    facts->ids |= ids_asked(code, word);
    facts->asks_global_id |= hl_token_is(*word, "get_global_id") && owner->is_kernel &&
                             !word->conditional && !code->unpaired;
    facts->tests_count |=
        facts->includes || (hl_token_is(*word, "count") && hl_token_is(before, "."));
}

halo_status hl_scan_source(const char *source, const char *options, const char *kernel,
                           bool is_single, hl_source_facts *facts)
{
    static const char *const fast_math[] = {"-cl-mad-enable",  "-cl-fast-relaxed-math",
                                            "-cl-unsafe-math", "-cl-finite-math",
                                            "-cl-denorms-are", "-cl-no-signed-zero"};
    hl_code code = {0};
    halo_status status = hl_tokenize_options(&code, options);
    if (status == HALO_OK) {
        status = hl_tokenize(&code, source);
    }
    if (status == HALO_OK) {
        reach_all(&code, kernel, is_single);
        HL_EACH (const hl_token, word, code.tokens) {
            note_word(&code, word, facts);
        }
    }
    for (size_t f = 0; f < HL_COUNT(fast_math); f++) {
        facts->contracts |= strstr(options, fast_math[f]) != NULL;
    }
    facts->may_contract |= facts->contracts;
    hl_code_free(&code);
    return status;
}
