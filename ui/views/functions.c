/* The functions that PC samples fell in: all of them, or those of one interrupt or task. */
#include "probe/base/memory.h"
#include "src/util/text.h"
#include "ui/short_name.h"
#include "ui/views/baseline.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/frame.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What tells a function from others of its name; empty if there are none. */
struct label {
    char text[40];
    bool only_if_shortened; /* their whole names differ */
};

struct functions {
    struct view view;
    struct hot_functions hot;
    struct label *labels; /* one for each row */
};

enum {
    LOAD,
    LOAD_CHANGE,
    BAR,
    SAMPLES,
    NAME,
    LINE,
    CONTEXT
};

static const struct column columns[] = {
    [LOAD] = {"CPU", COLUMN_NUMBER, 2, 6, 0},
    [LOAD_CHANGE] = {"CHANGE", COLUMN_LOAD_CHANGE, 2, 6, 0},
    [BAR] = {"", COLUMN_BAR, 4, 5, 24},
    [SAMPLES] = {"SAMPLES", COLUMN_NUMBER, 6, 7, 0},
    [NAME] = {"FUNCTION", COLUMN_TEXT, SLOT_PINNED, 15, 64},
    [LINE] = {"HOTTEST LINE", COLUMN_TEXT, 3, 12, 32},
    [CONTEXT] = {"CONTEXT", COLUMN_TEXT, 5, 18, 32},
};

static uint64_t identify(const void *data, size_t row)
{
    const struct hot_function *function = &((const struct functions *)data)->hot.rows[row];
    return (uint64_t)function->image << 32 | function->address;
}

/* The line that Enter opens at. */
static void fill_line(const struct functions *self, const struct hot_function *function, struct field *field)
{
    if (!function->function)
        return;
    struct hot_lines lines =
        hot_lines_collect(&self->hot, function, self->view.scene->catalog, LINES_OUTERMOST, LOOKUP_NO_WAIT);
    if (!lines.pending && lines.count)
        field_print(field, ROLE_DIM, "%.100s:%" PRIu32, name_of_file(lines.rows[0].file), lines.rows[0].line);
    hot_lines_free(&lines);
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct functions *self = data;
    const struct scene *scene = self->view.scene;
    const struct hot_function *function = &self->hot.rows[row];
    const struct figure load = figures_sample_load(scene->figures, function->weight);
    const bool asleep = function->address == ADDRESS_SLEEP;
    switch (column) {
    case LOAD:
        field_load(field, load, scene->style);
        field->role = asleep ? ROLE_DIM : field->role;
        break;
    case BAR:
        field_bar(field, asleep ? ROLE_FRAME : theme_heat(load.value),
                  (double)function->weight / (double)self->hot.rows[0].weight);
        break;
    case SAMPLES:
        field_integer(field, ROLE_DIM, (int64_t)function->samples);
        break;
    case NAME:
        field_symbol(field, asleep ? ROLE_DIM : ROLE_TEXT, name_function(function, &field->buffer));
        field->note = self->labels[row].text[0] ? self->labels[row].text : NULL;
        field->note_if_shortened = self->labels[row].only_if_shortened;
        break;
    case LINE:
        fill_line(self, function, field);
        break;
    default:
        field_symbol(field,
                     function->context == CONTEXT_UNKNOWN ? ROLE_DIM
                     : function->context != CONTEXT_THREAD && function->context < EXCEPTION_COUNT
                         ? ROLE_INTERRUPT
                         : ROLE_TASK,
                     name_context(scene->names, scene->figures, function->context, &field->buffer));
    }
}

static struct standing describe(const void *data, size_t row, struct name_buffer *buffer)
{
    const struct functions *self = data;
    struct hot_function function = self->hot.rows[row];
    function.outdated = false; /* a name is the same in every build */
    return (struct standing){.name = name_function(&function, buffer),
                             .ran = true,
                             .load = figures_sample_load(self->view.scene->figures, function.weight)};
}

static const struct table_model model = {columns, COUNT_OF(columns), LOAD, identify, fill};

static bool has_lines(const struct firmware *firmware)
{
    for (size_t file = 0; firmware && file < firmware_file_count(firmware); file++)
        if (firmware_has_lines(firmware, file))
            return true;
    return false;
}

struct namesake {
    const struct hot_function *row;
    char *stem;       /* see short_name_stem() */
    const char *file; /* without its folder; empty if unknown */
};

static int compare_names(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    return a->row->image != b->row->image ? a->row->image - b->row->image : strcmp(a->stem, b->stem);
}

static int compare_whole_names(const void *left, const void *right)
{
    return strcmp(((const struct namesake *)left)->row->function->name,
                  ((const struct namesake *)right)->row->function->name);
}

static int compare_files(const void *left, const void *right)
{
    return strcmp(((const struct namesake *)left)->file, ((const struct namesake *)right)->file);
}

static bool is_alone(const struct namesake *sorted, size_t count, size_t i,
                     int (*compare)(const void *, const void *))
{
    return (i == 0 || compare(&sorted[i - 1], &sorted[i]) != 0) &&
           (i + 1 == count || compare(&sorted[i], &sorted[i + 1]) != 0);
}

static char *stem_of(const char *name)
{
    struct name_buffer buffer;
    return must_strdup(strpbrk(name, "<(") ? short_name_stem(name, &buffer) : name);
}

/* By their files, or by their addresses where those do not differ. */
static void label_namesakes(struct functions *self, struct namesake *group, size_t count)
{
    for (struct namesake *one = group; one < group + count; one++) {
        const struct location *location =
            catalog_locate(self->view.scene->catalog, one->row->image, one->row->address, LOOKUP_NO_WAIT);
        if (location && location->depth)
            one->file = name_of_file(location->frames[location->depth - 1].file);
    }
    qsort(group, count, sizeof *group, compare_whole_names);
    for (size_t i = 0; i < count; i++)
        self->labels[group[i].row - self->hot.rows].only_if_shortened =
            is_alone(group, count, i, compare_whole_names);
    qsort(group, count, sizeof *group, compare_files);
    for (size_t i = 0; i < count; i++) {
        struct label *label = &self->labels[group[i].row - self->hot.rows];
        const bool telling = group[i].file[0] && strlen(group[i].file) < sizeof label->text &&
                             is_alone(group, count, i, compare_files);
        if (telling)
            text_copy(label->text, sizeof label->text, group[i].file);
        else
            snprintf(label->text, sizeof label->text, "%08" PRIx32, group[i].row->address);
    }
}

static void label_rows(struct functions *self)
{
    self->labels = must_calloc(self->hot.count + 1, sizeof *self->labels);
    struct namesake *named = must_calloc(self->hot.count + 1, sizeof *named);
    size_t count = 0;
    for (size_t i = 0; i < self->hot.count; i++)
        if (self->hot.rows[i].function)
            named[count++] =
                (struct namesake){&self->hot.rows[i], stem_of(self->hot.rows[i].function->name), ""};
    qsort(named, count, sizeof *named, compare_names);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_names(&named[first], &named[end]) == 0)
            end++;
        if (end - first > 1)
            label_namesakes(self, named + first, end - first);
    }
    for (size_t i = 0; i < count; i++)
        free(named[i].stem);
    free(named);
}

static void release(struct view *view)
{
    struct functions *self = (struct functions *)view;
    hot_functions_free(&self->hot);
    free(self->labels);
}

static void refresh(struct view *view)
{
    struct functions *self = (struct functions *)view;
    const struct scene *scene = view->scene;
    release(view);
    self->hot = hot_functions_collect(scene->figures, scene->catalog, view->subject.context);
    label_rows(self);
    baseline_compare(view, describe, self->hot.count);
    table_update(view->table, self->hot.count,
                 (view->subject.context == CONTEXT_ANY ? 0 : COLUMN_BIT(CONTEXT)) |
                     (has_lines(scene->firmware) ? 0 : COLUMN_BIT(LINE)));
    view->wanted_height =
        FRAME_HEIGHT + TABLE_HEADING_HEIGHT + (int)(self->hot.count + table_gone_count(view->table));
}

static const char *why_empty(const struct view *view)
{
    const struct figures *total = &view->scene->snapshot->total;
    bool in_total = false;
    for (size_t i = 0; i < total->sample_rows && !in_total; i++)
        in_total = view->subject.context == CONTEXT_ANY || total->samples[i].context == view->subject.context;
    if (!in_total && total->polled_addresses)
        return "A polled address does not say which interrupt or task was running. Press 4 for the functions "
               "of all.";
    return notice_why_empty(view->scene, in_total, "no-samples",
                            total->sample_total
                                ? "No PC sample has fallen here. Short, rare runs need a longer "
                                  "capture or a shorter sampling period."
                                : "No PC sample has come yet.");
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct functions *self = (struct functions *)view;
    const struct scene *scene = view->scene;
    struct border border = {view_key(view->type), view->type->name, NULL, focused};
    char title[sizeof(struct name_buffer) + 16];
    char note[64];
    if (view->subject.context != CONTEXT_ANY) {
        struct name_buffer buffer;
        snprintf(title, sizeof title, "Functions in %s",
                 name_context(scene->names, &scene->snapshot->total, view->subject.context, &buffer));
        border.key = 0;
        border.title = title;
    }
    snprintf(note, sizeof note, "%s sample%s",
             format_count(exactly((double)self->hot.samples), scene->style).text,
             self->hot.samples == 1 ? "" : "s");
    border.note = self->hot.count ? note : NULL;

    const struct canvas inside = frame_draw(canvas, border);
    if (!self->hot.count) {
        notice_draw(inside, why_empty(view));
        return;
    }
    const int needed = TABLE_HEADING_HEIGHT + (int)MIN_OF(self->hot.count, 10);
    table_draw(view->table, notice_draw_below(inside, needed, notice_of_firmware(scene)), focused);
    table_draw_footer(view->table, canvas);
}

static struct outcome act(struct view *view, enum action action)
{
    size_t row;
    if (action != ACTION_OPEN || !table_choose(view->table, &row))
        return (struct outcome){0};
    const struct hot_function *function = &((struct functions *)view)->hot.rows[row];
    return (struct outcome){
        true,
        &source_view,
        {.context = view->subject.context, .image = function->image, .address = function->address}};
}

const struct view_type functions_view = {
    .name = "Functions",
    .size = sizeof(struct functions),
    .actions = TABLE_ACTIONS,
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};
