#include "src/report/stack_report.h"

#include "probe/base/memory.h"
#include "src/format/json_fields.h"
#include "src/format/text_table.h"
#include "src/query/names.h"

#include <inttypes.h>

enum {
    MOST_FUNCTIONS = 8,
    MOST_CALLERS = 4,
};

static struct duration pause_of(uint64_t ns)
{
    return (struct duration){0, (double)ns / 1e9, FIGURE_EXACT, 0};
}

static void make_title(char *title, size_t size, const struct figures *figures, struct format_style style)
{
    const struct stack_figures *stacks = &figures->measurements.stacks;
    const enum stack_origin origin = stack_origin_of(figures);
    if (origin == ORIGIN_INFERRED)
        snprintf(title, size, "Callers, where the code shows that there is just one");
    else if (origin == ORIGIN_MONITOR)
        snprintf(title, size, "Callers, from %" PRIu64 " stacks %s", stacks->samples,
                 stack_origin_words(origin));
    else
        snprintf(title, size, "Callers, from %" PRIu64 " halts of %s on average and %s at most",
                 stacks->halts, format_duration(pause_of(stacks->pause_ns / stacks->halts), style).text,
                 format_duration(pause_of(stacks->most_pause_ns), style).text);
}

void stack_report_print(FILE *to, const struct figures *figures, struct image_store *store,
                        const struct hot_functions *hot, struct format_style style)
{
    const char *const headings[] = {"CPU", format_plus_minus(style), "<FUNCTION", "<CALLED BY", "<KNOWN FROM",
                                    NULL};
    struct text_table *table = text_table_new(headings);
    struct caller_table *known = caller_table_open(figures, store, NULL);
    for (size_t row = 0; row < MIN_OF(hot->count, MOST_FUNCTIONS); row++) {
        const struct callers callers = caller_table_find(known, &hot->rows[row]);
        for (size_t i = 0; i < MIN_OF(callers.count, MOST_CALLERS); i++) {
            struct name_buffer buffer;
            text_table_add(table, format_percent(callers.rows[i].share, style).text);
            text_table_add(table, format_share_error(callers.rows[i].share).text);
            text_table_add(table, i ? "" : name_function(&hot->rows[row], &buffer));
            text_table_add(table, callers.rows[i].name);
            text_table_add(table, callers.rows[i].origin == ORIGIN_INFERRED ? "the code" : "stacks");
        }
    }
    char title[160];
    make_title(title, sizeof title, figures, style);
    text_table_finish(table, title, to, style.ascii);
    caller_table_close(known);
}

json_t *stack_report_callers(struct caller_table *table, const struct hot_function *function)
{
    const struct callers callers = caller_table_find(table, function);
    json_t *array = callers.count ? json_array() : json_null();
    for (size_t i = 0; i < callers.count; i++) {
        json_t *row = add_row(array);
        put(row, "name", text(callers.rows[i].name));
        put_figure(row, "share", callers.rows[i].share);
        put(row, "origin", text(stack_origin_name(callers.rows[i].origin)));
    }
    return array;
}

json_t *stack_report_json(const struct figures *figures, struct image_store *store)
{
    const struct stack_figures *stacks = &figures->measurements.stacks;
    if (!stacks->samples)
        return json_null();
    struct stack_tree tree =
        stack_tree_make((struct stack_request){{figures, store, NULL, false}, stack_origin_of(figures)});
    json_t *object = json_object();
    put(object, "origin", text(stack_origin_name(tree.request.origin)));
    put(object, "samples", whole(stacks->samples));
    put_figure(object, "masked_share", stack_share_by_chance(figures, tree.masked));
    put_figure(object, "unfinished_share", stack_share_by_chance(figures, tree.unfinished));
    put(object, "pause_seconds",
        !stacks->halts
            ? json_null()
            : json_pack("{s:o,s:o}", "mean", real((double)stacks->pause_ns / 1e9 / (double)stacks->halts),
                        "max", real((double)stacks->most_pause_ns / 1e9)));
    stack_tree_free(&tree);
    return object;
}
