#include "ui/widgets/table.h"

#include "probe/base/memory.h"
#include "src/util/text.h"
#include "ui/short_name.h"
#include "ui/widgets/comparison.h"
#include "ui/widgets/frame.h"
#include "ui/widgets/match.h"
#include "ui/widgets/meter.h"
#include "ui/widgets/sparkline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SIGN_WIDTH 2        /* of a closed row, with the space before it */
#define NAME_LEAST_WIDTH 12 /* before the lines of a tree give way */

struct entry {
    size_t row;
    uint64_t identity;
    bool known;
    int direction;
    double value;
    char *text; /* only while sorting by text */
    struct branch branch;
};

struct table {
    const struct table_model *model;
    const struct table_kinship *kinship; /* may be NULL */
    const void *data;
    const char *titles[SLOT_LIMIT];
    struct entry *entries; /* in the order shown */
    size_t capacity;
    size_t *parents; /* of each row; NULL if none has one */
    struct comparison *comparison;
    size_t model_rows; /* those that are gone come after them */
    size_t rows;       /* with those that the filter hides */
    int name_column;   /* negative if there is none */
    char search[TABLE_PATTERN_SIZE], filter[TABLE_PATTERN_SIZE];
    struct scroll scroll;
    bool anchored; /* until the user moves it, the cursor stays at the top while rows change places */
    uint64_t anchor;
    bool centring;
    struct rect place; /* on the screen; this and the slots are as last drawn */
    struct slot slots[SLOT_LIMIT];
    int sort_column;
    bool reversed;
    uint32_t hidden;
    int page, pages;        /* of columns */
    int widest[SLOT_LIMIT]; /* it only grows, so that columns do not jump about */
};

struct table *table_open(const struct table_model *model, const void *data)
{
    struct table *table = must_calloc(1, sizeof *table);
    table->model = model;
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

void table_set_kinship(struct table *table, const struct table_kinship *kinship)
{
    table->kinship = kinship;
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

static bool is_change(enum column_kind kind)
{
    return kind == COLUMN_LOAD_CHANGE || kind == COLUMN_MEAN_CHANGE;
}

static uint64_t identify(const struct table *table, size_t row)
{
    return row < table->model_rows ? table->model->identify(table->data, row)
                                   : comparison_identify_gone(table->comparison, row - table->model_rows);
}

static void fetch(const struct table *table, size_t row, size_t column, struct field *field)
{
    *field = (struct field){.text = ""};
    const enum column_kind kind = table->model->columns[column].kind;
    if (row >= table->model_rows) {
        if (is_change(kind) || (int)column == table->name_column)
            comparison_fill_gone(table->comparison, row - table->model_rows, kind, field);
    } else if (is_change(kind)) {
        comparison_fill(table->comparison, row, kind, field);
    } else {
        table->model->fill(table->data, row, column, field);
    }
}

static bool is_picture(const struct column *column)
{
    return column->kind == COLUMN_BAR || column->kind == COLUMN_HISTORY;
}

static bool is_descending(const struct table *table)
{
    const enum column_kind kind = table->model->columns[table->sort_column].kind;
    return (kind == COLUMN_NUMBER || is_change(kind)) != table->reversed;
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
    const bool by_text = table->model->columns[table->sort_column].kind == COLUMN_TEXT;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &table->entries[i];
        struct field field;
        fetch(table, entry->row, (size_t)table->sort_column, &field);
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
            table->kinship->can_start(table->data, table->entries[i].row))
            return i;
    return 0;
}

/* If the cursor's row is gone the cursor keeps its place, and goes back to the row if that returns. */
static void arrange(struct table *table)
{
    sort(table);
    nest(table);
    if (!table->anchored && table->kinship) {
        table->scroll.cursor = first_start(table);
        table->scroll.top = 0;
    }
    for (int i = 0; table->anchored && i < table->scroll.count; i++)
        if (table->entries[i].identity == table->anchor)
            table->scroll.cursor = i;
    table->scroll.cursor = MAX_OF(MIN_OF(table->scroll.cursor, table->scroll.count - 1), 0);
}

static bool matches(const struct table *table, size_t row, const char *text)
{
    struct field field;
    fetch(table, row, (size_t)table->name_column, &field);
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
        outline_keep_kin(table->parents, table->rows, kept);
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
        parents[row] = row < table->model_rows ? table->kinship->parent(table->data, row) : OUTLINE_ROOT;
        nested |= parents[row] != OUTLINE_ROOT;
    }
    table->parents = nested ? parents : NULL;
    if (!nested)
        free(parents);
}

void table_update(struct table *table, size_t rows, uint32_t hidden)
{
    table->model_rows = rows;
    table->rows = rows + table_gone_count(table);
    for (size_t i = 0; !table->comparison && i < table->model->column_count; i++)
        if (is_change(table->model->columns[i].kind))
            hidden |= COLUMN_BIT(i);
    if (table->kinship)
        find_parents(table);
    gather(table);
    table->hidden = hidden;
    if (table->sort_column != TABLE_UNSORTED && hidden & COLUMN_BIT(table->sort_column)) {
        table->sort_column = table->model->sort_column;
        table->reversed = false;
    }
    arrange(table);
}

static int rows_in_sight(const struct table *table)
{
    return MIN_OF(table->scroll.page, table->scroll.count - table->scroll.top);
}

/* What a tree adds to a name. */
struct trimmings {
    struct branch branch;
    bool closed;
};

static struct trimmings trimmings_of(const struct table *table, const struct entry *entry, size_t column)
{
    if (!table->kinship || (int)column != table->name_column || entry->row >= table->model_rows)
        return (struct trimmings){0};
    return (struct trimmings){entry->branch, table->kinship->is_closed(table->data, entry->row)};
}

static int measure(struct table *table, struct canvas canvas, size_t column)
{
    int widest = table->widest[column];
    for (int i = 0; i < rows_in_sight(table); i++) {
        const struct entry *entry = &table->entries[table->scroll.top + i];
        const struct trimmings trimmings = trimmings_of(table, entry, column);
        struct field field;
        fetch(table, entry->row, column, &field);
        const int note =
            field.note && !field.note_if_shortened ? SLOT_GAP + canvas_measure(canvas, field.note) : 0;
        const int width = outline_width(trimmings.branch) + canvas_measure(canvas, field.text) +
                          (trimmings.closed ? SIGN_WIDTH : 0) + note;
        widest = MAX_OF(widest, width);
    }
    table->widest[column] = widest;
    const int title = canvas_measure(canvas, table->titles[column]);
    return MAX_OF(widest, title);
}

static int deepest_indent(const struct table *table)
{
    int deepest = 0;
    for (int i = 0; table->parents && i < table->scroll.count; i++)
        deepest = MAX_OF(deepest, outline_width(table->entries[i].branch));
    return deepest;
}

static struct slot slot_for(struct table *table, struct canvas canvas, size_t index)
{
    const struct column *column = &table->model->columns[index];
    if (table->hidden & COLUMN_BIT(index))
        return (struct slot){0};
    struct slot slot = {.least = column->width, .most = column->most, .rank = column->rank};
    if ((int)index == table->sort_column)
        slot.rank = MIN_OF(slot.rank, SLOT_PINNED + 1);
    if (is_picture(column))
        return slot;
    const int widest = measure(table, canvas, index);
    if (column->kind == COLUMN_TEXT) {
        const int indent = (int)index == table->name_column ? deepest_indent(table) : 0;
        /* Even the longest name must leave room for a figure. */
        slot.least = MIN_OF(MIN_OF(widest, column->width + indent), canvas.width * 2 / 3);
        slot.most = MIN_OF(widest, column->most + indent);
    } else {
        slot.least = slot.most = MAX_OF(widest, column->width);
    }
    return slot;
}

static void draw_text(struct canvas canvas, const struct field *field, struct trimmings trimmings)
{
    const int sign = trimmings.closed ? SIGN_WIDTH : 0;
    const int needed = trimmings.branch.depth ? canvas_measure(canvas, field->text) + sign : 0;
    const int indent =
        outline_draw(canvas, trimmings.branch, canvas.width - MIN_OF(needed, NAME_LEAST_WIDTH));
    canvas = canvas_part(canvas, (struct rect){indent, 0, canvas.width - indent, 1});
    /* The space before the sign gives way to the name. */
    const int gap = sign && canvas_measure(canvas, field->text) + sign <= canvas.width;
    const int room = sign ? canvas.width - 1 - gap : canvas.width;
    const bool noted =
        field->note && (!field->note_if_shortened || canvas_measure(canvas, field->text) > room);
    const int note_width = noted ? canvas_measure(canvas, field->note) + SLOT_GAP : 0;
    const int end = room - MIN_OF(note_width, canvas.width / 2);
    struct name_buffer buffer;
    const char *text =
        field->symbol ? short_name(field->text, end, canvas.surface->ascii, &buffer) : field->text;
    const char *line = field->ends_in_line && canvas_measure(canvas, text) > end ? strrchr(text, ':') : NULL;
    int x = canvas_fit(canvas, -field->skip, 0, end - (line ? canvas_measure(canvas, line) : 0), field->role,
                       text);
    x = canvas_fit(canvas, x, 0, end, field->role, line ? line : "");
    if (trimmings.closed)
        x = canvas_text(canvas, x + gap, 0, ROLE_FOCUS, canvas.symbols->closed);
    if (noted)
        canvas_fit(canvas, x > 0 ? x + SLOT_GAP : 0, 0, canvas.width, ROLE_FOCUS, field->note);
}

static void draw_field(struct canvas canvas, enum column_kind kind, const struct field *field,
                       struct trimmings trimmings)
{
    switch (kind) {
    case COLUMN_NUMBER:
    case COLUMN_ORDINAL:
    case COLUMN_LOAD_CHANGE:
    case COLUMN_MEAN_CHANGE:
        canvas_text(canvas, canvas.width - canvas_measure(canvas, field->text), 0, field->role, field->text);
        break;
    case COLUMN_TEXT:
        draw_text(canvas, field, trimmings);
        break;
    case COLUMN_BAR:
        meter_bar(canvas, field->value, field->role);
        break;
    case COLUMN_HISTORY:
        /* The top step is left free, so that rows do not run together. */
        if (field->history)
            sparkline_draw(canvas, field->history, field->value * SYMBOL_STEPS / (SYMBOL_STEPS - 1),
                           field->role);
        break;
    }
}

static void draw_column(const struct table *table, struct canvas canvas, size_t index, struct slot slot)
{
    const struct column *column = &table->model->columns[index];
    const bool sorted = (int)index == table->sort_column;
    const bool to_right = column->kind != COLUMN_TEXT && column->kind != COLUMN_BAR;
    const int indent = to_right ? slot.width - canvas_measure(canvas, table->titles[index]) : 0;
    const int end =
        canvas_text(canvas, slot.x + indent, 0, sorted ? ROLE_KEY : ROLE_HEADING, table->titles[index]);
    if (sorted)
        canvas_text(canvas, end, 0, ROLE_KEY,
                    is_descending(table) ? canvas.symbols->descending : canvas.symbols->ascending);

    for (int i = 0; i < rows_in_sight(table); i++) {
        const struct entry *entry = &table->entries[table->scroll.top + i];
        struct field field;
        fetch(table, entry->row, index, &field);
        draw_field(canvas_part(canvas, (struct rect){slot.x, TABLE_HEADING_HEIGHT + i, slot.width, 1}),
                   column->kind, &field, trimmings_of(table, entry, index));
    }
}

void table_draw(struct table *table, struct canvas canvas, bool focused)
{
    struct scroll *scroll = &table->scroll;
    scroll->page = MAX_OF(canvas.height - TABLE_HEADING_HEIGHT, 0);
    if (table->centring)
        scroll->top = scroll->cursor - scroll->page / 2;
    table->centring = false;
    scroll_settle(scroll);

    table->place = (struct rect){canvas.x, canvas.y, canvas.width, canvas.height};
    struct slot *slots = table->slots;
    const size_t count = table->model->column_count;
    for (size_t i = 0; i < count; i++)
        slots[i] = slot_for(table, canvas, i);
    table->pages = layout_slots(slots, count, canvas.width - 2 * CANVAS_MARGIN, table->page);
    table->page = MIN_OF(table->page, table->pages - 1);

    for (size_t i = 0; i < count; i++) {
        slots[i].x += CANVAS_MARGIN;
        if (slots[i].width)
            draw_column(table, canvas, i, slots[i]);
    }
    if (table->filter[0] && !scroll->count)
        canvas_text(canvas, CANVAS_MARGIN, TABLE_HEADING_HEIGHT, ROLE_DIM, "No name matches the filter.");
    if (focused && rows_in_sight(table) > 0)
        canvas_highlight(canvas, TABLE_HEADING_HEIGHT + scroll->cursor - scroll->top, ROLE_SELECTED);
}

/* It comes before all else in the border, since rows are missing without it. */
static void draw_filter(const struct table *table, struct canvas frame)
{
    char count[48];
    snprintf(count, sizeof count, " (%d of %zu) ", table->scroll.count, table->rows);
    const struct canvas line = canvas_part(frame, (struct rect){2, frame.height - 1, frame.width - 4, 1});
    int x = canvas_text(line, 0, 0, ROLE_KEY, " filter: ");
    x = canvas_fit(line, x, 0, line.width - canvas_measure(line, count), ROLE_STRONG, table->filter);
    canvas_text(line, x, 0, ROLE_DIM, count);
}

void table_draw_footer(const struct table *table, struct canvas frame)
{
    if (table->filter[0]) {
        draw_filter(table, frame);
        return;
    }
    char more[48] = "";
    if (table->pages > 1 && table->sort_column != TABLE_UNSORTED)
        snprintf(more, sizeof more, "%s%smore columns%s%s", table->page ? frame.symbols->left : "",
                 table->page ? " " : "", table->page < table->pages - 1 ? " " : "",
                 table->page < table->pages - 1 ? frame.symbols->right : "");
    frame_footer(frame, scroll_describe(&table->scroll).text, more);
}

static void step_sort_column(struct table *table, int step)
{
    const int count = (int)table->model->column_count;
    do
        table->sort_column = (table->sort_column + step + count) % count;
    while (table->hidden & COLUMN_BIT(table->sort_column) ||
           is_picture(&table->model->columns[table->sort_column]));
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
    for (size_t i = 0; i < table->model->column_count; i++) {
        const struct slot *slot = &table->slots[i];
        if (x < slot->x || x >= slot->x + slot->width || table->hidden & COLUMN_BIT(i) ||
            is_picture(&table->model->columns[i]))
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

bool table_choose(struct table *table, size_t *row)
{
    if (table->scroll.count == 0)
        return false;
    const struct entry *entry = &table->entries[table->scroll.cursor];
    table->anchored = true;
    table->anchor = entry->identity;
    *row = entry->row;
    return entry->row < table->model_rows;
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
