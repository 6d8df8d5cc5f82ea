/* Says what state capture is in, and sends out snapshots. */
#include "probe/base/host.h"
#include "probe/base/text.h"
#include "src/pipeline/core_pipeline.h"
#include "src/pipeline/input_diagnostics.h"

#include <string.h>

static void explain_etm_alone(const struct core_pipeline *core, struct error *why)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    char where[32] = "";
    for (unsigned stream = 1; stream < STREAM_COUNT && found->framing != FRAMING_ITM; stream++)
        if (found->content[stream] == STREAM_FOREIGN)
            snprintf(where, sizeof where, where[0] ? " in its frames" : " on stream %u", stream);
    error_set(why, "%s has an ETM's trace%s, and no ITM trace. itmtop instructions lists it.",
              core->link->source, where);
}

void core_explain_silence(const struct core_pipeline *core, struct error *why)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    if (!found->bytes && core->link->ever_overran)
        error_set(
            why,
            "Trace reaches %s faster than it can be fetched, so none of it can be trusted. Give a lower "
            "--baud, or give the probe a USB port of its own.",
            core->link->source);
    else if (core_has_instructions(core))
        explain_etm_alone(core, why);
    else
        input_diagnostics_explain_silence(why, found, &core->settings, core->link->source, core->link->ended);
}

static enum capture_state find_state(const struct core_pipeline *core, struct error *status)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    /* Polls beside trace must not hide that it is noise. */
    const bool is_polled = core->last_polled && core->link->host_now - core->last_polled <= SILENCE_NS;
    *status = (struct error){0};
    if (core->link->ended) {
        if (core->link->failed)
            *status = core->link->failure;
        return CAPTURE_ENDED;
    }
    if (timing_of(core) == TIMING_NONE || core->link->mode & MODE_REPLAYED)
        return CAPTURE_REPLAY;
    if (core->link->is_down)
        error_set(status, "%s", core->link->fault.message);
    else if (core->halted)
        return CAPTURE_HALTED;
    else if (is_polled && (!found->noisy || diagnostics_has(&core->notices, "polling")))
        return CAPTURE_LIVE;
    else if (!found->decoding && !core_has_instructions(core) && (!found->ever_decoding || found->noisy))
        core_explain_silence(core, status);
    else if (core->link->host_now - core->link->last_arrival > SILENCE_NS)
        error_set(status,
                  "Trace stopped coming at %.1f s. The core may be halted, asleep or reset, or the firmware "
                  "may have taken the SWO pin for another use.",
                  (double)core->link->last_arrival / 1e9);
    return status->message[0] ? CAPTURE_WAITING : CAPTURE_LIVE;
}

static bool is_stalled(const struct core_pipeline *core)
{
    return core->link->is_down || core->link->host_now > SILENCE_NS;
}

/* Only the picked core's snapshots go out. Each takes the latest of the other cores' with it. */
static void hand_over(const struct core_pipeline *core, struct snapshot *snapshot, double due)
{
    struct link *link = core->link;
    if (core->index) {
        snapshot_release(link->other_cores[core->index - 1]);
        link->other_cores[core->index - 1] = snapshot;
        return;
    }
    for (size_t i = 0; i < OTHER_CORE_LIMIT && link->other_cores[i]; i++)
        snapshot->other_cores[i] = snapshot_retain(link->other_cores[i]);
    link->output.publish(link->output.context, snapshot, due);
}

void core_publish(struct core_pipeline *core)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    struct snapshot *header = &core->header;
    struct error status;
    header->state = find_state(core, &status);
    text_copy(header->status, sizeof header->status, status.message);
    memcpy(header->source, core->link->source, sizeof header->source);
    memcpy(header->chip, core->link->chip, sizeof header->chip);
    header->stalled = is_stalled(core);
    header->has_trace = core->has_events;
    header->settings = core->settings;
    settings_set(&header->settings, SETTING_FRAMING, found->framing);
    const uint8_t stream =
        core->index ? (uint8_t)settings_get(&core->settings, SETTING_STREAM, 0) : found->stream;
    settings_set(&header->settings, SETTING_STREAM, stream);
    if (stream && frames_cores_before(found, STREAM_COUNT) > 1)
        settings_set(&header->settings, SETTING_CORE, frames_cores_before(found, stream));
    settings_set(&header->settings, SETTING_MODE, core->link->mode);
    const struct witness_findings *timebase = witness_findings(core->witness);
    if (timebase->prescaler > 1)
        settings_set(&header->settings, SETTING_PRESCALER, timebase->prescaler);
    if (timebase->bias_change)
        settings_set(&header->settings, SETTING_TIMESTAMP_BIAS, timebase->bias_change > 0);

    const double clock = clock_of(core), interval = core->link->interval;
    const bool by_host = is_paced_by_host(core);
    const double due =
        by_host ? (double)core->link->host_now / 1e9
                : (double)(core->now - MIN_OF(core_origin(core), core->now)) / pacing_clock_of(core);
    const bool in_seconds = by_host || clock > 0;
    header->due = due;
    header->interval =
        (struct duration){interval * pacing_clock_of(core), in_seconds ? interval : -1, FIGURE_EXACT, 0};
    header->elapsed = (struct duration){(double)core->now,
                                        by_host     ? due
                                        : clock > 0 ? (double)core->now / clock
                                                    : -1,
                                        by_host || core->now ? FIGURE_EXACT : FIGURE_UNKNOWN, 0};

    input_diagnostics_add(&core->notices, found, &core->settings);
    if (core->options.has_second_core && frames_cores_before(found, STREAM_COUNT) == 2)
        diagnostics_withdraw(&core->notices, "several-streams");
    core->announced = true;
    core_share_faults(core, header);
    screen_history_share(core->screen_history, core->now, header);
    struct snapshot *snapshot =
        snapshot_builder_make(core->snapshot_builder, header, core->profile, &core->notices);
    instrument_set_share(core->instruments, snapshot);
    core_share_kernel(core, snapshot);
    core_share_stacks(core, snapshot);
    core_share_instructions(core, snapshot);
    hand_over(core, snapshot, by_host && !(core->link->mode & MODE_REPLAYED) ? 0 : due);
}

void core_publish_if_changed(struct core_pipeline *core)
{
    struct error status;
    const enum capture_state state = find_state(core, &status);
    const size_t compared = sizeof core->header.status / 2;
    if (!core->announced || state != core->header.state ||
        (state == CAPTURE_WAITING && is_stalled(core) != core->header.stalled) ||
        strncmp(status.message, core->header.status, compared) != 0)
        core_publish(core);
}

void core_close_window(struct core_pipeline *core)
{
    core_note_facts(core);
    profile_close_window(core->profile);
    stack_log_close_window(&core->stacks);
    stack_log_close_window(&core->waits);
    instrument_set_close_window(core->instruments, core->now);
    core_close_instructions(core);
    core->header.windows++;
    if (core->has_events)
        screen_history_close_window(core->screen_history, &core->notices);
    core_check_firmware(core);
    core_publish(core);
}
