#include "src/diff/caller_changes.h"

#include "probe/base/memory.h"
#include "src/format/json_fields.h"
#include "src/format/text_table.h"
#include "src/query/callers.h"
#include "src/query/names.h"

#define MOST_PRINTED 12
struct edge {
    const char *function, *caller; /* raw */
    struct figure shares[2];
};

struct edges {
    struct call_tree names; /* a function's name, and under it each caller's */
    struct edge *rows;      /* by node; those of functions have no caller */
    size_t capacity;
};

static uint32_t find_edge(struct edges *edges, uint32_t function, const char *name)
{
    const size_t count = edges->names.count;
    const uint32_t node = call_tree_find(&edges->names, (struct call_path){function, .name = name}, SIZE_MAX);
    edges->rows = must_reserve(edges->rows, &edges->capacity, count + 1, sizeof *edges->rows);
    if (node == count)
        edges->rows[node] = function == NO_CALLER ? (struct edge){0}
                                                  : (struct edge){edges->names.paths[function].name,
                                                                  .caller = edges->names.paths[node].name};
    return node;
}

static void add_side(struct edges *edges, const struct side *side, size_t which)
{
    const struct figures *total = &side->snapshot->total;
    struct caller_table *table =
        caller_table_open(total, side->store, side->selected.all ? NULL : side->selected.contexts);
    /* PC samples may have no context, and stacks always do. */
    const struct figures ends = stack_ends_as_samples(total);
    struct hot_functions hot =
        selection_functions(&side->selected, side->selected.all ? total : &ends, side->store);
    for (struct hot_function *function = hot.rows; function < hot.rows + hot.count; function++) {
        function->weight = side->selected.all ? function->weight : total->sample_weight;
        const struct callers callers = caller_table_find(table, function);
        struct name_buffer buffer;
        for (const struct caller *it = callers.rows; callers.count && it < callers.rows + callers.count;
             it++) {
            if (it->origin == ORIGIN_INFERRED)
                continue;
            const uint32_t node =
                find_edge(edges, find_edge(edges, NO_CALLER, name_function(function, &buffer)), it->name);
            struct figure *share = &edges->rows[node].shares[which];
            *share = (struct figure){share->value + it->share.value, FIGURE_ESTIMATE,
                                     share->error + it->share.error};
        }
    }
    hot_functions_free(&hot);
    free((void *)ends.samples);
    caller_table_close(table);
}

static struct figure change_of(const struct edge *edge)
{
    return (struct figure){edge->shares[1].value - edge->shares[0].value, FIGURE_ESTIMATE,
                           hypot(edge->shares[0].error, edge->shares[1].error)};
}

static bool is_beyond_noise(const struct edge *edge)
{
    return fabs(change_of(edge).value) > change_of(edge).error;
}

static int largest_change_first(const void *left, const void *right)
{
    const double a = fabs(change_of(left).value), b = fabs(change_of(right).value);
    return (a < b) - (a > b);
}

/* Returns how many rows there are, which then come first. */
static size_t pair_up(struct edges *edges, const struct side sides[2])
{
    struct figure unseen[2];
    for (size_t which = 0; which < 2; which++) {
        const struct figures *total = &sides[which].snapshot->total;
        if (!total->measurements.stacks.samples)
            return 0;
        struct stack_tree tree = stack_tree_make(
            (struct stack_request){{total, sides[which].store, NULL, false}, stack_origin_of(total)});
        unseen[which] = stack_tree_share(&tree, &(struct stack_node){0}, true);
        stack_tree_free(&tree);
        add_side(edges, &sides[which], which);
    }
    size_t count = 0;
    for (size_t node = 0; node < edges->names.count; node++) {
        struct edge edge = edges->rows[node];
        for (size_t which = 0; which < 2; which++)
            edge.shares[which] = edge.shares[which].certainty ? edge.shares[which] : unseen[which];
        if (edge.caller)
            edges->rows[count++] = edge;
    }
    if (count)
        qsort(edges->rows, count, sizeof *edges->rows, largest_change_first);
    return count;
}

void caller_changes_print(FILE *to, const struct side sides[2], struct format_style style)
{
    static const char *const headings[] = {"A", "B", "CHANGE", "<VERDICT", "<FUNCTION", "<CALLED BY", NULL};
    struct edges edges = {0};
    const size_t count = pair_up(&edges, sides);
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < MIN_OF(count, MOST_PRINTED); i++) {
        const struct edge *edge = &edges.rows[i];
        char change[32];
        snprintf(change, sizeof change, "~%+.1f%%", 100 * change_of(edge).value);
        text_table_add(table, format_percent(edge->shares[0], style).text);
        text_table_add(table, format_percent(edge->shares[1], style).text);
        text_table_add(table, change);
        text_table_add(table, !is_beyond_noise(edge) ? "noise" : change_of(edge).value > 0 ? "more" : "less");
        text_table_add(table, edge->function);
        text_table_add(table, edge->caller);
    }
    text_table_finish(table, "Callers, by share of the time", to, style.ascii);
    call_tree_free(&edges.names);
    free(edges.rows);
}

json_t *caller_changes_json(const struct side sides[2])
{
    struct edges edges = {0};
    const size_t count = pair_up(&edges, sides);
    json_t *array = count ? json_array() : json_null();
    for (size_t i = 0; i < count; i++) {
        const struct edge *edge = &edges.rows[i];
        json_t *row = add_row(array);
        put(row, "function", text(edge->function));
        put(row, "caller", text(edge->caller));
        put_figure(row, "a", edge->shares[0]);
        put_figure(row, "b", edge->shares[1]);
        put_figure(row, "change", change_of(edge));
        put(row, "noise", real(change_of(edge).error));
        put(row, "within_noise", json_boolean(!is_beyond_noise(edge)));
    }
    call_tree_free(&edges.names);
    free(edges.rows);
    return array;
}
