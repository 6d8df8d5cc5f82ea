/* Whether a rule holds, and the words for why not. */
#ifndef ITMTOP_SRC_CHECK_FINDING_H
#define ITMTOP_SRC_CHECK_FINDING_H

#include "src/check/evidence.h"
#include "src/format/format.h"

#include <stdio.h>

enum check_result {
    CHECK_PASSED,
    CHECK_BROKEN,
    CHECK_UNPROVED,
};

struct finding {
    const struct rule *rule;
    enum subject_kind kind;
    struct evidence evidence;
    enum check_result result;
    const char *reason; /* for scripts; NULL unless it is unproved */
    char message[768];  /* why it is unproved, and what else the user should know; may be empty */
};

struct finding finding_make(const struct rule *rule, const struct check_input *checked, bool ascii);

/* In the rule's unit, with as many digits as it takes to stay on its own side of the limit. */
struct formatted finding_format(const struct rule *rule, struct figure figure, bool ascii);

static inline bool check_fails_on_faults(const struct check_input *checked)
{
    return checked->snapshot->fault_count && !checked->allows_faults;
}

/* For people and for scripts. docs/json.md describes the JSON, whose fields never change. */
void check_print_text(FILE *to, const struct finding *findings, size_t count, bool ascii);
/* Prints nothing if there was no fault. */
void check_print_faults(FILE *to, const struct check_input *checked, bool ascii);
void check_print_json(FILE *to, const struct finding *findings, size_t count,
                      const struct check_input *checked);

#endif
