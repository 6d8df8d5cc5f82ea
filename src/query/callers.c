#include "src/query/callers.h"

#include "probe/base/memory.h"
#include "src/query/derived.h"
#include "src/query/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct caller_table {
    struct site_request request;
    struct stack_tree inverted; /* empty unless stacks were sampled */
    struct caller *rows;
    size_t capacity;
    struct name_buffer inferred;
};

struct caller_table *caller_table_open(const struct figures *figures, struct image_store *store,
                                       const bool *contexts)
{
    struct caller_table *table = must_calloc(1, sizeof *table);
    table->request = (struct site_request){figures, store, contexts, false};
    if (stack_origin_of(figures) != ORIGIN_INFERRED) {
        struct stack_tree tree =
            stack_tree_make((struct stack_request){table->request, stack_origin_of(figures)});
        table->inverted = stack_tree_invert(&tree, NULL);
        stack_tree_free(&tree);
    }
    return table;
}

void caller_table_close(struct caller_table *table)
{
    stack_tree_free(&table->inverted);
    free(table->rows);
    free(table);
}

static int largest_first(const void *left, const void *right)
{
    const struct caller *a = left, *b = right;
    return a->share.value > b->share.value   ? -1
           : a->share.value < b->share.value ? 1
                                             : strcmp(a->name, b->name);
}

/* The function's time whose caller is not known: in stacks that end with it, and while the sampler was
 * masked. PC samples are never masked, so they bound the second. */
static double find_unseen_share(const struct caller_table *table, const struct stack_node *callee,
                                struct figure by_pc)
{
    const struct stack_tree *tree = &table->inverted;
    const struct figures *figures = table->request.figures;
    const double seen = stack_share_by_chance(figures, callee->self).value;
    double unseen = stack_share_by_chance(figures, tree->masked).value;
    if (by_pc.certainty == FIGURE_EXACT || by_pc.certainty == FIGURE_ESTIMATE)
        unseen = fmin(unseen, fmax(by_pc.value + by_pc.error - seen, 0));
    for (size_t child = callee->first_child; child; child = tree->nodes[child].next_sibling)
        if (tree->nodes[child].kind == FRAME_NO_CODE)
            unseen += stack_share_by_chance(figures, tree->nodes[child].self).value;
    return unseen;
}

struct callers caller_table_find(struct caller_table *table, const struct hot_function *function)
{
    const struct figures *figures = table->request.figures;
    struct stack_tree *tree = &table->inverted;
    const struct figure by_pc = derived_function_share(figures, function->weight, !table->request.contexts);
    struct name_buffer buffer;
    const struct call_path path = {0, function->address, 0, function->build,
                                   name_function(function, &buffer)};
    const uint32_t node = tree->nodes ? call_tree_find(&tree->tree, path, tree->tree.count) : NO_PATH;
    size_t count = 0;
    if (node != NO_PATH) {
        const double unseen = find_unseen_share(table, &tree->nodes[node], by_pc);
        for (size_t child = tree->nodes[node].first_child; child; child = tree->nodes[child].next_sibling) {
            const struct stack_node *caller = &tree->nodes[child];
            struct figure share = stack_share_by_chance(figures, caller->self);
            share.error += unseen;
            if (caller->kind == FRAME_FUNCTION || caller->kind == FRAME_NO_CODE)
                APPEND(table->rows, count, table->capacity,
                       (struct caller){caller->name, share, tree->request.origin});
        }
    }
    const struct call_graph *graph = !count && function->function && !figures->measurements.without_stacks
                                         ? image_store_call_graph(table->request.store, function->build)
                                         : NULL;
    struct sole_caller sole;
    if (graph && call_graph_find(graph, function->function, &sole)) {
        const struct hot_function code = {sole.function, sole.function->address, function->build,
                                          .outdated = function->outdated};
        APPEND(table->rows, count, table->capacity,
               (struct caller){name_function(&code, &table->inferred), by_pc, ORIGIN_INFERRED});
    }
    if (count > 1)
        qsort(table->rows, count, sizeof *table->rows, largest_first);
    return (struct callers){table->rows, count};
}
