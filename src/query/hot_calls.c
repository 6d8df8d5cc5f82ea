#include "src/query/hot_calls.h"

#include "probe/base/memory.h"

#include <stdlib.h>

/* The parent's child that a location is in. It is added if it is new. */
static size_t enter_child(struct hot_calls *calls, size_t *capacity, size_t parent,
                          const struct location *location)
{
    const size_t level = calls->rows[parent].call.level + 1;
    const char *name = location->frames[location->depth - 1 - level].function;
    for (size_t child = calls->rows[parent].first_child; child; child = calls->rows[child].next_sibling)
        if (calls->rows[child].name == name)
            return child;
    const struct hot_call added = {
        {location, level, level}, name, parent, .next_sibling = calls->rows[parent].first_child};
    calls->rows[parent].first_child = calls->count;
    return APPEND(calls->rows, calls->count, *capacity, added);
}

struct hot_calls hot_calls_collect(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store)
{
    size_t capacity = 0;
    struct hot_calls calls = {.rows = must_reserve(NULL, &capacity, 1, sizeof *calls.rows), .count = 1};
    calls.rows[0] = (struct hot_call){.samples = only->samples, .weight = only->weight};
    for (size_t i = 0; i < only->site_count; i++) {
        const struct sample_count *site = &functions->sites[only->first_site + i];
        const struct location *location = hot_site_locate(store, site, LOOKUP_NO_WAIT);
        if (!location) {
            calls.pending_weight += site->weight;
            continue;
        }
        size_t row = 0;
        for (size_t level = 1; level < location->depth; level++) {
            row = enter_child(&calls, &capacity, row, location);
            calls.rows[row].samples += site->count;
            calls.rows[row].weight += site->weight;
        }
        calls.rows[row].self_weight += site->weight;
    }
    return calls;
}

bool hot_calls_exist(const struct hot_functions *functions, const struct hot_function *only,
                     struct image_store *store)
{
    for (size_t i = 0; i < only->site_count; i++) {
        const struct location *location =
            hot_site_locate(store, &functions->sites[only->first_site + i], LOOKUP_NO_WAIT);
        if (location && location->depth > 1)
            return true;
    }
    return false;
}

void hot_calls_free(struct hot_calls *calls)
{
    free(calls->rows);
    *calls = (struct hot_calls){0};
}
