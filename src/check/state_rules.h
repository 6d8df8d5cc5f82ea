/* Rules on stacks, heaps, deadlocks and watched variables. */
#ifndef ITMTOP_SRC_CHECK_STATE_RULES_H
#define ITMTOP_SRC_CHECK_STATE_RULES_H

#include "src/check/evidence.h"

/* The figures that follow a name and a dot, or, with SUBJECT_WHOLE alone, stand by themselves. Ends with a
 * row that has no name. */
extern const struct rule_figure state_rule_figures[];

/* For a rule whose figure has a `state`. Sets the subject's kind and matches. */
struct evidence state_evidence(const struct rule *rule, const struct check_input *checked,
                               struct rule_subject *subject);

#endif
