/* Rules such as "TIM2_IRQHandler.max < 50us". docs/budgets.md has the language. */
#ifndef ITMTOP_SRC_CHECK_RULE_H
#define ITMTOP_SRC_CHECK_RULE_H

#include "src/query/metrics.h"
#include "src/query/state_values.h"

#define RULE_LIMIT 1000
#define RULE_LINE_LIMIT 4096 /* bytes of UTF-8 */
#define RULE_FILE_LIMIT_MIB 1

/* In the order in which a name is tried. */
enum subject_kind {
    SUBJECT_NONE = 0,
    SUBJECT_WHOLE = 1 << 0, /* "irq", "sleep" and "cpu" */
    SUBJECT_INTERRUPT = 1 << 1,
    SUBJECT_TASK = 1 << 2,
    SUBJECT_FUNCTION = 1 << 3,
    SUBJECT_SPAN = 1 << 4,
    SUBJECT_HEAP = 1 << 5,
    SUBJECT_VARIABLE = 1 << 6,
    SUBJECT_LAST = SUBJECT_VARIABLE,
};

enum dimension {
    DIMENSION_SECONDS,
    DIMENSION_CYCLES,
    DIMENSION_SHARE,
    DIMENSION_HERTZ,
    DIMENSION_COUNT,
    DIMENSION_BYTES,
    DIMENSION_BYTE_RATE,
    DIMENSION_NUMBER, /* a variable's value, which may be negative */
};

struct rule_figure {
    const char *name;
    unsigned kinds;              /* of the subjects that have it */
    const struct metric *metric; /* of interrupts, if both they and tasks have the name */
    enum dimension dimension;    /* seconds stand for cycles too */
    enum state_figure state;     /* unless it is STATE_NONE, there is no metric; see state_rules.h */
};

struct rule_unit {
    const char *name, *shown;
    enum dimension dimension;
    double scale;
};

struct rule {
    char *text, *name; /* raw text; the first as it was written */
    unsigned kinds;    /* that the name may be of */
    struct rule_figure figure;
    bool below, or_equal;
    double limit; /* in the unit's dimension: seconds, not microseconds */
    const struct rule_unit *unit;
    const char *file; /* NULL for the command line */
    uint32_t line;
};

/* All zeros is an empty one. */
struct rule_list {
    struct rule *rules;
    size_t count, capacity;
};

/*
 * Adds the rules in any bytes, and does no I/O. `file` only names them, may be NULL, and outlives the list. A
 * bad rule gives a usage error that points at the place.
 */
bool rules_parse(struct rule_list *list, const uint8_t *bytes, size_t size, const char *file,
                 struct error *error);
/* The same, from a file or from standard input for "-". */
bool rules_read_file(struct rule_list *list, const char *path, struct error *error);
void rules_free(const struct rule_list *list);

/* The figures that a rule may name, as indented lines for help. The last has no newline. */
struct figure_names {
    char text[1024];
};
struct figure_names rule_figure_names(void);

/* Whether a value keeps the rule. */
bool rule_admits(const struct rule *rule, double value);
const char *subject_kind_name(enum subject_kind kind);

#endif
