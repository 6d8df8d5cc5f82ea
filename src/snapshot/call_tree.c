#include "src/snapshot/call_tree.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool is_same(const struct call_path *a, const struct call_path *b)
{
    return a->caller == b->caller && a->address == b->address && a->context == b->context &&
           a->build == b->build && (a->name && b->name ? strcmp(a->name, b->name) == 0 : a->name == b->name);
}

static uint32_t *find_slot(const struct call_tree *tree, const struct call_path *path)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((((uint64_t)path->caller << 32 | path->address) * golden) + path->context) * golden;
    for (const char *at = path->name; at && *at; at++)
        hash = (hash ^ (uint8_t)*at) * golden;
    for (size_t i = (size_t)(hash >> 32);; i++) {
        uint32_t *slot = &tree->slots[i & (tree->slot_count - 1)];
        if (!*slot || is_same(&tree->paths[*slot - 1], path))
            return slot;
    }
}

uint32_t call_tree_find(struct call_tree *tree, struct call_path path, size_t limit)
{
    if (2 * tree->count >= tree->slot_count) {
        free(tree->slots);
        tree->slot_count = MAX_OF(4 * tree->slot_count, 256);
        tree->slots = must_calloc(tree->slot_count, sizeof *tree->slots);
        for (uint32_t node = 0; node < tree->count; node++)
            *find_slot(tree, &tree->paths[node]) = node + 1;
    }
    uint32_t *slot = find_slot(tree, &path);
    if (*slot)
        return *slot - 1;
    if (tree->count == limit || path.caller == NO_PATH)
        return NO_PATH;
    path.name = path.name ? must_strdup(path.name) : NULL;
    *slot = (uint32_t)APPEND(tree->paths, tree->count, tree->capacity, path) + 1;
    return *slot - 1;
}

void call_tree_free(struct call_tree *tree)
{
    for (size_t node = 0; node < tree->count; node++)
        free((void *)tree->paths[node].name);
    free(tree->paths);
    free(tree->slots);
}
