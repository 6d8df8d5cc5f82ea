/* Every diagnostic in full, the losses by kind, what fills the link, the settings and the marks. */
#include "probe/base/memory.h"
#include "src/query/derived.h"
#include "src/query/evidence_kinds.h"
#include "src/query/kernel_findings.h"
#include "ui/views/document.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    INDENT = 2,
    MARKS_SHOWN = 200,
};

static int write_message(struct canvas canvas, int y, bool warning, const char *code, const char *message)
{
    const int x =
        canvas_text(canvas, 0, y, warning ? ROLE_WARNING : ROLE_FOCUS, warning ? "Warning: " : "Note: ");
    canvas_text(canvas, x, y, ROLE_STRONG, code);
    return canvas_paragraph(canvas, INDENT, y + 1, ROLE_TEXT, message) + 1;
}

/* Their warnings have only the first of each kind. */
static int write_findings(struct canvas canvas, int y, const struct scene *scene)
{
    const struct kernel_findings findings = kernel_findings_make(scene->snapshot, scene->store);
    for (size_t i = 0; i < findings.count; i++) {
        const struct trouble_names *names = trouble_names(findings.rows[i].trouble);
        if (!i || findings.rows[i].trouble != findings.rows[i - 1].trouble) {
            y += i > 0;
            const int x = canvas_text(canvas, 0, y, ROLE_HOT, names->title);
            if (strcasecmp(names->title, names->code) != 0)
                canvas_print(canvas, x, y, ROLE_DIM, " (%s)", names->code);
            y++;
        }
        y = canvas_paragraph(canvas, INDENT, y, ROLE_TEXT, findings.rows[i].text);
    }
    free(findings.rows);
    return y + (findings.count > 0);
}

static int write_diagnostics(struct canvas canvas, int y, const struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    const int start = y;
    y = write_findings(canvas, y, scene);
    if (snapshot->status[0])
        y = write_message(canvas, y, true, snapshot->state == CAPTURE_ENDED ? "capture ended" : "waiting",
                          snapshot->status);
    for (size_t i = 0; i < snapshot->total.diagnostic_count; i++) {
        const struct diagnostic *diagnostic = &snapshot->total.diagnostics[i];
        if (!kernel_findings_has_code(diagnostic->code))
            y = write_message(canvas, y, diagnostic->severity == SEVERITY_WARNING, diagnostic->code,
                              diagnostic->message);
    }
    return y > start ? y : canvas_paragraph(canvas, 0, y, ROLE_COOL, "No warnings and no notes.") + 1;
}

static int write_marks(struct canvas canvas, int y, const struct snapshot *snapshot)
{
    if (snapshot->mark_count) {
        canvas_text(canvas, 0, y + 1, ROLE_HEADING, "MARKS IN THE HISTORY, NEWEST FIRST");
        y += 2;
    }
    for (size_t age = 0; age < MIN_OF(snapshot->mark_count, MARKS_SHOWN); age++, y++) {
        const struct history_mark *mark = &snapshot->marks[snapshot->mark_count - 1 - age];
        const struct mark_style *style = mark_style(mark->kind);
        int x = canvas_print(canvas, 0, y, ROLE_DIM, "%s", format_clock_time(mark->seconds).text);
        x = canvas_print(canvas, x, y, ROLE_WARNING, "  %c  ", style->letter ? style->letter : ' ');
        x = canvas_text(canvas, x, y, ROLE_TEXT, style->meaning);
        if (mark->kind == MARK_CLOCK)
            canvas_print(canvas, x, y, ROLE_TEXT, " to %s",
                         format_frequency((double)mark->clock_hz, "Hz").text);
    }
    return y;
}

static int write_packets(struct canvas canvas, int y, const struct scene *scene)
{
    const struct figures *figures = scene->figures;
    uint64_t bytes = 0;
    for (size_t kind = 0; kind < PACKET_CLASS_COUNT; kind++)
        bytes += figures->packet_bytes[kind];
    if (!bytes)
        return y;
    canvas_print(canvas, 0, y + 1, ROLE_HEADING, "%-18s %11s %9s", "ON THE LINK", "PACKETS", "OF BYTES");
    y += 2;
    for (enum packet_class kind = 0; kind < PACKET_CLASS_COUNT; kind++)
        if (figures->packets[kind])
            canvas_print(
                canvas, 0, y++, ROLE_TEXT, "%-18s %11" PRIu64 " %9s", packet_class_name(kind),
                figures->packets[kind],
                format_percent(exactly((double)figures->packet_bytes[kind] / (double)bytes), scene->style)
                    .text);
    canvas_print(canvas, 0, y++, figures->late_timestamps ? ROLE_WARNING : ROLE_TEXT, "%-18s %11" PRIu64,
                 "late timestamps", figures->late_timestamps);
    return y;
}

static int write_settings(struct canvas canvas, int y, const struct scene *scene)
{
    static const struct {
        enum setting key;
        const char *name, *unit;
        uint64_t fallback;
    } shown[] = {
        {SETTING_CLOCK_HZ, "core clock", "Hz", 0},
        {SETTING_BAUD, "SWO", "baud", 0},
        {SETTING_BUFFER_BYTES, "trace buffer", "bytes", 0},
        {SETTING_BUFFER_READ_RATE, "buffer read rate", "bytes/s", 0},
        {SETTING_SAMPLE_PERIOD, "sampling period", "cycles", 0},
        {SETTING_PRESCALER, "timestamp tick", "cycle(s)", 1},
        {SETTING_TIMESTAMP_BIAS, "timestamp bias", "cycle", 1},
        {SETTING_STREAM, "stream", "", 0},
    };
    const struct settings *settings = &scene->snapshot->settings;
    const struct figures *figures = scene->figures;
    canvas_text(canvas, 0, y + 1, ROLE_HEADING, "IN FORCE");
    y += 2;
    canvas_print(canvas, 0, y++, ROLE_TEXT, "%-18s %s", "framing",
                 framing_name((enum framing)settings_get(settings, SETTING_FRAMING, 0)));
    const char *label = "evidence";
    for (enum evidence_kind kind = 0; kind < EVIDENCE_KIND_COUNT; kind++) {
        if (!evidence_is_used(scene->snapshot, figures, kind))
            continue;
        canvas_print(canvas, 0, y++, ROLE_TEXT, "%-18s %s", label, evidence_names(kind)->words);
        label = "";
    }
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        const uint64_t value = settings_get(settings, shown[i].key, shown[i].fallback);
        if (value || shown[i].fallback)
            canvas_print(canvas, 0, y++, ROLE_TEXT, "%-18s %" PRIu64 " %s", shown[i].name, value,
                         shown[i].unit);
    }
    if (figures->sample_gaps && settings_get(settings, SETTING_PRESCALER, 1) == 1)
        canvas_print(canvas, 0, y++, ROLE_TEXT,
                     "%-18s %" PRIu64 " of %" PRIu64 " samples came a whole period after the last",
                     "timebase check", figures->sample_gaps - figures->odd_sample_gaps, figures->sample_gaps);
    return y;
}

static int write_health(struct canvas canvas, int y, const struct view *view)
{
    const struct scene *scene = view->scene;
    y = write_diagnostics(canvas, y, scene);
    struct loss losses[LOSS_KINDS];
    losses_list(scene->snapshot, losses);
    canvas_print(canvas, 0, y++, ROLE_HEADING, "%-14s %9s %11s", "LOST", "WINDOW", "IN ALL");
    for (const struct loss *loss = losses; loss < losses + LOSS_KINDS; loss++)
        canvas_print(canvas, 0, y++, loss->total ? ROLE_WARNING : ROLE_TEXT, "%-14s %9" PRIu64 " %11" PRIu64,
                     loss->name, loss->window, loss->total);
    y = write_settings(canvas, write_packets(canvas, y, scene), scene);
    return write_marks(canvas, y, scene->snapshot);
}

const struct view_type health_view = {
    .name = "Health",
    .size = sizeof(struct document),
    .draw = document_draw,
    .write = write_health,
    .act = document_act,
};
