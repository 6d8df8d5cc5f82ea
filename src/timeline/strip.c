#include "src/timeline/strip.h"

#include "probe/base/memory.h"
#include "src/timeline/query.h"
#include "src/timeline/walk.h"

#include <stdlib.h>

struct painter {
    struct strip strip;
    struct strip_cell *rows[CONTEXT_COUNT]; /* those that nobody asked for share a spare one */
    uint64_t now, end;                      /* all before `now` is painted */
    size_t column;                          /* that holds `now` */
    uint64_t column_end;
};

static size_t column_of(const struct painter *painter, uint64_t time)
{
    const struct grid grid = painter->strip.grid;
    return (size_t)MIN_OF((MAX_OF(time, grid.from) - grid.from) / grid.scale, grid.columns - 1);
}

static void move_to(struct painter *painter, uint64_t time)
{
    painter->now = MAX_OF(time, painter->strip.grid.from);
    painter->column = column_of(painter, time);
    painter->column_end = grid_column(painter->strip.grid, painter->column).to;
}

static inline void paint_in_column(struct painter *painter, const struct activity *activity, uint64_t until)
{
    const size_t column = painter->column;
    painter->rows[activity_running(activity)][column].running += until - painter->now;
    painter->now = until;
    if (!activity->depth)
        return;
    for (unsigned level = 1; level < activity->depth; level++)
        painter->rows[activity->runs[level - 1].counts_as][column].preempted = true;
    const bool idles = activity->runs[0].counts_as != activity->runs[0].number;
    painter->rows[activity->task][column].preempted |=
        !idles && (activity->thread_known || activity->task != CONTEXT_THREAD);
}

static void paint_until(struct painter *painter, const struct activity *activity, uint64_t time)
{
    for (time = MIN_OF(time, painter->end); painter->now < time;) {
        painter->strip.columns[painter->column].kept = true;
        paint_in_column(painter, activity, MIN_OF(time, painter->column_end));
        if (painter->now == painter->column_end && painter->now < painter->end) {
            painter->column++;
            painter->column_end += painter->strip.grid.scale;
        }
    }
}

/* A run that is measured, and has lasted from `since` until now. */
static void vouch(struct painter *painter, uint16_t number, uint64_t since)
{
    const bool begins_here = since >= painter->column_end - painter->strip.grid.scale;
    for (size_t column = begins_here ? painter->column : column_of(painter, since); column <= painter->column;
         column++)
        painter->rows[number][column].measured = true;
}

static void paint_step(struct painter *painter, const struct activity *activity, const struct step *step)
{
    struct strip_column *column = &painter->strip.columns[painter->column];
    if (step->kind == STEP_SAMPLE) {
        column->samples++;
        column->asleep += step->value == ADDRESS_SLEEP;
    } else if (step->kind == STEP_EXIT && step->detail & STEP_MEASURED && activity->depth) {
        vouch(painter, step->context, activity->runs[activity->depth - 1].since);
    } else if (!step_has(step, STEP_OF_EXCEPTIONS) && event_weight(step) > event_weight(&column->event)) {
        column->event = *step;
    }
}

/* Only its end, which lies beyond the strip, says whether a run is measured. */
static void vouch_for_open_runs(struct painter *painter, const struct walk *walk)
{
    const struct cycle_range last = {painter->end - 1, painter->end};
    struct lane_interval interval;
    for (const struct open_run *run = walk->activity.runs; run < walk->activity.runs + walk->activity.depth;
         run++)
        if (timeline_interval(walk->timeline, run->number, last, &interval) && interval.measured)
            vouch(painter, run->number, run->since);
}

static void paint(struct painter *painter, const struct timeline *timeline)
{
    struct walk walk;
    walk_open(&walk, timeline, painter->strip.grid.from);
    do {
        const struct timeline_chunk *chunk = walk_chunk(&walk);
        if (chunk->range.from >= painter->end)
            return;
        move_to(painter, chunk->range.from);
        const struct step *step;
        while ((step = walk_step(&walk)) && step->time < painter->end) {
            /* Zoomed out there are a million steps, nearly all within a column. */
            if (step->time >= painter->column_end)
                paint_until(painter, &walk.activity, step->time);
            else if (step_has(step, STEP_CHANGES_CONTEXT) && step->time > painter->now)
                paint_in_column(painter, &walk.activity, step->time);
            paint_step(painter, &walk.activity, step);
        }
        painter->strip.columns[painter->column].kept |=
            painter->now > MAX_OF(chunk->range.from, painter->column_end - painter->strip.grid.scale);
        paint_until(painter, &walk.activity, chunk->range.to);
    } while (painter->now < painter->end && walk_next_chunk(&walk));
    if (painter->now == painter->end)
        vouch_for_open_runs(painter, &walk);
}

struct strip strip_make(const struct timeline *timeline, struct grid grid, const uint16_t *contexts,
                        size_t count)
{
    struct painter painter = {
        .strip = {grid, must_calloc(grid.columns + 1, sizeof(struct strip_column)),
                  must_calloc((count + 1) * grid.columns + 1, sizeof(struct strip_cell))},
        .end = grid.from + grid.columns * grid.scale};
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        painter.rows[context] = painter.strip.cells + count * grid.columns;
    for (size_t i = 0; i < count; i++)
        painter.rows[contexts[i]] = painter.strip.cells + i * grid.columns;
    if (grid.columns)
        paint(&painter, timeline);
    return painter.strip;
}

void strip_free(struct strip *strip)
{
    free(strip->columns);
    free(strip->cells);
    *strip = (struct strip){0};
}
