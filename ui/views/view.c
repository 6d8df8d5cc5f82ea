#include "ui/views/view.h"

#include "probe/base/memory.h"

#include <stdlib.h>

const struct top_view top_views[] = {
    {&overview_view, "interrupts, tasks and functions together"},
    {&interrupts_view, "each handler's load, rate and run times"},
    {&tasks_view, "each task's load, state and stack, and the heaps"},
    {&functions_view, "where the PC samples fall"},
    {&timeline_view, "what ran when, to the cycle"},
    {&console_view, "the text that the firmware prints"},
    {&calls_view, "timed calls of instrumented functions"},
    {&spans_view, "how busy DMA and other units are"},
    {&watch_view, "watched variables and event counters"},
    {&call_tree_view, "who calls what, with self and total"},
    {&flame_view, "the same as boxes, as wide as their time"},
    {&steps_view, "each instruction that ran, from an ETM or an MTB"},
};
const size_t top_view_count = COUNT_OF(top_views);

char view_key(const struct view_type *type)
{
    for (size_t i = 0; i < MIN_OF(top_view_count, VIEW_DIGITS); i++)
        if (top_views[i].type == type)
            return (char)('1' + i);
    return 0;
}

struct view *view_open(const struct view_type *type, struct view_subject subject)
{
    struct view *view = must_calloc(1, type->size);
    view->type = type;
    view->subject = subject;
    if (type->model)
        view->table = table_open(type->model, view);
    if (type->open)
        type->open(view);
    return view;
}

void view_close(struct view *view)
{
    if (view->type->close)
        view->type->close(view);
    if (view->table)
        table_close(view->table);
    free(view);
}

void view_refresh(struct view *view, const struct scene *scene)
{
    if (view->scene == scene && view->serial == scene->serial)
        return;
    view->scene = scene;
    view->serial = scene->serial;
    if (view->type->refresh)
        view->type->refresh(view);
}

void view_draw(struct view *view, const struct scene *scene, struct canvas canvas, bool focused)
{
    view_refresh(view, scene);
    view->type->draw(view, canvas, focused);
}

struct view_result view_act(struct view *view, const struct scene *scene, enum action action)
{
    view_refresh(view, scene);
    struct view_result result = {0};
    if (view->type->act)
        result = view->type->act(view, action);
    if (!result.handled && view->table)
        result.handled = table_act(view->table, action);
    return result;
}

struct view_result view_act_on_contexts(struct view *view, enum action action)
{
    size_t row;
    if ((action != ACTION_OPEN && action != ACTION_DETAIL) || !table_choose(view->table, &row))
        return (struct view_result){0};
    const uint16_t context = (uint16_t)view->type->model->identify(view, row);
    const bool has_detail = context_is_interrupt(context) || context >= CONTEXT_OTHER_TASKS;
    /* While the monitor is awake, no sample has a context, so there are no functions to show. */
    const bool is_detail = action == ACTION_DETAIL || view->scene->figures->monitored == MONITORED_WHOLLY;
    return (struct view_result){.handled = true,
                                .open = is_detail && has_detail ? &detail_view : &functions_view,
                                .subject = {.context = context}};
}
