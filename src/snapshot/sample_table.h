/* PC samples, counted by address, context and build. */
#ifndef ITMTOP_SRC_SNAPSHOT_SAMPLE_TABLE_H
#define ITMTOP_SRC_SNAPSHOT_SAMPLE_TABLE_H

#include "src/snapshot/snapshot.h"

/* Past this many rows, new addresses count as ADDRESS_OTHER in their context. */
#define SAMPLE_ROW_LIMIT 500000

struct sample_slot {
    uint64_t key;
    uint64_t count; /* 0 in a free slot */
    uint64_t weight;
};

/* All zeros is an empty one. */
struct sample_table {
    struct sample_slot *slots;
    size_t capacity, rows;
    unsigned shift;
};

static inline uint64_t sample_key(uint32_t address, uint16_t context, uint16_t build)
{
    return address | (uint64_t)context << 32 | (uint64_t)build << 48;
}

struct sample_count sample_slot_row(const struct sample_slot *slot);

/* Takes a batch of keys, so that their cache misses overlap. */
void sample_table_add(struct sample_table *table, const uint64_t *keys, size_t count, uint64_t weight);
void sample_table_merge(struct sample_table *into, const struct sample_table *from);
/* Returns an array of `table->rows` counts, to be freed. */
struct sample_count *sample_table_rows(const struct sample_table *table);
/* The number of samples after which nearly all addresses repeat; 0 if they do not repeat. */
size_t sample_cycle_length(const uint32_t *addresses, size_t count);
void sample_table_clear(struct sample_table *table);
void sample_table_free(struct sample_table *table);

#endif
