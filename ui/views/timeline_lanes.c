/* Draws the timeline's ruler and lanes. */
#include "probe/base/memory.h"
#include "ui/base/scene.h"
#include "ui/base/short_name.h"
#include "ui/views/timeline.h"

#include <math.h>

enum {
    WIDEST_LABEL = 28,
    LEAST_TICK_SPACING = 16,
};

struct glyph_at {
    const char *symbol; /* NULL for a blank */
    enum role role;
};

int timeline_label_width(const struct timeline_view *self, struct canvas canvas)
{
    int widest = 0;
    for (size_t i = 0; i < self->lane_count && widest < WIDEST_LABEL; i++) {
        struct name_buffer buffer;
        const int width = canvas_measure(canvas, timeline_lane_name(self, self->lanes[i], &buffer));
        widest = MAX_OF(widest, width);
    }
    return MIN_OF(MIN_OF(widest, WIDEST_LABEL), canvas.width / 4) + 1;
}

/* -1 if it is not in sight. */
static int place_of(struct grid grid, uint64_t time)
{
    return time >= grid.from && (time - grid.from) / grid.scale < grid.columns
               ? (int)((time - grid.from) / grid.scale)
               : -1;
}

/* Ticks fall on round times, which need not be round counts of cycles. */
static void draw_ruler(const struct timeline_view *self, struct canvas canvas)
{
    const struct grid grid = self->grid;
    const struct epoch epoch = timeline_epoch(self->timeline, self->cursor);
    const bool in_seconds = epoch.clock_hz && !self->view.scene->style.cycles;
    const double unit = in_seconds ? (double)epoch.clock_hz : 1;
    const double origin = in_seconds ? epoch_seconds(epoch, grid.from) * unit : (double)grid.from;
    const double least = (double)grid.scale * LEAST_TICK_SPACING / unit,
                 decade = pow(10, floor(log10(least)));
    const double spacing = unit * decade *
                           (least <= decade       ? 1
                            : least <= 2 * decade ? 2
                            : least <= 5 * decade ? 5
                                                  : 10);
    const double first = ceil(origin / spacing - 1e-9) * spacing - origin;

    canvas_repeat(canvas, 0, 1, ROLE_BORDER, canvas.symbols->horizontal, canvas.width);
    for (int tick = 0, free_from = 0; tick <= canvas.width / LEAST_TICK_SPACING; tick++) {
        const uint64_t time = grid.from + (uint64_t)fmin(fmax(round(first + tick * spacing), 0), 1e18);
        const int x = place_of(grid, time);
        /* Under another clock than the cursor's the time would not be round, and so its label not true. */
        if (x < 0 || (in_seconds && timeline_epoch(self->timeline, time).cycle != epoch.cycle))
            continue;
        const struct formatted label = moment_text(self->view.scene, time, spacing);
        canvas_text(canvas, x, 1, ROLE_BORDER, canvas.symbols->tick);
        if (x >= free_from && x + canvas_measure(canvas, label.text) <= canvas.width)
            free_from = canvas_text(canvas, x, 0, ROLE_DIM, label.text) + 1;
    }
    if (self->has_mark && place_of(grid, self->mark) >= 0)
        canvas_text(canvas, place_of(grid, self->mark), 1, ROLE_WARNING, "m");
    canvas_text(canvas, place_of(grid, self->cursor), 1, ROLE_KEY, canvas.symbols->pointer);
}

/* `level` is the row within the lane, from 0 at its foot. */
static struct glyph_at context_glyph(const struct timeline_view *self, struct canvas canvas, uint16_t context,
                                     struct strip_cell cell, int level)
{
    const struct symbols *symbols = canvas.symbols;
    const bool is_interrupt = context_is_interrupt(context);
    const enum role role = is_interrupt                 ? ROLE_INTERRUPT
                           : context == CONTEXT_UNKNOWN ? ROLE_WARNING
                                                        : ROLE_TASK;
    if (!cell.running)
        return (struct glyph_at){cell.preempted && !level ? symbols->horizontal : NULL, role};
    if (is_interrupt && !cell.measured)
        return (struct glyph_at){symbols->hatched, ROLE_WARNING};
    const double share = (double)cell.running / (double)self->grid.scale * self->lane_height - level;
    if (level && share * SYMBOL_STEPS < 0.5)
        return (struct glyph_at){0};
    /* The rising marks of ASCII include the one for preemption. */
    if (canvas.surface->ascii)
        return (struct glyph_at){share >= 0.5 ? symbols->solid : symbols->half_bar, role};
    return (struct glyph_at){
        symbols->rising[(int)fmin(fmax(round(share * SYMBOL_STEPS), 1), SYMBOL_STEPS) - 1], role};
}

static struct glyph_at pinned_glyph(struct canvas canvas, uint16_t lane, const struct strip_column *column,
                                    char letter[2])
{
    if (lane == LANE_SAMPLES && column->samples)
        return column->asleep == column->samples ? (struct glyph_at){"z", ROLE_DIM}
                                                 : (struct glyph_at){canvas.symbols->dot, ROLE_FOCUS};
    if (lane == LANE_SAMPLES || !event_weight(&column->event))
        return (struct glyph_at){0};
    if (column->event.kind == STEP_MARK) {
        letter[0] = mark_style((enum mark_kind)column->event.value)->letter;
        return (struct glyph_at){letter, ROLE_HOT};
    }
    return column->event.kind == STEP_LOSS ? (struct glyph_at){"!", ROLE_HOT}
                                           : (struct glyph_at){"\"", ROLE_STRONG};
}

/* For a cell that has nothing of its own. */
static struct glyph_at background_glyph(const struct timeline_view *self, struct canvas canvas, int x)
{
    if (x == place_of(self->grid, self->cursor))
        return (struct glyph_at){canvas.symbols->vertical, ROLE_FOCUS};
    if (self->has_mark && x == place_of(self->grid, self->mark))
        return (struct glyph_at){canvas.symbols->dotted, ROLE_WARNING};
    const bool forgotten = !self->strip.columns[x].kept &&
                           grid_column(self->grid, (size_t)x).from < timeline_range(self->timeline).to;
    return (struct glyph_at){forgotten ? canvas.symbols->track : NULL, ROLE_BORDER};
}

/* `cells` is NULL for a pinned lane. */
static void draw_lane(const struct timeline_view *self, struct canvas line, uint16_t lane,
                      const struct strip_cell *cells, int level)
{
    struct lane_interval chosen = {0};
    if (lane == self->lane && !timeline_chosen_interval(self, &chosen))
        chosen.range = cursor_column(self);
    for (int x = 0; x < (int)self->grid.columns; x++) {
        const struct cycle_range range = grid_column(self->grid, (size_t)x);
        char letter[2] = "";
        struct glyph_at glyph = cells ? context_glyph(self, line, lane, cells[x], level)
                                      : pinned_glyph(line, lane, &self->strip.columns[x], letter);
        if (!glyph.symbol)
            glyph = background_glyph(self, line, x);
        if (range.from < chosen.range.to && range.to > chosen.range.from)
            glyph.role = ROLE_KEY;
        if (glyph.symbol)
            canvas_text(line, x, 0, glyph.role, glyph.symbol);
    }
}

static void draw_label(const struct timeline_view *self, struct canvas line, uint16_t lane)
{
    struct name_buffer buffer, shortened;
    const char *name =
        short_name(timeline_lane_name(self, lane, &buffer), line.width, line.surface->ascii, &shortened);
    canvas_fit(line, 0, 0, line.width, lane >= CONTEXT_COUNT ? ROLE_DIM : ROLE_TEXT, name);
    if (lane == self->lane)
        canvas_highlight(line, 0, ROLE_SELECTED);
}

/* Summing a million steps takes milliseconds, so a key that only moves the cursor does without. */
static void update_strip(struct timeline_view *self, int rows)
{
    const struct grid drawn = self->strip.grid;
    if (drawn.from == self->grid.from && drawn.scale == self->grid.scale &&
        drawn.columns == self->grid.columns && self->strip_top == self->top && self->strip_rows == rows)
        return;
    strip_free(&self->strip);
    self->strip = strip_make(self->timeline, self->grid, self->lanes + self->top, (size_t)rows);
    self->strip_top = self->top;
    self->strip_rows = rows;
}

void timeline_draw_lanes(struct timeline_view *self, struct canvas canvas, int label_width)
{
    const int width = canvas.width - label_width, height = MAX_OF(canvas.height - RULER_HEIGHT, 0);
    const int pinned = MAX_OF(MIN_OF(height - 1, PINNED_LANES), 0), chosen = timeline_lane_index(self);
    struct scroll scroll = {(int)self->lane_count - PINNED_LANES, (height - pinned) / self->lane_height,
                            self->top, chosen};
    scroll.cursor = chosen < scroll.count ? chosen : self->top;
    scroll_settle(&scroll);
    self->top = scroll.top;
    update_strip(self, scroll.page);
    self->plot = (struct rect){canvas.x + label_width, canvas.y + RULER_HEIGHT, width, height};

    draw_ruler(self, canvas_part(canvas, (struct rect){label_width, 0, width, RULER_HEIGHT}));
    for (int row = 0; row < height; row++) {
        const int index = row / self->lane_height, y = RULER_HEIGHT + row;
        const bool scrolls = index < scroll.page;
        const int level = scrolls ? self->lane_height - 1 - row % self->lane_height : 0;
        const uint16_t lane = self->lanes[scrolls ? self->top + index : (int)self->lane_count - height + row];
        if (!level)
            draw_label(self, canvas_part(canvas, (struct rect){0, y, label_width - 1, 1}), lane);
        draw_lane(self, canvas_part(canvas, (struct rect){label_width, y, width, 1}), lane,
                  scrolls ? self->strip.cells + (size_t)index * self->grid.columns : NULL, level);
    }
}
