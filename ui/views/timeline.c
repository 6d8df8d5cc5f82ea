/* A lane for each interrupt and task, to zoom and pan through. */
#include "ui/views/timeline.h"
#include "src/timeline/walk.h"

#include "probe/base/memory.h"
#include "ui/views/code.h"
#include "ui/views/notice.h"
#include "ui/widgets/border.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS_IN_A_COLUMN = 2, /* at first, so that single runs can be told apart */
    DEEPEST_RANKING = 16,
    TALL_VIEW = 30, /* rows, from which a lane may have several */
    TALLEST_LANE = 4,
    LEAST_LANES = 3, /* that the words beneath must leave room for */
};

struct ranked_lane {
    uint16_t number;
    int urgency;
};

static int most_urgent_first(const void *left, const void *right)
{
    const struct ranked_lane *a = left, *b = right;
    return a->urgency != b->urgency ? b->urgency - a->urgency : a->number - b->number;
}

/* Without priorities: how many interrupts are known to lie beneath each, one on another. */
static void rank_by_preemption(const struct figures *total, int levels[EXCEPTION_COUNT])
{
    /* Priorities that change at run time can make a circle, so the rounds are counted. */
    for (int round = 0; round < DEEPEST_RANKING; round++)
        for (const struct preemption *pair = total->preemptions;
             pair < total->preemptions + total->preemption_count; pair++)
            if (context_is_interrupt(pair->victim))
                levels[pair->interrupt] = MAX_OF(levels[pair->interrupt], levels[pair->victim] + 1);
}

/* Whatever preempts lies above what it preempts. */
/* By its base priority, so that a lane stays in its place while the task inherits another. */
static int urgency_of(const struct task_figures *task)
{
    const struct task_status *status = &task->condition.status;
    const int priority =
        (int16_t)(status->flags & STATUS_HAS_BASE_PRIORITY ? status->base_priority : task->priority);
    if (task->is_idle || !task->has_priority)
        return task->is_idle ? 2 * INT16_MIN : INT16_MIN;
    return status->flags & STATUS_LOWER_IS_URGENT ? -priority : priority;
}

static void list_lanes(struct timeline_view *self)
{
    const struct figures *total = &self->view.scene->snapshot->total;
    struct ranked_lane ranked[CONTEXT_COUNT];
    int levels[EXCEPTION_COUNT] = {0};
    bool by_priority = true;
    for (size_t i = 0; i < total->interrupt_count; i++)
        by_priority &= total->interrupts[i].has_priority || total->interrupts[i].is_monitor;
    if (!by_priority)
        rank_by_preemption(total, levels);
    for (size_t i = 0; i < total->interrupt_count; i++) {
        const struct interrupt_figures *row = &total->interrupts[i];
        ranked[i] = (struct ranked_lane){row->number, by_priority ? -row->priority : levels[row->number]};
    }
    qsort(ranked, total->interrupt_count, sizeof *ranked, most_urgent_first);
    size_t count = 0;
    const bool has_runs = total->has_thread || !total->monitored;
    for (size_t i = 0; i < total->interrupt_count && has_runs; i++)
        if (!figures_interrupt(total, ranked[i].number)->is_monitor)
            self->lanes[count++] = ranked[i].number;
    for (size_t i = 0; i < total->task_count; i++)
        ranked[i] = (struct ranked_lane){total->tasks[i].context, urgency_of(&total->tasks[i])};
    qsort(ranked, total->task_count, sizeof *ranked, most_urgent_first);
    for (size_t i = 0; i < total->task_count; i++)
        self->lanes[count++] = ranked[i].number;
    if (has_runs && (!total->task_count || total->losses.events || is_noticeable(total->taskless_load)))
        self->lanes[count++] = CONTEXT_THREAD;
    if (total->losses.events || !total->has_thread || total->monitored)
        self->lanes[count++] = CONTEXT_UNKNOWN;
    self->lanes[count++] = LANE_SAMPLES;
    self->lanes[count++] = LANE_EVENTS;
    self->lane_count = count;
}

int timeline_lane_index(const struct timeline_view *self)
{
    for (size_t i = 0; i < self->lane_count; i++)
        if (self->lanes[i] == self->lane)
            return (int)i;
    return 0;
}

static uint64_t width_of(const struct timeline_view *self)
{
    return self->grid.columns * self->grid.scale;
}

/* Columns start at multiples of the scale, so that the picture stays the same as it pans. */
static void put_cursor(struct timeline_view *self, uint64_t time, size_t column)
{
    const struct cycle_range all = timeline_range(self->timeline);
    const uint64_t scale = self->grid.scale;
    self->cursor = MIN_OF(MAX_OF(time, all.from), all.to);
    const uint64_t index = self->cursor / scale, last = all.to / scale, columns = self->grid.columns;
    const uint64_t latest_start = last - MIN_OF(last, columns - 1);
    const uint64_t start = index - MIN_OF(index, MIN_OF(column, columns - 1));
    self->grid.from = MAX_OF(MIN_OF(start, latest_start), all.from / scale) * scale;
}

/* The picture stays where it is for as long as the cursor is in it. */
static void move_cursor(struct timeline_view *self, uint64_t time, size_t column_if_outside)
{
    const bool inside = time >= self->grid.from && time - self->grid.from < width_of(self);
    put_cursor(self, time,
               inside ? (size_t)((time - self->grid.from) / self->grid.scale) : column_if_outside);
}

/* The least of 1, 2, 5, 10 and so on that is no less. */
static uint64_t round_scale(uint64_t least)
{
    uint64_t decade = 1;
    while (5 * decade < least)
        decade *= 10;
    return least <= decade ? decade : least <= 2 * decade ? 2 * decade : 5 * decade;
}

static uint64_t widest_scale(const struct timeline_view *self)
{
    const struct cycle_range all = timeline_range(self->timeline);
    return round_scale((all.to - all.from) / MAX_OF(self->grid.columns - 1, 1) + 1);
}

static uint64_t natural_scale(const struct timeline_view *self, uint64_t time)
{
    const size_t index = timeline_chunk_before(self->timeline, time);
    const struct timeline_chunk *chunk = self->timeline->chunks[index - (index > 0)];
    return round_scale((chunk->range.to - chunk->range.from) / (chunk->count + 1) * STEPS_IN_A_COLUMN);
}

static void show_range(struct timeline_view *self, struct cycle_range range)
{
    const uint64_t length = range.to - range.from;
    self->grid.scale = length > 1 ? round_scale(length / MAX_OF(self->grid.columns * 2 / 3, 1) + 1)
                                  : natural_scale(self, range.from);
    self->grid.scale = MIN_OF(self->grid.scale, widest_scale(self));
    put_cursor(self, range.from,
               (self->grid.columns - (size_t)MIN_OF(length / self->grid.scale, self->grid.columns)) / 2);
}

static bool is_anchored(const struct view *view)
{
    return view->subject.range.to;
}

/* On its own key it shows the newest of each snapshot. One that was opened at a place stays there. */
static void find_place(struct timeline_view *self, size_t columns)
{
    const struct scene *scene = self->view.scene;
    const uint64_t showing = scene->showing;
    const uint64_t newest = timeline_range(self->timeline).to;
    const bool opening = !self->grid.scale;
    self->grid.columns = columns;
    if (opening && is_anchored(&self->view)) {
        show_range(self, self->view.subject.range);
    } else if (scene->triggered && !scene->snapshot->firing.is_summed &&
               (opening || showing != self->showing) && !is_anchored(&self->view)) {
        const struct firing *firing = &scene->snapshot->firing;
        self->lane = firing->cause == FIRING_LATE ? firing->culprit : firing->interrupt;
        show_range(self, (struct cycle_range){firing->entered, firing->until + 1});
    } else if (opening || (showing != self->showing && !is_anchored(&self->view))) {
        self->grid.scale =
            opening ? MIN_OF(natural_scale(self, newest), widest_scale(self)) : self->grid.scale;
        put_cursor(self, newest, columns - 1);
    } else {
        put_cursor(self, self->cursor, cursor_place(self));
    }
    self->showing = showing;
}

static void open_view(struct view *view)
{
    ((struct timeline_view *)view)->lane = view->subject.context;
}

static void release(struct view *view)
{
    strip_free(&((struct timeline_view *)view)->strip);
}

static void refresh(struct view *view)
{
    struct timeline_view *self = (struct timeline_view *)view;
    const struct snapshot *snapshot = view->scene->snapshot;
    const struct cycle_range all = timeline_range(snapshot->timeline);
    if (view->scene->showing != self->showing)
        release(view);
    self->timeline = all.to > all.from && snapshot->total.timed ? snapshot->timeline : NULL;
    list_lanes(self);
    if (snapshot->total.interrupt_count || snapshot->total.task_count || self->lane != CONTEXT_ANY)
        self->lane = self->lanes[timeline_lane_index(self)];
    if (self->timeline && self->grid.scale)
        find_place(self, self->grid.columns);
}

static const char *why_empty(const struct scene *scene)
{
    if (scene->snapshot->total.monitored && !scene->snapshot->total.traced_cycles)
        return "The monitor sums the runs of interrupts, so there is no timeline. That needs SWO. Press 2, "
               "and i on an interrupt for the times of its worst runs.";
    if (scene->snapshot->total.polled_contexts && !scene->snapshot->total.bytes)
        return "Polling does not tell when anything began or ended, so there is no timeline. That needs SWO.";
    return notice_why_empty(scene, false, "no-timestamps", "No timed trace has come yet.");
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    struct timeline_view *self = (struct timeline_view *)view;
    struct border border = {view_key(is_anchored(view) ? NULL : view->type), view->type->name, NULL, focused};
    const struct canvas inside = canvas_inset(border_draw(canvas, border));
    const int label_width = self->timeline ? timeline_label_width(self, inside) : 0;
    if (!self->timeline || inside.width <= label_width) {
        notice_draw(border_draw(canvas, border), why_empty(view->scene));
        return;
    }
    self->lane = self->lanes[timeline_lane_index(self)];
    find_place(self, (size_t)(inside.width - label_width));

    char note[96];
    const double scale = (double)self->grid.scale,
                 clock = (double)timeline_epoch(self->timeline, self->cursor).clock_hz;
    snprintf(note, sizeof note, "%sa column is %s",
             timeline_is_monitored(self) ? "the monitor sums the interrupts; " : "",
             format_duration((struct duration){scale, clock > 0 ? scale / clock : -1, FIGURE_EXACT, 0},
                             view->scene->style)
                 .text);
    border.note = note;
    border_draw(canvas, border);

    const int spare = inside.height - RULER_HEIGHT - LEAST_LANES;
    const int words = spare >= WORDS_HEIGHT + PINNED_LANES ? WORDS_HEIGHT : MAX_OF(MIN_OF(spare, 2), 0);
    const int contexts = (int)self->lane_count - PINNED_LANES;
    const int fitting = (inside.height - RULER_HEIGHT - PINNED_LANES - words - 1) / MAX_OF(contexts, 1);
    self->lane_height = inside.height < TALL_VIEW ? 1 : MAX_OF(MIN_OF(fitting, TALLEST_LANE), 1);
    const int height = MIN_OF(inside.height - words,
                              RULER_HEIGHT + (int)self->lane_count + contexts * (self->lane_height - 1));
    timeline_draw_lanes(self, canvas_part(inside, (struct rect){0, 0, inside.width, height}), label_width);
    timeline_draw_words(self, canvas_below(inside, height + (height + words < inside.height)));
    const struct scroll lanes = {(int)self->lane_count - PINNED_LANES, self->strip_rows, self->top, 0};
    border_footer(canvas, scroll_describe(&lanes).text, "");
}

bool timeline_is_monitored(const struct timeline_view *self)
{
    struct walk walk;
    walk_open(&walk, self->timeline, self->cursor + 1);
    return walk.activity.is_monitored;
}

uint16_t timeline_sampled_context(const struct timeline_view *self)
{
    return timeline_is_monitored(self) ? CONTEXT_ANY : self->lane;
}

bool timeline_chosen_interval(const struct timeline_view *self, struct lane_interval *interval)
{
    const struct cycle_range here = {self->cursor, self->cursor + 1};
    const struct cycle_range just_before = {self->cursor - (self->cursor > 0), self->cursor};
    return self->lane < CONTEXT_COUNT &&
           (timeline_interval(self->timeline, self->lane, here, interval) ||
            timeline_interval(self->timeline, self->lane, just_before, interval) ||
            timeline_interval(self->timeline, self->lane, cursor_column(self), interval));
}

struct step_match timeline_chosen_match(const struct timeline_view *self, uint16_t lane)
{
    const struct step_match in_column = timeline_match(self->timeline, lane, cursor_column(self));
    const struct step_match here =
        timeline_match(self->timeline, lane, (struct cycle_range){self->cursor, self->cursor + 1});
    return here.count ? (struct step_match){here.step, here.build, in_column.count} : in_column;
}

static void zoom(struct timeline_view *self, bool in)
{
    const size_t column = cursor_place(self);
    const uint64_t scale = self->grid.scale;
    self->grid.scale =
        in ? round_scale(scale * 2 / 5) : MAX_OF(MIN_OF(round_scale(scale + 1), widest_scale(self)), scale);
    put_cursor(self, self->cursor, column);
}

static void pan(struct timeline_view *self, bool back)
{
    const uint64_t distance = MAX_OF(self->grid.columns * 3 / 4, 1) * self->grid.scale;
    put_cursor(self, back ? self->cursor - MIN_OF(distance, self->cursor) : self->cursor + distance,
               cursor_place(self));
}

static void show_worst_run(struct timeline_view *self)
{
    const struct figures *total = &self->view.scene->snapshot->total;
    const struct interrupt_figures *row = figures_interrupt(total, self->lane);
    const struct task_figures *task = figures_task(total, self->lane);
    if (task) {
        const struct worst_case *worst = self->worst_rank++ % 2 ? &task->longest_away : &task->longest_slice;
        if (worst->length.certainty)
            show_range(self, (struct cycle_range){worst->from, worst->to});
    } else if (row && row->worst_run_count) {
        const struct worst_run *run = &row->worst_runs[self->worst_rank++ % row->worst_run_count];
        show_range(self, (struct cycle_range){run->entered, run->exited});
    }
}

/* Returns whether the action is one that moves the cursor. */
static bool move(struct timeline_view *self, enum action action)
{
    const size_t columns = self->grid.columns;
    uint64_t time = self->cursor;
    switch (action) {
    case ACTION_LEFT:
        move_cursor(self, time - MIN_OF(self->grid.scale, time), 0);
        return true;
    case ACTION_RIGHT:
        move_cursor(self, time + self->grid.scale, columns - 1);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        pan(self, action == ACTION_PAGE_UP);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        put_cursor(self, action == ACTION_FIRST ? 0 : UINT64_MAX, action == ACTION_FIRST ? 0 : columns - 1);
        return true;
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        (action == ACTION_NEXT_MATCH ? timeline_next_edge : timeline_previous_edge)(self->timeline,
                                                                                    self->lane, &time);
        move_cursor(self, time, columns / 2);
        return true;
    case ACTION_HOTTEST:
        show_worst_run(self);
        return true;
    case ACTION_MARK:
        self->has_mark = !self->has_mark;
        self->mark = time;
        return true;
    default:
        return false;
    }
}

static struct view_result open_code(const struct timeline_view *self)
{
    const bool has_lines = !notice_of_firmware(self->view.scene);
    const struct view_subject *subject = &self->view.subject;
    struct lane_interval interval;
    /* It was opened at a delay, in which that sample found the culprit. */
    if (subject->sample && has_lines && self->lane == subject->context &&
        self->cursor >= subject->range.from && self->cursor < subject->range.to)
        return (struct view_result){.handled = true,
                                    .open = &source_view,
                                    .subject = code_subject_at(self->view.scene->store, subject->context,
                                                               subject->build, subject->sample)};
    if (timeline_chosen_interval(self, &interval))
        return (struct view_result){.handled = true,
                                    .open = &functions_view,
                                    .subject = {.context = timeline_sampled_context(self),
                                                .range = {interval.range.from, interval.range.to + 1},
                                                .grouping = has_lines ? GROUP_BY_LINE : GROUP_BY_FUNCTION},
                                    .excerpt = true};
    const struct step_match sample = timeline_chosen_match(self, LANE_SAMPLES);
    if (self->lane != LANE_SAMPLES || !sample.count)
        return (struct view_result){.handled = true};
    return (struct view_result){.handled = true,
                                .open = &source_view,
                                .subject = code_subject_at(self->view.scene->store, sample.step.context,
                                                           sample.build, sample.step.value)};
}

static void go_to(struct view *view, uint64_t cycle)
{
    struct timeline_view *self = (struct timeline_view *)view;
    if (self->timeline && self->grid.scale)
        put_cursor(self, cycle, self->grid.columns / 2);
}

static void choose_lane(struct timeline_view *self, int index)
{
    self->lane = self->lanes[MIN_OF(MAX_OF(index, 0), (int)self->lane_count - 1)];
    self->worst_rank = 0;
}

static struct view_result act(struct view *view, enum action action)
{
    struct timeline_view *self = (struct timeline_view *)view;
    if (!self->timeline || !self->grid.scale)
        return (struct view_result){0};
    if (move(self, action))
        return (struct view_result){.handled = true, .freeze = true};
    if (action == ACTION_OPEN)
        return open_code(self);
    if (action == ACTION_EXPAND || action == ACTION_COLLAPSE)
        zoom(self, action == ACTION_EXPAND);
    else if (action == ACTION_UP || action == ACTION_DOWN)
        choose_lane(self, timeline_lane_index(self) + (action == ACTION_DOWN ? 1 : -1));
    else
        return (struct view_result){0};
    return (struct view_result){.handled = true};
}

static struct view_result click(struct view *view, int key, struct point point)
{
    struct timeline_view *self = (struct timeline_view *)view;
    const int row = point.y - self->plot.y, column = point.x - self->plot.x;
    if (!self->timeline || !self->grid.scale)
        return (struct view_result){0};
    if (key != PRESS_CLICK)
        return act(view, key == PRESS_WHEEL_UP ? ACTION_EXPAND : ACTION_COLLAPSE);
    if (row < -RULER_HEIGHT || row >= self->plot.height)
        return (struct view_result){0};
    if (row >= 0)
        choose_lane(self, row < self->strip_rows * self->lane_height
                              ? self->top + row / self->lane_height
                              : (int)self->lane_count - self->plot.height + row);
    const bool in_plot = column >= 0 && column < self->plot.width;
    if (in_plot)
        put_cursor(self, grid_column(self->grid, (size_t)column).from, (size_t)column);
    return (struct view_result){.handled = true, .freeze = in_plot};
}

const struct view_type timeline_view = {
    .name = "Timeline",
    .size = sizeof(struct timeline_view),
    .actions = {ACTION_OPEN, ACTION_EXPAND, ACTION_RIGHT, ACTION_NEXT_MATCH, ACTION_MARK, ACTION_HOTTEST,
                ACTION_CYCLES},
    .scope = SCOPE_TIMELINE,
    .open = open_view,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
    .click = click,
    .go_to = go_to,
};
