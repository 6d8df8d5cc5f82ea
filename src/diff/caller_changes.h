/* How the callers of functions differ, where both captures have sampled stacks. */
#ifndef ITMTOP_SRC_DIFF_CALLER_CHANGES_H
#define ITMTOP_SRC_DIFF_CALLER_CHANGES_H

#include "src/diff/side.h"

#include <jansson.h>
#include <stdio.h>

void caller_changes_print(FILE *to, const struct side sides[2], struct format_style style);
/* Null unless both have such stacks. */
json_t *caller_changes_json(const struct side sides[2]);

#endif
