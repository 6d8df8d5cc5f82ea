/* The text report's tables for instrumented firmware. Each prints nothing if there is nothing. */
#ifndef ITMTOP_SRC_REPORT_TEXT_MEASUREMENTS_H
#define ITMTOP_SRC_REPORT_TEXT_MEASUREMENTS_H

#include "src/format/format.h"
#include "src/query/call_summary.h"

#include <stdio.h>

void text_print_calls(FILE *to, const struct call_summary *summary, size_t most_rows,
                      struct format_style style);
/* All of them. */
void text_print_measurements(FILE *to, const struct figures *figures, struct image_store *store,
                             size_t most_rows, struct format_style style);

#endif
