#include "src/pipeline/pipeline.h"

#include "probe/base/host.h"
#include "probe/base/text.h"
#include "src/pipeline/build_remap.h"
#include "src/pipeline/core_pipeline.h"

#include <math.h>
#include <stdlib.h>

/* How long bytes may wait for more evidence before they are judged as they are. */
#define HURRY_NS (250 * NS_PER_MS)
/* A file that shows no trace in this many bytes is refused without reading the rest. */
#define NOISE_LIMIT (UINT64_C(4) << 20)

static void start_host_time(struct pipeline *pipeline)
{
    const double interval = pipeline->options.interval;
    pipeline->host_now = pipeline->last_hurry = 0;
    pipeline->host_window_end = interval > 0 ? (uint64_t)(interval * 1e9) : NEVER;
}

struct pipeline *pipeline_new(const struct pipeline_options *options, struct pipeline_output output)
{
    struct pipeline *pipeline = must_calloc(1, sizeof *pipeline);
    pipeline->options = *options;
    pipeline->output = output;
    pipeline->witness = witness_new((struct event_sink){pipeline_take_events, pipeline});
    pipeline->decoder =
        decoder_new((struct event_sink){witness_take, pipeline->witness}, options->sink.every_packet);
    pipeline->frames = frames_new(pipeline->decoder);
    pipeline->profile = profile_new();
    pipeline->snapshot_builder = snapshot_builder_new();
    pipeline->in_range = options->from.amount == 0;
    pipeline->to = pipeline->window_end = pipeline->host_end = NEVER;
    start_host_time(pipeline);
    frames_tap(pipeline->frames, options->tapped_stream, options->tap);
    pipeline_connect_steps(pipeline);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    free(pipeline->saved.whole.bytes);
    instrument_set_free(pipeline->instruments);
    screen_history_free(pipeline->screen_history);
    snapshot_builder_free(pipeline->snapshot_builder);
    profile_free(pipeline->profile);
    frames_free(pipeline->frames);
    decoder_free(pipeline->decoder);
    witness_free(pipeline->witness);
    free(pipeline);
}

struct diagnostic_list *pipeline_notices(struct pipeline *pipeline)
{
    return &pipeline->notices;
}

void pipeline_show_recording(struct pipeline *pipeline, bool recording)
{
    pipeline->mode = (pipeline->mode & ~(uint64_t)MODE_RECORDING) | (recording ? MODE_RECORDING : 0);
    if (pipeline->announced && !pipeline->ended)
        pipeline_publish(pipeline);
}

bool pipeline_has_trace(const struct pipeline *pipeline)
{
    return pipeline->has_events;
}

static void explain_silence(struct pipeline *pipeline, const struct frames_findings *found)
{
    struct error why;
    pipeline_explain_silence(pipeline, &why);
    const bool cut_short = timing_of(pipeline) == TIMING_LIVE && pipeline->options.duration.amount > 0 &&
                           pipeline->host_now < SILENCE_NS && !found->noisy;
    error_set(&pipeline->failure, "%s%s", why.message,
              cut_short ? " Or give a longer --duration: it includes connecting and set-up." : "");
}

static void finish(struct pipeline *pipeline)
{
    const struct frames_findings *found = frames_findings(pipeline->frames);
    frames_end(pipeline->frames);
    decoder_deliver(pipeline->decoder);
    witness_end(pipeline->witness);
    pipeline->ended = true;
    if (pipeline->saved.any && !pipeline->failed && pipeline_publish_saved(pipeline))
        return;
    pipeline->has_events |= pipeline->options.tapped_stream && found->tapped;
    /* The user has said that it is trace, and gets a report however little of it could be read. */
    if (!pipeline->has_events && pipeline->in_range &&
        settings_get(&pipeline->settings, SETTING_FRAMING, FRAMING_AUTO) &&
        profile_sums_so_far(pipeline->profile).losses.skipped_bytes) {
        pipeline->has_events = true;
        diagnostics_set(&pipeline->notices, "noise", SEVERITY_WARNING,
                        "No run of valid packets was found. Check the baud rate.");
    }
    if (!pipeline->failed && !pipeline->has_events) {
        pipeline->failed = true;
        if (found->ever_decoding && (!pipeline->in_range || pipeline->past_range))
            error_set(&pipeline->failure,
                      "No packet lies in the range of --time; the trace was read up to cycle %.0f.",
                      (double)pipeline->now);
        else if (pipeline->halted)
            error_set(&pipeline->failure,
                      "The core was halted all the time. Let it run in the debugger, or reset it.");
        else if (pipeline->link_is_down && !found->bytes)
            error_set(&pipeline->failure, "%s", pipeline->link_fault.message);
        else
            explain_silence(pipeline, found);
    }
    if (!pipeline->in_range)
        profile_start_over(pipeline->profile);
    profile_end(pipeline->profile);
    if (pipeline->options.ending)
        pipeline->options.ending(pipeline->output.context);
    pipeline_close_window(pipeline);
}

static void take_trace(struct pipeline *pipeline, const uint8_t *bytes, size_t size)
{
    if (!pipeline->announced)
        pipeline_publish(pipeline);
    const struct frames_findings *found = frames_findings(pipeline->frames);
    if (!found->bytes) {
        pipeline->last_hurry = pipeline->host_now;
        if (!pipeline_fix_range(pipeline))
            return;
        pipeline_rebase_steps(pipeline); /* a recording's firmware has come by now */
        if (pipeline->in_range)
            pipeline_start_range(pipeline);
    }
    pipeline->last_arrival = pipeline->host_now;
    profile_note_bytes(pipeline->profile, size);

    frames_feed(pipeline->frames, bytes, size);
    decoder_deliver(pipeline->decoder);
    pipeline_note_arrival(pipeline, size);
    if (timing_of(pipeline) == TIMING_NONE && !found->ever_decoding && found->noise_bytes >= NOISE_LIMIT)
        finish(pipeline);
}

static void take_mode(struct pipeline *pipeline, uint64_t mode)
{
    pipeline->mode |= mode & (MODE_REPLAYED | MODE_SIMULATED);
    /* A pipe may have been silent for a while before it turned out to carry a recording. */
    if (mode & MODE_REPLAYED && !frames_findings(pipeline->frames)->bytes)
        start_host_time(pipeline);
    if (mode & MODE_SIMULATED)
        diagnostics_set(&pipeline->notices, "simulated", SEVERITY_NOTE,
                        "This trace is simulated: it comes from a virtual board, not from a real chip.");
}

/* Whether the events so far must be counted before such a change takes effect. */
static bool changes_the_counting(const struct settings *before, const struct settings *after)
{
    for (enum setting key = 0; key < SETTING_COUNT; key++)
        if (key != SETTING_SAMPLE_PERIOD &&
            settings_get(before, key, UINT64_MAX) != settings_get(after, key, UINT64_MAX))
            return true;
    return false;
}

/* A window has one clock, so it ends where the clock changes. */
static void take_clock(struct pipeline *pipeline, uint64_t clock_hz)
{
    const uint64_t before = settings_get(&pipeline->settings, SETTING_CLOCK_HZ, 0);
    if (!before || clock_hz == before || !pipeline->has_events)
        return;
    pipeline_add_mark(pipeline, MARK_CLOCK, pipeline->now, clock_hz);
    pipeline_close_window(pipeline);
}

static void take_settings(struct pipeline *pipeline, const struct settings *changes)
{
    struct settings *settings = &pipeline->settings, next = *settings;
    const uint64_t counters = settings_get(settings, SETTING_COUNTERS, UINT64_MAX),
                   clock_hz = (uint64_t)clock_of(pipeline);
    settings_merge(&next, changes);
    settings_merge(&next, &pipeline->options.overrides);
    const bool was_measured = settings_get(settings, SETTING_MEASURED_CLOCK_HZ, 0);
    if (!was_measured || settings_has(changes, SETTING_CLOCK_HZ))
        pipeline->stated_hz = settings_get(&next, SETTING_CLOCK_HZ, 0);
    const uint64_t measured_hz = settings_get(&next, SETTING_MEASURED_CLOCK_HZ, 0);
    /* On a replay, --clock is the user's answer to that. */
    if (measured_hz &&
        !(pipeline->mode & MODE_REPLAYED && settings_has(&pipeline->options.overrides, SETTING_CLOCK_HZ)))
        settings_set(&next, SETTING_CLOCK_HZ,
                     measured_hz == MEASURED_CLOCK_UNKNOWN || measured_hz > FASTEST_CLOCK_HZ ? 0
                                                                                             : measured_hz);
    else if (was_measured && pipeline->stated_hz)
        settings_set(&next, SETTING_CLOCK_HZ, pipeline->stated_hz);
    if (changes_the_counting(settings, &next))
        pipeline_take_all(pipeline);
    take_clock(pipeline, settings_get(&next, SETTING_CLOCK_HZ, 0));
    *settings = next;
    take_mode(pipeline, settings_get(changes, SETTING_MODE, 0));

    const uint64_t framing = settings_get(settings, SETTING_FRAMING, FRAMING_AUTO);
    const uint64_t stream = settings_get(settings, SETTING_STREAM, 0);
    frames_choose(pipeline->frames, framing <= FRAMING_OFLOW ? (enum framing)framing : FRAMING_AUTO,
                  stream <= STREAM_LAST_SOURCE ? (uint8_t)stream : 0);
    frames_prefer_core(pipeline->frames, settings_has(settings, SETTING_CORE)
                                             ? 0
                                             : (uint8_t)settings_get(settings, SETTING_WANTED_CORE, 0));
    decoder_deliver(pipeline->decoder);
    decoder_set_timebase(pipeline->decoder,
                         (uint32_t)MIN_OF(settings_get(settings, SETTING_PRESCALER, 1), 64),
                         settings_get(settings, SETTING_TIMESTAMP_BIAS, 1) != 0);
    witness_configure(pipeline->witness, settings);
    witness_await_host(pipeline->witness, timing_of(pipeline) != TIMING_NONE && clock_of(pipeline) > 0);
    profile_configure(pipeline->profile, settings);
    if (counters != settings_get(settings, SETTING_COUNTERS, UINT64_MAX))
        pipeline_alert_instruments(pipeline);
    if (settings_has(changes, SETTING_CLOCK_HZ) || clock_hz != (uint64_t)clock_of(pipeline))
        pipeline_rebase_steps(pipeline);
}

static void take_host_time(struct pipeline *pipeline, uint64_t time)
{
    pipeline->host_now = MAX_OF(pipeline->host_now, MIN_OF(time, LONGEST));
    if (pipeline->host_now >= pipeline->host_end) {
        finish(pipeline);
        return;
    }
    if (pipeline->host_now - pipeline->last_hurry >= HURRY_NS) {
        const bool is_silent = pipeline->host_now - pipeline->last_arrival >= HURRY_NS;
        pipeline->last_hurry = pipeline->host_now;
        frames_hurry(pipeline->frames);
        decoder_deliver(pipeline->decoder);
        pipeline_measure_ticks(pipeline);
        witness_hurry(pipeline->witness, is_silent);
        reader_feedback_report(&pipeline->feedback, pipeline->profile, frames_findings(pipeline->frames),
                               witness_held_bytes(pipeline->witness),
                               (struct request_outlet){pipeline->output.request, pipeline->output.context});
    }
    if (is_paced_by_host(pipeline) && pipeline->host_now >= pipeline->host_window_end && pipeline->in_range &&
        !pipeline->past_range) {
        pipeline->host_window_end =
            pipeline_next_multiple(0, pipeline->host_now, pipeline->options.interval * 1e9);
        /* While the core stands still or the link is down, the window that led up to that stays on show. */
        const bool paused = pipeline->halted || (pipeline->link_is_down && pipeline->has_events);
        if (paused && pipeline->pause_is_shown)
            pipeline_publish(pipeline);
        else
            pipeline_close_window(pipeline);
        pipeline->pause_is_shown = paused;
    } else {
        pipeline_publish_if_changed(pipeline);
    }
}

static void take_mark(struct pipeline *pipeline, enum mark_kind mark)
{
    pipeline->pause_is_shown &= pipeline->halted;
    pipeline->last_arrival = pipeline->host_now;
    pipeline_add_mark(pipeline, mark, pipeline->now, 0);
    pipeline_publish_if_changed(pipeline);
}

static void take_halt(struct pipeline *pipeline, bool halted)
{
    /* A recording repeats the last halt or resumption in each chunk. */
    if (halted == pipeline->halted)
        return;
    pipeline->halted = halted;
    take_mark(pipeline, halted ? MARK_HALT : MARK_RESUME);
}

static void take_link(struct pipeline *pipeline, bool is_down, const char *why)
{
    const bool was_capturing = pipeline->has_events || frames_findings(pipeline->frames)->bytes;
    if (was_capturing && is_down != pipeline->link_is_down)
        pipeline_add_mark(pipeline, is_down ? MARK_DISCONNECT : MARK_RECONNECT, pipeline->now, 0);
    pipeline->link_is_down = is_down;
    error_set(&pipeline->link_fault, "%s", why);
    pipeline->pause_is_shown &= is_down;
    pipeline_publish_if_changed(pipeline);
}

static void take_polled(struct pipeline *pipeline, const struct polled *samples)
{
    if (!pipeline->in_range)
        return;
    struct polled polled = *samples;
    pipeline_find_sleep(pipeline, &polled);
    profile_take_polled(pipeline->profile, &polled);
    pipeline->last_polled = MAX_OF(pipeline->host_now, 1);
    pipeline->has_events = true;
}

void pipeline_set_image(struct pipeline *pipeline, uint16_t image)
{
    struct image_store *store = pipeline->options.store;
    frames_hurry(pipeline->frames);
    pipeline_take_all(pipeline);
    if (pipeline->past_range)
        return;
    profile_set_image(pipeline->profile, image);
    build_remap(pipeline->profile, pipeline->snapshot_builder,
                image_store_firmware(store, pipeline->header.image), image_store_firmware(store, image));
    reader_feedback_forget_names(&pipeline->feedback);
    pipeline->header.image = image;
    pipeline->events_checked = 0;
    pipeline_rebase_steps(pipeline);
}

static void take_notice(struct pipeline *pipeline, const char *code, const char *text, bool is_warning)
{
    if (!text) {
        diagnostics_withdraw(&pipeline->notices, code);
        return;
    }
    if (strcmp(code, "swo-timestamps") == 0)
        witness_ignore_timestamps(pipeline->witness);
    diagnostics_set(&pipeline->notices, code, is_warning ? SEVERITY_WARNING : SEVERITY_NOTE, "%s", text);
}

static void take_gap(struct pipeline *pipeline, enum gap_cause cause, uint64_t lost_bytes)
{
    pipeline->arrivals.is_open = pipeline->arrivals.awaits_decoding = false;
    pipeline->ever_overran |= cause == GAP_PROBE;
    if (!frames_findings(pipeline->frames)->bytes)
        return;
    if (cause == GAP_SEAM)
        frames_end(pipeline->frames);
    else
        frames_gap(pipeline->frames, cause, lost_bytes);
    decoder_deliver(pipeline->decoder);
    witness_end(pipeline->witness);
    if (cause == GAP_RING && !pipeline->past_range)
        profile_note_drop(pipeline->profile, MIN_OF(lost_bytes, LONGEST));
    if (cause == GAP_SEAM)
        profile_end(pipeline->profile);
    if (cause != GAP_PROBE && cause != GAP_RING)
        reader_feedback_start_over(&pipeline->feedback, pipeline->profile, frames_findings(pipeline->frames));
}

/* It was read at the time of the last one, and is worth something only once the trace up to then is taken. */
static void take_current_task(struct pipeline *pipeline, uint32_t id)
{
    if (frames_findings(pipeline->frames)->decoding &&
        witness_passed(pipeline->witness) >= pipeline->events_at_offer)
        profile_offer_task(pipeline->profile, id);
    pipeline->events_at_offer = witness_taken(pipeline->witness);
}

static void take_message(struct pipeline *pipeline, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_TRACE:
        take_trace(pipeline, message->trace.bytes, message->trace.size);
        break;
    case MESSAGE_SETTINGS:
        take_settings(pipeline, &message->settings);
        break;
    case MESSAGE_HOST_TIME:
        take_host_time(pipeline, message->host_ns);
        break;
    case MESSAGE_GAP:
        take_gap(pipeline, message->gap.cause, message->gap.lost_bytes);
        break;
    case MESSAGE_LINK:
        take_link(pipeline, message->link.is_down, message->link.why);
        break;
    case MESSAGE_SOURCE_NAME:
        text_copy(pipeline->header.source, sizeof pipeline->header.source, message->source_name);
        break;
    case MESSAGE_CHIP_NAME:
        text_copy(pipeline->header.chip, sizeof pipeline->header.chip, message->chip_name);
        break;
    case MESSAGE_TASK_NAME:
        profile_name_task(pipeline->profile, message->task_name.task, message->task_name.name);
        break;
    case MESSAGE_TASK_PRIORITY:
        task_roster_prioritize(profile_tasks(pipeline->profile), message->task_priority.task,
                               (int32_t)message->task_priority.priority);
        break;
    case MESSAGE_VARIABLE:
    case MESSAGE_ENUMERATOR:
        if (instrument_set_watch(pipeline->instruments, message))
            pipeline_alert_instruments(pipeline);
        break;
    case MESSAGE_NOTICE:
        take_notice(pipeline, message->notice.code, message->notice.text, message->notice.is_warning);
        break;
    case MESSAGE_END:
        pipeline->failed = message->end.failure && !error_set(&pipeline->failure, "%s", message->end.failure);
        finish(pipeline);
        break;
    case MESSAGE_VECTOR:
        snapshot_builder_note_vector(pipeline->snapshot_builder, message->vector.exception,
                                     message->vector.handler, message->vector.priority);
        pipeline_rebase_steps(pipeline);
        break;
    case MESSAGE_HALT:
        take_halt(pipeline, message->halted);
        break;
    case MESSAGE_MARK:
        take_mark(pipeline, message->mark);
        break;
    case MESSAGE_POLLED:
        take_polled(pipeline, message->polled);
        break;
    case MESSAGE_CURRENT_TASK:
        take_current_task(pipeline, message->current_task);
        break;
    case MESSAGE_SNAPSHOT_PIECE:
        snapshot_pieces_add(&pipeline->saved, &message->snapshot_piece);
        break;
    case MESSAGE_IMAGE_PIECE: /* the session reads these two, and calls pipeline_set_image() */
    case MESSAGE_BUILD:
    case MESSAGE_UNKNOWN:
    case MESSAGE_TYPE_COUNT:
        break;
    }
}

bool pipeline_feed(struct pipeline *pipeline, const struct message *message)
{
    if (!message->core && !message->stream)
        take_message(pipeline, message);
    if (!pipeline->ended && (pipeline->past_range || pipeline->failed))
        finish(pipeline);
    return !pipeline->ended;
}

bool pipeline_succeeded(const struct pipeline *pipeline, struct error *error)
{
    if (pipeline->failed)
        *error = pipeline->failure;
    return !pipeline->failed;
}
