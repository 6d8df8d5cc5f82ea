/* Fits a table's columns to the width, and draws the rows in sight. */
#include "ui/base/short_name.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/table_state.h"

#include <stdio.h>
#include <string.h>

#define SIGN_WIDTH 2        /* of a closed row, with the space before it */
#define NAME_LEAST_WIDTH 12 /* before the lines of a tree give way */

/* The lines and the sign that a tree adds to a name. */
struct tree_marks {
    struct branch branch;
    bool closed;
};

#define FAIR_TEXT_WIDTH 40 /* columns, which hold all but the names of templates */

static struct tree_marks tree_marks_of(const struct table *table, const struct entry *entry, size_t column)
{
    if (!table->model.tree_ops || (int)column != table->name_column || entry->row >= table->model_rows)
        return (struct tree_marks){0};
    return (struct tree_marks){entry->branch, table->model.tree_ops->is_closed(table->data, entry->row)};
}

static int measure(struct table *table, struct canvas canvas, size_t column)
{
    int widest = table->widest[column];
    for (int i = 0; i < rows_in_sight(table); i++) {
        const struct entry *entry = &table->entries[table->scroll.top + i];
        const struct tree_marks tree_marks = tree_marks_of(table, entry, column);
        struct field field;
        table_fetch(table, entry->row, column, &field);
        const int note =
            field.note && !field.note_if_shortened ? SLOT_GAP + canvas_measure(canvas, field.note) : 0;
        const int width = outline_width(tree_marks.branch) + canvas_measure(canvas, field.text) +
                          (tree_marks.closed ? SIGN_WIDTH : 0) + note;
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
    const struct column *column = &table->model.columns[index];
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
        slot.fair = MIN_OF(slot.most, FAIR_TEXT_WIDTH);
    } else {
        slot.least = slot.most = MAX_OF(widest, column->width);
    }
    return slot;
}

static void draw_text(struct canvas canvas, const struct field *field, struct tree_marks tree_marks)
{
    const int sign = tree_marks.closed ? SIGN_WIDTH : 0;
    const int needed = tree_marks.branch.depth ? canvas_measure(canvas, field->text) + sign : 0;
    const int indent =
        outline_draw(canvas, tree_marks.branch, canvas.width - MIN_OF(needed, NAME_LEAST_WIDTH));
    canvas = canvas_part(canvas, (struct rect){indent, 0, canvas.width - indent, 1});
    /* The space before the sign gives way to the name. */
    const int gap = sign && canvas_measure(canvas, field->text) + sign <= canvas.width;
    const int room = sign ? canvas.width - 1 - gap : canvas.width;
    const bool noted =
        field->note &&
        (field->note_gives_way ? canvas_measure(canvas, field->text) - field->skip + SLOT_GAP +
                                         canvas_measure(canvas, field->note) <=
                                     room
                               : !field->note_if_shortened || canvas_measure(canvas, field->text) > room);
    const int note_width = noted ? canvas_measure(canvas, field->note) + SLOT_GAP : 0;
    const int end = room - MIN_OF(note_width, canvas.width / 2);
    struct name_buffer buffer;
    const char *text =
        field->symbol ? short_name(field->text, end, canvas.surface->ascii, &buffer) : field->text;
    const char *line = field->ends_in_line && canvas_measure(canvas, text) > end ? strrchr(text, ':') : NULL;
    int x = canvas_fit(canvas, -field->skip, 0, end - (line ? canvas_measure(canvas, line) : 0), field->role,
                       text);
    if (field->coloured)
        canvas_colour(canvas_part(canvas, (struct rect){0, 0, MAX_OF(x, 0), 1}), -field->skip, 0,
                      field->colour, field->coloured);
    x = canvas_fit(canvas, x, 0, end, field->role, line ? line : "");
    if (tree_marks.closed)
        x = canvas_text(canvas, x + gap, 0, ROLE_FOCUS, canvas.symbols->closed);
    if (noted)
        canvas_fit(canvas, x > 0 ? x + SLOT_GAP : 0, 0, canvas.width, ROLE_FOCUS, field->note);
}

static void draw_field(struct canvas canvas, enum column_kind kind, const struct field *field,
                       struct tree_marks tree_marks)
{
    if (kind == COLUMN_TEXT)
        draw_text(canvas, field, tree_marks);
    else if (kind == COLUMN_BAR)
        meter_bar(canvas, field->value, field->role);
    else if (kind != COLUMN_HISTORY)
        canvas_text(canvas, canvas.width - canvas_measure(canvas, field->text), 0, field->role, field->text);
    else if (field->history) /* the top step is left free, so that rows do not run together */
        sparkline_draw(canvas, field->history, field->value * SYMBOL_STEPS / (SYMBOL_STEPS - 1), field->role);
}

static void draw_column(const struct table *table, struct canvas canvas, size_t index, struct slot slot)
{
    const struct column *column = &table->model.columns[index];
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
        table_fetch(table, entry->row, index, &field);
        draw_field(canvas_part(canvas, (struct rect){slot.x, TABLE_HEADING_HEIGHT + i, slot.width, 1}),
                   column->kind, &field, tree_marks_of(table, entry, index));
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
    const size_t count = table->model.column_count;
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

/* The filter replaces all else in the border, since it explains why rows are missing. */
static void draw_filter(const struct table *table, struct canvas pane)
{
    char count[48];
    snprintf(count, sizeof count, " (%d of %zu) ", table->scroll.count, table->rows);
    const struct canvas line = canvas_part(pane, (struct rect){2, pane.height - 1, pane.width - 4, 1});
    int x = canvas_text(line, 0, 0, ROLE_KEY, " filter: ");
    x = canvas_fit(line, x, 0, line.width - canvas_measure(line, count), ROLE_STRONG, table->filter);
    canvas_text(line, x, 0, ROLE_DIM, count);
}

void table_draw_footer(const struct table *table, struct canvas pane)
{
    if (table->filter[0]) {
        draw_filter(table, pane);
        return;
    }
    char more[48] = "";
    if (table->pages > 1 && table->sort_column != TABLE_UNSORTED)
        snprintf(more, sizeof more, "%s%smore columns%s%s", table->page ? pane.symbols->left : "",
                 table->page ? " " : "", table->page < table->pages - 1 ? " " : "",
                 table->page < table->pages - 1 ? pane.symbols->right : "");
    border_footer(pane, scroll_describe(&table->scroll).text, more);
}
