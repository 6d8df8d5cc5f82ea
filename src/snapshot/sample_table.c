#include "src/snapshot/sample_table.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BITS = 10,
    PREFETCH_AHEAD = 24,
};

static size_t home(const struct sample_table *table, uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> table->shift);
}

static struct sample_slot *find(const struct sample_table *table, uint64_t key)
{
    size_t at = home(table, key);
    while (table->slots[at].key != key && table->slots[at].count)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

static void reserve(struct sample_table *table, size_t rows)
{
    const struct sample_table old = *table;
    unsigned bits = FIRST_BITS;
    while ((size_t)1 << bits < 2 * MIN_OF(rows, SAMPLE_ROW_LIMIT))
        bits++;
    if ((size_t)1 << bits <= old.capacity)
        return;
    table->capacity = (size_t)1 << bits;
    table->shift = 64 - bits;
    table->slots = must_calloc_table(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].count)
            *find(table, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

static struct sample_slot *claim(struct sample_table *table, struct sample_slot *slot, uint64_t key)
{
    /* The few rows that have no address are always let in; the table has room to spare for them. */
    if (table->rows >= SAMPLE_ROW_LIMIT) {
        key = sample_key(key & 1 ? (uint32_t)key : ADDRESS_OTHER, (uint16_t)(key >> 32), 0);
        slot = find(table, key);
    }
    table->rows += !slot->count;
    slot->key = key;
    return slot;
}

static inline void add(struct sample_table *table, uint64_t key, uint64_t count, uint64_t weight)
{
    struct sample_slot *slot = find(table, key);
    if (!slot->count)
        slot = claim(table, slot, key);
    slot->count += count;
    slot->weight += weight;
}

/* A slot may reach into the next cache line, and a collision leads to the next slot. */
static inline void prefetch(const struct sample_table *table, uint64_t key)
{
    const struct sample_slot *slot = &table->slots[home(table, key)];
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 1);
}

void sample_table_add(struct sample_table *table, const uint64_t *keys, size_t count, uint64_t weight)
{
    reserve(table, table->rows + count);
    for (size_t i = 0; i < MIN_OF(count, PREFETCH_AHEAD); i++)
        prefetch(table, keys[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            prefetch(table, keys[i + PREFETCH_AHEAD]);
        add(table, keys[i], 1, weight);
    }
}

void sample_table_merge(struct sample_table *into, const struct sample_table *from)
{
    if (!from->rows)
        return;
    /* Slots come in order of hash, and would pile up at one end of a table that is still to grow. */
    reserve(into, from->rows);
    for (size_t i = 0; i < from->capacity; i++) {
        if (!from->slots[i].count)
            continue;
        if (2 * into->rows >= into->capacity)
            reserve(into, into->rows + 1);
        add(into, from->slots[i].key, from->slots[i].count, from->slots[i].weight);
    }
}

struct sample_count sample_slot_row(const struct sample_slot *slot)
{
    return (struct sample_count){.address = (uint32_t)slot->key,
                                 .context = (uint16_t)(slot->key >> 32),
                                 .build = (uint16_t)(slot->key >> 48),
                                 .count = slot->count,
                                 .weight = slot->weight};
}

struct sample_count *sample_table_rows(const struct sample_table *table)
{
    struct sample_count *rows = must_realloc(NULL, table->rows, sizeof *rows), *row = rows;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].count)
            *row++ = sample_slot_row(&table->slots[i]);
    return rows;
}

/* Stops at `most`. */
static size_t count_changes(const uint32_t *addresses, size_t count, size_t distance, size_t most)
{
    size_t changes = 0;
    for (size_t i = distance; i < count && changes < most; i++)
        changes += addresses[i] != addresses[i - distance];
    return changes;
}

size_t sample_cycle_length(const uint32_t *addresses, size_t count)
{
    enum {
        LEAST_SAMPLES = 64,
        LEAST_CHANGES = 16
    };
    if (count < LEAST_SAMPLES)
        return 0;
    const size_t usual = count_changes(addresses, count, 1, count);
    if (usual < LEAST_CHANGES)
        return usual == 0;
    for (size_t distance = 2; distance <= count / 3; distance++)
        if (count_changes(addresses, count, distance, usual / 8) < usual / 8)
            return distance;
    return 0;
}

void sample_table_clear(struct sample_table *table)
{
    if (table->rows)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->rows = 0;
}

void sample_table_free(struct sample_table *table)
{
    free(table->slots);
    *table = (struct sample_table){0};
}
