/* Says what state capture is in, and sends out snapshots. */
#include "probe/base/host.h"
#include "probe/base/text.h"
#include "src/pipeline/elf_check.h"
#include "src/pipeline/input_diagnostics.h"
#include "src/pipeline/core_pipeline.h"

#include <string.h>

void pipeline_explain_silence(const struct pipeline *pipeline, struct error *why)
{
    const struct frames_findings *found = frames_findings(pipeline->frames);
    if (!found->bytes && pipeline->ever_overran)
        error_set(
            why,
            "Trace reaches %s faster than it can be fetched, so none of it can be trusted. Give a lower "
            "--baud, or give the probe a USB port of its own.",
            pipeline->header.source);
    else
        input_diagnostics_explain_silence(why, found, &pipeline->settings, pipeline->header.source,
                                          pipeline->ended);
}

static enum capture_state find_state(const struct pipeline *pipeline, struct error *status)
{
    const struct frames_findings *found = frames_findings(pipeline->frames);
    /* Polls beside trace must not hide that it is noise. */
    const bool is_polled = pipeline->last_polled && pipeline->host_now - pipeline->last_polled <= SILENCE_NS;
    *status = (struct error){0};
    if (pipeline->ended) {
        if (pipeline->failed)
            *status = pipeline->failure;
        return CAPTURE_ENDED;
    }
    if (timing_of(pipeline) == TIMING_NONE || pipeline->mode & MODE_REPLAYED)
        return CAPTURE_REPLAY;
    if (pipeline->link_is_down)
        error_set(status, "%s", pipeline->link_fault.message);
    else if (pipeline->halted)
        return CAPTURE_HALTED;
    else if (is_polled && (!found->noisy || diagnostics_has(&pipeline->notices, "polling")))
        return CAPTURE_LIVE;
    else if (!found->decoding && (!found->ever_decoding || found->noisy))
        pipeline_explain_silence(pipeline, status);
    else if (pipeline->host_now - pipeline->last_arrival > SILENCE_NS)
        error_set(status,
                  "Trace stopped coming at %.1f s. The core may be halted, asleep or reset, or the firmware "
                  "may have taken the SWO pin for another use.",
                  (double)pipeline->last_arrival / 1e9);
    return status->message[0] ? CAPTURE_WAITING : CAPTURE_LIVE;
}

static bool is_stalled(const struct pipeline *pipeline)
{
    return pipeline->link_is_down || pipeline->host_now > SILENCE_NS;
}

void pipeline_publish(struct pipeline *pipeline)
{
    const struct frames_findings *found = frames_findings(pipeline->frames);
    struct snapshot *header = &pipeline->header;
    struct error status;
    header->state = find_state(pipeline, &status);
    text_copy(header->status, sizeof header->status, status.message);
    header->stalled = is_stalled(pipeline);
    header->has_trace = pipeline->has_events;
    header->settings = pipeline->settings;
    settings_set(&header->settings, SETTING_FRAMING, found->framing);
    settings_set(&header->settings, SETTING_STREAM, found->stream);
    if (found->stream && frames_cores_before(found, STREAM_COUNT) > 1)
        settings_set(&header->settings, SETTING_CORE, frames_cores_before(found, found->stream));
    settings_set(&header->settings, SETTING_MODE, pipeline->mode);
    const struct witness_findings *timebase = witness_findings(pipeline->witness);
    if (timebase->prescaler > 1)
        settings_set(&header->settings, SETTING_PRESCALER, timebase->prescaler);
    if (timebase->bias_change)
        settings_set(&header->settings, SETTING_TIMESTAMP_BIAS, timebase->bias_change > 0);

    const double clock = clock_of(pipeline), interval = pipeline->options.interval;
    const bool by_host = is_paced_by_host(pipeline);
    const double due =
        by_host ? (double)pipeline->host_now / 1e9
                : (double)(pipeline->now - MIN_OF(pipeline->from, pipeline->now)) / pacing_clock_of(pipeline);
    const bool in_seconds = by_host || clock > 0;
    header->due = due;
    for (size_t id = 0; id < STREAM_COUNT; id++)
        header->itm_streams[id] = found->content[id] == STREAM_ITM;
    header->interval =
        (struct duration){interval * pacing_clock_of(pipeline), in_seconds ? interval : -1, FIGURE_EXACT, 0};
    header->elapsed = (struct duration){(double)pipeline->now,
                                        by_host     ? due
                                        : clock > 0 ? (double)pipeline->now / clock
                                                    : -1,
                                        by_host || pipeline->now ? FIGURE_EXACT : FIGURE_UNKNOWN, 0};

    input_diagnostics_add(&pipeline->notices, found, &pipeline->settings);
    pipeline->announced = true;
    screen_history_share(pipeline->screen_history, pipeline->now, header);
    struct snapshot *snapshot =
        snapshot_builder_snapshot(pipeline->snapshot_builder, header, pipeline->profile, &pipeline->notices);
    instrument_set_share(pipeline->instruments, snapshot);
    pipeline->output.publish(pipeline->output.context, snapshot,
                             by_host && !(pipeline->mode & MODE_REPLAYED) ? 0 : due);
}

void pipeline_publish_if_changed(struct pipeline *pipeline)
{
    struct error status;
    const enum capture_state state = find_state(pipeline, &status);
    const size_t compared = sizeof pipeline->header.status / 2;
    if (!pipeline->announced || state != pipeline->header.state ||
        (state == CAPTURE_WAITING && is_stalled(pipeline) != pipeline->header.stalled) ||
        strncmp(status.message, pipeline->header.status, compared) != 0)
        pipeline_publish(pipeline);
}

void pipeline_close_window(struct pipeline *pipeline)
{
    pipeline_note_facts(pipeline);
    profile_close_window(pipeline->profile);
    instrument_set_close_window(pipeline->instruments, pipeline->now);
    pipeline->header.windows++;
    if (pipeline->has_events)
        screen_history_close_window(pipeline->screen_history, &pipeline->notices);
    pipeline_check_firmware(pipeline);
    pipeline_publish(pipeline);
}

bool pipeline_publish_saved(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    const bool needs_trace = options->sink.take || options->tap.take || options->from.amount > 0 ||
                             options->to.amount > 0 || options->duration.amount > 0;
    const struct snapshot *snapshot = needs_trace ? NULL : snapshot_pieces_join(&pipeline->saved);
    if (needs_trace)
        error_set(&pipeline->failure,
                  "%s is a saved snapshot, which holds figures and no trace, so it can be neither listed nor "
                  "cut to a time. Make a recording with -o for that.",
                  pipeline->header.source);
    else if (!snapshot)
        error_set(&pipeline->failure, "The snapshot in %s is cut short or damaged. Copy it again.",
                  pipeline->header.source);
    pipeline->failed = !snapshot;
    pipeline->has_events = snapshot;
    if (!snapshot)
        return false;
    if (options->store)
        elf_check_saved(options->store, &snapshot->total);
    if (options->ending)
        options->ending(pipeline->output.context);
    pipeline->output.publish(pipeline->output.context, snapshot, 0);
    return true;
}
