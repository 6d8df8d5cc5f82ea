/* The JSON report's calls and spans. */
#ifndef ITMTOP_SRC_REPORT_JSON_MEASUREMENTS_H
#define ITMTOP_SRC_REPORT_JSON_MEASUREMENTS_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

struct json_t;

void json_put_measurements(struct json_t *report, const struct figures *figures, struct image_store *store);

#endif
