#include "src/instruments/call_tree.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

void call_tree_free(struct call_tree *tree)
{
    free(tree->nodes);
    free(tree->slots);
}

static uint32_t *find_slot(const struct call_tree *tree, struct call_path path)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t hash = ((((uint64_t)path.caller << 32 | path.address) * golden) + path.context) * golden;
    for (size_t i = (size_t)(hash >> 32);; i++) {
        uint32_t *slot = &tree->slots[i & (tree->slot_count - 1)];
        if (!*slot || memcmp(&tree->nodes[*slot - 1].path, &path, sizeof path) == 0)
            return slot;
    }
}

uint32_t call_tree_find(struct call_tree *tree, struct call_path path)
{
    if (2 * tree->count >= tree->slot_count) {
        free(tree->slots);
        tree->slot_count = MAX_OF(4 * tree->slot_count, 256);
        tree->slots = must_calloc(tree->slot_count, sizeof *tree->slots);
        for (uint32_t node = 0; node < tree->count; node++)
            *find_slot(tree, tree->nodes[node].path) = node + 1;
    }
    uint32_t *slot = find_slot(tree, path);
    if (*slot)
        return *slot - 1;
    if (tree->count == CALL_PATH_LIMIT || path.caller == NO_PATH)
        return NO_PATH;
    tree->nodes = must_reserve(tree->nodes, &tree->capacity, tree->count + 1, sizeof *tree->nodes);
    tree->nodes[tree->count] = (struct call_node){.path = path};
    *slot = (uint32_t)++tree->count;
    return *slot - 1;
}

static void add_sums(struct call_sums *into, const struct call_sums *more)
{
    into->calls += more->calls;
    into->measured += more->measured;
    into->unmeasured += more->unmeasured;
    into->blurred |= more->blurred;
    time_sum_add(&into->self, more->self);
    time_sum_add(&into->inclusive, more->inclusive);
    time_sum_keep_longest(&into->longest, more->longest);
}

void call_tree_add(struct call_tree *tree, uint32_t node, const struct call_sums *sums)
{
    if (node != NO_PATH)
        add_sums(&tree->nodes[node].open, sums);
}

void call_tree_close_window(struct call_tree *tree)
{
    tree->total_has_gap |= tree->closed_has_gap = tree->open_has_gap;
    tree->open_has_gap = false;
    for (size_t i = 0; i < tree->count; i++) {
        struct call_node *node = &tree->nodes[i];
        add_sums(&node->total, &node->open);
        node->closed = node->open;
        node->open = (struct call_sums){0};
    }
}

void call_tree_start_over(struct call_tree *tree)
{
    tree->open_has_gap = false;
    for (size_t i = 0; i < tree->count; i++)
        tree->nodes[i].open = (struct call_sums){0};
}

/* Of a blurred time, as much may be an interrupt's as the trace leaves unknown. With calls lost too, any may
 * be missing. */
static void set_error(struct duration *time, const struct figures *figures, bool is_blurred,
                      enum certainty of_the_rest)
{
    if (time->certainty != FIGURE_ESTIMATE)
        return;
    const double blur =
        figures->has_thread && of_the_rest == FIGURE_EXACT ? (double)figures->unknown_cycles : time->cycles;
    time->error = MAX_OF(is_blurred ? MIN_OF(blur, time->cycles) : 0, 1);
}

void call_tree_share(const struct call_tree *tree, bool total, struct figures *figures)
{
    struct measurements *measurements = &figures->measurements;
    struct call_figures *rows = must_calloc(tree->count + 1, sizeof *rows);
    const bool lossy = figures->losses.events || tree->count == CALL_PATH_LIMIT ||
                       (total ? tree->total_has_gap : tree->closed_has_gap);
    for (size_t i = 0; i < tree->count; i++) {
        const struct call_path path = tree->nodes[i].path;
        const struct call_sums *sums = total ? &tree->nodes[i].total : &tree->nodes[i].closed;
        /* With no timestamps, a wait longer than the counter's period would go unnoticed. */
        const enum certainty longest = !sums->measured   ? FIGURE_UNKNOWN
                                       : !figures->timed ? FIGURE_ESTIMATE
                                       : lossy || sums->unmeasured || figures_clock_stops(figures)
                                           ? FIGURE_AT_LEAST
                                           : FIGURE_EXACT;
        const enum certainty sum = sums->measured && sums->blurred ? FIGURE_ESTIMATE : longest;
        rows[i] = (struct call_figures){path.caller,
                                        path.address,
                                        path.context,
                                        path.image,
                                        sums->calls,
                                        sums->measured,
                                        time_sum_duration(sums->self, figures, sum),
                                        time_sum_duration(sums->inclusive, figures, sum),
                                        time_sum_duration(sums->longest, figures, longest)};
        set_error(&rows[i].self, figures, sums->blurred, longest);
        set_error(&rows[i].inclusive, figures, sums->blurred, longest);
        set_error(&rows[i].longest, figures, false, longest);
        rows[i].self = duration_allowing(rows[i].self, figures->clock_error);
        rows[i].inclusive = duration_allowing(rows[i].inclusive, figures->clock_error);
        rows[i].longest = duration_allowing(rows[i].longest, figures->clock_error);
    }
    measurements->calls = rows;
    /* Other uses of the port may look like entries, but hardly like the returns that go with them. */
    for (size_t i = 0; i < tree->count; i++)
        measurements->call_count = tree->nodes[i].total.measured ? tree->count : measurements->call_count;
    measurements->call_counts = lossy ? FIGURE_AT_LEAST : FIGURE_EXACT;
}
