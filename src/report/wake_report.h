/* The part of the report that tells of the wakes of tasks. */
#ifndef ITMTOP_SRC_REPORT_WAKE_REPORT_H
#define ITMTOP_SRC_REPORT_WAKE_REPORT_H

#include "src/query/metrics.h"

#include <jansson.h>
#include <stdio.h>

/* Prints nothing unless wakes were traced. */
void wake_report_print(FILE *to, const struct metric_source *source, struct format_style style);
/* A task's `wakes`, which is null unless they were traced. */
json_t *wake_report_json(const struct metric_source *source, uint16_t context);

#endif
