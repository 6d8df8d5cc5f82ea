#include "src/diff/state_changes.h"

#include "probe/base/memory.h"
#include "src/format/json_fields.h"
#include "src/format/text_table.h"
#include "src/query/state_values.h"
#include "src/symbols/image_store.h"

static const struct compared {
    enum state_kind kind; /* the main stack counts as a task's */
    enum state_figure figure;
    const char *name;
    bool is_main; /* the text has it also if it has not changed */
} compared[] = {
    {STATE_OF_KERNEL, STATE_DEADLOCKS, "deadlocks", true},
    {STATE_OF_KERNEL, STATE_INVERSIONS, "inversions", false},
    {STATE_OF_KERNEL, STATE_STARVED, "starved", false},
    {STATE_OF_TASK, STATE_STACK_USED, "stack_used", true},
    {STATE_OF_TASK, STATE_STACK_SIZE, "stack_size", false},
    {STATE_OF_HEAP, STATE_FREE, "free", true},
    {STATE_OF_HEAP, STATE_LEAST_FREE, "least_free", true},
    {STATE_OF_HEAP, STATE_HEAP_SIZE, "size", false},
    {STATE_OF_HEAP, STATE_LEAK, "leak_bytes_per_second", false},
    {STATE_OF_VARIABLE, STATE_VALUE, "value", true},
    {STATE_OF_VARIABLE, STATE_MIN, "min", true},
    {STATE_OF_VARIABLE, STATE_MAX, "max", true},
};

struct pairs {
    struct pair {
        struct state_row sides[2];
        bool has[2];
    } * rows;
    size_t count, capacity;
};

static const struct state_row *either(const struct pair *pair)
{
    return &pair->sides[!pair->has[0]];
}

static enum state_kind kind_of(const struct pair *pair)
{
    return either(pair)->kind == STATE_OF_MAIN_STACK ? STATE_OF_TASK : either(pair)->kind;
}

static bool is_selected(const struct side *side, const struct state_row *row)
{
    struct selected named = {0};
    if (side->selected.all || row->kind != STATE_OF_TASK)
        return side->selected.all;
    selection_find(row->name, side->snapshot, side->store, &named);
    for (size_t context = CONTEXT_FIRST_TASK; context < CONTEXT_COUNT; context++)
        if (named.contexts[context] && side->selected.contexts[context])
            return true;
    return false;
}

/* Of namesakes, the fullest stack counts. */
static void add_side(struct pairs *pairs, const struct side *side, size_t which)
{
    const struct state_rows list =
        state_rows_collect(side->snapshot, image_store_names(side->store, side->snapshot->build));
    for (size_t i = 0; i < list.count; i++) {
        const struct state_row *row = &list.rows[i];
        size_t at = 0;
        if (!is_selected(side, row))
            continue;
        while (at < pairs->count && (either(&pairs->rows[at])->kind != row->kind ||
                                     strcmp(either(&pairs->rows[at])->name, row->name) != 0))
            at++;
        if (at == pairs->count)
            APPEND(pairs->rows, pairs->count, pairs->capacity, (struct pair){0});
        struct pair *pair = &pairs->rows[at];
        if (!pair->has[which] ||
            row->values[STATE_STACK_USED].value > pair->sides[which].values[STATE_STACK_USED].value)
            pair->sides[which] = *row;
        pair->has[which] = true;
    }
    free(list.rows);
}

static struct pairs pair_up(const struct side sides[2])
{
    struct pairs pairs = {0};
    add_side(&pairs, &sides[0], 0);
    add_side(&pairs, &sides[1], 1);
    return pairs;
}

static struct figure finite_value(const struct pair *pair, size_t side, enum state_figure figure)
{
    const struct figure value = pair->sides[side].values[figure];
    return isfinite(value.value) ? value : (struct figure){0};
}

static struct figure change_of(struct figure a, struct figure b)
{
    if (!a.certainty || !b.certainty || a.certainty == FIGURE_AT_LEAST || b.certainty == FIGURE_AT_LEAST)
        return (struct figure){0};
    return (struct figure){b.value - a.value, MAX_OF(a.certainty, b.certainty), a.error + b.error};
}

static void add_number(struct text_table *table, struct figure figure, bool is_change,
                       struct format_style style)
{
    char cell[48];
    snprintf(cell, sizeof cell, "%s%s%.*g", format_mark(figure.certainty, style),
             is_change && figure.value > 0 ? "+" : "",
             figure.value == floor(figure.value) ? 10
             : figure.error > 0                  ? 3
                                                 : 7,
             figure.value);
    text_table_add(table, figure.certainty ? cell : "-");
}

static void add_pair(struct text_table *table, const struct pair *pair, struct format_style style)
{
    const char *name = kind_of(pair) == STATE_OF_KERNEL ? "(kernel)" : either(pair)->name;
    for (const struct compared *it = compared; it < compared + COUNT_OF(compared); it++) {
        const struct figure a = finite_value(pair, 0, it->figure), b = finite_value(pair, 1, it->figure);
        const bool differs = a.value != b.value && pair->has[0] && pair->has[1];
        if ((!a.certainty && !b.certainty) || (!it->is_main && !differs))
            continue;
        text_table_add(table, name);
        text_table_add(table, it->name);
        add_number(table, a, false, style);
        add_number(table, b, false, style);
        add_number(table, change_of(a, b), true, style);
        name = "";
    }
}

void state_changes_print(FILE *to, const struct side sides[2], struct format_style style)
{
    static const char *const headings[] = {"<NAME", "<FIGURE", "A", "B", "CHANGE", NULL};
    static const char *const titles[] = {[STATE_OF_KERNEL] = "Findings",
                                         [STATE_OF_TASK] = "Stacks, in bytes",
                                         [STATE_OF_HEAP] = "Heaps, in bytes",
                                         [STATE_OF_VARIABLE] = "Variables"};
    const struct pairs pairs = pair_up(sides);
    for (enum state_kind kind = 0; kind < COUNT_OF(titles); kind++) {
        if (!titles[kind])
            continue;
        struct text_table *table = text_table_new(headings);
        for (size_t i = 0; i < pairs.count; i++)
            if (kind_of(&pairs.rows[i]) == kind)
                add_pair(table, &pairs.rows[i], style);
        text_table_finish(table, titles[kind], to, style.ascii);
    }
    free(pairs.rows);
}

static void put_number(json_t *object, const char *key, struct figure figure)
{
    const bool is_whole = figure.value == floor(figure.value) && fabs(figure.value) < 1e15;
    put_with_error(object, key, is_whole ? json_integer((json_int_t)figure.value) : real(figure.value),
                   figure.certainty, figure.error);
}

static json_t *put_pair(json_t *row, const struct pair *pair)
{
    for (const struct compared *it = compared; it < compared + COUNT_OF(compared); it++) {
        if (it->kind != kind_of(pair))
            continue;
        const struct figure a = finite_value(pair, 0, it->figure), b = finite_value(pair, 1, it->figure);
        json_t *change = json_object();
        put_number(change, "a", a);
        put_number(change, "b", b);
        put_number(change, "change", change_of(a, b));
        put(row, it->name, change);
    }
    return row;
}

void state_changes_put(json_t *report, const struct side sides[2])
{
    static const char *const keys[] = {
        [STATE_OF_TASK] = "stacks", [STATE_OF_HEAP] = "heaps", [STATE_OF_VARIABLE] = "variables"};
    const struct pairs pairs = pair_up(sides);
    put(report, "findings", json_null());
    for (enum state_kind kind = STATE_OF_TASK; kind < COUNT_OF(keys); kind++)
        put(report, keys[kind], json_array());
    for (size_t i = 0; i < pairs.count; i++) {
        const struct pair *pair = &pairs.rows[i];
        if (kind_of(pair) == STATE_OF_KERNEL) {
            put(report, "findings", put_pair(json_object(), pair));
            continue;
        }
        json_t *row = add_row(json_object_get(report, keys[kind_of(pair)]));
        put(row, "name", text(either(pair)->name));
        put_pair(row, pair);
    }
    free(pairs.rows);
}
