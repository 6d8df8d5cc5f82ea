/* Where PC samples fell, by function, file or line: all of them, or those of one interrupt or task. */
#include "probe/base/memory.h"
#include "ui/views/baseline.h"
#include "ui/views/grouping.h"
#include "ui/views/notice.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const struct grouping *const groupings[] = {
    [GROUP_BY_FUNCTION] = &by_function,
    [GROUP_BY_FILE] = &by_file,
    [GROUP_BY_LINE] = &by_line,
};

enum {
    LOAD,
    LOAD_CHANGE,
    SELF,
    BAR,
    SAMPLES,
    NAME,
    DETAIL,
    CONTEXT
};

static const struct column columns[] = {
    [LOAD] = {"CPU", COLUMN_NUMBER, 2, 6, 0},
    [LOAD_CHANGE] = {"CHANGE", COLUMN_LOAD_CHANGE, 2, 6, 0},
    [SELF] = {"SELF", COLUMN_NUMBER, 3, 6, 0},
    [BAR] = {"", COLUMN_BAR, 4, 5, 24},
    [SAMPLES] = {"SAMPLES", COLUMN_NUMBER, 6, 7, 0},
    [NAME] = {"", COLUMN_TEXT, SLOT_PINNED, 15, 64}, /* this and the next have the grouping's titles */
    [DETAIL] = {"", COLUMN_TEXT, 3, 12, 32},
    [CONTEXT] = {"CONTEXT", COLUMN_TEXT, 5, 18, 32},
};

static const struct grouping *grouping_of(const struct view *view)
{
    return groupings[view->subject.grouping];
}

static const struct group_row *row_at(const void *data, size_t row)
{
    return &((const struct sample_groups *)data)->rows[row];
}

/* Such a row stands for the samples that await their lines, and is the last. */
static bool is_pending(const struct group_row *row)
{
    return !row->function && !row->place;
}

static uint64_t identify(const void *data, size_t row)
{
    return row_at(data, row)->identity;
}

static struct figure load_of(const struct scene *scene, uint64_t weight, bool partial)
{
    struct figure load = figures_sample_load(scene->figures, weight);
    if (partial && load.certainty == FIGURE_EXACT)
        load.certainty = FIGURE_AT_LEAST;
    return load;
}

static void fill_self(const struct scene *scene, const struct group_row *row, struct field *field)
{
    if (!row->inlining.known)
        return;
    field_load(field, load_of(scene, row->inlining.self_weight, row->inlining.self_partial), scene->style);
    if (!row->inlining.has_children)
        field->role = ROLE_DIM;
}

static void fill_samples(const struct scene *scene, const struct group_row *row, struct field *field)
{
    const char *at_least = scene->style.ascii ? ">=" : "≥";
    field_print(field, ROLE_DIM, "%s%" PRIu64, row->partial ? at_least : "", row->samples);
    field->value = (double)row->samples;
}

static void fill_context(const struct scene *scene, const struct hot_function *function, struct field *field)
{
    const uint16_t context = function->context;
    const enum role role = context_is_interrupt(context) ? ROLE_INTERRUPT : ROLE_TASK;
    field_symbol(field, context == CONTEXT_UNKNOWN ? ROLE_DIM : role,
                 name_context(scene->names, scene->figures, context, &field->buffer));
    field->note = function->context_samples * 100 < function->samples * 95 ? "+more" : NULL;
    field->note_gives_way = true;
}

static void fill(const void *data, size_t index, size_t column, struct field *field)
{
    const struct sample_groups *groups = data;
    const struct view *view = &groups->view;
    const struct scene *scene = view->scene;
    const struct group_row *row = row_at(data, index);
    const struct figure load = load_of(scene, row->weight, row->partial);
    const bool faint = is_pending(row) || (row->function && row->function->address == ADDRESS_SLEEP);
    switch (column) {
    case LOAD:
        field_load(field, load, scene->style);
        field->role = faint ? ROLE_DIM : field->role;
        break;
    case SELF:
        fill_self(scene, row, field);
        break;
    case BAR:
        field_bar(field, faint ? ROLE_BORDER : theme_heat(load.value),
                  (double)row->weight / (double)groups->heaviest);
        break;
    case SAMPLES:
        fill_samples(scene, row, field);
        break;
    case NAME:
        if (is_pending(row))
            field_text(field, ROLE_DIM, "(looking up)");
        else
            grouping_of(view)->fill_name(groups, row, field);
        break;
    case DETAIL:
        if (!is_pending(row))
            grouping_of(view)->fill_detail(groups, row, field);
        break;
    default:
        if (row->function && row->parent == OUTLINE_ROOT)
            fill_context(scene, row->function, field);
    }
}

static struct baseline_row describe(const void *data, size_t index, struct name_buffer *buffer)
{
    const struct sample_groups *groups = data;
    const struct group_row *row = row_at(data, index);
    return (struct baseline_row){.name = grouping_of(&groups->view)->key(groups, row, buffer),
                                 .ran = true,
                                 .load = figures_sample_load(groups->view.scene->figures, row->weight)};
}

static size_t parent_of(const void *data, size_t row)
{
    return row_at(data, row)->parent;
}

static bool is_closed(const void *data, size_t row)
{
    return by_function_is_closed(data, row_at(data, row));
}

/* Samples with no PC have odd addresses, and Enter has nothing to show for them. */
static bool is_code(const void *data, size_t index)
{
    const struct group_row *row = row_at(data, index);
    return row->function ? row->function->address % 2 == 0 : !is_pending(row);
}

static const struct table_tree_ops tree_ops = {parent_of, is_closed, is_code};
static const struct table_model model = {columns, COUNT_OF(columns), LOAD, identify, fill, NULL, &tree_ops};

static bool has_lines(const struct firmware *firmware)
{
    for (size_t file = 0; file < firmware_file_count(firmware); file++)
        if (firmware_has_lines(firmware, file))
            return true;
    return false;
}

static void drop_rows(struct sample_groups *groups)
{
    hot_functions_free(&groups->hot);
    hot_places_free(&groups->places);
    free(groups->labels);
    groups->labels = NULL;
    groups->count = 0;
    groups->pending_weight = groups->heaviest = 0;
}

static void release(struct view *view)
{
    struct sample_groups *groups = (struct sample_groups *)view;
    drop_rows(groups);
    free(groups->rows);
    free(groups->toggled.identities);
}

static bool has_open_rows(const struct sample_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        if (groups->rows[i].inlining.open)
            return true;
    return false;
}

static void compare(struct sample_groups *groups)
{
    struct view *view = &groups->view;
    /* Any inlined function may be opened here, so the baseline needs them all. */
    struct view_subject then = view->subject;
    then.tree |= groups->toggled.count > 0;
    const bool waiting = groups->count && is_pending(&groups->rows[groups->count - 1]);
    view->compared.pending = figures_sample_load(view->scene->figures, groups->pending_weight);
    baseline_compare_with(view, then, describe, groups->count - waiting);
}

static uint64_t hidden_columns(const struct sample_groups *groups)
{
    const struct view *view = &groups->view;
    const bool with_lines = has_lines(view->scene->firmware);
    const bool with_context =
        view->subject.context == CONTEXT_ANY && view->subject.grouping == GROUP_BY_FUNCTION;
    return (with_context ? 0 : COLUMN_BIT(CONTEXT)) | (with_lines ? 0 : COLUMN_BIT(DETAIL)) |
           (with_lines && has_open_rows(groups) ? 0 : COLUMN_BIT(SELF));
}

static void refresh(struct view *view)
{
    struct sample_groups *groups = (struct sample_groups *)view;
    const struct grouping *grouping = grouping_of(view);
    drop_rows(groups);
    groups->hot = hot_functions_collect(view->scene->figures, view->scene->store, view->subject.context);
    groups->samples = groups->hot.samples;
    grouping->collect(groups);
    compare(groups);
    table_retitle(view->table, NAME, grouping->name_title);
    table_retitle(view->table, DETAIL, grouping->detail_title);
    table_update(view->table, groups->count, hidden_columns(groups));
    view->wanted_height =
        BORDER_HEIGHT + TABLE_HEADING_HEIGHT + (int)(groups->count + table_gone_count(view->table));
}

static const char *why_empty(const struct view *view)
{
    const struct figures *total = &view->scene->snapshot->total;
    bool in_total = false;
    for (size_t i = 0; i < total->sample_rows && !in_total; i++)
        in_total = view->subject.context == CONTEXT_ANY || total->samples[i].context == view->subject.context;
    if (!in_total && total->monitored && total->sample_total)
        return "While the monitor is awake, a sample does not say which interrupt or task was running. Press "
               "4 for the functions of all.";
    if (!in_total && total->polled_addresses)
        return "A polled address does not say which interrupt or task was running. Press 4 for the functions "
               "of all.";
    return notice_why_empty(view->scene, in_total, "no-samples",
                            total->sample_total
                                ? "No PC sample has fallen here. Short, rare runs need a longer "
                                  "capture or a shorter sampling period."
                                : "No PC sample has come yet.");
}

static void make_title(char *title, size_t size, const struct view *view)
{
    const struct scene *scene = view->scene;
    const struct view_subject *subject = &view->subject;
    const bool filtered = subject->context != CONTEXT_ANY;
    struct name_buffer context_buffer, file_buffer;
    const char *context =
        filtered ? name_context(scene->names, &scene->snapshot->total, subject->context, &context_buffer)
                 : "";
    if (subject->file) {
        const char *file = name_of_file(subject->file);
        snprintf(title, size, "Lines of %.300s%s%.700s",
                 subject->build == scene->figures->build ? file
                                                         : name_outdated(file, subject->build, &file_buffer),
                 filtered ? " in " : "", context);
        return;
    }
    const bool tree = subject->tree && subject->grouping == GROUP_BY_FUNCTION;
    snprintf(title, size, "%s%s%.900s%s", view->type->name, filtered ? " in " : "", context,
             tree ? " as a tree" : grouping_of(view)->title);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct sample_groups *groups = (struct sample_groups *)view;
    const struct scene *scene = view->scene;
    /* The lines of one file have no row for the samples that wait, since those may be another's. */
    const bool waiting = view->subject.file && is_noticeable(view->compared.pending);
    char title[sizeof(struct name_buffer)];
    char note[64] = "looking up lines";
    make_title(title, sizeof title, view);
    if (!waiting)
        snprintf(note, sizeof note, "%s sample%s",
                 format_count(exactly((double)groups->samples), scene->style).text,
                 groups->samples == 1 ? "" : "s");
    struct border border = {.title = title, .note = groups->count ? note : NULL, .focused = focused};
    if (view->subject.context == CONTEXT_ANY)
        border.key = view_key(view->type);

    const struct canvas inside = border_draw(canvas, border);
    if (!groups->count) {
        notice_draw(inside, waiting ? "Looking up source lines." : why_empty(view));
        return;
    }
    const int needed = TABLE_HEADING_HEIGHT + (int)MIN_OF(groups->count, 10);
    table_draw(view->table, notice_draw_below(inside, needed, notice_of_firmware(scene)), focused);
    table_draw_footer(view->table, canvas);
}

static void group_by(struct view *view, enum group_by grouping)
{
    view->subject.grouping = grouping;
    table_start_over(view->table);
}

static void toggle_tree(struct sample_groups *groups)
{
    struct view *view = &groups->view;
    const bool by_functions = view->subject.grouping == GROUP_BY_FUNCTION;
    size_t row;
    view->subject.tree = !by_functions || !view->subject.tree;
    groups->toggled.count = 0;
    if (!by_functions) {
        group_by(view, GROUP_BY_FUNCTION);
    } else if (!view->subject.tree && table_choose(view->table, &row)) {
        while (groups->rows[row].parent != OUTLINE_ROOT)
            row = groups->rows[row].parent;
        table_select(view->table, row);
    }
}

static void expand(struct sample_groups *groups)
{
    size_t row;
    if (table_choose(groups->view.table, &row) && is_closed(groups, row))
        by_function_toggle(groups, &groups->rows[row]);
}

/* On a row with nothing to close, it closes the branch that the row is in. */
static void collapse(struct sample_groups *groups)
{
    size_t row;
    if (!table_choose(groups->view.table, &row))
        return;
    if (!groups->rows[row].inlining.open || !groups->rows[row].inlining.has_children)
        row = groups->rows[row].parent;
    if (row == OUTLINE_ROOT)
        return;
    by_function_toggle(groups, &groups->rows[row]);
    table_select(groups->view.table, row);
}

static struct view_result open_row(struct view *view, enum action action)
{
    size_t row;
    if (action != ACTION_OPEN || !table_choose(view->table, &row) || is_pending(row_at(view, row)))
        return (struct view_result){0};
    return grouping_of(view)->open((struct sample_groups *)view, row_at(view, row));
}

/* What is inlined has no entry of its own, so the function that holds it is timed. */
static struct view_result time_row(struct view *view)
{
    size_t row;
    const struct hot_function *code = table_choose(view->table, &row) ? row_at(view, row)->function : NULL;
    if (!code || !code->function)
        return (struct view_result){0};
    return (struct view_result){.handled = true,
                                .open = &timed_view,
                                .timing = TIMING_WISH_START,
                                .subject = {.build = code->build, .address = code->function->address}};
}

static struct view_result open_callers(struct view *view)
{
    size_t row;
    const struct hot_function *code = table_choose(view->table, &row) ? row_at(view, row)->function : NULL;
    if (!code || code->address % 2)
        return (struct view_result){0};
    return (struct view_result){
        .handled = true,
        .open = &callers_view,
        .subject = {.context = view->subject.context, .build = code->build, .address = code->address}};
}

static struct view_result act(struct view *view, enum action action)
{
    struct sample_groups *groups = (struct sample_groups *)view;
    switch (action) {
    case ACTION_GROUP:
        group_by(view, (view->subject.grouping + 1) % COUNT_OF(groupings));
        break;
    case ACTION_TIME:
        return time_row(view);
    case ACTION_CALL_TREE:
    case ACTION_FLAME:
        return (struct view_result){.handled = true,
                                    .open = action == ACTION_FLAME ? &flame_view : &call_tree_view,
                                    .subject = {.context = view->subject.context}};
    case ACTION_CALLERS:
        return open_callers(view);
    case ACTION_TREE:
        toggle_tree(groups);
        break;
    case ACTION_EXPAND:
        expand(groups);
        break;
    case ACTION_COLLAPSE:
        collapse(groups);
        break;
    default:
        return open_row(view, action);
    }
    baseline_forget(view);
    refresh(view);
    return (struct view_result){.handled = true};
}

const struct view_type functions_view = {
    .name = "Functions",
    .size = sizeof(struct sample_groups),
    .actions = {TABLE_ACTIONS, ACTION_GROUP, ACTION_TREE, ACTION_TIME, ACTION_CALLERS, ACTION_CALL_TREE,
                ACTION_FLAME},
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

const struct view_type file_lines_view = {
    .name = "Lines",
    .size = sizeof(struct sample_groups),
    .actions = {TABLE_ACTIONS},
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = open_row,
};
