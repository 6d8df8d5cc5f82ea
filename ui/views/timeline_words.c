/* Says in words what is at the timeline's cursor. */
#include "probe/base/memory.h"
#include "src/snapshot/console.h"
#include "ui/base/scene.h"
#include "ui/base/short_name.h"
#include "ui/views/timeline.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    NAME_WIDTH = 32,
    FUNCTIONS_SHOWN = 4,
};

struct sentence {
    struct canvas line;
    int x;
    bool cut;
};

/* A piece that does not fit is left out with all after it: part of a number would be a wrong one. */
PRINTF_LIKE(3, 4)
static void say(struct sentence *sentence, enum role role, const char *format, ...)
{
    char text[sizeof(struct name_buffer)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sentence->cut |= sentence->x + canvas_measure(sentence->line, text) > sentence->line.width;
    if (!sentence->cut)
        sentence->x = canvas_text(sentence->line, sentence->x, 0, role, text);
}

static const char *brief(const struct timeline_view *self, const char *name, struct name_buffer *buffer)
{
    return short_name(name, NAME_WIDTH, self->view.scene->style.ascii, buffer);
}

const char *timeline_lane_name(const struct timeline_view *self, uint16_t lane, struct name_buffer *buffer)
{
    const struct scene *scene = self->view.scene;
    if (lane >= CONTEXT_COUNT)
        return lane == LANE_SAMPLES ? "samples" : "events";
    return name_context(scene->names, &scene->snapshot->total, lane, buffer);
}

static struct duration measure(const struct timeline_view *self, struct cycle_range range)
{
    return timeline_measure(self->timeline, &self->view.scene->snapshot->total, range);
}

static void say_cursor(const struct timeline_view *self, struct sentence *sentence)
{
    const struct scene *scene = self->view.scene;
    say(sentence, ROLE_DIM, "At ");
    say(sentence, ROLE_STRONG, "%s", moment_text(scene, self->cursor, (double)self->grid.scale / 10).text);
    if (!self->has_mark)
        return;
    const struct duration span = measure(
        self, (struct cycle_range){MIN_OF(self->mark, self->cursor), MAX_OF(self->mark, self->cursor)});
    say(sentence, ROLE_TEXT, ", ");
    say(sentence, ROLE_STRONG, "%s", format_duration(span, scene->style).text);
    say(sentence, ROLE_TEXT, " %s the mark", self->cursor < self->mark ? "before" : "after");
    if (span.seconds >= 0 && !scene->style.cycles)
        say(sentence, ROLE_DIM, " (%s cycles)",
            format_whole((struct figure){span.cycles, span.certainty, 0}, scene->style).text);
}

static void say_run(const struct timeline_view *self, struct sentence *sentence,
                    const struct lane_interval *interval)
{
    const struct format_style style = self->view.scene->style;
    const double clock = (double)timeline_epoch(self->timeline, interval->range.to).clock_hz;
    const double own = interval->self, wall = (double)(interval->range.to - interval->range.from);
    struct name_buffer buffer, shortened;
    if (interval->measured) {
        const enum certainty certainty = interval->self == UINT32_MAX ? FIGURE_AT_LEAST : FIGURE_EXACT;
        const double error = self->view.scene->snapshot->total.clock_error;
        const struct duration times[] = {{own, clock > 0 ? own / clock : -1, certainty, 0},
                                         {wall, clock > 0 ? wall / clock : -1, FIGURE_EXACT, 0}};
        say(sentence, ROLE_TEXT, " ran for ");
        say(sentence, ROLE_STRONG, "%s", format_duration(duration_allowing(times[0], error), style).text);
        say(sentence, ROLE_TEXT, ", wall %s",
            format_duration(duration_allowing(times[1], error), style).text);
    } else {
        say(sentence, ROLE_WARNING, " was not measured: %s",
            !interval->began   ? "its entry was lost"
            : !interval->ended ? "its exit is not in the trace"
                               : "a timestamp was late");
    }
    if (interval->beneath != CONTEXT_UNKNOWN && interval->began)
        say(sentence, ROLE_TEXT, ", over %s",
            brief(self, timeline_lane_name(self, interval->beneath, &buffer), &shortened));
}

static void say_interval(const struct timeline_view *self, struct sentence *sentence,
                         const struct lane_interval *interval)
{
    if (context_is_interrupt(self->lane)) {
        say_run(self, sentence, interval);
    } else if (self->lane == CONTEXT_UNKNOWN && timeline_is_monitored(self)) {
        say(sentence, ROLE_TEXT, ": to trace interrupts, give --monitor off");
    } else if (self->lane < CONTEXT_OTHER_TASKS) {
        say(sentence, ROLE_TEXT,
            self->lane == CONTEXT_UNKNOWN ? ": the trace does not say what ran" : " is current");
    } else {
        struct duration length = measure(self, interval->range);
        length.certainty = interval->began && interval->ended ? length.certainty : FIGURE_AT_LEAST;
        say(sentence, ROLE_TEXT, " was current for ");
        say(sentence, ROLE_STRONG, "%s", format_duration(length, self->view.scene->style).text);
        say(sentence, ROLE_TEXT, ", with its interrupts");
    }
}

static void say_function(const struct timeline_view *self, struct sentence *sentence,
                         const struct hot_functions *hot, const struct hot_function *function)
{
    struct name_buffer buffer, shortened;
    say(sentence, ROLE_TEXT, "%s", brief(self, name_function(function, &buffer), &shortened));
    struct hot_lines lines =
        hot_lines_collect(hot, function, self->view.scene->store, LINES_INNERMOST, LOOKUP_NO_WAIT);
    const struct hot_line *line = !lines.pending && lines.count ? lines.rows : NULL;
    const bool inlined =
        line && line->function && function->function && strcmp(line->function, function->function->name) != 0;
    if (line)
        say(sentence, ROLE_DIM, " (%s%.100s:%" PRIu32 "%s%s)", lines.count > 1 ? "most at " : "",
            name_of_file(line->file), line->line, inlined ? " in " : "",
            inlined ? brief(self, line->function, &shortened) : "");
    hot_lines_free(&lines);
}

static void say_samples(const struct timeline_view *self, struct sentence *sentence, struct cycle_range range,
                        uint16_t context)
{
    struct excerpt excerpt;
    excerpt_open(&excerpt, self->view.scene, range, context);
    struct hot_functions hot = hot_functions_collect(excerpt_scene(&excerpt, self->view.scene)->figures,
                                                     self->view.scene->store, context);
    say(sentence, ROLE_DIM, hot.count ? "Samples: " : "No sample fell in it.");
    for (size_t i = 0; i < MIN_OF(hot.count, FUNCTIONS_SHOWN); i++) {
        say(sentence, ROLE_STRONG, "%s%" PRIu64 " in ", i ? ", " : "", hot.rows[i].samples);
        say_function(self, sentence, &hot, &hot.rows[i]);
    }
    hot_functions_free(&hot);
    excerpt_close(&excerpt);
}

static void say_event(const struct timeline_view *self, struct sentence *sentence)
{
    const struct step_match event = timeline_chosen_match(self, LANE_EVENTS);
    if (!event.count)
        return;
    say(sentence, ROLE_DIM, "%s", sentence->x ? "   " : "");
    if (event.count > 1)
        say(sentence, ROLE_DIM, "One of %" PRIu64 " events: ", event.count);
    if (event.step.kind == STEP_MARK) {
        say(sentence, ROLE_HOT, "%s", mark_style((enum mark_kind)event.step.value)->meaning);
    } else if (event.step.kind == STEP_LOSS) {
        say(sentence, ROLE_HOT, "trace lost: %s", loss_name(event.step.value));
    } else {
        const struct console_line *line = console_find(self->view.scene->snapshot->console, event.step.value);
        say(sentence, ROLE_DIM,
            line && console_line_is_rtt(line) ? "read from RTT about then, by the host's time: "
            : line                            ? "printed: "
                                              : "a console line that is no longer kept");
        char text[CONSOLE_TEXT_SIZE];
        colour_codes_strip(text, line ? line->text : "", &(struct text_colour){0});
        if (!sentence->cut)
            canvas_fit(sentence->line, sentence->x, 0, sentence->line.width, ROLE_STRONG, text);
    }
}

void timeline_draw_words(const struct timeline_view *self, struct canvas canvas)
{
    struct sentence first = {.line = canvas_row(canvas, 0)}, second = {.line = canvas_row(canvas, 1)},
                    third = {.line = canvas_row(canvas, 2)};
    struct name_buffer buffer, shortened;
    struct lane_interval interval;
    say_cursor(self, &first);
    say_event(self, self->lane == LANE_EVENTS ? &second : &first);
    if (self->lane == LANE_SAMPLES)
        say_samples(self, &second, cursor_column(self), CONTEXT_ANY);
    if (self->lane >= CONTEXT_COUNT)
        return;
    say(&second, ROLE_STRONG, "%s", brief(self, timeline_lane_name(self, self->lane, &buffer), &shortened));
    if (timeline_chosen_interval(self, &interval)) {
        say_interval(self, &second, &interval);
        say_samples(self, &third, (struct cycle_range){interval.range.from, interval.range.to + 1},
                    timeline_sampled_context(self));
    } else if (self->lane < EXCEPTION_COUNT && timeline_is_monitored(self)) {
        say(&second, ROLE_DIM, " is not traced here, since the monitor is awake");
    } else if (self->strip.columns[cursor_place(self)].kept ||
               self->cursor == timeline_range(self->timeline).to) {
        say(&second, ROLE_DIM, " is not running here; n and N find it");
    } else {
        say(&second, ROLE_DIM, ": this stretch is no longer kept; n and N find one that is");
    }
}
