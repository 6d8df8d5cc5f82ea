/* Traced instructions, or the calls that they pass through, beside the source with a count for each line. */
#include "probe/base/memory.h"
#include "src/elf/disassembly.h"
#include "src/query/traced_frames.h"
#include "src/symbols/source_text.h"
#include "ui/views/code.h"
#include "ui/views/notice.h"
#include "ui/widgets/border.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE_BY_SIDE_WIDTH = 120,
    TEXT_COLUMN = 13,
    TEXT_WIDTH = 30,
    SOURCE_COLUMN = 14,
};

struct place {
    uint32_t address, runs, failures;
};

struct steps {
    struct view view;
    const struct traced_steps *all;
    const struct firmware *firmware;
    uint64_t showing; /* of the scene for which the next three were made */
    struct traced_frames frames;
    struct place *places; /* in order of address */
    size_t place_count;
    size_t cursor; /* a step */
    struct scroll scroll;
    bool as_graph;
};

static void release(struct view *view)
{
    struct steps *self = (struct steps *)view;
    traced_frames_free(&self->frames);
    free(self->places);
}

static int by_address(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void count_places(struct steps *self)
{
    size_t count = 0;
    struct place *places = self->places = must_calloc(self->all->count + 1, sizeof *places);
    for (const struct traced_step *step = self->all->steps;
         step && step < self->all->steps + self->all->count; step++)
        if (step->kind == TRACED_INSTRUCTION)
            places[count++] = (struct place){step->address, 1, (step->traits & TRACED_FAILED) != 0};
    qsort(places, count, sizeof *places, by_address);
    self->place_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct place *last = self->place_count ? &places[self->place_count - 1] : NULL;
        if (last && last->address == places[i].address)
            *last = (struct place){last->address, last->runs + 1, last->failures + places[i].failures};
        else
            places[self->place_count++] = places[i];
    }
}

static void refresh(struct view *view)
{
    struct steps *self = (struct steps *)view;
    const struct snapshot *snapshot = view->scene->snapshot;
    const struct traced_steps *all =
        view->subject.of_slowest_call ? &snapshot->slowest_call : &snapshot->instructions;
    if (all == self->all && self->showing == view->scene->showing)
        return;
    release(view);
    self->all = all;
    self->showing = view->scene->showing;
    self->firmware = image_store_firmware(view->scene->store, all->build);
    self->frames = traced_frames_make(all, self->firmware);
    self->cursor = view->subject.of_slowest_call || !all->count ? 0 : all->count - 1;
    count_places(self);
}

/* NULL until it has been looked up, or if there is none. */
static const struct frame *line_at(const struct steps *self, uint32_t address, enum lookup_mode mode)
{
    const struct location *location =
        image_store_locate(self->view.scene->store, self->all->build, address, mode);
    return location && location->depth ? location->frames : NULL;
}

static size_t frame_of(const struct steps *self, size_t step)
{
    size_t frame = 0;
    while (frame + 1 < self->frames.count && self->frames.frames[frame + 1].first <= step)
        frame++;
    return frame;
}

static void draw_event(const struct steps *self, struct canvas canvas, int y, struct traced_step step)
{
    struct name_buffer buffer;
    const struct scene *scene = self->view.scene;
    if (step.kind == TRACED_GAP)
        canvas_print(canvas, 0, y, ROLE_WARNING, "gap: %s", trace_gap_words(step.value).words);
    else if (step.kind == TRACED_RETURN)
        canvas_text(canvas, 0, y, ROLE_INTERRUPT, "return from the exception");
    else
        canvas_print(canvas, 0, y, ROLE_INTERRUPT, "exception %s",
                     step.value && step.value < EXCEPTION_COUNT
                         ? name_context(scene->names, &scene->snapshot->total, step.value, &buffer)
                         : "");
}

static void draw_step(const struct steps *self, struct canvas canvas, int y, size_t at)
{
    const struct traced_step step = self->all->steps[at];
    if (step.kind != TRACED_INSTRUCTION) {
        draw_event(self, canvas, y, step);
        return;
    }
    const struct function *function = firmware_function_at(self->firmware, step.address);
    const int indent = MIN_OF(self->frames.depths[at], 8);
    canvas_print(canvas, 0, y, ROLE_DIM, "0x%08" PRIx32 " %c", step.address, traced_outcome(step));
    canvas_fit(canvas, TEXT_COLUMN, y, TEXT_COLUMN + TEXT_WIDTH,
               step.traits & TRACED_FAILED ? ROLE_DIM : ROLE_TEXT,
               disassemble_one(self->firmware, step.address).text);
    canvas_fit(canvas, TEXT_COLUMN + TEXT_WIDTH + 1 + indent, y, canvas.width, ROLE_TASK,
               function ? function->name : "");
}

static void draw_frame(const struct steps *self, struct canvas canvas, int y, size_t index)
{
    const struct traced_frame *frame = &self->frames.frames[index];
    const struct traced_step step = self->all->steps[frame->first];
    const struct function *function = firmware_function_at(self->firmware, step.address);
    if (step.kind != TRACED_INSTRUCTION) {
        draw_event(self, canvas, y, step);
        return;
    }
    int x = canvas_print(canvas, 0, y, ROLE_STRONG, "%6" PRIu32 "  ", frame->instructions);
    for (int level = 0; level < self->frames.depths[frame->first] && x < canvas.width / 2; level++)
        x = canvas_text(canvas, x, y, ROLE_BORDER, canvas.symbols->vertical) + 1;
    if (!frame->is_entered)
        x = canvas_text(canvas, x, y, ROLE_DIM, "in ");
    canvas_fit(canvas, x, y, canvas.width, frame->is_exception ? ROLE_INTERRUPT : ROLE_TEXT,
               function ? function->name : "(no function)");
}

static void draw_rows(struct steps *self, struct canvas canvas)
{
    struct scroll *scroll = &self->scroll;
    const struct canvas rows = canvas_below(canvas, 1);
    canvas_text(canvas, 0, 0, ROLE_HEADING,
                self->as_graph ? " INSNS  CALL" : "ADDRESS      INSTRUCTION                    FUNCTION");
    scroll->count = (int)(self->as_graph ? self->frames.count : self->all->count);
    scroll->cursor = (int)(self->as_graph ? frame_of(self, self->cursor) : self->cursor);
    scroll->page = rows.height;
    scroll_settle(scroll);
    for (int y = 0; y < rows.height && scroll->top + y < scroll->count; y++)
        (self->as_graph ? draw_frame : draw_step)(self, rows, y, (size_t)scroll->top + (size_t)y);
    canvas_highlight(rows, scroll->cursor - scroll->top, ROLE_SELECTED);
}

/* Each line counts as often as its commonest instruction. Only those of the cursor's function are looked up.
 */
static void count_lines(const struct steps *self, const struct frame *here, uint32_t first, uint32_t *runs,
                        int count)
{
    const struct function *function =
        firmware_function_at(self->firmware, self->all->steps[self->cursor].address);
    for (const struct place *place = self->places; function && place < self->places + self->place_count;
         place++) {
        const struct frame *line = place->address - function->address < function->size
                                       ? line_at(self, place->address, LOOKUP_NO_WAIT)
                                       : NULL;
        if (line && line->file == here->file && line->line - first < (uint32_t)count)
            runs[line->line - first] = MAX_OF(runs[line->line - first], place->runs);
    }
}

static void draw_source(const struct steps *self, struct canvas canvas)
{
    const struct traced_step step = self->all->steps[self->cursor];
    const struct frame *here =
        step.kind == TRACED_INSTRUCTION ? line_at(self, step.address, LOOKUP_NO_WAIT) : NULL;
    struct source_text *text;
    struct error error;
    if (!here || canvas.height < 2)
        return;
    const int x = canvas_text(canvas, 0, 0, ROLE_HEADING, "   RAN  LINE  ");
    canvas_fit(canvas, x, 0, canvas.width, ROLE_HEADING, name_of_file(here->file));
    const struct canvas rows = canvas_below(canvas, 1);
    if (source_text_open(&text, self->view.scene->sources,
                         (struct source_origin){self->firmware, step.address, here->file},
                         &error) != SOURCE_FOUND) {
        canvas_print(rows, 0, 0, ROLE_TEXT, "%12" PRIu32, here->line);
        canvas_paragraph(rows, 0, 2, ROLE_DIM, error.message);
        return;
    }
    const uint32_t first = MAX_OF(here->line, (uint32_t)rows.height / 2 + 1) - (uint32_t)rows.height / 2;
    uint32_t *runs = must_calloc((size_t)rows.height, sizeof *runs);
    count_lines(self, here, first, runs, rows.height);
    for (uint32_t i = 0; i < (uint32_t)rows.height && first + i <= source_text_line_count(text); i++) {
        if (runs[i])
            canvas_print(rows, 0, (int)i, ROLE_STRONG, "%6" PRIu32, runs[i]);
        canvas_print(rows, 6, (int)i, ROLE_DIM, "%6" PRIu32, first + i);
        canvas_fit(rows, SOURCE_COLUMN, (int)i, rows.width, runs[i] ? ROLE_TEXT : ROLE_DIM,
                   source_text_line(text, first + i));
    }
    canvas_highlight(rows, (int)(here->line - first), ROLE_SELECTED);
    free(runs);
    source_text_close(text);
}

static void draw_footer(const struct steps *self, struct canvas canvas)
{
    const struct traced_step step = self->all->steps[self->cursor];
    const struct place *place = bsearch(&(struct place){.address = step.address}, self->places,
                                        self->place_count, sizeof *place, by_address);
    char text[96] = "";
    if (place && step.traits & TRACED_MAY_BRANCH)
        snprintf(text, sizeof text, "here this branch was taken %" PRIu32 " of %" PRIu32 " times",
                 place->runs - place->failures, place->runs);
    border_footer(canvas, scroll_describe(&self->scroll).text, text);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    struct steps *self = (struct steps *)view;
    const struct scene *scene = view->scene;
    const struct canvas whole =
        border_draw(canvas, (struct border){0, view->type->name,
                                            view->subject.of_slowest_call ? "the slowest call"
                                                                          : "the latest that were traced",
                                            focused});
    if (!self->all->count) {
        const char *why = notice_of(scene, "no-instructions");
        notice_draw(whole, why ? why
                               : "No instructions have been traced. That needs an ETM or an MTB, and a probe "
                                 "or a capture that has their trace.");
        return;
    }
    const struct canvas inside = canvas_inset(whole);
    const bool is_wide = inside.width >= SIDE_BY_SIDE_WIDTH;
    const struct rect first = {0, 0, is_wide ? inside.width / 2 : inside.width,
                               is_wide ? inside.height : inside.height * 3 / 5};
    draw_rows(self, canvas_part(inside, first));
    draw_source(self, is_wide
                          ? canvas_part(inside, (struct rect){first.width + 2, 0,
                                                              inside.width - first.width - 2, inside.height})
                          : canvas_below(inside, first.height));
    draw_footer(self, canvas);
}

/* To the next step that way with another source line; with `over`, not to one inside a call or an exception.
 */
static void step_by_line(struct steps *self, bool back, bool over)
{
    const struct frame *from = line_at(self, self->all->steps[self->cursor].address, LOOKUP_WAIT);
    const uint16_t depth = self->frames.depths[self->cursor];
    for (size_t at = self->cursor; (at = back ? at - 1 : at + 1) < self->all->count;) {
        const struct traced_step step = self->all->steps[at];
        self->cursor = at;
        if (step.kind == TRACED_GAP)
            return;
        if (step.kind != TRACED_INSTRUCTION || (over && self->frames.depths[at] > depth))
            continue;
        const struct frame *line = line_at(self, step.address, LOOKUP_WAIT);
        if (!from || !line || line->file != from->file || line->line != from->line)
            return;
    }
}

static struct view_result act(struct view *view, enum action action)
{
    struct steps *self = (struct steps *)view;
    if (!self->all->count)
        return (struct view_result){0};
    if (action == ACTION_OPEN)
        return (struct view_result){
            .handled = true,
            .open = self->all->steps[self->cursor].kind == TRACED_INSTRUCTION ? &source_view : NULL,
            .subject = code_subject_at(view->scene->store, CONTEXT_ANY, self->all->build,
                                       self->all->steps[self->cursor].address)};
    if (action == ACTION_TREE) {
        self->as_graph = !self->as_graph;
        return (struct view_result){.handled = true};
    }
    if (action == ACTION_LEFT || action == ACTION_RIGHT || action == ACTION_NEXT_MATCH ||
        action == ACTION_PREVIOUS_MATCH)
        step_by_line(self, action == ACTION_LEFT || action == ACTION_PREVIOUS_MATCH,
                     action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH);
    else if (self->scroll.count && scroll_move(&self->scroll, action))
        self->cursor = MIN_OF(
            self->as_graph
                ? self->frames.frames[MIN_OF((size_t)self->scroll.cursor, self->frames.count - 1)].first
                : (size_t)self->scroll.cursor,
            self->all->count - 1);
    else
        return (struct view_result){0};
    return (struct view_result){.handled = true, .freeze = true};
}

const struct view_type steps_view = {
    .name = "Steps",
    .size = sizeof(struct steps),
    .actions = {ACTION_OPEN, ACTION_DOWN, ACTION_RIGHT, ACTION_NEXT_MATCH, ACTION_TREE},
    .scope = SCOPE_STEPS,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};
