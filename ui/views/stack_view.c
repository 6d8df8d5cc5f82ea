#include "ui/views/stack_view.h"

#include "probe/base/memory.h"
#include "src/query/call_summary.h"
#include "ui/views/code.h"
#include "ui/views/notice.h"
#include "ui/widgets/border.h"

#include <stdio.h>
#include <stdlib.h>

void stack_view_release(struct view *view)
{
    struct stack_view *self = (struct stack_view *)view;
    stack_tree_free(&self->tree);
    free(self->identities);
}

/* FNV-1a, over the names on the path. */
static void identify_nodes(struct stack_view *self)
{
    self->identities = must_calloc(self->tree.tree.count, sizeof *self->identities);
    for (size_t i = 1; i < self->tree.tree.count; i++) {
        const struct stack_node *node = &self->tree.nodes[i];
        uint64_t hash = self->identities[node->parent] ^ node->address;
        for (const char *at = node->name; *at; at++)
            hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
        self->identities[i] = hash;
    }
}

void stack_view_refresh(struct stack_view *self, bool of_callers)
{
    const struct scene *scene = self->view.scene;
    const struct view_subject *subject = &self->view.subject;
    stack_view_release(&self->view);
    if (subject->context < CONTEXT_COUNT)
        self->contexts[subject->context] = true;
    /* A sampled stack has no place on the timeline, so it cannot belong to a range of that. */
    const enum stack_origin origin = subject->of_waits          ? ORIGIN_WAITS
                                     : scene->excerpt.certainty ? ORIGIN_INFERRED
                                                                : stack_origin_of(scene->figures);
    self->tree = stack_tree_make((struct stack_request){
        {scene->figures, scene->store, subject->context == CONTEXT_ANY ? NULL : self->contexts, false},
        origin});
    if (of_callers) {
        struct stack_tree whole = self->tree;
        self->tree = stack_tree_invert(
            &whole, &(struct hot_function){.address = subject->address, .build = subject->build});
        stack_tree_free(&whole);
    }
    identify_nodes(self);
}

static void make_title(char *title, size_t size, const struct view *view)
{
    const struct scene *scene = view->scene;
    const struct view_subject *subject = &view->subject;
    struct name_buffer context, function;
    const struct hot_function code =
        called_code(scene->store, subject->build, subject->address, scene->figures->build);
    const bool of_one = view->type == &callers_view, is_filtered = subject->context != CONTEXT_ANY;
    snprintf(title, size, "%s%s%.500s%s%s%.300s", view->type->name, of_one ? " of " : "",
             of_one ? name_function(&code, &function) : "", subject->of_waits ? " of waits" : "",
             is_filtered ? " in " : "",
             is_filtered ? name_context(scene->names, &scene->snapshot->total, subject->context, &context)
                         : "");
}

static void make_note(char *note, size_t size, const struct stack_view *self)
{
    const struct scene *scene = self->view.scene;
    const struct stack_figures *stacks = &scene->figures->measurements.stacks;
    const enum stack_origin origin = self->tree.request.origin;
    const struct formatted count = format_count(exactly((double)stacks->samples), scene->style);
    if (origin == ORIGIN_HALTS)
        snprintf(note, size, "%s halts of up to %s", count.text,
                 format_duration((struct duration){0, (double)stacks->most_pause_ns / 1e9, FIGURE_EXACT, 0},
                                 (struct format_style){.ascii = scene->style.ascii})
                     .text);
    else if (origin == ORIGIN_MONITOR)
        snprintf(note, size, "%s stacks %s", count.text, stack_origin_words(origin));
    else
        snprintf(note, size, "%s", stack_origin_words(origin));
}

static const char *why_empty(const struct stack_view *self)
{
    const struct scene *scene = self->view.scene;
    const struct figures *total = &scene->snapshot->total;
    if (self->view.subject.of_waits)
        return notice_why_empty(
            scene, total->measurements.waits.samples, "",
            "No task has been found waiting. That needs a probe, and a kernel that itmtop knows.");
    if (self->tree.request.origin != ORIGIN_INFERRED)
        return "No stack has been sampled here. Press z for all since the start, or wait for more.";
    return notice_why_empty(scene, total->sample_total, "no-samples", "No PC sample has come yet.");
}

static const char *advise(const struct stack_view *self)
{
    const struct scene *scene = self->view.scene;
    if (self->tree.request.origin != ORIGIN_INFERRED && !scene->since_start && !notice_of_firmware(scene))
        return "These stacks are of one window. z shows all since the start, with smaller errors.";
    if (self->tree.request.origin != ORIGIN_INFERRED || scene->snapshot->total.measurements.stacks.samples)
        return notice_of_firmware(scene);
    if (notice_of(scene, "no-stacks"))
        return notice_of(scene, "no-stacks");
    if (scene->firmware && !notice_of_firmware(scene) && scene->latest->state == CAPTURE_LIVE &&
        firmware_symbol(scene->firmware, "itmtop_monitor_stack", &(uint32_t){0}))
        return "The monitor samples stacks while this view is open. Until they come, a caller is shown only "
               "where the code has just one.";
    return notice_of_firmware(scene)
               ? notice_of_firmware(scene)
               : "A caller is shown only where the code has just one. For whole stacks, call "
                 "itmtop_monitor() in the firmware, or give --stacks halt.";
}

struct canvas stack_view_draw_border(const struct stack_view *self, struct canvas canvas, bool focused)
{
    char title[sizeof(struct name_buffer)], note[96];
    make_title(title, sizeof title, &self->view);
    make_note(note, sizeof note, self);
    struct canvas inside = border_draw(canvas, (struct border){0, title, note, focused});
    if (self->tree.tree.count > 1)
        return notice_draw_below(inside, 10, advise(self));
    notice_draw(inside, why_empty(self));
    inside.height = 0;
    return inside;
}

struct view_result stack_view_act(struct view *view, const struct stack_node *node, enum action action)
{
    struct view_result result = {.handled = true, .subject = view->subject};
    const bool is_function = node && node->kind == FRAME_FUNCTION;
    if (action == ACTION_GROUP) {
        view->subject.of_waits = !view->subject.of_waits;
        view->type->refresh(view);
    } else if (action == ACTION_OPEN && is_function) {
        result.open = &source_view;
        result.subject = code_subject_at(view->scene->store, CONTEXT_ANY, node->build, node->address);
    } else if (action == ACTION_CALLERS && is_function) {
        result.open = &callers_view;
        result.subject.address = node->address;
        result.subject.build = node->build;
    } else if (action == ACTION_CALL_TREE && view->type != &call_tree_view) {
        result.open = &call_tree_view;
    } else if (action == ACTION_FLAME && view->type != &flame_view) {
        result.open = &flame_view;
    } else {
        result.handled = action == ACTION_CALL_TREE || action == ACTION_FLAME;
    }
    return result;
}
