#include "ui/header.h"

#include "probe/base/memory.h"
#include "src/query/derived.h"
#include "src/query/evidence_kinds.h"
#include "src/query/fault_lines.h"
#include "src/query/kernel_findings.h"
#include "src/query/names.h"
#include "ui/base/keys.h"
#include "ui/base/scene.h"
#include "ui/widgets/chart.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LABEL_WIDTH = 5,
    GAP = 2,
    METER_TEXT_WIDTH = 58, /* columns for the figures beside a meter */
    METER_LEAST_WIDTH = 6,
    METER_MOST_WIDTH = 48,
    HISTORY_LEAST_WIDTH = 6,
};

struct badge {
    const char *text;
    enum role role;
};

static struct badge state_badge(const struct scene *scene)
{
    static const struct badge badges[] = {
        [CAPTURE_WAITING] = {" WAITING ", ROLE_BADGE_WAITING},
        [CAPTURE_LIVE] = {" LIVE ", ROLE_BADGE_RUNNING},
        [CAPTURE_HALTED] = {" HALTED ", ROLE_BADGE_WAITING},
        [CAPTURE_REPLAY] = {" REPLAY ", ROLE_BADGE_RUNNING},
        [CAPTURE_ENDED] = {" ENDED ", ROLE_BADGE_ENDED},
    };
    if (snapshot_is_saved(scene->snapshot))
        return (struct badge){" SNAPSHOT ", ROLE_BADGE_FROZEN};
    if (scene->frozen)
        return (struct badge){" FROZEN ", ROLE_BADGE_FROZEN};
    if (scene->playback.seeking)
        return (struct badge){" SEEKING ", ROLE_BADGE_WAITING};
    if (scene->playback.paused && scene->snapshot->state == CAPTURE_REPLAY)
        return (struct badge){" PAUSED ", ROLE_BADGE_FROZEN};
    return badges[scene->snapshot->state];
}

static struct formatted clock_text(const struct snapshot *snapshot, struct format_style style, bool still)
{
    const struct duration elapsed = snapshot->elapsed;
    style.cycles = false;
    const bool brief = snapshot->state == CAPTURE_ENDED && elapsed.seconds < 60;
    if (elapsed.certainty == FIGURE_UNKNOWN || elapsed.seconds < 0 || brief)
        return format_duration(elapsed, style);
    if (!still || !(snapshot->interval.seconds < 1))
        return format_clock_time(
            round(elapsed.seconds)); /* a window closes a little before or after its time */
    /* Windows within the same second need a fraction to tell them apart. */
    const double hundredths = round(elapsed.seconds * 100);
    struct formatted text = format_clock_time(floor(hundredths / 100));
    const size_t length = strlen(text.text);
    snprintf(text.text + length, sizeof text.text - length, ".%02.0f", fmod(hundredths, 100));
    return text;
}

static void name_span(char *text, size_t size, const struct scene *scene)
{
    const struct duration interval = scene->snapshot->interval;
    if (scene->since_start && scene->snapshot->total_from > 0)
        snprintf(text, size, "since %.32s", format_clock_time(scene->snapshot->total_from).text);
    else if (scene->since_start)
        snprintf(text, size, "since start");
    else if (interval.certainty == FIGURE_UNKNOWN)
        snprintf(text, size, "last window");
    else if (interval.seconds > 0)
        snprintf(text, size, "window %.3g s", interval.seconds);
    else
        snprintf(text, size, "window %s", format_duration(interval, scene->style).text);
}

/* Draws text that ends at column `end`, and returns the end column for the text to its left. */
static int draw_leftwards(struct canvas line, int end, enum role role, const char *text)
{
    const int x = end - canvas_measure(line, text);
    canvas_text(line, x, 0, role, text);
    return x - GAP;
}

static int draw_modes(struct canvas line, int end, const struct scene *scene)
{
    static const struct {
        enum mode mode;
        struct badge badge;
    } modes[] = {
        {MODE_RECORDING, {" REC ", ROLE_BADGE_FROZEN}},
        {MODE_SIMULATED, {" SIMULATED ", ROLE_BADGE_WAITING}},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (settings_get(&scene->latest->settings, SETTING_MODE, 0) & modes[i].mode &&
            canvas_measure(line, modes[i].badge.text) <= end + 1)
            end = draw_leftwards(line, end + 1, modes[i].badge.role, modes[i].badge.text);
    return end;
}

static int draw_remark(struct canvas line, int end, const char *text)
{
    return canvas_measure(line, text) <= end ? draw_leftwards(line, end, ROLE_FOCUS, text) : end;
}

static int draw_state(struct canvas line, const struct scene *scene)
{
    char text[64];
    int end = line.width;
    if (scene->frozen && line.width >= 60 && scene->latest->due >= scene->snapshot->due) {
        snprintf(text, sizeof text, "of %s", clock_text(scene->latest, scene->style, false).text);
        end = draw_leftwards(line, end, ROLE_DIM, text) + 1;
    }
    end = draw_leftwards(line, end, ROLE_TEXT,
                         clock_text(scene->snapshot, scene->style, scene->playback.paused).text);
    name_span(text, sizeof text, scene);
    if (line.width >= 50 || settings_get(&scene->latest->settings, SETTING_MODE, 0) <= MODE_REPLAYED)
        end = draw_leftwards(line, end, ROLE_TEXT, text);
    const struct badge badge = state_badge(scene);
    text[0] = '\0';
    if (scene->frozen && scene->kept && scene->kept_count > 1)
        snprintf(text, sizeof text, "%zu/%zu ", scene->kept, scene->kept_count);
    else if (!scene->frozen && scene->snapshot->state == CAPTURE_REPLAY && scene->playback.speed > 0 &&
             scene->playback.speed != 1)
        snprintf(text, sizeof text, scene->playback.speed > 1 ? "%.0fx " : "1/%.0fx ",
                 fmax(scene->playback.speed, 1 / scene->playback.speed));
    if (text[0])
        end = draw_leftwards(line, end, badge.role, text) + GAP;
    end = draw_modes(line, draw_leftwards(line, end, badge.role, badge.text), scene);
    if (scene->style.cycles)
        end = draw_remark(line, end, "in cycles");
    if (!scene->baseline)
        return end;
    snprintf(text, sizeof text, "baseline %s",
             clock_text(scene->baseline->snapshot, scene->style, false).text);
    return draw_remark(line, end, text);
}

/* "STM32F407 168 MHz": either part may be missing. */
static void name_with_rate(char *text, size_t size, const char *name, uint64_t rate, const char *unit)
{
    snprintf(text, size, "%s%s%s", name, *name && rate ? " " : "",
             rate ? format_frequency((double)rate, unit).text : "");
}

static void draw_title(struct canvas line, const struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    const int end = draw_state(line, scene);
    const char *source =
        strncmp(snapshot->source, "/dev/", 5) ? name_of_file(snapshot->source) : snapshot->source;
    const size_t files = firmware_file_count(scene->firmware);

    char parts[3][320] = {"", "", "no ELF"};
    char core[sizeof snapshot->chip + 32];
    snprintf(core, sizeof core, "%s", snapshot->chip);
    if (settings_has(&snapshot->settings, SETTING_CORE))
        snprintf(core, sizeof core, "%s%score %u", snapshot->chip, *snapshot->chip ? " " : "",
                 (unsigned)settings_get(&snapshot->settings, SETTING_CORE, 0));
    name_with_rate(parts[0], sizeof parts[0], core, settings_get(&snapshot->settings, SETTING_CLOCK_HZ, 0),
                   "Hz");
    name_with_rate(parts[1], sizeof parts[1], source, settings_get(&snapshot->settings, SETTING_BAUD, 0),
                   "baud");
    if (settings_get(&snapshot->settings, SETTING_BUFFER_BYTES, 0))
        snprintf(parts[1], sizeof parts[1], "%.300s trace buffer", source);
    if (files)
        snprintf(parts[2], sizeof parts[2], files > 1 ? "%s +%zu" : "%s",
                 name_of_file(firmware_path(scene->firmware, 0)), files - 1);

    int x = canvas_fit(line, 0, 0, end, ROLE_KEY, "itmtop") + GAP;
    bool first = true;
    for (size_t i = 0; i < COUNT_OF(parts) && x + 6 < end; i++) {
        if (!parts[i][0])
            continue;
        if (!first)
            x = canvas_print(line, x, 0, ROLE_DIM, " %s ", line.symbols->separator);
        x = canvas_fit(line, x, 0, end, i == 2 && !files ? ROLE_DIM : ROLE_TEXT, parts[i]);
        first = false;
    }
}

/* Returns the column after the meter. With no segments there is no track, which would read as 0%. */
static int draw_meter(struct canvas line, const char *label, const struct segment *segments, size_t count)
{
    canvas_text(line, 0, 0, ROLE_STRONG, label);
    const int width = MIN_OF((line.width - METER_TEXT_WIDTH) * 5 / 8, METER_MOST_WIDTH);
    if (width < METER_LEAST_WIDTH)
        return LABEL_WIDTH;
    const struct canvas meter = canvas_part(line, (struct rect){LABEL_WIDTH, 0, width, 1});
    if (count)
        meter_draw(meter, segments, count);
    else
        canvas_fit(meter, 0, 0, width, ROLE_DIM, "use unknown");
    return LABEL_WIDTH + width + GAP;
}

/* Two words, whole or not at all: part of a number would be a wrong one. */
static int draw_pair(struct canvas line, int x, enum role first_role, const char *first,
                     enum role second_role, const char *second)
{
    if (x + canvas_measure(line, first) + 1 + canvas_measure(line, second) > line.width)
        return x;
    x = canvas_text(line, x, 0, first_role, first) + 1;
    return canvas_text(line, x, 0, second_role, second) + GAP;
}

static int draw_load(struct canvas line, int x, const struct scene *scene, enum role role, const char *name,
                     struct figure load)
{
    return draw_pair(line, x, role, name, ROLE_STRONG, format_percent(load, scene->style).text);
}

static double share_of(struct figure figure)
{
    return figure.certainty == FIGURE_UNKNOWN ? 0 : figure.value;
}

static void draw_cpu(struct canvas line, const struct scene *scene)
{
    const struct figures *figures = scene->figures;
    const struct segment segments[] = {
        {share_of(figures->interrupt_load), ROLE_INTERRUPT, line.symbols->solid},
        {share_of(figures->thread_load), ROLE_TASK, line.symbols->shaded},
        {share_of(figures->unknown_load), ROLE_WARNING, line.symbols->hatched},
    };
    const bool known = figures->interrupt_load.certainty != FIGURE_UNKNOWN ||
                       figures->thread_load.certainty != FIGURE_UNKNOWN;
    int x = draw_meter(line,
                       !scene->other_core ? "CPU"
                       : scene->core      ? "CPU1"
                                          : "CPU0",
                       segments, known ? COUNT_OF(segments) : 0);
    x = draw_load(line, x, scene, ROLE_INTERRUPT, "irq", figures->interrupt_load);
    x = draw_load(line, x, scene, ROLE_TASK, figures->task_count ? "tasks" : "thread", figures->thread_load);
    x = draw_load(line, x, scene, ROLE_DIM, "sleep", figures->sleep_load);
    if (is_noticeable(figures->unknown_load))
        x = draw_load(line, x, scene, ROLE_WARNING, "unknown", figures->unknown_load);
    if (line.width - x >= HISTORY_LEAST_WIDTH)
        load_history_draw(canvas_part(line, (struct rect){x, 0, line.width - x, 1}), scene->snapshot);
}

/* Says how much is timed, and by the best evidence in use. Returns the column after it. */
static int draw_evidence(struct canvas line, int x, const struct scene *scene)
{
    const struct figures *figures = scene->figures;
    enum evidence_kind kind = 0;
    while (kind < EVIDENCE_KIND_COUNT && !evidence_is_used(scene->snapshot, figures, kind))
        kind++;
    if (kind == EVIDENCE_KIND_COUNT)
        return x;
    size_t timed = 0, seen = 0;
    for (const struct interrupt_figures *row = figures->interrupts;
         row < figures->interrupts + figures->interrupt_count; row++) {
        const bool has_run = !row->is_monitor && (row->entries || row->load.value > 0);
        seen += has_run;
        timed += has_run && row->timed_by == TIMED_BY_MONITOR;
    }
    struct formatted amount = format_percent(figures->timed_runs, scene->style);
    const bool has_share = figures->timed_runs.certainty, is_monitored = figures->monitored && seen;
    const char *brief = evidence_names(kind)->brief;
    char words[64];
    if (!has_share && !is_monitored)
        return draw_pair(line, x, ROLE_DIM, "by", ROLE_TEXT, brief);
    if (!has_share)
        snprintf(amount.text, sizeof amount.text, "%zu/%zu", timed, seen);
    snprintf(words, sizeof words, "%s timed by %s", has_share ? "of runs" : "handlers", brief);
    const enum role role = has_share && figures->timed_runs.value < 1 ? ROLE_WARNING : ROLE_STRONG;
    const int end = draw_pair(line, x, role, amount.text, ROLE_DIM, words);
    return end > x ? end : draw_pair(line, x, role, amount.text, ROLE_DIM, "timed");
}

static void draw_link(struct canvas line, const struct scene *scene)
{
    const struct figures *figures = scene->figures;
    const double use = share_of(figures->link_use);
    const struct segment segment = {use,
                                    use >= 0.9   ? ROLE_HOT
                                    : use >= 0.7 ? ROLE_WARM
                                                 : ROLE_FOCUS,
                                    line.symbols->solid};
    int x = draw_meter(line, "Link", &segment, figures->link_use.certainty != FIGURE_UNKNOWN);
    if (figures->polled_contexts && !figures->bytes) {
        x = draw_pair(line, x, ROLE_STRONG,
                      format_count(exactly((double)figures->polled_contexts), scene->style).text, ROLE_DIM,
                      figures->monitored ? "polls" : "polls over the debug port");
        draw_evidence(line, x, scene);
        return;
    }
    if (figures->link_use.certainty != FIGURE_UNKNOWN)
        x = draw_pair(line, x, ROLE_STRONG, format_percent(figures->link_use, scene->style).text, ROLE_DIM,
                      "used");
    else if (figures->byte_rate.certainty != FIGURE_UNKNOWN)
        x = draw_pair(line, x, ROLE_STRONG, format_count(figures->byte_rate, scene->style).text, ROLE_DIM,
                      "bytes/s");
    else
        x = draw_pair(line, x, ROLE_STRONG, format_count(exactly((double)figures->bytes), scene->style).text,
                      ROLE_DIM, "bytes");
    x = draw_evidence(line, x, scene);
    const struct figures *total = &scene->snapshot->total;
    if (!total->losses.events && total->bytes && total->monitored != MONITORED_IN_PART)
        draw_pair(line, x, ROLE_DIM, "nothing", ROLE_DIM, "lost");
}

static void draw_losses(struct canvas line, const struct scene *scene)
{
    struct loss losses[LOSS_KINDS];
    losses_list(scene->snapshot, losses);
    int kinds = 0;
    for (size_t i = 0; i < LOSS_KINDS; i++)
        kinds += losses[i].total > 0;
    const bool roomy = line.width >= 24 + kinds * 26;

    canvas_text(line, 0, 0, ROLE_STRONG, "Lost");
    int x = LABEL_WIDTH;
    for (const struct loss *loss = losses; loss < losses + LOSS_KINDS; loss++) {
        if (!loss->total)
            continue;
        char counts[2 * sizeof(struct formatted)];
        snprintf(counts, sizeof counts, "%s/%s",
                 format_count(exactly((double)loss->window), scene->style).text,
                 format_count(exactly((double)loss->total), scene->style).text);
        x = draw_pair(line, x, ROLE_TEXT, roomy ? loss->name : loss->short_name,
                      loss->window ? ROLE_HOT : ROLE_WARNING, counts);
    }
    draw_pair(line, x, ROLE_DIM, roomy ? "(last window/in" : "(window/in", ROLE_DIM, "all)");
}

/* While frozen, the overview does not know of a later one. */
static bool has_fault_row(const struct scene *scene)
{
    return snapshot_faults_in_all(scene->latest) >
           (scene->lists_concerns ? snapshot_faults_in_all(scene->snapshot) : 0);
}

/* They have a row of their own, unless a fault has taken it. */
static bool has_findings(const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    return !scene->lists_concerns && !scene->latest->fault_count && total->diagnostic_count &&
           kernel_findings_has_code(total->diagnostics[0].code);
}

/* A badge for each kind, and the words of the gravest. */
static void draw_findings(struct canvas line, const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    const char *message = total->diagnostics[0].message, *colon = strstr(message, ": ");
    const bool is_inversion = strcmp(total->diagnostics[0].code, trouble_names(TROUBLE_INVERSION)->code) == 0;
    int x = 0;
    for (enum kernel_trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        if (figures_diagnostic(total, trouble_names(trouble)->code))
            x = canvas_print(line, x, 0, ROLE_BADGE_FAULT, " %s ", trouble_names(trouble)->badge) + 1;
    x = canvas_text(
        line, x, 0, ROLE_KEY,
        keys_name(keys_binding(is_inversion ? ACTION_INVERSION : ACTION_HEALTH, SCOPE_EVERYWHERE)->keys[0])
            .text);
    canvas_fit(line, x + 1, 0, line.width, ROLE_HOT, colon ? colon + 2 : message);
}

/* From the total, so that a warning stays long enough to be read. */
static const char *top_warning(const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    /* From the latest snapshot, so that freezing does not hide it. */
    const struct diagnostic *unrecorded = figures_diagnostic(&scene->latest->total, "recording-failed");
    if (unrecorded)
        return unrecorded->message;
    if (scene->snapshot->status[0] && (scene->snapshot->stalled || scene->snapshot->state == CAPTURE_ENDED))
        return scene->snapshot->status;
    /* A fault has a row of its own, or else the findings have. */
    for (size_t i = 0; i < total->diagnostic_count && total->diagnostics[i].severity == SEVERITY_WARNING; i++)
        if (!(scene->latest->fault_count && strstr(total->diagnostics[i].code, "fault")) &&
            !((scene->lists_concerns || !scene->latest->fault_count) &&
              kernel_findings_has_code(total->diagnostics[i].code)))
            return total->diagnostics[i].message;
    return NULL;
}

/* From the latest snapshot, so that freezing does not hide it. */
static void draw_fault(struct canvas line, const struct scene *scene)
{
    const struct snapshot *latest = scene->latest;
    const uint64_t count = snapshot_faults_in_all(latest);
    int x = count > 1 ? canvas_print(line, 0, 0, ROLE_BADGE_FAULT, " %" PRIu64 " FAULTS ", count)
                      : canvas_text(line, 0, 0, ROLE_BADGE_FAULT, " FAULT ");
    x = canvas_text(line, x + 1, 0, ROLE_KEY,
                    keys_name(keys_binding(ACTION_FAULTS, SCOPE_EVERYWHERE)->keys[0]).text);
    canvas_fit(line, x + 1, 0, line.width, ROLE_HOT,
               fault_headline(latest, &latest->faults[latest->fault_count - 1], scene->store).text);
}

static void draw_firing(struct canvas line, const struct scene *scene)
{
    static const char *const deeds[] = {[FIRING_FAULT] = "was entered",
                                        [FIRING_SELF] = "ran for ",
                                        [FIRING_WALL] = "lasted ",
                                        [FIRING_LATE] = "was late by ",
                                        [FIRING_PERIOD] = "had a period of "};
    const struct firing *firing = &scene->snapshot->firing;
    struct name_buffer buffer;
    char text[sizeof buffer.text + 2 * sizeof(struct formatted) + 32];
    snprintf(text, sizeof text, "%s %s%s %s %s",
             name_context(scene->names, &scene->snapshot->total, firing->interrupt, &buffer),
             deeds[firing->cause],
             firing->cause == FIRING_FAULT ? "" : format_duration(firing->length, scene->style).text,
             firing->is_rough ? "near" : "at",
             moment_text(scene, firing->entered,
                         firing->is_rough ? (double)snapshot_clock(scene->snapshot) / 10 : 0)
                 .text);
    canvas_fit(line, canvas_text(line, 0, 0, ROLE_HOT, "Triggered: "), 0, line.width, ROLE_STRONG, text);
}

static void draw_excerpt(struct canvas line, const struct scene *scene)
{
    char text[128];
    snprintf(text, sizeof text, "Below: only the samples of the %s chosen in the timeline, as 100%%.",
             format_duration(scene->excerpt, scene->style).text);
    canvas_fit(line, 0, 0, line.width, ROLE_FOCUS, text);
}

static bool has_remark(const struct scene *scene)
{
    return scene->triggered || scene->excerpt.certainty;
}

static int count_rows(const struct scene *scene)
{
    return 3 + has_remark(scene) + (scene->snapshot->total.losses.events > 0) + (top_warning(scene) != NULL) +
           (has_fault_row(scene) || has_findings(scene));
}

int header_height(const struct scene *scene)
{
    const int rows = count_rows(scene);
    return MIN_OF(rows, HEADER_MOST_HEIGHT) + (scene->other_core != NULL);
}

void header_draw(struct canvas canvas, const struct scene *scene)
{
    canvas = canvas_inset(canvas);
    int y = 0;
    draw_title(canvas_row(canvas, y++), scene);
    draw_cpu(canvas_row(canvas, y + scene->core), scene);
    if (scene->other_core)
        draw_cpu(canvas_row(canvas, y + scene->other_core->core), scene->other_core);
    y += 1 + (scene->other_core != NULL);
    if (count_rows(scene) <= HEADER_MOST_HEIGHT)
        draw_link(canvas_row(canvas, y++), scene);
    if (scene->snapshot->total.losses.events && count_rows(scene) <= HEADER_MOST_HEIGHT + 1)
        draw_losses(canvas_row(canvas, y++), scene);
    if (has_fault_row(scene))
        draw_fault(canvas_row(canvas, y++), scene);
    if (has_findings(scene))
        draw_findings(canvas_row(canvas, y++), scene);
    const char *warning = top_warning(scene);
    if (warning)
        canvas_fit(canvas, canvas_text(canvas, 0, y, ROLE_KEY, "! "), y, canvas.width, ROLE_WARNING, warning);
    if (has_remark(scene))
        (scene->excerpt.certainty ? draw_excerpt : draw_firing)(canvas_row(canvas, y + (warning != NULL)),
                                                                scene);
}
