/* Tasks' conditions, stacks, heaps and findings as JSON. docs/json.md describes the fields. */
#ifndef ITMTOP_SRC_QUERY_KERNEL_JSON_H
#define ITMTOP_SRC_QUERY_KERNEL_JSON_H

#include "src/snapshot/snapshot.h"

#include <jansson.h>

struct image_store;

/* Adds to each row of `tasks`, which are those of the total. */
void kernel_json_extend_tasks(json_t *tasks, const struct snapshot *snapshot, struct image_store *store);
/* Adds "main_stack", "heaps", "deadlocks" and "inversions". */
void kernel_json_put(json_t *object, const struct snapshot *snapshot, struct image_store *store);

#endif
