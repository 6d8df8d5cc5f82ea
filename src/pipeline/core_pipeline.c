/* Acts on the messages that concern one core. */
#include "src/pipeline/core_pipeline.h"

#include "src/log/log_text.h"
#include "src/pipeline/build_remap.h"

#include <stdlib.h>

struct core_pipeline *core_new(struct link *link, size_t index, const struct pipeline_options *options)
{
    struct core_pipeline *core = must_calloc(1, sizeof *core);
    core->link = link;
    core->index = index;
    core->options = *options;
    core->witness = witness_new((struct event_sink){core_take_events, core});
    core->decoder = decoder_new((struct event_sink){witness_take, core->witness}, options->sink.every_packet);
    core->profile = profile_new();
    core->snapshot_builder = snapshot_builder_new();
    core->awaits_anchor = options->resumption.offset;
    core->in_range = options->from.amount == 0 && !core->awaits_anchor;
    profile_faults(core->profile)->is_muted = !core->in_range;
    core->to = core->window_end = NEVER;
    core_connect_steps(core);
    return core;
}

void core_free(struct core_pipeline *core)
{
    core_free_instructions(core);
    instrument_set_free(core->instruments);
    screen_history_free(core->screen_history);
    snapshot_builder_free(core->snapshot_builder);
    kernel_log_free(core->kernel_log);
    log_text_free(core->log);
    stack_log_free(&core->stacks);
    stack_log_free(&core->waits);
    profile_free(core->profile);
    decoder_free(core->decoder);
    witness_free(core->witness);
    free(core);
}

bool core_begin(struct core_pipeline *core)
{
    if (core->has_begun)
        return true;
    if (!core_fix_range(core))
        return false;
    core->has_begun = true;
    core_rebase_steps(core); /* a recording's firmware has come by now */
    core_enrol_async_tasks(core, false);
    if (core->in_range)
        core_start_range(core);
    return true;
}

void core_hurry(struct core_pipeline *core, bool is_silent)
{
    const struct link *link = core->link;
    decoder_deliver(core->decoder);
    core_measure_ticks(core);
    witness_hurry(core->witness, is_silent);
    /* The reader has set up only the picked core. */
    if (!core->index)
        reader_feedback_report(&core->feedback, core->profile, frames_findings(link->frames),
                               witness_held_bytes(core->witness), link->output);
    core_ask_for_wakes(core);
    core_hurry_instructions(core);
    const struct match_evidence matches = instrument_set_findings(core->instruments)->evidence;
    if (!core->index && matches.exception && link->output.request)
        link->output.request(link->output.context,
                             &(struct request){.kind = REQUEST_MATCHES, .matches = matches});
}

/* While the core stands still or the link is down, the window that led up to that stays on show. */
void core_end_host_window(struct core_pipeline *core)
{
    const bool paused = core->halted || (core->link->is_down && core->has_events);
    if (paused && core->pause_is_shown)
        core_publish(core);
    else
        core_close_window(core);
    core->pause_is_shown = paused;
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
static void take_clock(struct core_pipeline *core, uint64_t clock_hz)
{
    const uint64_t before = settings_get(&core->settings, SETTING_CLOCK_HZ, 0);
    if (!before || clock_hz == before || !core->has_events)
        return;
    core_add_mark(core, MARK_CLOCK, core->now, clock_hz);
    core_close_window(core);
}

static void take_settings(struct core_pipeline *core, const struct settings *changes)
{
    struct settings *settings = &core->settings, next = *settings;
    const uint64_t counters = settings_get(settings, SETTING_COUNTERS, UINT64_MAX),
                   clock_hz = (uint64_t)clock_of(core);
    settings_merge(&next, changes);
    settings_merge(&next, &core->options.overrides);
    const bool was_measured = settings_get(settings, SETTING_MEASURED_CLOCK_HZ, 0);
    if (!was_measured || settings_has(changes, SETTING_CLOCK_HZ))
        core->stated_hz = settings_get(&next, SETTING_CLOCK_HZ, 0);
    const uint64_t measured_hz = settings_get(&next, SETTING_MEASURED_CLOCK_HZ, 0);
    /* A measured clock outranks a stated one, except --clock on a replay. */
    if (measured_hz &&
        !(core->link->mode & MODE_REPLAYED && settings_has(&core->options.overrides, SETTING_CLOCK_HZ)))
        settings_set(&next, SETTING_CLOCK_HZ,
                     measured_hz == MEASURED_CLOCK_UNKNOWN || measured_hz > FASTEST_CLOCK_HZ ? 0
                                                                                             : measured_hz);
    else if (was_measured && core->stated_hz)
        settings_set(&next, SETTING_CLOCK_HZ, core->stated_hz);
    if (changes_the_counting(settings, &next))
        core_take_all(core);
    take_clock(core, settings_get(&next, SETTING_CLOCK_HZ, 0));
    core_follow_monitor(core, &next);
    core_follow_timing_start(core, &next);
    *settings = next;
    decoder_deliver(core->decoder);
    decoder_set_timebase(core->decoder, (uint32_t)MIN_OF(settings_get(settings, SETTING_PRESCALER, 1), 64),
                         settings_get(settings, SETTING_TIMESTAMP_BIAS, 1) != 0);
    witness_configure(core->witness, settings);
    witness_await_host(core->witness, timing_of(core) != TIMING_NONE && clock_of(core) > 0);
    profile_configure(core->profile, settings);
    if (counters != settings_get(settings, SETTING_COUNTERS, UINT64_MAX))
        core_alert_instruments(core);
    if (settings_has(changes, SETTING_CLOCK_HZ) || clock_hz != (uint64_t)clock_of(core))
        core_rebase_steps(core);
}

static void take_mark(struct core_pipeline *core, enum mark_kind mark)
{
    core->pause_is_shown &= core->halted;
    core->link->last_arrival = core->link->host_now;
    if (mark == MARK_RESET)
        core_take_reset(core);
    core_add_mark(core, mark, core->now, 0);
    core_publish_if_changed(core);
}

static void take_halt(struct core_pipeline *core, bool halted)
{
    /* A recording repeats the last halt or resumption in each chunk. */
    if (halted == core->halted)
        return;
    core->halted = halted;
    take_mark(core, halted ? MARK_HALT : MARK_RESUME);
}

static void take_polled(struct core_pipeline *core, const struct polled *samples)
{
    core_fix_host_end(core);
    /* With no trace and no monitor, nothing calls core_begin(). */
    if (!core->has_begun && !core->has_events)
        core_enrol_async_tasks(core, false);
    if (!core->in_range)
        return;
    struct polled polled = *samples;
    core_find_sleep(core, &polled);
    profile_take_polled(core->profile, &polled);
    core_note_monitored_polls(core, &polled);
    core->last_polled = MAX_OF(core->link->host_now, 1);
    core->has_events = true;
}

static void take_notice(struct core_pipeline *core, const char *code, const char *text, bool is_warning)
{
    if (!text) {
        diagnostics_withdraw(&core->notices, code);
        return;
    }
    if (strcmp(code, "swo-timestamps") == 0)
        witness_ignore_timestamps(core->witness);
    diagnostics_set(&core->notices, code, is_warning ? SEVERITY_WARNING : SEVERITY_NOTE, "%s", text);
}

/*
 * The task pointer was read at the time of the last such message, so it counts only once the trace up to then
 * has passed the witness.
 */
static void take_current_task(struct core_pipeline *core, uint32_t id)
{
    if (frames_findings(core->link->frames)->decoding &&
        witness_passed(core->witness) >= core->events_at_offer)
        profile_offer_task(core->profile, id);
    core->events_at_offer = witness_taken(core->witness);
}

void core_set_build(struct core_pipeline *core, uint16_t build)
{
    struct image_store *store = core->options.store;
    core_take_all(core);
    if (core->past_range)
        return;
    profile_set_build(core->profile, build);
    if (core->kernel_log && build != core->header.build)
        kernel_log_note_reset(core->kernel_log, true);
    build_remap(core->profile, core->snapshot_builder, image_store_firmware(store, core->header.build),
                image_store_firmware(store, build));
    reader_feedback_forget_names(&core->feedback);
    core->header.build = build;
    core->events_checked = 0;
    core_enrol_async_tasks(core, true);
    core_rebase_steps(core);
}

/* The frames have told the decoder already. */
static void take_gap(struct core_pipeline *core, enum gap_cause cause, uint64_t lost_bytes)
{
    const struct frames_findings *found = frames_findings(core->link->frames);
    core->arrivals.is_open = core->arrivals.awaits_decoding = false;
    if (!found->bytes)
        return;
    decoder_deliver(core->decoder);
    witness_end(core->witness);
    if (cause == GAP_RING && !core->past_range)
        profile_note_drop(core->profile, MIN_OF(lost_bytes, LONGEST));
    if (cause == GAP_SEAM)
        profile_end(core->profile);
    if (cause != GAP_PROBE && cause != GAP_RING)
        reader_feedback_start_over(&core->feedback, core->profile, found);
}

/* The matches so far are of what the comparator stood for until now. */
static void take_match(struct core_pipeline *core, const struct match_message *match)
{
    if (instrument_set_is_matching(core->instruments, match))
        return;
    core_take_all(core);
    instrument_set_match(core->instruments, match);
    core_alert_instruments(core);
}

static void take_variable_samples(struct core_pipeline *core, const struct variable_samples *samples)
{
    if (!core->in_range)
        return;
    if (!core->has_variable_samples)
        core_alert_instruments(core);
    core->has_variable_samples = core->has_events = true;
    instrument_set_take_samples(core->instruments, samples);
}

/* What was read of the kernel and of variables. */
static void take_reading(struct core_pipeline *core, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_TASK_NAME:
        core_name_task(core, message->task_name.task, message->task_name.name);
        break;
    case MESSAGE_TASK_STATUS:
    case MESSAGE_HEAP_STATUS:
    case MESSAGE_KERNEL_ROUND:
        core_take_kernel_state(core, message);
        break;
    case MESSAGE_TASK_PRIORITY:
        task_roster_prioritize(profile_tasks(core->profile), message->task_priority.task,
                               (int32_t)message->task_priority.priority);
        break;
    case MESSAGE_VARIABLE:
    case MESSAGE_ENUMERATOR:
        if (instrument_set_watch(core->instruments, message))
            core_alert_instruments(core);
        break;
    default:
        break;
    }
}

void core_take(struct core_pipeline *core, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_TRACE:
        decoder_deliver(core->decoder);
        if (!witness_expects_reset(core->witness))
            core_note_arrival(core, message->trace.size);
        break;
    case MESSAGE_SETTINGS:
        take_settings(core, &message->settings);
        break;
    case MESSAGE_GAP:
        take_gap(core, message->gap.cause, message->gap.lost_bytes);
        break;
    case MESSAGE_MATCH:
        take_match(core, &message->match);
        break;
    case MESSAGE_STACK:
        core_take_stack(core, message->stack);
        break;
    case MESSAGE_INSTRUCTIONS:
        core_take_instructions(core, &message->instructions);
        break;
    case MESSAGE_CHECKPOINT:
        core_take_checkpoint(core, &message->checkpoint);
        break;
    case MESSAGE_RTT:
        core_take_rtt(core, &message->rtt);
        break;
    case MESSAGE_VARIABLE_SAMPLES:
        take_variable_samples(core, message->variable_samples);
        break;
    case MESSAGE_WAKES:
        core_take_wakes(core, &message->wakes);
        break;
    case MESSAGE_NOTICE:
        take_notice(core, message->notice.code, message->notice.text, message->notice.is_warning);
        break;
    case MESSAGE_VECTOR:
        snapshot_builder_note_vector(core->snapshot_builder, message->vector.exception,
                                     message->vector.handlers, message->vector.priority);
        core_rebase_steps(core);
        break;
    case MESSAGE_HALT:
        take_halt(core, message->halted);
        break;
    case MESSAGE_MARK:
        take_mark(core, message->mark);
        break;
    case MESSAGE_POLLED:
        take_polled(core, message->polled);
        break;
    case MESSAGE_RESET_AHEAD:
        frames_hurry(core->link->frames);
        decoder_deliver(core->decoder);
        witness_expect_reset(core->witness);
        break;
    case MESSAGE_FAULT:
        core_take_fault(core, message->fault);
        break;
    case MESSAGE_SWEEP:
        core_take_sweep(core, message->sweep);
        break;
    case MESSAGE_CURRENT_TASK:
        take_current_task(core, message->current_task);
        break;
    default:
        take_reading(core, message);
    }
}
