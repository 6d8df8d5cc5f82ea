/* What is wrong; then interrupts, tasks and functions together, and the load's history where there is room.
 */
#include "probe/base/memory.h"
#include "src/query/names.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

enum {
    ROWS_FOR_A_CONCERN = 6,
    TWO_CORES_WIDTH = 120, /* from which they stand side by side */
};

struct overview {
    struct view view;
    struct view *concerns; /* it has the focus whenever it has a row, until the user turns to a pane */
    bool has_left_concerns;
    struct view *other_core; /* an overview of its own; NULL until there is one */
    struct view *panes[PANE_COUNT];
    enum pane focus;
    struct rect places[PANE_COUNT]; /* on the screen, as last drawn */
};

static void focus_on(struct overview *self, enum pane pane)
{
    self->focus = pane;
    self->view.pane = self->panes[pane];
}

static void open_panes(struct view *view)
{
    struct overview *self = (struct overview *)view;
    self->panes[PANE_INTERRUPTS] = view_open(&interrupts_view, EVERYTHING);
    self->panes[PANE_TASKS] = view_open(&tasks_view, EVERYTHING);
    self->panes[PANE_FUNCTIONS] = view_open(&functions_view, EVERYTHING);
    self->concerns = view_open(&concerns_view, EVERYTHING);
    focus_on(self, PANE_INTERRUPTS);
}

static void close_panes(struct view *view)
{
    const struct overview *self = (struct overview *)view;
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        view_close(self->panes[pane]);
    view_close(self->concerns);
    if (self->other_core)
        view_close(self->other_core);
}

static bool is_on_concerns(struct overview *self)
{
    view_refresh(self->concerns, self->view.scene);
    return self->concerns->wanted_height && !self->has_left_concerns;
}

static void draw_chart(struct canvas canvas, const struct scene *scene)
{
    const bool knows_sleep = scene->snapshot->total.sleep_load.certainty != FIGURE_UNKNOWN;
    const struct border border = {.title = knows_sleep ? "CPU load" : "Interrupt load",
                                  .note = knows_sleep ? "interrupts below tasks, by window"
                                                      : "a column for each window"};
    const struct canvas inside = canvas_inset(border_draw(canvas, border));
    const int x = canvas_text(inside, 0, 0, ROLE_DIM, "100% ");
    canvas_text(inside, 0, inside.height - 1, ROLE_DIM, "  0%");
    load_history_draw(canvas_part(inside, (struct rect){x, 0, inside.width - x, inside.height}),
                      scene->snapshot);
}

static void draw_core(struct overview *self, struct canvas canvas, bool focused)
{
    const struct view *view = &self->view;
    const bool is_above = is_on_concerns(self);
    const int rows = MIN_OF(self->concerns->wanted_height, canvas.height / ROWS_FOR_A_CONCERN);
    if (rows)
        view_draw(self->concerns, view->scene, canvas_part(canvas, (struct rect){0, 0, canvas.width, rows}),
                  focused && is_above);
    canvas = canvas_below(canvas, rows);
    focused &= !is_above;
    int wanted[PANE_COUNT];
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        view_refresh(self->panes[pane], view->scene);
        wanted[pane] = self->panes[pane]->wanted_height;
    }
    const struct overview_layout layout = layout_overview(canvas.width, canvas.height, wanted, self->focus);
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        if (layout.panes[pane].height)
            view_draw(self->panes[pane], view->scene, canvas_part(canvas, layout.panes[pane]),
                      focused && pane == self->focus);
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        self->places[pane] = layout.panes[pane];
        self->places[pane].x += canvas.x;
        self->places[pane].y += canvas.y;
    }
    if (layout.chart.height)
        draw_chart(canvas_part(canvas, layout.chart), view->scene);
}

static struct canvas draw_core_heading(struct canvas canvas, const struct scene *scene, bool focused)
{
    const struct canvas line = canvas_inset(canvas);
    const int x = canvas_print(line, 0, 0, focused ? ROLE_FOCUS : ROLE_HEADING, "Core %u", scene->core);
    const int end = scene->firmware ? canvas_fit(line, x + 2, 0, line.width, ROLE_DIM,
                                                 name_of_file(firmware_path(scene->firmware, 0)))
                                    : x;
    const struct diagnostic *unreached = figures_diagnostic(&scene->snapshot->total, "core-out-of-reach");
    if (unreached)
        canvas_fit(line, end + 2, 0, line.width, ROLE_WARNING, unreached->message);
    else if (!focused)
        canvas_text(line, canvas_text(line, end + 2, 0, ROLE_KEY, "O") + 1, 0, ROLE_DIM, "goes to this core");
    return canvas_below(canvas, 1);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    struct overview *self = (struct overview *)view;
    const struct scene *scene = view->scene, *other = scene->other_core;
    if (!other) {
        draw_core(self, canvas, focused);
        return;
    }
    const int x = canvas.width >= TWO_CORES_WIDTH ? canvas.width / 2 : 0, y = x ? 0 : canvas.height / 2;
    const struct rect halves[] = {{0, 0, x ? x : canvas.width, y ? y : canvas.height},
                                  {x, y, canvas.width - x, canvas.height - y}};
    self->other_core = self->other_core ? self->other_core : view_open(&overview_view, EVERYTHING);
    view_refresh(self->other_core, other);
    draw_core(self, draw_core_heading(canvas_part(canvas, halves[scene->core]), scene, true), focused);
    draw_core((struct overview *)self->other_core,
              draw_core_heading(canvas_part(canvas, halves[other->core]), other, false), false);
}

/* The lines of what is wrong come before the first pane. Any key of a table's goes to the pane instead. */
static struct view_result act(struct view *view, enum action action)
{
    struct overview *self = (struct overview *)view;
    const bool turns = action == ACTION_NEXT_PANE || action == ACTION_PREVIOUS_PANE;
    const bool was_above = is_on_concerns(self);
    struct view_result result =
        was_above ? view_act(self->concerns, view->scene, action) : (struct view_result){0};
    if (!result.handled && !turns && !(was_above && action == ACTION_DOWN)) {
        result = view_act(self->panes[self->focus], view->scene, action);
        self->has_left_concerns |= result.handled || action == ACTION_SEARCH || action == ACTION_FILTER;
        return result;
    }
    if (result.handled)
        return result;
    const int stops = PANE_COUNT + (self->concerns->wanted_height > 0),
              from = was_above ? PANE_COUNT : (int)self->focus;
    const int to = (from + (action == ACTION_PREVIOUS_PANE ? stops - 1 : 1)) % stops;
    self->has_left_concerns = to < PANE_COUNT;
    focus_on(self, (enum pane)(to % PANE_COUNT));
    return (struct view_result){.handled = true};
}

static void point_at(struct view *view, struct point point)
{
    struct overview *self = (struct overview *)view;
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        if (rect_holds(self->places[pane], point)) {
            self->has_left_concerns = true;
            focus_on(self, pane);
        }
}

const struct view_type overview_view = {
    .name = "Overview",
    .size = sizeof(struct overview),
    .actions = {TABLE_ACTIONS, ACTION_DETAIL, ACTION_NEXT_PANE},
    .open = open_panes,
    .close = close_panes,
    .draw = draw,
    .act = act,
    .point = point_at,
};
