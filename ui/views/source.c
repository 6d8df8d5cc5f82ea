/* A function's source, with each line's share of its samples. */
#include "probe/base/memory.h"
#include "src/symbols/source_text.h"
#include "ui/base/short_name.h"
#include "ui/views/code.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    INLINED_NAME_WIDTH = 32,
    TITLE_MARGIN = 8, /* the columns of a border's top that its title cannot have */
    SIDEWAYS_LIMIT = 1000,
};

/* A line with samples. It holds its own figures, since it is kept while newer ones wait for their lines. */
struct mark {
    struct hot_line line;
    struct figure share, load;
};

/* The rows are the lines of `text`, and then the marks that are on none of them. */
struct source {
    struct view view;
    struct hot_line target; /* the line to open at; with no file, the hottest */
    const char *file;       /* of the line that the view opened at */
    struct source_text *text;
    struct error error;   /* why there is no text */
    struct error refusal; /* why the last key did nothing */
    size_t text_rows;
    struct mark *marks; /* those in the text first; in order of line */
    size_t mark_count, marks_in_text;
    struct hot_line hottest;
    uint64_t samples, unplaced;
    struct figure load;
    bool pending, searching; /* for lines; for the text */
    int skip;
};

enum {
    SHARE,
    BAR,
    LOAD,
    SAMPLES,
    LINE,
    TEXT
};

static const struct column columns[] = {
    [SHARE] = {"SHARE", COLUMN_NUMBER, SLOT_PINNED, 6, 0},
    [BAR] = {"", COLUMN_BAR, 1, 5, 5},
    [LOAD] = {"CPU", COLUMN_NUMBER, 3, 6, 0},
    [SAMPLES] = {"SAMPLES", COLUMN_NUMBER, 2, 7, 0},
    [LINE] = {"LINE", COLUMN_ORDINAL, SLOT_PINNED, 4, 0},
    [TEXT] = {"SOURCE", COLUMN_TEXT, SLOT_PINNED, 100, SIDEWAYS_LIMIT},
};

static size_t row_count(const struct source *self)
{
    return self->text_rows + self->mark_count - self->marks_in_text;
}

static int compare_marks(const void *left, const void *right)
{
    const struct hot_line *a = &((const struct mark *)left)->line;
    const struct hot_line *b = &((const struct mark *)right)->line;
    const int order = a->file == b->file ? 0 : strcmp(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static const struct mark *mark_at(const struct source *self, size_t row)
{
    if (row >= self->text_rows)
        return &self->marks[self->marks_in_text + row - self->text_rows];
    const struct mark key = {.line = {.file = self->file, .line = (uint32_t)row + 1}};
    return bsearch(&key, self->marks, self->marks_in_text, sizeof key, compare_marks);
}

static uint64_t identify(const void *data, size_t row)
{
    const struct source *self = data;
    if (row < self->text_rows)
        return row + 1;
    const struct hot_line *line = &mark_at(self, row)->line;
    return (uint64_t)(uintptr_t)line->file << 32 | line->line;
}

static void fill_text(const struct source *self, size_t row, const struct mark *mark, struct field *field)
{
    if (row < self->text_rows) {
        field_text(field, mark ? theme_heat(mark->share.value) : ROLE_TEXT,
                   source_text_line(self->text, (uint32_t)row + 1));
        field->skip = self->skip;
    } else {
        field_text(field, ROLE_DIM, name_of_file(mark->line.file));
    }
    if (mark && mark->line.inlined) {
        struct name_buffer buffer;
        snprintf(field->buffer.text, sizeof field->buffer.text, "inlined %.200s",
                 short_name(mark->line.inlined, INLINED_NAME_WIDTH, self->view.scene->style.ascii, &buffer));
        field->note = field->buffer.text;
        field->note_gives_way = true;
    }
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct source *self = data;
    const struct format_style style = self->view.scene->style;
    const struct mark *mark = mark_at(self, row);
    if (column == TEXT)
        fill_text(self, row, mark, field);
    else if (column == LINE)
        field_integer(field, mark ? ROLE_TEXT : ROLE_BORDER, mark ? mark->line.line : (int64_t)row + 1);
    else if (!mark || !mark->line.samples)
        return;
    else if (column == SHARE)
        field_load(field, mark->share, style);
    else if (column == BAR)
        field_bar(field, theme_heat(mark->share.value),
                  (double)mark->line.weight / (double)self->hottest.weight);
    else if (column == LOAD)
        field_figure(field, mark->load, format_percent(mark->load, style));
    else
        field_integer(field, ROLE_DIM, (int64_t)mark->line.samples);
}

static const struct table_model model = {columns, COUNT_OF(columns), TABLE_UNSORTED, identify, fill, NULL,
                                         NULL};

static bool is_in_text(const struct source *self, const struct hot_line *line)
{
    return line->file == self->file && line->line >= 1 && line->line <= self->text_rows;
}

static void append_marks(struct source *self, const struct hot_lines *lines, uint64_t weight, bool in_text)
{
    const size_t first = self->mark_count;
    for (size_t i = 0; i < lines->count; i++) {
        const struct hot_line *line = &lines->rows[i];
        if (is_in_text(self, line) == in_text)
            self->marks[self->mark_count++] =
                (struct mark){*line,
                              {(double)line->weight / (double)weight, self->load.certainty, 0},
                              figures_sample_load(self->view.scene->figures, line->weight)};
    }
    qsort(self->marks + first, self->mark_count - first, sizeof *self->marks, compare_marks);
}

/* The row of a line, or the number of rows. */
static size_t row_of(const struct source *self, const struct hot_line *line)
{
    if (is_in_text(self, line))
        return line->line - 1;
    size_t row = self->text_rows;
    while (row < row_count(self) && compare_marks(mark_at(self, row), &(struct mark){.line = *line}) != 0)
        row++;
    return row;
}

/* The target has a row even with neither text nor samples. */
static void mark_target(struct source *self)
{
    if (!self->target.file || row_of(self, &self->target) < row_count(self))
        return;
    self->marks[self->mark_count++] = (struct mark){.line = self->target};
    qsort(self->marks + self->marks_in_text, self->mark_count - self->marks_in_text, sizeof *self->marks,
          compare_marks);
}

static uint64_t weigh(const struct view *view, size_t row)
{
    const struct mark *mark = mark_at((const struct source *)view, row);
    return mark ? mark->line.weight : 0;
}

static void take_lines(struct source *self, const struct hot_function *function,
                       const struct hot_lines *lines)
{
    const struct scene *scene = self->view.scene;
    const bool opening = (!self->file || self->searching) && (lines->count || self->target.file);
    if (opening) {
        self->file = self->target.file ? self->target.file : lines->rows[0].file;
        const struct source_origin origin = {image_store_firmware(scene->store, function->build),
                                             function->address, self->file};
        self->searching =
            source_text_open(&self->text, scene->sources, origin, &self->error) == SOURCE_PENDING;
        self->text_rows = self->text ? source_text_line_count(self->text) : 0;
    }
    self->samples = function->samples;
    self->unplaced = lines->unplaced;
    self->load = figures_sample_load(scene->figures, function->weight);
    self->hottest = lines->count ? lines->rows[0] : (struct hot_line){0};
    self->marks = must_realloc(self->marks, lines->count + 1, sizeof *self->marks);
    self->mark_count = 0;
    append_marks(self, lines, function->weight, true);
    self->marks_in_text = self->mark_count;
    append_marks(self, lines, function->weight, false);
    mark_target(self);

    table_update(self->view.table, row_count(self), 0);
    if (opening && self->target.file)
        table_centre(self->view.table, row_of(self, &self->target));
    else if (opening)
        code_walk(&self->view, ACTION_HOTTEST, row_count(self), weigh);
}

/* Turns a subject's sample into its call and the target. False while its line is being looked up. */
static bool find_target(struct source *self)
{
    struct view_subject *subject = &self->view.subject;
    if (!subject->at_sample)
        return true;
    const struct location *location =
        image_store_locate(self->view.scene->store, subject->build, subject->sample, LOOKUP_NO_WAIT);
    if (!location)
        return false;
    subject->at_sample = false;
    if (location->depth) {
        subject->call = (struct inlined_call){location, location->depth - 1, location->depth - 1};
        self->target = (struct hot_line){.file = location->frames->file, .line = location->frames->line};
    }
    return true;
}

static void refresh(struct view *view)
{
    struct source *self = (struct source *)view;
    const struct scene *scene = view->scene;
    self->pending = !find_target(self);
    if (self->pending)
        return;
    struct hot_functions hot = hot_functions_collect(scene->figures, scene->store, view->subject.context);
    const struct hot_function *function = code_find(&hot, view->subject);
    struct hot_function part = function ? *function : (struct hot_function){.build = view->subject.build};
    struct hot_lines lines = {0};
    if (function)
        lines = hot_lines_of_call(&hot, function, scene->store, view->subject.call);
    if (view->subject.call.level) {
        part.samples = part.weight = 0;
        for (size_t i = 0; i < lines.count; i++) {
            part.samples += lines.rows[i].samples;
            part.weight += lines.rows[i].weight;
        }
    }
    self->pending = lines.pending;
    if (!lines.pending)
        take_lines(self, &part, &lines);
    hot_lines_free(&lines);
    hot_functions_free(&hot);
}

static void release(struct view *view)
{
    struct source *self = (struct source *)view;
    source_text_close(self->text);
    free(self->marks);
}

static const struct function *function_of(const struct view *view)
{
    const struct firmware *firmware = image_store_firmware(view->scene->store, view->subject.build);
    return view->subject.address % 2 == 0 ? firmware_function_at(firmware, view->subject.address) : NULL;
}

static bool is_outdated(const struct view *view)
{
    return view->subject.address % 2 == 0 && view->subject.build != view->scene->snapshot->build;
}

static const char *why_empty(const struct source *self)
{
    const struct view *view = &self->view;
    if (view->subject.address == ADDRESS_SLEEP)
        return "The core was asleep, so these samples have no address.";
    if (view->subject.address % 2)
        return "These samples have no address.";
    if (self->pending)
        return "Looking up source lines.";
    if (!self->samples)
        return notice_why_empty(view->scene, true, "no-samples", NULL);
    const char *notice = notice_of_firmware(view->scene);
    if (notice)
        return notice;
    return function_of(view)
               ? "The ELF has no lines for this function. Compile its file with -g."
               : "No function of the ELF holds this address. If it is in a boot loader, a ROM or a "
                 "library, add that ELF with -e.";
}

/* Returns the function's whole name if the title has no room for it, else NULL. */
static const char *make_title(char *title, size_t size, const struct source *self, struct canvas canvas,
                              struct name_buffer *buffer)
{
    const struct view *view = &self->view;
    const struct hot_function row = {.function = function_of(view),
                                     .address = view->subject.address,
                                     .build = view->subject.build,
                                     .outdated = is_outdated(view)};
    struct name_buffer context;
    struct name_buffer shortened;
    char file[160] = "";
    char rest[320];
    if (self->file)
        snprintf(file, sizeof file, " %s %s", canvas.symbols->separator, name_of_file(self->file));
    const char *name = name_function(&row, buffer);
    const char *within = view->subject.context == CONTEXT_ANY
                             ? name
                             : name_context(view->scene->names, &view->scene->snapshot->total,
                                            view->subject.context, &context);
    const bool filtered = strcmp(within, name) != 0;
    snprintf(rest, sizeof rest, "%s%.128s%s", filtered ? " in " : "", filtered ? within : "", file);
    const struct inlined_call call = view->subject.call;
    if (call.level) {
        const char *inlined = inlined_call_frame(call, call.sample)->function;
        char both[sizeof buffer->text];
        snprintf(
            both, sizeof both, "%.100s inlined in %.900s",
            short_name(inlined ? inlined : "code", INLINED_NAME_WIDTH, view->scene->style.ascii, &shortened),
            name);
        name = memcpy(buffer->text, both, strlen(both) + 1);
    }
    const int room = canvas.width - TITLE_MARGIN - canvas_measure(canvas, rest);
    const char *shown = short_name(name, room, view->scene->style.ascii, &shortened);
    snprintf(title, size, "%s%s", shown, rest);
    return strcmp(shown, name) != 0 || canvas_measure(canvas, name) > canvas.width - TITLE_MARGIN ? name
                                                                                                  : NULL;
}

static const char *warning_of(const struct source *self, struct name_buffer *buffer)
{
    if (self->refusal.message[0])
        return self->refusal.message;
    if (!self->text)
        return self->error.message;
    if (is_outdated(&self->view))
        return "These line numbers are an earlier build's. The text may have changed since.";
    if (!source_text_is_newer(self->text))
        return NULL;
    snprintf(buffer->text, sizeof buffer->text,
             "%.200s is newer than the ELF, so its lines may have moved. Build and flash again.",
             name_of_file(source_text_path(self->text)));
    return buffer->text;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct source *self = (struct source *)view;
    const struct format_style style = view->scene->style;
    struct name_buffer buffer;
    char title[2 * sizeof buffer.text];
    char note[160] = "";
    char unplaced[48] = "";
    const char *whole_name = make_title(title, sizeof title, self, canvas, &buffer);
    if (self->unplaced && self->mark_count)
        snprintf(unplaced, sizeof unplaced, ", %" PRIu64 " on no line", self->unplaced);
    if (self->pending)
        snprintf(note, sizeof note, "looking up lines");
    else if (self->samples)
        snprintf(note, sizeof note, "%s CPU, %s sample%s%s", format_percent(self->load, style).text,
                 format_count(exactly((double)self->samples), style).text, self->samples == 1 ? "" : "s",
                 unplaced);
    else
        snprintf(note, sizeof note, "no samples in this window");

    struct canvas inside = border_draw(canvas, (struct border){0, title, note, focused});
    inside = code_draw_above(inside, ROLE_DIM, whole_name);
    if (!row_count(self)) {
        notice_draw(inside, why_empty(self));
        return;
    }
    inside = code_draw_above(inside, ROLE_WARNING, warning_of(self, &buffer));
    table_draw(view->table, inside, focused);
    table_draw_footer(view->table, canvas);
}

static struct view_result open_instructions(struct source *self)
{
    struct view_subject subject = self->view.subject;
    size_t row;
    if (table_choose(self->view.table, &row)) {
        const struct mark *mark = mark_at(self, row);
        subject.file = mark ? mark->line.file : self->file;
        subject.line = mark ? mark->line.line : (uint32_t)row + 1;
    }
    return (struct view_result){
        .handled = true, .open = function_of(&self->view) ? &instructions_view : NULL, .subject = subject};
}

static struct view_result open_inlined(struct source *self)
{
    const struct scene *scene = self->view.scene;
    struct view_subject subject = self->view.subject;
    size_t row;
    const struct mark *mark = table_choose(self->view.table, &row) ? mark_at(self, row) : NULL;
    struct hot_functions hot = hot_functions_collect(scene->figures, scene->store, subject.context);
    const struct hot_function *function = code_find(&hot, subject);
    subject.call = mark && function ? hot_call_at(&hot, function, scene->store, subject.call, &mark->line)
                                    : (struct inlined_call){0};
    hot_functions_free(&hot);
    if (!subject.call.level)
        error_set(&self->refusal, "This line has no samples in inlined code.");
    return (struct view_result){
        .handled = true, .open = subject.call.level ? &source_view : NULL, .subject = subject};
}

static bool choose_edit(struct view *view, struct edit *edit)
{
    struct source *self = (struct source *)view;
    size_t row;
    if (!table_choose(view->table, &row) || row >= self->text_rows)
        return error_set(&self->refusal, "The file of this line is not open, so it cannot be edited.");
    *edit = (struct edit){source_text_path(self->text), (uint32_t)row + 1, &self->refusal};
    return true;
}

static struct view_result act(struct view *view, enum action action)
{
    struct source *self = (struct source *)view;
    self->refusal.message[0] = '\0';
    if (code_walk(view, action, row_count(self), weigh))
        return (struct view_result){.handled = true};
    if (action == ACTION_OPEN)
        return open_instructions(self);
    if (action == ACTION_INLINED)
        return open_inlined(self);
    return (struct view_result){.handled = scroll_sideways(&self->skip, SIDEWAYS_LIMIT, action)};
}

const struct view_type source_view = {
    .name = "Source",
    .size = sizeof(struct source),
    .actions = {HEAT_ACTIONS, ACTION_OPEN, ACTION_INLINED, ACTION_EDIT},
    .scope = SCOPE_CODE,
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
    .edit = choose_edit,
};
