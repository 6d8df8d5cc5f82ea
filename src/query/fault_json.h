/* The list `faults`, which the JSON of `report`, `check` and `diff` share. */
#ifndef ITMTOP_SRC_QUERY_FAULT_JSON_H
#define ITMTOP_SRC_QUERY_FAULT_JSON_H

#include "src/query/fault_words.h"

#include <jansson.h>

json_t *faults_json(const struct snapshot *snapshot, struct image_store *store);
/* Adds "backtrace", "backtrace_whole" and "places", which are null if it has no place. */
void backtrace_json_put(json_t *row, const struct backtrace *backtrace, struct image_store *store,
                        uint16_t build);

#endif
