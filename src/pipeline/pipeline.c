/* The link's part of the pipeline: the frames, host time, the link's state and the end of capture. */
#include "src/pipeline/pipeline.h"

#include "probe/base/host.h"
#include "probe/base/text.h"
#include "src/pipeline/core_pipeline.h"
#include "src/pipeline/elf_check.h"
#include "src/saved/snapshot_codec.h"

#include <stdlib.h>

/* How long bytes may wait for more evidence before they are judged as they are. */
#define HURRY_NS (250 * NS_PER_MS)
/* A file that shows no trace in this many bytes is refused without reading the rest. */
#define NOISE_LIMIT (UINT64_C(4) << 20)

struct pipeline {
    struct link link;
    struct core_pipeline *cores[1 + OTHER_CORE_LIMIT]; /* the picked one first */
    size_t core_count;
    uint64_t host_window_end, last_hurry; /* in host time */
    struct snapshot_pieces saved;
};

static void start_host_time(struct pipeline *pipeline)
{
    const double interval = pipeline->link.interval;
    pipeline->link.host_now = pipeline->last_hurry = 0;
    pipeline->host_window_end = interval > 0 ? (uint64_t)(interval * 1e9) : NEVER;
}

/* The ELF files and the task pointer are the picked core's, so another has only numbers and addresses. */
static struct decoder *open_other_core(void *context, uint8_t stream)
{
    struct pipeline *pipeline = context;
    const struct core_pipeline *first = pipeline->cores[0];
    const struct pipeline_options *given = &first->options;
    struct pipeline_options options = {
        .overrides = given->overrides, .from = given->from, .to = given->to, .duration = given->duration};
    const bool has_room = pipeline->core_count < COUNT_OF(pipeline->cores);
    if (!given->other_cores.follow(given->other_cores.context, stream,
                                   has_room ? &options.step_sink : NULL) ||
        !has_room)
        return NULL;
    settings_set(&options.overrides, SETTING_STREAM, stream);
    settings_set(&options.overrides, SETTING_TASK_SOURCE, TASKS_NONE);
    struct core_pipeline *core = core_new(&pipeline->link, pipeline->core_count, &options);
    pipeline->cores[pipeline->core_count++] = core;
    core_take(core, &(struct message){MESSAGE_SETTINGS, .settings = first->settings});
    core_begin(core);
    profile_note_bytes(core->profile, frames_findings(pipeline->link.frames)->bytes);
    return core->decoder;
}

struct pipeline *pipeline_new(const struct pipeline_options *options, struct pipeline_output output)
{
    struct pipeline *pipeline = must_calloc(1, sizeof *pipeline);
    struct link *link = &pipeline->link;
    *link = (struct link){.output = output, .interval = options->interval, .host_end = NEVER};
    start_host_time(pipeline);
    pipeline->cores[pipeline->core_count++] = core_new(link, 0, options);
    link->frames = frames_new(pipeline->cores[0]->decoder);
    frames_tap(link->frames, options->tapped_stream, options->tap);
    if (options->other_cores.follow)
        frames_follow_others(link->frames, open_other_core, pipeline);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    free(pipeline->saved.whole.bytes);
    frames_free(pipeline->link.frames);
    for (size_t i = 0; i < OTHER_CORE_LIMIT; i++)
        snapshot_release(pipeline->link.other_cores[i]);
    for (size_t i = 0; i < pipeline->core_count; i++)
        core_free(pipeline->cores[i]);
    free(pipeline);
}

struct core_pipeline *pipeline_picked_core(const struct pipeline *pipeline)
{
    return pipeline->cores[0];
}

struct diagnostic_list *pipeline_notices(struct pipeline *pipeline)
{
    return &pipeline->cores[0]->notices;
}

void pipeline_show_recording(struct pipeline *pipeline, bool recording)
{
    struct link *link = &pipeline->link;
    link->mode = (link->mode & ~(uint64_t)MODE_RECORDING) | (recording ? MODE_RECORDING : 0);
    if (pipeline->cores[0]->announced && !link->ended)
        core_publish(pipeline->cores[0]);
}

void pipeline_note_second_core(struct pipeline *pipeline)
{
    pipeline->cores[0]->options.has_second_core = true;
}

void pipeline_set_interval(struct pipeline *pipeline, double seconds)
{
    pipeline->link.interval = seconds;
    pipeline->host_window_end = next_multiple(0, pipeline->link.host_now, seconds * 1e9);
    for (size_t i = 0; i < pipeline->core_count; i++)
        core_schedule_window(pipeline->cores[i], pipeline->cores[i]->now);
}

bool pipeline_has_trace(const struct pipeline *pipeline)
{
    return pipeline->cores[0]->has_events;
}

void pipeline_set_build(struct pipeline *pipeline, uint16_t build)
{
    frames_hurry(pipeline->link.frames);
    core_set_build(pipeline->cores[0], build);
}

/* Publishes the snapshot that the records held, as the last one. False, and failed, if it cannot. */
static bool publish_saved(struct pipeline *pipeline)
{
    struct link *link = &pipeline->link;
    const struct pipeline_options *options = &pipeline->cores[0]->options;
    const bool needs_trace = options->sink.take || options->tap.take || options->rtt_sink.take ||
                             core_lists_instructions(pipeline->cores[0]) || options->from.amount > 0 ||
                             options->to.amount > 0 || options->duration.amount > 0;
    const struct snapshot *snapshot = needs_trace ? NULL : snapshot_pieces_join(&pipeline->saved);
    if (needs_trace)
        error_set(&link->failure,
                  "%s is a saved snapshot, which holds figures and no trace, so it can be neither listed nor "
                  "cut to a time. Make a recording with -o for that.",
                  link->source);
    else if (!snapshot)
        error_set(&link->failure, "The snapshot in %s is cut short or damaged. Copy it again.", link->source);
    link->failed = !snapshot;
    pipeline->cores[0]->has_events = snapshot;
    if (!snapshot)
        return false;
    if (options->store)
        elf_check_saved(options->store, &snapshot->total);
    if (options->ending)
        options->ending(link->output.context);
    link->output.publish(link->output.context, snapshot, 0);
    return true;
}

/* Capture fails if the picked core gave nothing to show. */
static void judge_capture(struct link *link, struct core_pipeline *core)
{
    const struct frames_findings *found = frames_findings(link->frames);
    core->has_events |= core->options.tapped_stream && found->tapped;
    if (core_lists_instructions(core) && !core_has_instructions(core) && !link->failed &&
        (found->bytes || core->has_events)) {
        core->has_events = false;
        link->failed = !error_set(
            &link->failure,
            "%s has no instruction trace. In a capture, that needs at least one of an ETM's syncs, which "
            "come every 1,024 bytes. A recording needs --instructions on, and --trace-function a call.",
            link->source);
    }
    /* The user has said that it is trace, and gets a report however little of it could be read. */
    if (!core->has_events && core->in_range && settings_get(&core->settings, SETTING_FRAMING, FRAMING_AUTO) &&
        profile_sums_so_far(core->profile).losses.skipped_bytes) {
        core->has_events = true;
        diagnostics_set(&core->notices, "noise", SEVERITY_WARNING,
                        "No run of valid packets was found. Check the baud rate.");
    }
    if (link->failed || core->has_events)
        return;
    link->failed = true;
    if (core->monitor_time > core->now && (!core->in_range || core->past_range)) {
        error_set(&link->failure,
                  "None of the monitor's sweeps, of a tenth of a second each, lies in the range of --time; "
                  "they were read up to cycle %.0f.",
                  (double)core->monitor_time);
    } else if (found->ever_decoding && (!core->in_range || core->past_range)) {
        error_set(&link->failure,
                  "No packet lies in the range of --time; the trace was read up to cycle %.0f.",
                  (double)core->now);
    } else if (core->halted) {
        error_set(&link->failure,
                  "The core was halted all the time. Let it run in the debugger, or reset it.");
    } else if (link->is_down && !found->bytes) {
        error_set(&link->failure, "%s", link->fault.message);
    } else {
        struct error why;
        core_explain_silence(core, &why);
        const bool cut_short = timing_of(core) == TIMING_LIVE && core->options.duration.amount > 0 &&
                               link->host_now < SILENCE_NS && !found->noisy;
        error_set(&link->failure, "%s%s", why.message,
                  cut_short ? " Or give a longer --duration: it includes connecting and set-up." : "");
    }
}

static void finish(struct pipeline *pipeline)
{
    struct link *link = &pipeline->link;
    frames_end(link->frames);
    core_break_instructions(pipeline->cores[0], false);
    for (size_t i = 0; i < pipeline->core_count; i++) {
        decoder_deliver(pipeline->cores[i]->decoder);
        witness_end(pipeline->cores[i]->witness);
    }
    link->ended = true;
    if (pipeline->saved.any && !link->failed && publish_saved(pipeline))
        return;
    judge_capture(link, pipeline->cores[0]);
    /* The picked core comes last, since its snapshot takes the others' with it. */
    for (size_t i = pipeline->core_count; i--;) {
        struct core_pipeline *core = pipeline->cores[i];
        if (!core->in_range)
            profile_start_over(core->profile);
        profile_end(core->profile);
        if (core->options.ending)
            core->options.ending(link->output.context);
        core_close_window(core);
    }
}

/* The link's part of a message of trace. False if capture cannot begin. */
static bool take_trace(struct pipeline *pipeline, const uint8_t *bytes, size_t size)
{
    struct link *link = &pipeline->link;
    if (!pipeline->cores[0]->announced)
        core_publish(pipeline->cores[0]);
    if (!frames_findings(link->frames)->bytes) {
        pipeline->last_hurry = link->host_now;
        if (!core_begin(pipeline->cores[0]))
            return false;
    }
    link->last_arrival = link->host_now;
    for (size_t i = 0; i < pipeline->core_count; i++)
        profile_note_bytes(pipeline->cores[i]->profile, pipeline->cores[i]->past_range ? 0 : size);
    if (!core_link_is_all_etm(pipeline->cores[0])) {
        frames_feed(link->frames, bytes, size);
        core_search_link(pipeline->cores[0], bytes, size);
        return true;
    }
    /* A vain search for ITM packets costs more than following the instructions does. */
    core_search_link(pipeline->cores[0], bytes, size);
    if (core_link_is_all_etm(pipeline->cores[0]))
        frames_pass_over(link->frames, size);
    else
        frames_feed(link->frames, bytes, size);
    return true;
}

static void take_settings(struct pipeline *pipeline, const struct settings *changes)
{
    struct link *link = &pipeline->link;
    struct core_pipeline *first = pipeline->cores[0];
    const uint64_t mode = settings_get(changes, SETTING_MODE, 0);
    link->mode |= mode & (MODE_REPLAYED | MODE_SIMULATED);
    /* A pipe may have been silent for a while before it turned out to carry a recording. */
    if (mode & MODE_REPLAYED && !frames_findings(link->frames)->bytes)
        start_host_time(pipeline);
    if (mode & MODE_SIMULATED)
        diagnostics_set(&first->notices, "simulated", SEVERITY_NOTE,
                        "This trace is simulated: it comes from a virtual board, not from a real chip.");

    struct settings next = first->settings;
    settings_merge(&next, changes);
    settings_merge(&next, &first->options.overrides);
    const uint64_t framing = settings_get(&next, SETTING_FRAMING, FRAMING_AUTO);
    const uint64_t stream = settings_get(&next, SETTING_STREAM, 0);
    frames_choose(link->frames, framing <= FRAMING_OFLOW ? (enum framing)framing : FRAMING_AUTO,
                  stream <= STREAM_LAST_SOURCE ? (uint8_t)stream : 0);
    frames_prefer_core(link->frames, settings_has(&next, SETTING_CORE)
                                         ? 0
                                         : (uint8_t)settings_get(&next, SETTING_WANTED_CORE, 0));
}

/* Returns whether the window had ended by host time, at least so long ago. */
static bool end_host_window(struct pipeline *pipeline, uint64_t patience_ns)
{
    const struct link *link = &pipeline->link;
    const struct core_pipeline *first = pipeline->cores[0];
    if (!is_paced_by_host(first) || link->host_now < pipeline->host_window_end ||
        link->host_now - pipeline->host_window_end < patience_ns || !first->in_range || first->past_range)
        return false;
    pipeline->host_window_end = next_multiple(0, link->host_now, link->interval * 1e9);
    for (size_t i = pipeline->core_count; i--;)
        if (pipeline->cores[i]->in_range && !pipeline->cores[i]->past_range)
            core_end_host_window(pipeline->cores[i]);
    return true;
}

static void take_host_time(struct pipeline *pipeline, uint64_t time)
{
    struct link *link = &pipeline->link;
    struct core_pipeline *first = pipeline->cores[0];
    link->host_now = MAX_OF(link->host_now, MIN_OF(link->host_origin + MIN_OF(time, LONGEST), LONGEST));
    if (link->host_now >= link->host_end) {
        finish(pipeline);
        return;
    }
    if (link->host_now - pipeline->last_hurry >= HURRY_NS) {
        pipeline->last_hurry = link->host_now;
        frames_hurry(link->frames);
        for (size_t i = 0; i < pipeline->core_count; i++)
            core_hurry(pipeline->cores[i], link->host_now - link->last_arrival >= HURRY_NS);
    }
    if (!end_host_window(pipeline, core_window_patience(first)))
        core_publish_if_changed(first);
}

static void take_link(struct pipeline *pipeline, bool is_down, const char *why)
{
    struct link *link = &pipeline->link;
    for (size_t i = 0; i < pipeline->core_count; i++) {
        struct core_pipeline *core = pipeline->cores[i];
        if (is_down != link->is_down && !core->past_range &&
            (core->has_events || frames_findings(link->frames)->bytes))
            core_add_mark(core, is_down ? MARK_DISCONNECT : MARK_RECONNECT, core->now, 0);
        core->pause_is_shown &= is_down;
    }
    link->is_down = is_down;
    error_set(&link->fault, "%s", why);
    core_publish_if_changed(pipeline->cores[0]);
}

static void take_gap(struct link *link, enum gap_cause cause, uint64_t lost_bytes)
{
    link->ever_overran |= cause == GAP_PROBE;
    link->host_origin = cause == GAP_SEAM ? link->host_now : link->host_origin;
    if (frames_findings(link->frames)->bytes && cause == GAP_SEAM)
        frames_end(link->frames);
    else if (frames_findings(link->frames)->bytes)
        frames_gap(link->frames, cause, lost_bytes);
}

/* Acts on the link's part of a message. Returns how many of the cores it concerns, from the picked one on. */
static size_t take_for_link(struct pipeline *pipeline, const struct message *message)
{
    struct link *link = &pipeline->link;
    switch (message->type) {
    case MESSAGE_TRACE:
        return take_trace(pipeline, message->trace.bytes, message->trace.size) ? pipeline->core_count : 0;
    case MESSAGE_SETTINGS:
        take_settings(pipeline, &message->settings);
        return pipeline->core_count;
    case MESSAGE_GAP:
        core_break_instructions(pipeline->cores[0], true);
        take_gap(link, message->gap.cause, message->gap.lost_bytes);
        return pipeline->core_count;
    case MESSAGE_HOST_TIME:
        take_host_time(pipeline, message->host_ns);
        return 0;
    case MESSAGE_LINK:
        take_link(pipeline, message->link.is_down, message->link.why);
        return 0;
    case MESSAGE_SOURCE_NAME:
        text_copy(link->source, sizeof link->source, message->source_name);
        return 0;
    case MESSAGE_CHIP_NAME:
        text_copy(link->chip, sizeof link->chip, message->chip_name);
        return 0;
    case MESSAGE_SNAPSHOT_PIECE:
        snapshot_pieces_add(&pipeline->saved, &message->snapshot_piece);
        return 0;
    case MESSAGE_END:
        link->failed = message->end.failure && !error_set(&link->failure, "%s", message->end.failure);
        finish(pipeline);
        return 0;
    default:
        return 1;
    }
}

/* A file is read on for the other cores' ranges. A live source is not, since such a core may be silent. */
static bool is_over(struct pipeline *pipeline)
{
    const struct core_pipeline *first = pipeline->cores[0];
    const struct frames_findings *found = frames_findings(pipeline->link.frames);
    const bool is_file = timing_of(first) == TIMING_NONE;
    if (pipeline->link.failed ||
        (is_file && !found->ever_decoding && !first->has_events && found->noise_bytes >= NOISE_LIMIT))
        return true;
    if (!first->past_range || !first->options.other_cores.follow ||
        !(is_file || pipeline->link.mode & MODE_REPLAYED))
        return first->past_range;
    if (pipeline->core_count == 1) /* a stream with few bytes so far is judged now, or never */
        frames_hurry(pipeline->link.frames);
    for (size_t i = 1; i < pipeline->core_count; i++)
        if (!pipeline->cores[i]->past_range)
            return false;
    return true;
}

bool pipeline_feed(struct pipeline *pipeline, const struct message *message)
{
    /* No source sends a second core's messages or a second stream yet; a later release's are skipped. */
    const size_t concerned = message->core || message->stream ? 0 : take_for_link(pipeline, message);
    for (size_t i = 0; i < concerned; i++)
        if (!pipeline->cores[i]->past_range)
            core_take(pipeline->cores[i], message);
    /* A window ends with a sweep, so that its sums are of the same time as its trace and its polls. */
    if (concerned && message->type == MESSAGE_SWEEP)
        end_host_window(pipeline, 0);
    if (!pipeline->link.ended && is_over(pipeline))
        finish(pipeline);
    return !pipeline->link.ended;
}

bool pipeline_succeeded(const struct pipeline *pipeline, struct error *error)
{
    if (pipeline->link.failed)
        *error = pipeline->link.failure;
    return !pipeline->link.failed;
}
