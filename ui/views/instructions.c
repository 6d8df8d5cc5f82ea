/* A function's instructions with their samples. Those of the line that it was opened from are marked. */
#include "probe/base/memory.h"
#include "src/elf/disassembly.h"
#include "ui/base/short_name.h"
#include "ui/views/code.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct row {
    uint32_t address;
    const struct instruction *instruction; /* NULL for samples at an address where none starts */
    uint64_t samples, weight;
};

struct instructions {
    struct view view;
    const struct function *function;
    struct disassembly code;
    struct row *rows; /* in order of address */
    size_t count;
    uint64_t samples, weight, heaviest;
    bool placed; /* the cursor has gone to the line, or the user has moved it */
};

enum {
    SHARE,
    BAR,
    SAMPLES,
    ADDRESS,
    TEXT,
    PLACE
};

static const struct column columns[] = {
    [SHARE] = {"SHARE", COLUMN_NUMBER, SLOT_PINNED, 6, 0},
    [BAR] = {"", COLUMN_BAR, 3, 5, 5},
    [SAMPLES] = {"SAMPLES", COLUMN_NUMBER, 2, 7, 0},
    [ADDRESS] = {"ADDRESS", COLUMN_ORDINAL, SLOT_PINNED, 9, 0},
    [TEXT] = {"INSTRUCTION", COLUMN_TEXT, SLOT_PINNED, 26, 60},
    [PLACE] = {"LINE", COLUMN_TEXT, 1, 14, 80},
};

/* NULL while it is being looked up. */
static const struct location *locate(const struct instructions *self, const struct row *row)
{
    static const struct location nowhere = {0};
    return row->instruction && row->instruction->data
               ? &nowhere
               : image_store_locate(self->view.scene->store, self->view.subject.build, row->address,
                                    LOOKUP_NO_WAIT);
}

static bool is_of_line(const struct view_subject *subject, const struct location *location)
{
    const struct frame *frame = location ? inlined_call_frame(subject->call, location) : NULL;
    return frame && frame->file == subject->file && frame->line == subject->line;
}

static void fill_place(const struct location *location, enum role role, struct field *field)
{
    if (!location || !location->depth)
        return;
    const struct frame *frame = location->frames;
    const bool inlined = location->depth > 1 && frame->function;
    field_print(field, role, "%s:%" PRIu32 "%s%s", name_of_file(frame->file), frame->line, inlined ? " " : "",
                inlined ? frame->function : "");
}

static void fill(const void *data, size_t index, size_t column, struct field *field)
{
    const struct instructions *self = data;
    const struct scene *scene = self->view.scene;
    const struct row *row = &self->rows[index];
    const struct location *location = locate(self, row);
    const bool marked = is_of_line(&self->view.subject, location);
    const struct figure share = {row->weight ? (double)row->weight / (double)self->weight : 0,
                                 figures_sample_load(scene->figures, self->weight).certainty, 0};
    const enum role plain = marked ? ROLE_TEXT : ROLE_DIM;
    if (column == ADDRESS)
        field_print(field, plain, "%s%08" PRIx32, marked ? ">" : "", row->address);
    else if (column == TEXT)
        field_text(field, row->weight ? theme_heat(share.value) : plain,
                   row->instruction ? row->instruction->text : "(not decoded)");
    else if (column == PLACE)
        fill_place(location, plain, field);
    else if (row->weight && column == SHARE)
        field_load(field, share, scene->style);
    else if (row->weight && column == BAR)
        field_bar(field, theme_heat(share.value), (double)row->weight / (double)self->heaviest);
    else if (row->samples && column == SAMPLES)
        field_integer(field, ROLE_DIM, (int64_t)row->samples);
}

static uint64_t identify(const void *data, size_t row)
{
    return ((const struct instructions *)data)->rows[row].address;
}

static const struct table_model model = {columns, COUNT_OF(columns), TABLE_UNSORTED, identify, fill, NULL,
                                         NULL};

static void merge_rows(struct instructions *self, const struct sample_count *sites, size_t site_count)
{
    const struct disassembly *code = &self->code;
    self->rows = must_realloc(self->rows, code->count + site_count + 1, sizeof *self->rows);
    self->count = 0;
    self->samples = self->weight = self->heaviest = 0;
    for (size_t next = 0, site = 0; next < code->count || site < site_count;) {
        struct row row = {.address = site < site_count ? sites[site].address : UINT32_MAX};
        if (next < code->count && code->rows[next].address <= row.address) {
            row.address = code->rows[next].address;
            row.instruction = &code->rows[next++];
        }
        if (site < site_count && sites[site].address == row.address) {
            row.samples = sites[site].count;
            row.weight = sites[site++].weight;
        }
        self->samples += row.samples;
        self->weight += row.weight;
        self->heaviest = MAX_OF(self->heaviest, row.weight);
        self->rows[self->count++] = row;
    }
}

/* Goes to the line's hottest instruction among those with samples, or else among all to its first. */
static bool go_to_line(struct instructions *self, bool sampled, bool *pending)
{
    const struct row *best = NULL;
    for (size_t i = 0; i < self->count; i++) {
        const struct row *row = &self->rows[i];
        if (sampled && !row->weight)
            continue;
        const struct location *location = locate(self, row);
        *pending |= !location;
        if (is_of_line(&self->view.subject, location) && (!best || row->weight > best->weight))
            best = row;
    }
    if (best && !*pending)
        table_centre(self->view.table, (size_t)(best - self->rows));
    return best || *pending;
}

static void refresh(struct view *view)
{
    struct instructions *self = (struct instructions *)view;
    const struct scene *scene = view->scene;
    if (!self->function) {
        const struct firmware *firmware = image_store_firmware(scene->store, view->subject.build);
        self->function = firmware_function_at(firmware, view->subject.address);
        if (self->function)
            self->code = disassemble(firmware, self->function);
    }
    struct hot_functions hot = hot_functions_collect(scene->figures, scene->store, view->subject.context);
    const struct hot_function *function = code_find(&hot, view->subject);
    merge_rows(self, function ? &hot.sites[function->first_site] : NULL, function ? function->site_count : 0);
    hot_functions_free(&hot);
    table_update(view->table, self->count, 0);

    bool pending = false;
    if (!self->placed && !go_to_line(self, true, &pending))
        go_to_line(self, false, &pending);
    self->placed = !pending;
}

static void release(struct view *view)
{
    struct instructions *self = (struct instructions *)view;
    free(self->code.rows);
    free(self->rows);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct instructions *self = (struct instructions *)view;
    const struct scene *scene = view->scene;
    const struct hot_function row = {.function = self->function,
                                     .address = view->subject.address,
                                     .build = view->subject.build,
                                     .outdated = view->subject.build != scene->snapshot->build};
    const bool filtered = view->subject.context != CONTEXT_ANY;
    struct name_buffer name, shortened, context;
    char title[400], note[300];
    snprintf(title, sizeof title, "Instructions of %.200s%s%.128s",
             short_name(name_function(&row, &name), canvas.width / 2, scene->style.ascii, &shortened),
             filtered ? " in " : "",
             filtered ? name_context(scene->names, &scene->snapshot->total, view->subject.context, &context)
                      : "");
    snprintf(note, sizeof note, "%s sample%s",
             format_count(exactly((double)self->samples), scene->style).text, self->samples == 1 ? "" : "s");
    struct canvas inside =
        border_draw(canvas, (struct border){.title = title, .note = note, .focused = focused});
    inside = code_draw_above(inside, ROLE_WARNING, self->code.shortfall);
    if (view->subject.file) {
        snprintf(note, sizeof note, "> marks the code of %.200s:%" PRIu32, name_of_file(view->subject.file),
                 view->subject.line);
        inside = code_draw_above(inside, ROLE_DIM, note);
    }
    table_draw(view->table, inside, focused);
    table_draw_footer(view->table, canvas);
}

static uint64_t weigh(const struct view *view, size_t row)
{
    return ((const struct instructions *)view)->rows[row].weight;
}

static struct view_result act(struct view *view, enum action action)
{
    struct instructions *self = (struct instructions *)view;
    const bool handled = code_walk(view, action, self->count, weigh) || table_act(view->table, action);
    self->placed |= handled;
    return (struct view_result){.handled = handled};
}

const struct view_type instructions_view = {
    .name = "Instructions",
    .size = sizeof(struct instructions),
    .actions = {HEAT_ACTIONS},
    .scope = SCOPE_CODE,
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};
