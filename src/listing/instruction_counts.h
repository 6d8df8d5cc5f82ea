/* How often each source line ran in an instruction trace, and which way its branches went. */
#ifndef ITMTOP_SRC_LISTING_INSTRUCTION_COUNTS_H
#define ITMTOP_SRC_LISTING_INSTRUCTION_COUNTS_H

#include "src/snapshot/traced_steps.h"
#include "src/symbols/image_store.h"

#include <stdio.h>

struct instruction_counts;

struct instruction_counts *instruction_counts_new(void);
/* NULL is allowed. */
void instruction_counts_free(struct instruction_counts *counts);
void instruction_counts_take(struct instruction_counts *counts, uint16_t build,
                             const struct traced_step *steps, size_t count);
/* With `has_gaps` they are lower bounds. */
void instruction_counts_print(const struct instruction_counts *counts, FILE *to, struct image_store *store,
                              bool json, bool has_gaps);

#endif
