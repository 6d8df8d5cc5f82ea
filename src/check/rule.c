#include "src/check/rule.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/base/whole_file.h"
#include "src/check/state_rules.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    WRAP_COLUMN = 92,
    EXCERPT_BYTES = 60, /* on either side of a fault */
};

static const struct {
    enum subject_kind kind;
    const char *plural;
    const struct metric_table *metrics;
} subjects[] = {{SUBJECT_INTERRUPT, "interrupts", &interrupt_metrics},
                {SUBJECT_TASK, "tasks", &task_metrics}};

/* A bare number is no time and no load: "max<50" could mean anything, and would pass if it were seconds. */
static const struct rule_unit units[] = {
    {"ns", " ns", DIMENSION_SECONDS, 1e-9},
    {"us", " µs", DIMENSION_SECONDS, 1e-6},
    {"µs", " µs", DIMENSION_SECONDS, 1e-6},
    {"μs", " µs", DIMENSION_SECONDS, 1e-6},
    {"ms", " ms", DIMENSION_SECONDS, 1e-3},
    {"s", " s", DIMENSION_SECONDS, 1},
    {"cycles", " cycles", DIMENSION_CYCLES, 1},
    {"cycle", " cycles", DIMENSION_CYCLES, 1},
    {"cy", " cy", DIMENSION_CYCLES, 1},
    {"%", "%", DIMENSION_SHARE, 1e-2},
    {"Hz", " Hz", DIMENSION_HERTZ, 1},
    {"kHz", " kHz", DIMENSION_HERTZ, 1e3},
    {"MHz", " MHz", DIMENSION_HERTZ, 1e6},
    {"/s", "/s", DIMENSION_HERTZ, 1},
    {"k/s", "k/s", DIMENSION_HERTZ, 1e3},
    {"M/s", "M/s", DIMENSION_HERTZ, 1e6},
    {"", "/s", DIMENSION_HERTZ, 1},
    {"k", "k/s", DIMENSION_HERTZ, 1e3},
    {"", "", DIMENSION_COUNT, 1},
    {"k", "k", DIMENSION_COUNT, 1e3},
    {"", " B", DIMENSION_BYTES, 1},
    {"B", " B", DIMENSION_BYTES, 1},
    {"bytes", " bytes", DIMENSION_BYTES, 1},
    {"KiB", " KiB", DIMENSION_BYTES, 1024},
    {"MiB", " MiB", DIMENSION_BYTES, 1024 * 1024},
    {"", " B/s", DIMENSION_BYTE_RATE, 1},
    {"/s", " B/s", DIMENSION_BYTE_RATE, 1},
    {"B/s", " B/s", DIMENSION_BYTE_RATE, 1},
    {"", "", DIMENSION_NUMBER, 1},
};

static const char *const unit_advice[] = {
    [DIMENSION_SECONDS] = "a time needs one of the units ns, us, ms, s and cycles, and nothing after it.",
    [DIMENSION_SHARE] = "a load or a share needs a percent sign, as in 30%, and nothing after it.",
    [DIMENSION_HERTZ] = "a rate takes the unit Hz, kHz, MHz or /s, and nothing after it.",
    [DIMENSION_COUNT] = "a count takes no unit, and nothing after it.",
    [DIMENSION_BYTES] = "bytes take no unit, or B, KiB or MiB, and nothing after it.",
    [DIMENSION_BYTE_RATE] = "a leak takes the unit B/s or none, and nothing after it.",
    [DIMENSION_NUMBER] = "a variable's value takes no unit, and nothing after it.",
};

/* Part of a line, which a NUL ends at or after `end`. */
struct piece {
    const char *start, *end;
};

struct rule_fault {
    const char *place, *why;
    bool lists_figures; /* after `why` */
};

static bool fail(struct rule_fault *fault, const char *place, const char *why)
{
    *fault = (struct rule_fault){place, why, false};
    return false;
}

static size_t length_of(struct piece piece)
{
    return (size_t)(piece.end - piece.start);
}

static bool begins_with(struct piece piece, const char *text)
{
    return length_of(piece) >= strlen(text) && strncasecmp(piece.start, text, strlen(text)) == 0;
}

static bool ends_with(struct piece piece, const char *text)
{
    return length_of(piece) >= strlen(text) && strncasecmp(piece.end - strlen(text), text, strlen(text)) == 0;
}

/* Pasted text brings no-break and zero-width spaces, joined files a byte-order mark, and DOS a Ctrl-Z. */
static const char *const spaces[] = {" ",      "\t",     "\f",     "\x1a",  "\u00a0",
                                     "\u2009", "\u202f", "\u200b", "\ufeff"};

static size_t space_at(struct piece piece, bool (*lies_at)(struct piece, const char *))
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (lies_at(piece, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

static struct piece trimmed(const char *start, const char *end)
{
    struct piece piece = {start, end};
    while (space_at(piece, begins_with))
        piece.start += space_at(piece, begins_with);
    while (space_at(piece, ends_with))
        piece.end -= space_at(piece, ends_with);
    return piece;
}

static char *copy_of(struct piece piece)
{
    return memcpy(must_calloc(length_of(piece) + 1, 1), piece.start, length_of(piece));
}

static size_t sign_at(const char *at)
{
    if (*at == '<' || *at == '>')
        return 1 + (at[1] == '=');
    return strncmp(at, "≤", strlen("≤")) == 0 || strncmp(at, "≥", strlen("≥")) == 0 ? strlen("≤") : 0;
}

/* NULL if there is none. */
static const char *closing_quote(const char *opening)
{
    const char *at = opening + 1;
    while (*at && *at != '"')
        at += 1 + (*at == '\\' && at[1]);
    return *at ? at : NULL;
}

/* Cuts off the comment, and finds the comparison: the last, since C++ names hold such signs too. */
static bool scan(struct piece *line, const char **sign, struct rule_fault *fault)
{
    bool in_limit = false;
    for (const char *at = line->start; at < line->end; at++) {
        const bool in_word = at > line->start && !space_at((struct piece){line->start, at}, ends_with);
        if (*at == '#' && (!in_word || in_limit)) {
            *line = trimmed(line->start, at);
        } else if (*at == '"' && (at == line->start || !in_word || at[-1] == ':')) {
            if (!closing_quote(at))
                return fail(fault, at, "this quote is never closed.");
            at = closing_quote(at);
        } else if (sign_at(at)) {
            *sign = at;
            const char first = *trimmed(at + sign_at(at), line->end).start;
            in_limit = first && strchr(DIGITS ".-", first);
        }
    }
    return true;
}

/* The longest name that ends a rule's left side counts, so "wall.max" wins over "max". */
static void try_figure(struct rule_figure *figure, struct piece left, const struct metric *metric,
                       const char *name, unsigned kinds)
{
    const size_t length = name ? strlen(name) : 0, longest = figure->name ? strlen(figure->name) : 0;
    if (!name || !metric->is_judged || length_of(left) <= length || !ends_with(left, name) ||
        *(left.end - length - 1) != '.')
        return;
    const enum dimension dimension = metric->unit == METRIC_DURATION ? DIMENSION_SECONDS
                                     : metric->unit == METRIC_SHARE  ? DIMENSION_SHARE
                                     : metric->unit == METRIC_RATE   ? DIMENSION_HERTZ
                                                                     : DIMENSION_COUNT;
    if (length > longest)
        *figure = (struct rule_figure){name, 0, metric, dimension, STATE_NONE};
    if (length >= longest)
        figure->kinds |= kinds;
}

/* "deadlocks" stands by itself, or before ".count". */
static bool take_finding(struct rule_figure *figure, struct piece *left)
{
    struct piece name = *left;
    name.end -= ends_with(name, ".count") ? strlen(".count") : 0;
    for (const struct rule_figure *row = state_rule_figures; row->name; row++) {
        if (row->kinds == SUBJECT_WHOLE && length_of(name) == strlen(row->name) &&
            begins_with(name, row->name)) {
            *figure = *row;
            *left = name;
            return true;
        }
    }
    return false;
}

static void try_state_figures(struct rule_figure *figure, struct piece left)
{
    for (const struct rule_figure *row = state_rule_figures; row->name; row++) {
        const size_t length = strlen(row->name);
        if (row->kinds != SUBJECT_WHOLE && length_of(left) > length && ends_with(left, row->name) &&
            *(left.end - length - 1) == '.' && (!figure->name || length > strlen(figure->name)))
            *figure = *row;
    }
}

static bool take_figure(struct rule *rule, struct piece *left, struct rule_fault *fault)
{
    struct rule_figure *figure = &rule->figure;
    if (take_finding(figure, left))
        return true;
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        const struct metric_table *table = subjects[i].metrics;
        for (const struct metric *metric = table->metrics; metric < table->metrics + table->count; metric++) {
            try_figure(figure, *left, metric, metric->name, subjects[i].kind);
            try_figure(figure, *left, metric, metric->alias, subjects[i].kind);
        }
    }
    /* Calls and operations have the names that runs have. */
    for (size_t i = 0; i < timed_metrics.count; i++) {
        const struct metric *metric = metric_named(&interrupt_metrics, timed_metrics.metrics[i].name);
        if (!metric)
            continue;
        try_figure(figure, *left, metric, metric->name, SUBJECT_FUNCTION | SUBJECT_SPAN);
        try_figure(figure, *left, metric, metric->alias, SUBJECT_FUNCTION | SUBJECT_SPAN);
    }
    /* Samples give functions and the whole a load. */
    const struct metric *load = metric_named(&interrupt_metrics, "load");
    try_figure(figure, *left, load, "load", SUBJECT_WHOLE | SUBJECT_FUNCTION);
    try_figure(figure, *left, load, "share", SUBJECT_FUNCTION);
    try_state_figures(figure, *left);
    /* A bare period is each period, so a lower limit is one on the shortest. */
    if (figure->name && !rule->below && strcmp(figure->name, "period") == 0)
        figure->metric = metric_named(&interrupt_metrics, "period.min");
    if (figure->name) {
        *left = trimmed(left->start, left->end - strlen(figure->name) - 1);
        return true;
    }
    const char *dot = NULL;
    for (const char *at = left->start; at < left->end; at++)
        dot = *at == '.' ? at : dot;
    if (!dot)
        return fail(fault, left->end, "a dot and a figure must follow the name, as in TIM2_IRQHandler.max.");
    fail(fault, dot + 1, "there is no such figure. The figures are:\n");
    fault->lists_figures = true;
    return false;
}

struct figure_names rule_figure_names(void)
{
    struct figure_names names;
    FILE *to = fmemopen(names.text, sizeof names.text, "w");
    if (!to)
        return (struct figure_names){""};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        const struct metric_table *table = subjects[i].metrics;
        const int indent = fprintf(to, "  %-11s", subjects[i].plural);
        int column = indent;
        for (const struct metric *metric = table->metrics; metric < table->metrics + table->count; metric++) {
            const char *name = metric->alias ? metric->alias : metric->name;
            if (!metric->is_judged)
                continue;
            column += fprintf(to, "%s", column > indent ? "," : "");
            if (column + (int)strlen(name) > WRAP_COLUMN)
                column = fprintf(to, "\n%*s", indent, "") - 1;
            column += fprintf(to, " %s", name);
        }
        fputc('\n', to);
    }
    fputs("  functions   load, share; if timed, count, rate, min, mean, p50, p99, max, and those five after "
          "wall.\n"
          "  spans       count, rate, min, mean, p50, p99, max\n  the whole   irq.load, sleep.load, "
          "cpu.load; deadlocks, inversions, starved\n"
          "  stacks      stack, stack_used, stack_free; of a task, of all as tasks, or of msp\n"
          "  heaps       free, least_free, peak, leak; of one, or of all as heaps\n"
          "  variables   value, value.min, value.max, value.last",
          to);
    fclose(to);
    return names;
}

static bool take_kind(struct rule *rule, struct piece *name, struct rule_fault *fault)
{
    rule->kinds = rule->figure.kinds;
    for (unsigned kind = SUBJECT_INTERRUPT; kind <= SUBJECT_LAST; kind <<= 1) {
        const char *word = subject_kind_name((enum subject_kind)kind);
        const size_t length = strlen(word);
        if (!begins_with(*name, word) || name->start[length] != ':' || name->start[length + 1] == ':')
            continue;
        if (!(rule->kinds & kind))
            return fail(fault, name->start, "this kind of thing does not have that figure.");
        rule->kinds = kind;
        *name = trimmed(name->start + length + 1, name->end);
        break;
    }
    return true;
}

/* Takes \", \\ and \xNN, which is how reports spell a control character. */
static bool unquote(char *name, struct piece quoted, struct rule_fault *fault)
{
    const char *end = closing_quote(quoted.start);
    if (!end || end + 1 != quoted.end)
        return fail(fault, end && end < quoted.end ? end + 1 : quoted.start,
                    "the quotes go around the name alone, as in \"my task\".load.");
    for (const char *at = quoted.start + 1; at < end; at++) {
        if (*at != '\\') {
            *name++ = *at;
        } else if (at[1] == '"' || at[1] == '\\') {
            *name++ = *++at;
        } else if (at[1] == 'x' && strspn(at + 2, DIGITS "abcdefABCDEF") >= 2 &&
                   strncmp(at + 2, "00", 2) != 0) {
            *name++ = (char)strtoul((const char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
        } else {
            return fail(fault, at, "only \\\", \\\\ and \\x01 to \\xff may be written with a backslash.");
        }
    }
    *name = '\0';
    return true;
}

/* "a<1us, b.max" would otherwise be a name, and fail only once the trace has been read. */
static const char *earlier_rule(struct piece name)
{
    for (const char *at = name.start; at < name.end; at++) {
        struct piece left = trimmed(name.start, at);
        if (sign_at(at) && take_figure(&(struct rule){0}, &left, &(struct rule_fault){0}))
            return at;
    }
    return NULL;
}

static bool take_name(struct rule *rule, struct piece name, struct rule_fault *fault)
{
    rule->name = copy_of(name);
    if (rule->name[0] == '"') {
        rule->kinds &= ~(unsigned)SUBJECT_WHOLE;
        if (!unquote(rule->name, name, fault))
            return false;
    } else if (earlier_rule(name)) {
        return fail(fault, earlier_rule(name),
                    "there is more than one comparison. Give each rule by itself.");
    }
    return rule->name[0] || fail(fault, name.start, "the name of an interrupt, task or function is missing.");
}

/* strtod() alone would take "inf", "0x10" and a sign. */
static const char *skip_number(const char *at)
{
    const size_t whole = strspn(at, DIGITS), point = at[whole] == '.';
    const size_t fraction = strspn(at + whole + point, DIGITS);
    if (!whole && !fraction)
        return at;
    at += whole + point + fraction;
    if (*at != 'e' && *at != 'E')
        return at;
    const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
    return strspn(exponent, DIGITS) ? exponent + strspn(exponent, DIGITS) : at;
}

static const struct rule_unit *unit_named(struct piece name, enum dimension wanted)
{
    for (const struct rule_unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if ((unit->dimension == DIMENSION_CYCLES ? DIMENSION_SECONDS : unit->dimension) == wanted &&
            length_of(name) == strlen(unit->name) && begins_with(name, unit->name))
            return unit;
    return NULL;
}

static bool take_limit(struct rule *rule, struct piece right, struct rule_fault *fault)
{
    const bool is_any = rule->figure.dimension == DIMENSION_NUMBER;
    const char *digits = right.start + (is_any && begins_with(right, "-"));
    const char *end = MIN_OF(skip_number(digits), right.end);
    if (end == digits)
        return fail(fault, right.start,
                    is_any ? "a number must follow the comparison."
                           : "a number, 0 or more, must follow the comparison.");
    const struct piece unit = trimmed(end, right.end);
    if (length_of(unit) && strspn(unit.start + strspn(unit.start, ",.'_"), DIGITS))
        return fail(fault, end, "write numbers with a decimal point and no separators, as in 1234.5.");
    rule->unit = unit_named(unit, rule->figure.dimension);
    if (!rule->unit)
        return fail(fault, unit.start, unit_advice[rule->figure.dimension]);
    rule->limit = strtod(right.start, NULL) * rule->unit->scale;
    if (rule->unit->dimension == DIMENSION_SHARE && rule->limit > 1)
        return fail(fault, right.start, "nothing takes more than 100%.");
    return fabs(rule->limit) < 1e18 || fail(fault, right.start, "this number is too large.");
}

static bool take_rule(struct rule *rule, struct piece line, const char *sign, struct rule_fault *fault)
{
    const char *equals = memchr(line.start, '=', length_of(line));
    if (!sign)
        return fail(fault, equals ? equals : line.end,
                    "a rule needs <, <=, > or >=, as in 'irq.load<30%'. In a shell, put it in quotes.");
    /* As copied from a command line. */
    if (*line.start == '\'' && line.end[-1] == '\'')
        line = trimmed(line.start + 1, line.end - 1);
    rule->text = copy_of(line);
    rule->below = *sign == '<' || strncmp(sign, "≤", strlen("≤")) == 0;
    rule->or_equal = sign_at(sign) > 1;
    struct piece left = trimmed(line.start, sign);
    if (ends_with(left, "=") || ends_with(left, "<") || ends_with(left, ">"))
        return fail(fault, left.end - 1, "the comparisons are <, <=, > and >=.");
    return take_figure(rule, &left, fault) && take_kind(rule, &left, fault) && take_name(rule, left, fault) &&
           take_limit(rule, trimmed(sign + sign_at(sign), line.end), fault);
}

static bool take_line(struct rule_list *list, struct rule rule, struct piece line, struct rule_fault *fault)
{
    const char *sign = NULL;
    if (line.start + strlen(line.start) < line.end)
        return fail(fault, line.start + strlen(line.start), "this is not text. Save the rules as UTF-8.");
    if (length_of(line) > RULE_LINE_LIMIT)
        return fail(fault, line.start + RULE_LINE_LIMIT, "a line may have at most 4096 bytes.");
    line = trimmed(line.start, line.end);
    if (!scan(&line, &sign, fault))
        return false;
    if (!length_of(line))
        return true;
    if (list->count == RULE_LIMIT)
        return fail(fault, line.start, "there may be at most 1000 rules.");
    if (!take_rule(&rule, line, sign, fault)) {
        free(rule.text);
        free(rule.name);
        return false;
    }
    APPEND(list->rules, list->count, list->capacity, rule);
    return true;
}

_Static_assert(RULE_LINE_LIMIT == 4096 && RULE_LIMIT == 1000, "the messages above state these");

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

static const char *character_start(const char *at)
{
    while (continues_character(*at))
        at--;
    return at;
}

static bool point_at(struct rule_fault fault, const char *line, const struct rule *where, struct error *error)
{
    const char *place = character_start(fault.place);
    size_t column = 1;
    for (const char *at = line; at < place; at++)
        column += !continues_character(*at);
    const char *first = character_start(place - MIN_OF(place - line, EXCERPT_BYTES));
    const char *last = character_start(place + strnlen(place, EXCERPT_BYTES));
    char *excerpt = copy_of((struct piece){first, last}), origin[300];
    for (char *tab = excerpt; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    char *before = copy_of((struct piece){excerpt, excerpt + (place - first)});
    const char *opening = first > line ? "..." : "";
    if (where->file)
        snprintf(origin, sizeof origin, "%.250s:%" PRIu32 ":%zu", where->file, where->line, column);
    else
        snprintf(origin, sizeof origin, "--limit, column %zu", column);
    error_usage(error, "%s: %s%s\n%s%s%s\n%*s", origin, fault.why,
                fault.lists_figures ? rule_figure_names().text : "", opening, excerpt, *last ? "..." : "",
                (int)strlen(opening) + text_width(before, !text_locale_is_utf8()) + 1, "^");
    free(before);
    free(excerpt);
    return false;
}

bool rules_parse(struct rule_list *list, const uint8_t *bytes, size_t size, const char *file,
                 struct error *error)
{
    struct whole_file text = whole_file_copy(bytes, size);
    text_make_utf8(&text);
    char *const end = (char *)text.bytes + text.size;
    struct rule where = {.file = file};
    bool fine = true;
    for (char *line = (char *)text.bytes; fine && line < end;) {
        char *stop = line;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        char *next = stop + (stop < end) + (stop[0] == '\r' && stop[1] == '\n');
        struct rule_fault fault;
        *stop = '\0';
        where.line++;
        fine = take_line(list, where, (struct piece){line, stop}, &fault) ||
               point_at(fault, line, &where, error);
        line = next;
    }
    free(text.bytes);
    return fine;
}

void rules_free(const struct rule_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->rules[i].text);
        free(list->rules[i].name);
    }
    free(list->rules);
}

bool rule_admits(const struct rule *rule, double value)
{
    /* 3600 cycles at 72 MHz must equal 50 us, though neither is exact in binary. */
    if (fabs(value - rule->limit) <= fabs(rule->limit) * 1e-14)
        return rule->or_equal;
    return rule->below ? value < rule->limit : value > rule->limit;
}

const char *subject_kind_name(enum subject_kind kind)
{
    static const char *const names[] = {
        [SUBJECT_WHOLE] = "whole",       [SUBJECT_INTERRUPT] = "interrupt", [SUBJECT_TASK] = "task",
        [SUBJECT_FUNCTION] = "function", [SUBJECT_SPAN] = "span",           [SUBJECT_HEAP] = "heap",
        [SUBJECT_VARIABLE] = "variable"};
    return names[kind];
}
