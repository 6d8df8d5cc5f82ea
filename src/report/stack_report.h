/* The part of the report that tells of callers. */
#ifndef ITMTOP_SRC_REPORT_STACK_REPORT_H
#define ITMTOP_SRC_REPORT_STACK_REPORT_H

#include "src/format/format.h"
#include "src/query/callers.h"

#include <jansson.h>
#include <stdio.h>

/* The callers of the hottest functions. It prints nothing if none is known. */
void stack_report_print(FILE *to, const struct figures *figures, struct image_store *store,
                        const struct hot_functions *hot, struct format_style style);
/* A function's `callers`. */
json_t *stack_report_callers(struct caller_table *table, const struct hot_function *function);
/* The report's `stacks`. */
json_t *stack_report_json(const struct figures *figures, struct image_store *store);

#endif
