/* How stacks, heaps, findings and watched variables differ. They are single readings, so no noise is known.
 */
#ifndef ITMTOP_SRC_DIFF_STATE_CHANGES_H
#define ITMTOP_SRC_DIFF_STATE_CHANGES_H

#include "src/diff/side.h"

#include <jansson.h>
#include <stdio.h>

void state_changes_print(FILE *to, const struct side sides[2], struct format_style style);
/* Adds "findings", "stacks", "heaps" and "variables". */
void state_changes_put(json_t *report, const struct side sides[2]);

#endif
