/* The rows of a table: their order, the cursor, search and filter. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "ui/widgets/comparison.h"
#include "ui/widgets/table_state.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

static void add_column(struct table *table, const struct metric *metric, struct column column)
{
    table->metrics[table->model.column_count] = metric;
    table->metric_columns[table->model.column_count++] = column;
}

static void add_metric_columns(struct table *table)
{
    struct table_model *model = &table->model;
    const char *names = model->metrics->screen;
    bool lacks_sort_column = model->sort_column != TABLE_UNSORTED;
    model->columns = table->metric_columns;
    for (const struct metric *metric; (metric = metric_next(model->metrics, &names));) {
        const enum column_kind kind = metric->unit == METRIC_TEXT      ? COLUMN_TEXT
                                      : metric->unit == METRIC_BAR     ? COLUMN_BAR
                                      : metric->unit == METRIC_HISTORY ? COLUMN_HISTORY
                                      : metric->screen.ascending       ? COLUMN_ORDINAL
                                                                       : COLUMN_NUMBER;
        const int change_rank = metric->screen.change_rank;
        if (lacks_sort_column && metric->unit == METRIC_SHARE) {
            model->sort_column = (int)model->column_count;
            lacks_sort_column = false;
        }
        add_column(table, metric,
                   (struct column){metric->screen.title ? metric->screen.title : metric->title, kind,
                                   metric->screen.rank, metric->screen.width, metric->screen.most});
        if (change_rank && metric->unit == METRIC_SHARE)
            add_column(table, metric, (struct column){"CHANGE", COLUMN_LOAD_CHANGE, change_rank, 6, 0});
        else if (change_rank)
            add_column(table, metric, (struct column){"MEAN CHANGE", COLUMN_MEAN_CHANGE, change_rank, 7, 0});
    }
}

const struct metric *table_metric(const struct table *table, size_t column)
{
    return table->metrics[column];
}

size_t table_column(const struct table *table, const char *metric_name)
{
    size_t column = 0;
    while (!metric_is(table->metrics[column], metric_name))
        column++;
    return column;
}

struct table *table_open(const struct table_model *model, const void *data)
{
    struct table *table = must_calloc(1, sizeof *table);
    table->model = *model;
    if (model->metrics)
        add_metric_columns(table);
    model = &table->model;
    table->data = data;
    table->sort_column = model->sort_column;
    table->name_column = -1;
    for (size_t i = 0; i < model->column_count; i++) {
        const struct column *column = &model->columns[i];
        table->titles[i] = column->title;
        if (model->sort_column != TABLE_UNSORTED && column->kind == COLUMN_TEXT &&
            column->rank == SLOT_PINNED)
            table->name_column = (int)i;
    }
    return table;
}

void table_retitle(struct table *table, size_t column, const char *title)
{
    table->titles[column] = title;
}

void table_start_over(struct table *table)
{
    table->anchored = false;
    table->scroll.cursor = table->scroll.top = table->page = 0;
    memset(table->widest, 0, sizeof table->widest);
}

void table_close(struct table *table)
{
    free(table->parents);
    comparison_close(table->comparison);
    free(table->entries);
    free(table);
}

void table_compare(struct table *table, struct comparison *comparison)
{
    comparison_close(table->comparison);
    table->comparison = comparison;
}

struct comparison *table_comparison(const struct table *table)
{
    return table->comparison;
}

size_t table_gone_count(const struct table *table)
{
    return table->comparison ? comparison_gone_count(table->comparison) : 0;
}

static uint64_t identify(const struct table *table, size_t row)
{
    if (row >= table->model_rows)
        return comparison_identify_gone(table->comparison, row - table->model_rows);
    return table->model.identify ? table->model.identify(table->data, row) : row;
}

void table_fetch(const struct table *table, size_t row, size_t column, struct field *field)
{
    *field = (struct field){.text = ""};
    const enum column_kind kind = table->model.columns[column].kind;
    if (row >= table->model_rows) {
        if (is_change(kind) || (int)column == table->name_column)
            comparison_fill_gone(table->comparison, row - table->model_rows, kind, field);
    } else if (is_change(kind)) {
        comparison_fill(table->comparison, row, kind, field);
    } else {
        table->model.fill(table->data, row, column, field);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->known != b->known)
        return a->known ? -1 : 1;
    int order = 0;
    if (a->known && a->text)
        order = strcasecmp(a->text, b->text);
    if (a->known && !order)
        order = (a->value > b->value) - (a->value < b->value);
    return order ? order * a->direction : (a->row > b->row) - (a->row < b->row);
}

static void sort(struct table *table)
{
    const size_t count = (size_t)table->scroll.count;
    if (table->sort_column == TABLE_UNSORTED || count == 0)
        return;
    const bool by_text = table->model.columns[table->sort_column].kind == COLUMN_TEXT;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &table->entries[i];
        struct field field;
        table_fetch(table, entry->row, (size_t)table->sort_column, &field);
        entry->known = field.known;
        entry->value = field.value;
        entry->direction = is_descending(table) ? -1 : 1;
        entry->text = by_text ? must_strdup(field.sort_text ? field.sort_text : field.text) : NULL;
    }
    qsort(table->entries, count, sizeof *table->entries, compare_entries);
    for (size_t i = 0; i < count; i++)
        free(table->entries[i].text);
}

static void nest(struct table *table)
{
    const size_t count = (size_t)table->scroll.count;
    if (!table->parents || count == 0)
        return;
    struct entry *sorted = must_copy(table->entries, count, sizeof *sorted);
    size_t *order = must_calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = sorted[i].row;
    struct outline_item *items = outline_arrange(table->parents, table->rows, order, count);
    for (size_t i = 0; i < count; i++) {
        table->entries[i] = sorted[items[i].index];
        table->entries[i].branch = items[i].branch;
    }
    free(items);
    free(order);
    free(sorted);
}

static int first_start(const struct table *table)
{
    for (int i = 0; i < table->scroll.count; i++)
        if (table->entries[i].row < table->model_rows &&
            table->model.tree_ops->can_start(table->data, table->entries[i].row))
            return i;
    return 0;
}

/* If the cursor's row is gone the cursor keeps its place, and goes back to the row if that returns. */
static void arrange(struct table *table)
{
    sort(table);
    nest(table);
    if (!table->anchored && table->model.tree_ops) {
        table->scroll.cursor = first_start(table);
        table->scroll.top = 0;
    }
    for (int i = 0; table->anchored && i < table->scroll.count; i++)
        if (table->entries[i].identity == table->anchor)
            table->scroll.cursor = i;
    table->scroll.cursor = MAX_OF(MIN_OF(table->scroll.cursor, table->scroll.count - 1), 0);
}

/* Steps past a character. A byte that begins none is negative, and so equals only itself. */
static long next_folded(const char **text)
{
    wchar_t character;
    mbstate_t state = {0};
    const size_t available = strnlen(*text, MB_CUR_MAX);
    const size_t length = mbrtowc(&character, *text, available, &state);
    if (length > available)
        return -(long)(unsigned char)*(*text)++;
    *text += length;
    return (long)towlower((wint_t)character);
}

static bool starts_with(const char *text, const char *part)
{
    while (*part)
        if (!*text || next_folded(&text) != next_folded(&part))
            return false;
    return true;
}

/* Whether `part` is in `text`, in either case. No character has a special meaning. */
static bool match_within(const char *text, const char *part)
{
    for (; !starts_with(text, part); next_folded(&text))
        if (!*text)
            return false;
    return true;
}

static bool matches(const struct table *table, size_t row, const char *text)
{
    struct field field;
    table_fetch(table, row, (size_t)table->name_column, &field);
    return match_within(field.text, text);
}

static void gather(struct table *table)
{
    table->entries =
        must_reserve(table->entries, &table->capacity, MAX_OF(table->rows, 1), sizeof *table->entries);
    bool *kept = must_calloc(table->rows + 1, sizeof *kept);
    for (size_t row = 0; row < table->rows; row++)
        kept[row] = !table->filter[0] || matches(table, row, table->filter);
    if (table->parents)
        outline_keep_relatives(table->parents, table->rows, kept);
    table->scroll.count = 0;
    for (size_t row = 0; row < table->rows; row++)
        if (kept[row])
            table->entries[table->scroll.count++] =
                (struct entry){.row = row, .identity = identify(table, row)};
    free(kept);
}

static void find_parents(struct table *table)
{
    size_t *parents = must_realloc(table->parents, table->rows + 1, sizeof *parents);
    bool nested = false;
    for (size_t row = 0; row < table->rows; row++) {
        parents[row] =
            row < table->model_rows ? table->model.tree_ops->parent(table->data, row) : OUTLINE_ROOT;
        nested |= parents[row] != OUTLINE_ROOT;
    }
    table->parents = nested ? parents : NULL;
    if (!nested)
        free(parents);
}

void table_update(struct table *table, size_t rows, uint64_t hidden)
{
    table->model_rows = rows;
    table->rows = rows + table_gone_count(table);
    for (size_t i = 0; !table->comparison && i < table->model.column_count; i++)
        if (is_change(table->model.columns[i].kind))
            hidden |= COLUMN_BIT(i);
    if (table->model.tree_ops)
        find_parents(table);
    gather(table);
    table->hidden = hidden;
    if (table->sort_column != TABLE_UNSORTED && hidden & COLUMN_BIT(table->sort_column)) {
        table->sort_column = table->model.sort_column;
        table->reversed = false;
    }
    arrange(table);
}

static void step_sort_column(struct table *table, int step)
{
    const int count = (int)table->model.column_count;
    do
        table->sort_column = (table->sort_column + step + count) % count;
    while (table->hidden & COLUMN_BIT(table->sort_column) ||
           is_picture(&table->model.columns[table->sort_column]));
    table->reversed = false;
    table->page = 0;
}

/* Goes once round the table, from `offset` rows past the cursor. */
static bool find(struct table *table, int offset, int step)
{
    const int count = table->scroll.count;
    for (int i = 0; table->search[0] && i < count; i++) {
        const int at = (table->scroll.cursor + offset + i * step + count) % count;
        size_t row = table->entries[at].row;
        if (matches(table, row, table->search)) {
            table->scroll.cursor = at;
            table_choose(table, &row);
            return true;
        }
    }
    return false;
}

bool table_has_names(const struct table *table)
{
    return table->name_column >= 0;
}

bool table_search(struct table *table, const char *text)
{
    text_copy(table->search, sizeof table->search, text);
    return !*text || find(table, 0, 1);
}

bool table_filter(struct table *table, const char *text)
{
    text_copy(table->filter, sizeof table->filter, text);
    gather(table);
    arrange(table);
    return !*text || table->scroll.count > 0;
}

struct table_query table_query(const struct table *table)
{
    struct table_query query = {.cursor = table->scroll.cursor,
                                .top = table->scroll.top,
                                .anchored = table->anchored,
                                .anchor = table->anchor};
    memcpy(query.search, table->search, sizeof query.search);
    memcpy(query.filter, table->filter, sizeof query.filter);
    return query;
}

void table_restore(struct table *table, const struct table_query *query)
{
    memcpy(table->search, query->search, sizeof table->search);
    table->scroll.cursor = query->cursor;
    table->scroll.top = query->top;
    table->anchored = query->anchored;
    table->anchor = query->anchor;
    table_filter(table, query->filter);
}

bool table_act(struct table *table, enum action action)
{
    size_t row;
    if (scroll_move(&table->scroll, action)) {
        table_choose(table, &row);
        return true;
    }
    if (table->sort_column == TABLE_UNSORTED)
        return false;
    switch (action) {
    case ACTION_NEXT_MATCH:
        return find(table, 1, 1);
    case ACTION_PREVIOUS_MATCH:
        return find(table, -1, -1);
    case ACTION_BACK:
        return table->filter[0] && table_filter(table, "");
    case ACTION_LEFT:
    case ACTION_RIGHT:
        table->page = MAX_OF(table->page + (action == ACTION_RIGHT ? 1 : -1), 0);
        return true;
    case ACTION_SORT_PREVIOUS:
    case ACTION_SORT_NEXT:
        step_sort_column(table, action == ACTION_SORT_NEXT ? 1 : -1);
        break;
    case ACTION_REVERSE:
        table->reversed = !table->reversed;
        break;
    default:
        return false;
    }
    arrange(table);
    return true;
}

static void click_heading(struct table *table, int x)
{
    for (size_t i = 0; i < table->model.column_count; i++) {
        const struct slot *slot = &table->slots[i];
        if (x < slot->x || x >= slot->x + slot->width || table->hidden & COLUMN_BIT(i) ||
            is_picture(&table->model.columns[i]))
            continue;
        table->reversed = table->sort_column == (int)i && !table->reversed;
        table->sort_column = (int)i;
        table->page = 0;
        arrange(table);
    }
}

void table_click(struct table *table, struct point point)
{
    if (!rect_holds(table->place, point))
        return;
    const int line = point.y - table->place.y - TABLE_HEADING_HEIGHT;
    if (line < 0 && table->sort_column != TABLE_UNSORTED) {
        click_heading(table, point.x - table->place.x);
    } else if (line >= 0 && line < rows_in_sight(table)) {
        size_t row;
        table->scroll.cursor = table->scroll.top + line;
        table_choose(table, &row);
    }
}

bool table_peek(const struct table *table, size_t *row)
{
    if (table->scroll.count == 0)
        return false;
    *row = table->entries[table->scroll.cursor].row;
    return *row < table->model_rows;
}

bool table_choose(struct table *table, size_t *row)
{
    if (table->scroll.count) {
        table->anchored = true;
        table->anchor = table->entries[table->scroll.cursor].identity;
    }
    return table_peek(table, row);
}

bool table_select(struct table *table, size_t row)
{
    for (int i = 0; i < table->scroll.count; i++)
        if (table->entries[i].row == row)
            table->scroll.cursor = i;
    return table_choose(table, &row);
}

void table_centre(struct table *table, size_t row)
{
    table->centring = table_select(table, row);
}
