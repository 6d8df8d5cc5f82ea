#include "ui/screen.h"

#include "probe/base/memory.h"
#include "src/symbols/image_store.h"
#include "ui/base/scene.h"
#include "ui/frozen_list.h"
#include "ui/header.h"
#include "ui/key_bar.h"
#include "ui/session_keys.h"
#include "ui/views/memory_rows.h"
#include "ui/views/view.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH_LIMIT = 64,
    WHEEL_ROWS = 3,
    MESSAGE_ROWS = 3,
    SPARE_TABLE_ROWS = 2,
    LEAST_DETAIL_HEIGHT = 16,
};

struct screen {
    struct scene scene, baseline; /* of the first core, from which the second's follow */
    struct scene second, second_baseline;
    bool shows_second;
    struct view **tops; /* one for each of top_views[]; they stay open, and so keep their order and cursor */
    size_t top;
    struct view *stack[DEPTH_LIMIT]; /* opened from the top view */
    size_t depth;
    /* The depths at which an excerpt and a trigger's timeline were opened, or 0. */
    size_t excerpt_depth, firing_depth;
    struct excerpt excerpt;
    struct frozen_list frozen;
    bool has_timed;                 /* a snapshot has had a timed function */
    bool has_steps;                 /* likewise, traced instructions */
    bool shows_stacks, shows_steps; /* as the session was last told */
    uint64_t firings;               /* as the latest snapshot counts them */
    struct session_keys keys;
};

static void change_scene(struct scene *scene)
{
    scene->figures = scene->since_start ? &scene->snapshot->total : &scene->snapshot->window;
    scene->firmware = image_store_firmware(scene->store, scene->snapshot->build);
    scene->names = image_store_names(scene->store, scene->snapshot->build);
    scene->serial++;
}

static struct scene of_second_core(const struct screen *screen, const struct scene *first)
{
    struct scene second = *first;
    second.snapshot = first->snapshot->second_core;
    second.latest = first->latest->second_core ? first->latest->second_core : second.snapshot;
    second.store = session_second_store(screen->keys.session);
    second.core = 1;
    second.triggered = false;
    second.baseline = NULL;
    change_scene(&second);
    return second;
}

/* That of the core which the views show. */
static const struct scene *core_scene(struct screen *screen)
{
    struct scene *first = &screen->scene;
    first->other_core = first->snapshot->second_core ? &screen->second : NULL;
    if (!first->other_core)
        return first;
    screen->second = of_second_core(screen, first);
    screen->second.other_core = first;
    if (first->baseline && first->baseline->snapshot->second_core) {
        screen->second_baseline = of_second_core(screen, first->baseline);
        screen->second.baseline = &screen->second_baseline;
    }
    return screen->shows_second ? &screen->second : first;
}

static void pop_views_to(struct screen *screen, size_t depth)
{
    while (screen->depth > depth)
        view_close(screen->stack[--screen->depth]);
    if (screen->excerpt_depth > depth) {
        excerpt_close(&screen->excerpt);
        screen->excerpt_depth = 0;
    }
    if (screen->firing_depth > depth)
        screen->firing_depth = 0;
}

/* Returns the new view's depth, or 0 if the stack is full. */
static size_t push_view(struct screen *screen, const struct view_type *type, struct view_subject subject)
{
    if (screen->depth == DEPTH_LIMIT)
        return 0;
    screen->stack[screen->depth++] = view_open(type, subject);
    return screen->depth;
}

/* A triggered snapshot opens the timeline at its event, or else the detail, and the next one closes that. */
static void show(struct screen *screen, const struct snapshot *snapshot, bool triggered)
{
    struct scene *scene = &screen->scene;
    if (screen->firing_depth)
        pop_views_to(screen, screen->firing_depth - 1);
    scene->showing += snapshot != scene->snapshot;
    snapshot_retain(snapshot);
    snapshot_release(scene->snapshot);
    scene->snapshot = snapshot;
    scene->triggered = triggered;
    change_scene(scene);
    /* A trigger is the first core's, and what was opened on a second cannot outlast it. */
    if (screen->shows_second && (triggered || !snapshot->second_core)) {
        pop_views_to(screen, 0);
        screen->shows_second = false;
    }
    if (!triggered)
        return;
    const struct firing *firing = &snapshot->firing;
    if (screen->keys.prompt.table)
        screen->keys.prompt.action = ACTION_NONE;
    if (screen->excerpt_depth)
        pop_views_to(screen, screen->excerpt_depth - 1);
    screen->firing_depth = push_view(
        screen,
        !firing->is_summed              ? &timeline_view
        : firing->cause == FIRING_FAULT ? &faults_view
                                        : &detail_view,
        (struct view_subject){.context = firing->interrupt, .range = {firing->entered, firing->until + 1}});
}

static void show_latest(struct screen *screen, bool triggered)
{
    struct scene *scene = &screen->scene;
    /* An input's last window is partial, so the end shows the figures since the start. */
    scene->since_start |= scene->latest->state == CAPTURE_ENDED && scene->snapshot != scene->latest &&
                          !scene->latest->saved_as_window;
    show(screen, scene->latest, triggered);
}

static void freeze(struct screen *screen)
{
    struct scene *scene = &screen->scene;
    scene->frozen = true;
    scene->kept = frozen_list_keep(&screen->frozen, scene->snapshot, scene->triggered);
    scene->kept_count = screen->frozen.count;
}

static void resume(struct screen *screen)
{
    if (!screen->scene.frozen)
        return;
    screen->scene.frozen = false;
    screen->scene.kept = 0;
    show_latest(screen, false);
}

static void show_next_kept(struct screen *screen, bool back)
{
    struct scene *scene = &screen->scene;
    const size_t from = scene->kept ? scene->kept : scene->kept_count + 1, to = back ? from - 1 : from + 1;
    if (!to || to > scene->kept_count) {
        error_set(&screen->keys.message, "No %s snapshot is kept. Each freeze with p keeps one.",
                  back ? "older" : "newer");
        return;
    }
    scene->frozen = true;
    scene->kept = to;
    show(screen, screen->frozen.pages[to - 1].snapshot, screen->frozen.pages[to - 1].triggered);
}

static struct view *current(const struct screen *screen)
{
    return screen->depth ? screen->stack[screen->depth - 1] : screen->tops[screen->top];
}

static void finish_jump(struct screen *screen)
{
    struct session_keys *keys = &screen->keys;
    uint64_t cycle;
    if (!keys->jump_is_pending || screen->scene.playback.seeking ||
        !timeline_cycle_at(core_scene(screen)->snapshot->timeline, keys->jump_seconds, &cycle))
        return;
    keys->jump_is_pending = false;
    struct view *view = current(screen);
    view_refresh(view, core_scene(screen));
    if (view->type->go_to)
        view->type->go_to(view, cycle);
    if (is_moving(&screen->scene))
        freeze(screen);
}

struct screen *screen_open(const struct snapshot *first, struct session *session,
                           struct source_places sources, bool ascii)
{
    struct screen *screen = must_calloc(1, sizeof *screen);
    screen->keys.session = session;
    screen->scene =
        (struct scene){.store = session_image_store(session), .sources = sources, .style = {.ascii = ascii}};
    screen->tops = must_calloc(top_view_count, sizeof(struct view *));
    screen_receive(screen, first);
    for (size_t i = 0; i < top_view_count; i++)
        screen->tops[i] = view_open(top_views[i].type, EVERYTHING);
    return screen;
}

void screen_receive(struct screen *screen, const struct snapshot *snapshot)
{
    snapshot_release(screen->scene.latest);
    screen->scene.latest = snapshot;
    screen->scene.playback = session_keys_playback(&screen->keys);
    const bool seeking = screen->scene.playback.seeking;
    const bool fired = !seeking && snapshot->firing.count > screen->firings;
    screen->firings = seeking ? screen->firings : snapshot->firing.count;
    if (screen->scene.frozen)
        return;
    show_latest(screen, fired);
    if (fired && !snapshot_is_saved(snapshot))
        freeze(screen);
    /* Whoever gave --time-function is waiting for it. */
    const bool has_timed = snapshot->total.measurements.timed_count;
    if (has_timed && !screen->has_timed && !screen->depth && !screen->top && !screen->keys.prompt.action)
        push_view(screen, &timed_view, EVERYTHING);
    screen->has_timed |= has_timed;
    /* Nothing else can be shown of a capture that has only an ETM's trace. */
    const bool has_only_steps =
        snapshot->instructions.count && !snapshot->total.cycles && !snapshot->total.sample_total;
    if (has_only_steps && !screen->has_steps && !screen->depth && !screen->top && !screen->keys.prompt.action)
        push_view(screen, &steps_view, EVERYTHING);
    screen->has_steps |= has_only_steps;
    finish_jump(screen);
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
    pop_views_to(screen, 0);
    frozen_list_clear(&screen->frozen);
    for (size_t i = 0; i < top_view_count; i++)
        view_close(screen->tops[i]);
    free((void *)screen->tops);
    snapshot_release(screen->scene.snapshot);
    snapshot_release(screen->scene.latest);
    free(screen);
}

void screen_lines_arrived(struct screen *screen)
{
    change_scene(&screen->scene);
}

/* The table in focus, if its rows have names; else NULL. */
static struct table *named_table(const struct screen *screen)
{
    const struct view *view = current(screen);
    struct table *table = (view->pane ? view->pane : view)->table;
    return table && table_has_names(table) ? table : NULL;
}

static const struct scene *current_scene(struct screen *screen)
{
    return screen->excerpt_depth ? excerpt_scene(&screen->excerpt, core_scene(screen)) : core_scene(screen);
}

/* What was open is of the core that is left, down to the rows that tables remember. */
static void change_core(struct screen *screen)
{
    if (!screen->scene.snapshot->second_core) {
        error_set(&screen->keys.message,
                  "There is one core here. For two, start with --second-core and its ELF file.");
        return;
    }
    pop_views_to(screen, 0);
    screen->shows_second = !screen->shows_second;
    for (size_t i = 0; i < top_view_count; i++) {
        view_close(screen->tops[i]);
        screen->tops[i] = view_open(top_views[i].type, EVERYTHING);
    }
}

static const struct view_type *focused_type(const struct screen *screen)
{
    return (current(screen)->pane ? current(screen)->pane : current(screen))->type;
}

/* The key that opens help, health or the list of views also closes it. */
static void toggle(struct screen *screen, const struct view_type *type)
{
    for (size_t depth = 0; depth < screen->depth; depth++) {
        if (screen->stack[depth]->type == type) {
            pop_views_to(screen, depth + (screen->stack[depth] != current(screen)));
            return;
        }
    }
    push_view(screen, type,
              (struct view_subject){
                  .context = CONTEXT_ANY, .scope = focused_type(screen)->scope, .top = screen->top});
}

static void show_top(struct screen *screen, size_t top)
{
    if (top >= top_view_count)
        return;
    pop_views_to(screen, 0);
    screen->top = top;
}

static enum key_effect act(struct screen *screen, enum action action, int key)
{
    static const struct view_type *const toggled[] = {
        [ACTION_HELP] = &help_view,           [ACTION_HEALTH] = &health_view, [ACTION_FAULTS] = &faults_view,
        [ACTION_LIST_VIEWS] = &list_view,     [ACTION_TIME] = &timed_view,    [ACTION_STEPS] = &steps_view,
        [ACTION_CALL_TREE] = &call_tree_view, [ACTION_FLAME] = &flame_view};
    struct scene *scene = &screen->scene;
    if ((size_t)action < COUNT_OF(toggled) && toggled[action]) {
        toggle(screen, toggled[action]);
        return EFFECT_DRAW;
    }
    switch (action) {
    case ACTION_OTHER_CORE:
        change_core(screen);
        break;
    case ACTION_VIEW:
        show_top(screen, (size_t)(key - '1'));
        break;
    case ACTION_LEAVE:
    case ACTION_BACK:
        if (screen->depth)
            pop_views_to(screen, screen->depth - 1);
        else if (action == ACTION_LEAVE)
            return EFFECT_QUIT;
        else
            show_top(screen, 0);
        break;
    case ACTION_FREEZE:
        if (!snapshot_is_saved(scene->latest))
            (scene->frozen ? resume : freeze)(screen);
        break;
    case ACTION_OLDER:
    case ACTION_NEWER:
        show_next_kept(screen, action == ACTION_OLDER);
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
            prompt_open(&screen->keys.prompt, action, named_table(screen));
        break;
    case ACTION_EDIT:
        return EFFECT_EDIT;
    case ACTION_REDRAW:
        return EFFECT_REPAINT;
    case ACTION_QUIT:
        return EFFECT_QUIT;
    default:
        if (!session_keys_act(&screen->keys, core_scene(screen), action, focused_type(screen)->scope))
            return EFFECT_NONE;
        /* Freezing makes the file hold the snapshot that was shown when the key was pressed. */
        if (screen->keys.prompt.action == ACTION_SAVE && is_moving(scene))
            freeze(screen);
    }
    return EFFECT_DRAW;
}

static void follow_result(struct screen *screen, struct view_result result)
{
    if (result.latest)
        resume(screen);
    if (result.timing && !session_keys_time(&screen->keys, core_scene(screen), result.subject.build,
                                            result.subject.address, result.timing == TIMING_WISH_START))
        return;
    if (result.toggles_wakes &&
        !session_keys_wakes(&screen->keys, core_scene(screen), result.subject.context))
        return;
    if ((result.timing == TIMING_WISH_START || result.toggles_wakes) && !screen->excerpt_depth)
        resume(screen);
    if (result.freeze && is_moving(&screen->scene))
        freeze(screen);
    if (result.top)
        show_top(screen, (size_t)(result.top - top_views));
    const size_t depth = result.open ? push_view(screen, result.open, result.subject) : 0;
    if (depth && result.excerpt && !screen->excerpt_depth) {
        excerpt_open(&screen->excerpt, core_scene(screen), result.subject.range, result.subject.context);
        screen->excerpt_depth = depth;
    }
}

/* The timeline shows who ran. Where that has let it go, or never had it, the waiter's detail tells. */
static struct view_result open_worst_inversion(struct screen *screen)
{
    const struct snapshot *snapshot = core_scene(screen)->snapshot;
    const struct inversion *worst = snapshot->kernel.inversions;
    if (!snapshot->kernel.inversion_count)
        return (struct view_result){0};
    const bool is_kept =
        worst->longest.certainty && snapshot->timeline && timeline_range(snapshot->timeline).from < worst->to;
    const struct view_type *type = is_kept ? &timeline_view : &detail_view;
    const struct view *open = current(screen);
    const struct view_subject subject = {.context = worst->waiter, .range = {worst->from, worst->to}};
    const bool is_open = open->type == type && open->subject.context == subject.context &&
                         open->subject.range.from == subject.range.from;
    return (struct view_result){
        .handled = true, .open = is_open ? NULL : type, .subject = subject, .freeze = is_kept};
}

static enum key_effect take_key(struct screen *screen, int key)
{
    struct session_keys *keys = &screen->keys;
    const enum action action = keys_action(key);
    if (keys->prompt.action && key != PRESS_F10 && key != PRESS_CONTROL_C && key != PRESS_CONTROL_L) {
        view_act(current(screen), current_scene(screen), ACTION_NONE); /* brings its table up to date */
        const enum action answered = prompt_press(&keys->prompt, key);
        if (answered)
            session_keys_answer(keys, core_scene(screen), answered);
        return EFFECT_DRAW;
    }
    if (action == ACTION_BACK && screen->scene.playback.seeking) {
        player_cancel_seek(session_player(keys->session));
        return EFFECT_DRAW;
    }
    const struct view_result result = action == ACTION_INVERSION
                                          ? open_worst_inversion(screen)
                                          : view_act(current(screen), current_scene(screen), action);
    follow_result(screen, result);
    return result.handled ? EFFECT_DRAW : act(screen, action, key);
}

enum key_effect screen_press(struct screen *screen, int key)
{
    struct session_keys *keys = &screen->keys;
    const bool had_message = keys->message.message[0];
    keys->message.message[0] = '\0';
    keys->refused = keys->moved = keys->jump_is_pending = false;
    const enum key_effect effect = take_key(screen, key);
    if (keys->moved)
        resume(screen);
    screen->scene.playback = session_keys_playback(keys);
    finish_jump(screen);
    return effect == EFFECT_NONE && had_message ? EFFECT_DRAW : effect;
}

enum key_effect screen_point(struct screen *screen, int key, struct point point)
{
    if (screen->keys.prompt.action)
        return EFFECT_NONE;
    const struct scene *scene = current_scene(screen);
    struct view *view = current(screen);
    if (view->type->point)
        view->type->point(view, point);
    view = view->pane ? view->pane : view;
    view_refresh(view, scene);
    const struct view_result result =
        view->type->click ? view->type->click(view, key, point) : (struct view_result){0};
    follow_result(screen, result);
    if (result.handled)
        return EFFECT_DRAW;
    if (key == PRESS_CLICK && view->table)
        table_click(view->table, point);
    for (int i = 0; key != PRESS_CLICK && i < WHEEL_ROWS; i++)
        view_act(view, scene, key == PRESS_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
    return EFFECT_DRAW;
}

bool screen_edit(struct screen *screen, struct edit *edit)
{
    struct view *view = current(screen);
    return view->type->edit && view->type->edit(view, edit);
}

static void draw_key_bar(const struct screen *screen, const struct scene *scene, struct canvas canvas)
{
    const struct view_type *outer = current(screen)->type, *focused = focused_type(screen);
    bool offered[ACTION_COUNT] = {[ACTION_HELP] = true,
                                  [ACTION_VIEW] = true,
                                  [ACTION_LIST_VIEWS] = true,
                                  [ACTION_WINDOW] = true,
                                  [ACTION_HEALTH] = true};
    offered[ACTION_OTHER_CORE] = scene->other_core;
    offered[ACTION_FAULTS] = scene->latest->fault_count && outer != &faults_view;
    offered[ACTION_STEPS] = scene->snapshot->instructions.count && outer != &steps_view;
    offered[ACTION_INVERSION] = scene->snapshot->kernel.inversion_count;
    offered[ACTION_FREEZE] = !snapshot_is_saved(scene->latest);
    offered[ACTION_OLDER] = scene->frozen && scene->kept_count > 1;
    offered[ACTION_BACK] = offered[ACTION_QUIT] = screen->depth;
    offered[ACTION_LEAVE] = !screen->depth;
    offered[ACTION_SEARCH] = offered[ACTION_FILTER] = offered[ACTION_CYCLES] = offered[ACTION_BASELINE] =
        named_table(screen);
    session_keys_offer(&screen->keys, scene, focused->scope, offered);
    for (size_t i = 0; i < COUNT_OF(focused->actions); i++)
        offered[outer->actions[i]] = offered[focused->actions[i]] = true;
    key_bar_draw(canvas, scene, offered, focused->scope);
}

/* A long message takes rows from the bottom of the view. */
static int message_height(const struct screen *screen, struct canvas canvas)
{
    const struct canvas measure = canvas_inset(canvas_below(canvas, canvas.height));
    const int rows = canvas_paragraph(measure, 0, 0, ROLE_TEXT, screen->keys.message.message);
    return MIN_OF(MAX_OF(rows, 1), MESSAGE_ROWS);
}

static void draw_bottom(const struct screen *screen, const struct scene *scene, struct canvas canvas)
{
    const struct session_keys *keys = &screen->keys;
    if (keys->prompt.action)
        prompt_draw(&keys->prompt, canvas);
    else if (keys->message.message[0])
        canvas_paragraph(canvas_inset(canvas), 0, 0, keys->refused ? ROLE_WARNING : ROLE_STRONG,
                         keys->message.message);
    else if (screen->scene.playback.seeking)
        canvas_print(canvas, CANVAS_MARGIN, 0, ROLE_STRONG, "Seeking %s. Esc stops here.",
                     format_clock_time(ceil(screen->scene.playback.target)).text);
    else
        draw_key_bar(screen, scene, canvas);
}

static bool is_of_stacks(const struct view *view)
{
    return view->type->scope == SCOPE_STACKS && !view->subject.of_waits;
}

static void ask_for_what_is_shown(struct screen *screen)
{
    bool shows_stacks = is_of_stacks(screen->tops[screen->top]);
    for (size_t i = 0; i < screen->depth; i++)
        shows_stacks |= is_of_stacks(screen->stack[i]);
    if (shows_stacks != screen->shows_stacks)
        session_show_stacks(screen->keys.session, shows_stacks);
    screen->shows_stacks = shows_stacks;
    const bool shows_steps = current(screen)->type == &steps_view;
    if (shows_steps != screen->shows_steps)
        session_show_instructions(screen->keys.session, shows_steps);
    screen->shows_steps = shows_steps;
}

/* A short table leaves the rest of a tall screen to the detail of its chosen row. */
static void draw_body(struct screen *screen, const struct scene *scene, struct canvas body)
{
    struct view *view = current(screen);
    size_t row;
    view_refresh(view, scene);
    const int height = view->wanted_height + memory_rows_height(scene) + SPARE_TABLE_ROWS;
    const bool is_split = view->type->shows_detail && body.height - height >= LEAST_DETAIL_HEIGHT &&
                          table_peek(view->table, &row);
    const uint16_t context = is_split ? (uint16_t)view->type->model->identify(view, row) : CONTEXT_THREAD;
    if (!context_is_interrupt(context) && context < CONTEXT_OTHER_TASKS) {
        view_draw(view, scene, body, true);
        return;
    }
    struct view *beneath = view_open(&detail_view, (struct view_subject){.context = context});
    view_draw(view, scene, canvas_part(body, (struct rect){0, 0, body.width, height}), true);
    view_draw(beneath, scene, canvas_below(body, height), false);
    view_close(beneath);
}

void screen_draw(struct screen *screen, struct canvas canvas)
{
    ask_for_what_is_shown(screen);
    const struct scene *scene = current_scene(screen);
    struct scene overall = *core_scene(screen); /* the header's figures are never an excerpt's */
    overall.excerpt = scene->excerpt;
    overall.lists_concerns = current(screen)->type == &overview_view;
    struct screen_layout layout = layout_screen(canvas.width, canvas.height, header_height(&overall));
    if (!layout.fits) {
        char text[80];
        snprintf(text, sizeof text, "Needs %dx%d; this terminal is %dx%d.", SCREEN_LEAST_WIDTH,
                 SCREEN_LEAST_HEIGHT, canvas.width, canvas.height);
        canvas_paragraph(canvas, 0, 0, ROLE_TEXT, text);
        return;
    }
    const int more_rows = message_height(screen, canvas) - 1;
    layout.body.height -= more_rows;
    layout.key_bar.y -= more_rows;
    layout.key_bar.height += more_rows;
    header_draw(canvas_part(canvas, layout.header), &overall);
    draw_body(screen, scene, canvas_part(canvas, layout.body));
    draw_bottom(screen, &overall, canvas_part(canvas, layout.key_bar));
}
