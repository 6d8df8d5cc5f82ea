/* The JSON report's watched variables and event counters. */
#ifndef ITMTOP_SRC_REPORT_JSON_WATCH_H
#define ITMTOP_SRC_REPORT_JSON_WATCH_H

#include "src/snapshot/measurements.h"

struct json_t;

void json_put_watch(struct json_t *report, const struct measurements *measured);

#endif
