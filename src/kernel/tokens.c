#include "kernel/tokens.h"

#include <ctype.h>

enum {
    MOST_CONDITIONS = 64 /* C promises no deeper nesting */
};

typedef struct {
    int braces, parentheses;
    size_t function; /* whose body this is, or 0 */
} nesting;

typedef struct {
    hl_code *code;
    nesting now;
    nesting at_if[MOST_CONDITIONS];
    size_t conditions;
    hl_function head; /* what has been seen since the last declaration */
    size_t head_start;
    size_t macro; /* whose body this is, or 0 */
} tokenizer;

hl_token hl_token_near(const hl_code *code, const hl_token *token, ptrdiff_t places)
{
    const ptrdiff_t index = token - code->tokens.items + places;
    return index >= 0 && (size_t)index < code->tokens.count ? token[places]
                                                            : (hl_token){.start = ""};
}

bool hl_token_is_any(hl_token token, const char *const *list)
{
    if (token.length > 2 && strncmp(token.start, "__", 2) == 0) {
        token = (hl_token){.start = token.start + 2, .length = token.length - 2};
    }
    for (; *list != NULL; list++) {
        const size_t length = strlen(*list);
        if (((*list)[length - 1] == '_' ? token.length >= length : token.length == length) &&
            strncmp(token.start, *list, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The length of the comment, literal, word or single sign that starts here. */
static size_t length_at(const char *text)
{
    size_t length = 1;
    if (strncmp(text, "/*", 2) == 0) {
        const char *end = strstr(text + 2, "*/");
        return end != NULL ? (size_t)(end + 2 - text) : strlen(text);
    }
    if (strncmp(text, "//", 2) == 0) {
        return strcspn(text, "\r\n");
    }
    if (*text == '\\') {
        length += strspn(text + 1, " \t\r"); /* compilers forgive blanks before the line's end */
        return length + (text[length] == '\n');
    }
    if (*text == '"' || *text == '\'') {
        while (text[length] != *text && text[length] != '\n' && text[length] != '\0') {
            length += text[length] == '\\' && text[length + 1] != '\0' ? 2 : 1;
        }
        return length + (text[length] == *text);
    }
    while (is_letter(*text) && is_letter(text[length])) {
        length++;
    }
    return length;
}

bool hl_is_identifier(hl_token token)
{
    return is_letter(*token.start) && !isdigit((unsigned char)*token.start);
}

bool hl_is_macro_parameter(const hl_code *code, const hl_token *word)
{
    const hl_token macro = code->functions.items[word->function].name;
    if (!word->in_directive || word->function == 0 || macro.start[macro.length] != '(') {
        return false;
    }
    const char *end = strchr(macro.start, ')');
    for (const hl_token *other = word; other->start != macro.start; other--) {
        if (end != NULL && other->start < end && hl_same_token(*other, *word)) {
            return true;
        }
    }
    return false;
}

static halo_status open_function(tokenizer *state)
{
    hl_code *code = state->code;
    state->now.function = code->functions.count;
    state->head.brace = code->tokens.count - 1;
    for (size_t t = state->head_start; t < code->tokens.count; t++) {
        code->tokens.items[t].function = state->now.function;
    }
    return HL_PUSH(code->functions, state->head);
}

/* Follows the declarations at file scope, and gives each function its tokens. */
static halo_status follow_code(tokenizer *state, hl_token *word, hl_token before)
{
    word->function = state->now.function;
    if (state->now.braces == 0) {
        if (hl_token_is(*word, "(") && state->now.parentheses == 0 &&
            !hl_token_is(before, "__attribute__")) {
            state->head.name = before;
        }
        state->now.parentheses += hl_token_is(*word, "(") - hl_token_is(*word, ")");
        state->head.is_kernel |= HL_IS_ANY(*word, "kernel");
        state->head.takes_launch |= hl_token_is(*word, "halo_launch");
        if (hl_token_is(*word, "{") && hl_token_is(before, ")")) {
            HL_TRY(open_function(state));
        }
    }
    state->now.braces += hl_token_is(*word, "{") - hl_token_is(*word, "}");
    if (state->now.braces == 0 && HL_IS_ANY(*word, "}", ";")) {
        state->head = (hl_function){0};
        state->head_start = state->code->tokens.count;
        state->now.function = 0;
    }
    return HALO_OK;
}

/* Each branch starts as the first did, since both may open the same function. */
static void follow_condition(tokenizer *state, hl_token word)
{
    if (HL_IS_ANY(word, "if", "ifdef", "ifndef")) {
        state->at_if[state->conditions++ % MOST_CONDITIONS] = state->now;
    } else if (state->conditions > 0 && HL_IS_ANY(word, "else", "elif")) {
        const nesting start = state->at_if[(state->conditions - 1) % MOST_CONDITIONS];
        state->code->unpaired |= state->now.function != start.function;
        state->now = start;
    } else if (state->conditions > 0 && hl_token_is(word, "endif")) {
        state->conditions--;
    }
}

static halo_status follow_directive(tokenizer *state, hl_token *word, hl_token before)
{
    state->head_start = state->code->tokens.count;
    if (hl_token_is(before, "#") && state->macro == 0) {
        follow_condition(state, *word);
    } else if (hl_token_is(before, "define") && state->macro == 0) {
        state->macro = state->code->functions.count;
        HL_TRY(HL_PUSH(state->code->functions, (hl_function){.name = *word}));
    }
    word->function = state->macro;
    return HALO_OK;
}

halo_status hl_tokenize(hl_code *code, const char *text)
{
    tokenizer state = {code, .head_start = code->tokens.count};
    hl_token last_code = {.start = ""};
    bool in_directive = false;
    if (code->functions.count == 0) {
        HL_TRY(HL_PUSH(code->functions, (hl_function){0}));
    }
    for (size_t length = 0; *text != '\0'; text += length) {
        length = length_at(text);
        in_directive = (in_directive && *text != '\n' && *text != '\r') || *text == '#';
        state.macro = in_directive ? state.macro : 0;
        if (isspace((unsigned char)*text) || *text == '\\' || (*text == '/' && length > 1)) {
            continue;
        }
        HL_TRY(HL_PUSH(code->tokens, (hl_token){text, length, 0, state.conditions > 0, in_directive,
                                                state.now.braces > 0}));
        hl_token *word = &code->tokens.items[code->tokens.count - 1];
        if (in_directive) {
            HL_TRY(follow_directive(&state, word, hl_token_near(code, word, -1)));
        } else {
            HL_TRY(follow_code(&state, word, last_code));
            last_code = *word;
        }
    }
    code->unpaired |= state.now.braces != 0;
    return HALO_OK;
}

halo_status hl_tokenize_options(hl_code *code, const char *options)
{
    for (size_t length = 0; *options != '\0'; options += length) {
        length = is_letter(*options) ? length_at(options) : 1;
        if (!isspace((unsigned char)*options)) {
            HL_TRY(HL_PUSH(code->tokens, (hl_token){options, length, .in_directive = true}));
        }
    }
    return HALO_OK;
}

void hl_code_free(hl_code *code)
{
    free(code->tokens.items);
    free(code->functions.items);
}
