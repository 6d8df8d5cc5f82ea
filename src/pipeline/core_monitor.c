/* Takes the sweeps of the monitor in the firmware. */
#include "probe/base/host.h"
#include "src/elf/unmasking.h"
#include "src/pipeline/core_pipeline.h"
#include "src/profile/monitored.h"
#include "src/query/names.h"
#include "src/symbols/image_store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How long the end of a window may wait: for the monitor to wake at the start, and for its next sweep. */
#define TRIAL_PATIENCE_NS (3 * NS_PER_SECOND)
#define SWEEP_PATIENCE_NS (300 * NS_PER_MS)

static enum monitor_use use_of(const struct settings *settings)
{
    return (enum monitor_use)MIN_OF(settings_get(settings, SETTING_MONITOR, MONITOR_ASLEEP), MONITOR_AWAKE);
}

uint64_t core_window_patience(const struct core_pipeline *core)
{
    const enum monitor_use use = use_of(&core->settings);
    if (settings_get(&core->settings, SETTING_TIMING_START, 0) == TIMING_START_AWAITED)
        return TRIAL_PATIENCE_NS;
    return use == MONITOR_ON_TRIAL ? TRIAL_PATIENCE_NS : use == MONITOR_AWAKE ? SWEEP_PATIENCE_NS : 0;
}

/* The trace of the trial only showed that it cannot time every run. */
static void discard_trial(struct core_pipeline *core)
{
    core_note_facts(core);
    profile_start_over(core->profile);
    stack_log_start_over(&core->stacks);
    if (!core->monitor_time) {
        snapshot_builder_forget_marks(core->snapshot_builder);
        core_start_range(core);
    }
    reader_feedback_start_over(&core->feedback, core->profile, frames_findings(core->link->frames));
}

void core_follow_monitor(struct core_pipeline *core, const struct settings *next)
{
    const enum monitor_use before = use_of(&core->settings), use = use_of(next);
    if (use == before)
        return;
    /* Only a recording that starts over has a second trial. */
    if (use == MONITOR_ON_TRIAL && core->has_sweeps) {
        core_close_window(core);
        core->windows_at_trial = core->header.windows;
        core->has_sweeps = false;
    }
    if (before == MONITOR_AWAKE) {
        diagnostics_withdraw(&core->notices, "monitor-leaves");
        core_add_monitor_step(core, false);
    }
    if (use != MONITOR_AWAKE || !core_begin(core))
        return;
    if (before == MONITOR_ON_TRIAL && core->in_range && core->header.windows == core->windows_at_trial)
        discard_trial(core);
    if (core->now >= core->monitor_time) {
        core->monitor_time = core->now;
        core->monitor_epoch = core->epoch;
    }
    core->is_monitor_back = core->has_sweeps;
    core_add_monitor_step(core, true);
}

void core_follow_timing_start(struct core_pipeline *core, const struct settings *next)
{
    if (settings_get(&core->settings, SETTING_TIMING_START, 0) == TIMING_START_AWAITED &&
        settings_get(next, SETTING_TIMING_START, 0) == TIMING_START_HERE && core->has_begun &&
        core->in_range && !core->header.windows && core->options.from.amount <= 0)
        discard_trial(core);
}

void core_note_monitored_polls(struct core_pipeline *core, const struct polled *polled)
{
    if (use_of(&core->settings) != MONITOR_AWAKE)
        return;
    profile_monitored(core->profile)->polled_ns += polled->span_ns;
    screen_history_take_polled(core->screen_history, polled, core->monitor_time);
}

static void append_name(const struct core_pipeline *core, char *list, size_t size, uint64_t number,
                        const char *remark)
{
    struct image_store *store = core->options.store;
    struct name_buffer buffer;
    const struct interrupt_figures row = {
        .number = (uint16_t)number,
        .vector = snapshot_builder_vector(core->snapshot_builder, (uint16_t)number)};
    const size_t length = strlen(list);
    snprintf(list + length, size - length, "%s%.40s%s", length ? ", " : "",
             name_interrupt_row(store ? image_store_names(store, core->header.build) : NULL, &row, &buffer),
             remark);
}

static void tell_of_the_left(struct core_pipeline *core, const struct sweep *sweep)
{
    static const char *const reasons[HANDLER_KIND_COUNT] = {
        [HANDLER_UNKNOWN] = " (not plainly a function)",
        [HANDLER_SEES_FRAME] = " (uses its exception frame)",
        [HANDLER_OF_THE_KERNEL] = " (may switch stacks)",
        [HANDLER_HAS_NO_ROOM] = " (raise ITMTOP_MONITOR_BYTES)",
        [HANDLER_REPLACED] = " (replaced since the last reset)",
        [HANDLER_IN_RAM] = " (runs from RAM)"};
    char left[280] = "", including[120] = "";
    bool is_notable = false;
    for (const struct summed_interrupt *row = sweep->interrupts;
         row < sweep->interrupts + sweep->interrupt_count; row++) {
        if (row->kind != HANDLER_ORDINARY)
            append_name(core, left, sizeof left, row->number,
                        row->kind < HANDLER_KIND_COUNT && reasons[row->kind] ? reasons[row->kind] : "");
        else if (row->includes_others)
            append_name(core, including, sizeof including, row->number, "");
        is_notable |= row->kind != HANDLER_ORDINARY && row->kind != HANDLER_OF_THE_KERNEL;
    }
    if (*left)
        diagnostics_set(&core->notices, "monitor-leaves", is_notable ? SEVERITY_WARNING : SEVERITY_NOTE,
                        "The monitor leaves these alone, so they are only polled: %s.%s%s%s", left,
                        *including ? " They can preempt " : "", including,
                        *including ? ", whose self times then include them." : "");
    else
        diagnostics_withdraw(&core->notices, "monitor-leaves");
}

/* With no trace to do so, the sweeps begin and end the range of time. Returns whether this one is in it. */
static bool follow_range(struct core_pipeline *core, uint64_t start, uint64_t end)
{
    const bool has_trace =
        frames_findings(core->link->frames)->ever_decoding && !diagnostics_has(&core->notices, "polling");
    if (core->awaits_anchor)
        return false;
    if (!has_trace && end > core->to) {
        core->past_range = true;
    } else if (!has_trace && !core->in_range && end >= core->from) {
        profile_start_over(core->profile);
        core_start_range(core);
        core->in_range = true;
    }
    return core->in_range && start >= core->from && end <= core->to;
}

/* A late entry that follows no critical section waited for a handler, and interrupted only a bystander. */
static void take_without_bystanders(struct core_pipeline *core, const struct sweep *sweep, uint64_t start)
{
    const struct firmware *firmware =
        core->options.store ? image_store_firmware(core->options.store, core->header.build) : NULL;
    struct sweep *copy = must_copy(sweep, 1, sizeof *sweep);
    for (struct summed_interrupt *row = copy->interrupts; row < copy->interrupts + copy->interrupt_count;
         row++) {
        const uint32_t address = (uint32_t)row->late_address & ~1U;
        if (firmware_function_at(firmware, address) && !code_ends_critical_section(firmware, address))
            row->late_address = 0;
    }
    profile_take_sweep(core->profile, copy, start);
    free(copy);
}

void core_take_sweep(struct core_pipeline *core, const struct sweep *sweep)
{
    const uint64_t start = core->monitor_time;
    core->monitor_epoch = epoch_after(core->monitor_epoch, start, (uint64_t)clock_of(core));
    core->monitor_time = MIN_OF(start + sweep->head.cycles, LONGEST);
    if (!follow_range(core, start, core->monitor_time))
        return;
    const struct sweep_sink sink = core->options.sweep_sink;
    if (sink.take)
        sink.take(sink.context,
                  &(struct placed_sweep){sweep, start, core->monitor_epoch, core->header.build});
    screen_history_take_sweep(core->screen_history, sweep, start);
    profile_monitored(core->profile)->gaps += core->is_monitor_back;
    take_without_bystanders(core, sweep, start);
    if (sweep->span_count || sweep->head.lost_spans) {
        profile_wake_instruments(core->profile);
        instrument_set_take_sweep(core->instruments, sweep);
    }
    if (sweep->head.cycles)
        tell_of_the_left(core, sweep);
    core->is_monitor_back = false;
    core->has_events = core->has_sweeps = true;
}
