/* Interrupts, tasks and functions together, and the load's history where there is room. */
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

struct overview {
    struct view view;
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
    focus_on(self, PANE_INTERRUPTS);
}

static void close_panes(struct view *view)
{
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        view_close(((struct overview *)view)->panes[pane]);
}

static void draw_chart(struct canvas canvas, const struct scene *scene)
{
    const bool knows_sleep = scene->snapshot->total.sleep_load.certainty != FIGURE_UNKNOWN;
    const struct border border = {.title = knows_sleep ? "CPU load" : "Interrupt load",
                                  .note = "a column for each window"};
    const struct canvas inside = canvas_inset(border_draw(canvas, border));
    const int x = canvas_text(inside, 0, 0, ROLE_DIM, "100% ");
    canvas_text(inside, 0, inside.height - 1, ROLE_DIM, "  0%");
    sparkline_draw(canvas_part(inside, (struct rect){x, 0, inside.width - x, inside.height}),
                   &scene->snapshot->history, 1, ROLE_FOCUS);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    struct overview *self = (struct overview *)view;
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

static struct view_result act(struct view *view, enum action action)
{
    struct overview *self = (struct overview *)view;
    if (action != ACTION_NEXT_PANE && action != ACTION_PREVIOUS_PANE)
        return view_act(self->panes[self->focus], view->scene, action);
    focus_on(self, (self->focus + (action == ACTION_NEXT_PANE ? 1 : PANE_COUNT - 1)) % PANE_COUNT);
    return (struct view_result){.handled = true};
}

static void point_at(struct view *view, struct point point)
{
    struct overview *self = (struct overview *)view;
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        if (rect_holds(self->places[pane], point))
            focus_on(self, pane);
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
