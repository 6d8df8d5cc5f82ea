#include "ui/screen.h"

#include "probe/base/memory.h"
#include "src/symbols/chip_names.h"
#include "ui/header.h"
#include "ui/key_bar.h"
#include "ui/prompt.h"
#include "ui/views/view.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH_LIMIT = 64,
    WHEEL_ROWS = 3,
};

struct screen {
    struct scene scene, baseline;
    struct view *tops[TOP_VIEW_LIMIT]; /* they stay open, and so keep their order and cursor */
    size_t top;
    struct view *stack[DEPTH_LIMIT]; /* opened from the top view */
    size_t depth;
    struct prompt prompt;
};

static void change_scene(struct scene *scene)
{
    scene->figures = scene->since_start ? &scene->snapshot->total : &scene->snapshot->window;
    scene->firmware = catalog_firmware(scene->catalog, scene->snapshot->image);
    scene->names = chip_names_firmware(scene->catalog, scene->snapshot->image);
    scene->serial++;
}

static void show_latest(struct scene *scene)
{
    if (scene->snapshot == scene->latest)
        return;
    /* The last window of an input is a scrap, and the whole is what there is to study. */
    scene->since_start |= scene->latest->state == CAPTURE_ENDED;
    snapshot_release(scene->snapshot);
    scene->snapshot = snapshot_retain(scene->latest);
    change_scene(scene);
}

struct screen *screen_open(const struct snapshot *first, struct catalog *catalog,
                           struct source_places sources, bool ascii)
{
    struct screen *screen = must_calloc(1, sizeof *screen);
    screen->scene = (struct scene){.catalog = catalog, .sources = sources, .style = {.ascii = ascii}};
    screen_receive(screen, first);
    for (size_t i = 0; i < top_view_count; i++)
        screen->tops[i] = view_open(top_views[i], EVERYTHING);
    return screen;
}

void screen_receive(struct screen *screen, const struct snapshot *snapshot)
{
    snapshot_release(screen->scene.latest);
    screen->scene.latest = snapshot;
    if (!screen->scene.frozen)
        show_latest(&screen->scene);
}

static void unwind(struct screen *screen, size_t depth)
{
    while (screen->depth > depth)
        view_close(screen->stack[--screen->depth]);
}

static void drop_baseline(struct screen *screen)
{
    if (screen->scene.baseline)
        snapshot_release(screen->baseline.snapshot);
    screen->scene.baseline = NULL;
}

static void take_baseline(struct screen *screen)
{
    drop_baseline(screen);
    screen->baseline = screen->scene;
    screen->baseline.latest = snapshot_retain(screen->scene.snapshot);
    screen->scene.baseline = &screen->baseline;
}

void screen_close(struct screen *screen)
{
    drop_baseline(screen);
    unwind(screen, 0);
    for (size_t i = 0; i < top_view_count; i++)
        view_close(screen->tops[i]);
    snapshot_release(screen->scene.snapshot);
    snapshot_release(screen->scene.latest);
    free(screen);
}

void screen_lines_arrived(struct screen *screen)
{
    change_scene(&screen->scene);
}

static struct view *current(const struct screen *screen)
{
    return screen->depth ? screen->stack[screen->depth - 1] : screen->tops[screen->top];
}

/* The table in focus, if its rows have names; else NULL. */
static struct table *named_table(const struct screen *screen)
{
    const struct view *view = current(screen);
    struct table *table = (view->pane ? view->pane : view)->table;
    return table && table_has_names(table) ? table : NULL;
}

static void descend(struct screen *screen, const struct view_type *type, struct subject subject)
{
    if (screen->depth < DEPTH_LIMIT)
        screen->stack[screen->depth++] = view_open(type, subject);
}

/* The key that opens help or health also closes it. */
static void toggle(struct screen *screen, const struct view_type *type)
{
    for (size_t depth = 0; depth < screen->depth; depth++) {
        if (screen->stack[depth]->type == type) {
            unwind(screen, depth + (screen->stack[depth] != current(screen)));
            return;
        }
    }
    descend(screen, type, EVERYTHING);
}

static void show_top(struct screen *screen, size_t top)
{
    if (top >= top_view_count)
        return;
    unwind(screen, 0);
    screen->top = top;
}

static enum sequel act(struct screen *screen, enum action action, int key)
{
    struct scene *scene = &screen->scene;
    switch (action) {
    case ACTION_HELP:
        toggle(screen, &help_view);
        break;
    case ACTION_HEALTH:
        toggle(screen, &health_view);
        break;
    case ACTION_VIEW:
        show_top(screen, (size_t)(key - '1'));
        break;
    case ACTION_LEAVE:
    case ACTION_BACK:
        if (screen->depth)
            unwind(screen, screen->depth - 1);
        else if (action == ACTION_LEAVE)
            return SEQUEL_QUIT;
        else
            show_top(screen, 0);
        break;
    case ACTION_FREEZE:
        scene->frozen = !scene->frozen;
        show_latest(scene);
        break;
    case ACTION_WINDOW:
        scene->since_start = !scene->since_start;
        change_scene(scene);
        break;
    case ACTION_CYCLES:
        scene->style.cycles = !scene->style.cycles;
        change_scene(scene);
        break;
    case ACTION_BASELINE:
        take_baseline(screen);
        change_scene(scene);
        break;
    case ACTION_DROP_BASELINE:
        drop_baseline(screen);
        change_scene(scene);
        break;
    case ACTION_SEARCH:
    case ACTION_FILTER:
        if (named_table(screen))
            prompt_open(&screen->prompt, named_table(screen), action == ACTION_FILTER);
        break;
    case ACTION_EDIT:
        return SEQUEL_EDIT;
    case ACTION_REDRAW:
        return SEQUEL_REPAINT;
    case ACTION_QUIT:
        return SEQUEL_QUIT;
    default:
        return SEQUEL_NONE;
    }
    return SEQUEL_DRAW;
}

enum sequel screen_press(struct screen *screen, int key)
{
    const enum action action = keys_action(key);
    if (screen->prompt.table && key != PRESS_F10 && key != PRESS_CONTROL_C && key != PRESS_CONTROL_L) {
        view_act(current(screen), &screen->scene, ACTION_NONE); /* brings its table up to date */
        prompt_press(&screen->prompt, key);
        return SEQUEL_DRAW;
    }
    const struct outcome outcome = view_act(current(screen), &screen->scene, action);
    if (outcome.open)
        descend(screen, outcome.open, outcome.subject);
    return outcome.handled ? SEQUEL_DRAW : act(screen, action, key);
}

enum sequel screen_point(struct screen *screen, int key, struct point point)
{
    if (screen->prompt.table)
        return SEQUEL_NONE;
    struct view *view = current(screen);
    if (view->type->point)
        view->type->point(view, point);
    view = view->pane ? view->pane : view;
    view_refresh(view, &screen->scene);
    if (key == PRESS_CLICK && view->table)
        table_click(view->table, point);
    for (int i = 0; key != PRESS_CLICK && i < WHEEL_ROWS; i++)
        view_act(view, &screen->scene, key == PRESS_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
    return SEQUEL_DRAW;
}

bool screen_edit(struct screen *screen, struct edit *edit)
{
    struct view *view = current(screen);
    return view->type->edit && view->type->edit(view, edit);
}

static uint64_t actions_on_offer(const struct screen *screen)
{
    const uint64_t always = ACTION_BIT(ACTION_HELP) | ACTION_BIT(ACTION_VIEW) | ACTION_BIT(ACTION_FREEZE) |
                            ACTION_BIT(ACTION_WINDOW) | ACTION_BIT(ACTION_HEALTH);
    const uint64_t ways_out =
        screen->depth ? ACTION_BIT(ACTION_BACK) | ACTION_BIT(ACTION_QUIT) : ACTION_BIT(ACTION_LEAVE);
    const uint64_t by_name = ACTION_BIT(ACTION_SEARCH) | ACTION_BIT(ACTION_FILTER) |
                             ACTION_BIT(ACTION_CYCLES) | ACTION_BIT(ACTION_BASELINE);
    return always | ways_out | (named_table(screen) ? by_name : 0) | current(screen)->type->actions;
}

void screen_draw(struct screen *screen, struct canvas canvas)
{
    const struct scene *scene = &screen->scene;
    const struct screen_layout layout = layout_screen(canvas.width, canvas.height, header_height(scene));
    if (!layout.fits) {
        char text[80];
        snprintf(text, sizeof text, "Needs %dx%d; this terminal is %dx%d.", SCREEN_LEAST_WIDTH,
                 SCREEN_LEAST_HEIGHT, canvas.width, canvas.height);
        canvas_paragraph(canvas, 0, 0, ROLE_TEXT, text);
        return;
    }
    header_draw(canvas_part(canvas, layout.header), scene);
    view_draw(current(screen), scene, canvas_part(canvas, layout.body), true);
    if (screen->prompt.table)
        prompt_draw(&screen->prompt, canvas_part(canvas, layout.key_bar));
    else
        key_bar_draw(canvas_part(canvas, layout.key_bar), actions_on_offer(screen), scene->frozen);
}
