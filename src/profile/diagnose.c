/* Works out which diagnostics the figures call for, each with its cause and its cure. */
#include "src/profile/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    NOTABLE_ROUNDS = 16, /* of the samples through the same places */
};
#define NOTABLE_STEP 0.005
#define NOTABLE_UNTIMED 0.01 /* of the runs: from here on the 99th percentile is only a bound */

/* If itmtop set trace up, what is missing from it is nothing that the user could turn on. */
static bool is_set_up_by_itmtop(const struct settings *settings)
{
    return settings_has(settings, SETTING_PORTS);
}

static const char *times(uint64_t count)
{
    return count == 1 ? "time" : "times";
}

/* Names the kind of packet that fills the link most, among those that the user can reduce. */
static const char *cure_for_a_full_link(const struct diagnostic_list *list, const struct figures *figures)
{
    if (diagnostics_has(list, "task-flood"))
        return "The task pointer flooded the link until its comparator was given up.";
    if (diagnostics_has(list, "trace-buffer"))
        return "Trace came faster than SWO carried it, or than the chip's buffer could be read. A higher "
               "--swd-clock or a faster probe reads more.";
    const uint64_t *bytes = figures->packet_bytes;
    const uint64_t samples = bytes[PACKETS_PC_SAMPLE] + bytes[PACKETS_SLEEP_SAMPLE];
    const uint64_t others =
        bytes[PACKETS_INSTRUMENTATION] + bytes[PACKETS_DATA_TRACE] + bytes[PACKETS_EVENT_COUNTER];
    if (bytes[PACKETS_DATA_TRACE] > bytes[PACKETS_EXCEPTION] + samples + bytes[PACKETS_INSTRUMENTATION])
        return "Most of the trace is from comparators: calls of a timed function, or writes to a traced "
               "variable or to the task pointer, as from an idle loop with no WFI.";
    if (bytes[PACKETS_INSTRUMENTATION] * 3 > bytes[PACKETS_EXCEPTION] + samples + others)
        return "Print less through the stimulus ports, or raise the baud rate.";
    if (samples > bytes[PACKETS_EXCEPTION] + others)
        return "Sample less often, or raise the baud rate.";
    if (figures->monitored == MONITORED_WHOLLY)
        return "Raise the baud rate, with a faster probe if need be.";
    return "Interrupts come closer together than their packets can be sent. Raise the baud rate, with a "
           "faster probe if need be.";
}

static void examine_damage(struct diagnostic_list *list, const struct losses *losses, bool halts_are_inferred)
{
    /* A reset garbles the line, and a debugger may set trace up anew at each halt. */
    if (losses->damage && losses->damage <= 2 * (losses->halts + losses->resets + losses->set_ups))
        diagnostics_set(list, "damaged", SEVERITY_WARNING,
                        "The trace was damaged %" PRIu64
                        " %s, as is usual around a halt or a reset. What was in doubt is left out.",
                        losses->damage, times(losses->damage));
    else if (losses->damage)
        diagnostics_set(
            list, "damaged", SEVERITY_WARNING,
            "The trace was damaged %" PRIu64
            " %s, and what was in doubt is left out. The target was reset or "
            "briefly halted, or bytes were lost or changed on the way. If it keeps happening, check the "
            "wiring and that the baud rate is within 3%%, or try a lower one.",
            losses->damage, times(losses->damage));
    if (losses->halts)
        diagnostics_set(list, "halted", SEVERITY_NOTE,
                        "The core stood still %" PRIu64
                        " %s, as at a breakpoint%s. That time is in no figure, nor is a run that it cut.",
                        losses->halts, times(losses->halts),
                        halts_are_inferred ? ", or else bytes were lost in a way that looks the same" : "");
}

/* Its first sentence fits the header's line. It goes before the warnings of a full link, which it sums up. */
static void examine_turns(struct diagnostic_list *list, const struct figures *figures,
                          const struct settings *settings)
{
#define CURE "itmtop_monitor() or a faster probe gives them."
    const uint64_t turn = settings_get(settings, SETTING_TURN, TURN_TIMED),
                   prescaler = settings_get(settings, SETTING_PRESCALER, 1);
    const struct figure timed = figures->timed_runs;
    /* A monitor that has fallen asleep, as at a fault, has a warning of its own. */
    if (!is_set_up_by_itmtop(settings) || figures->monitored ||
        settings_get(settings, SETTING_MONITOR, 0) == MONITOR_AWAKE)
        return;
    if (turn == TURN_SAMPLED && settings_has(settings, SETTING_MATCH_SKEW))
        diagnostics_set(
            list, "untimed-interrupts", SEVERITY_WARNING,
            "No interrupt counts or times: " CURE " The link cannot carry them, so the loads of "
            "interrupts come from polls, and a timed function has only its time with interrupts.");
    else if (turn == TURN_SAMPLED)
        diagnostics_set(list, "untimed-interrupts", SEVERITY_WARNING,
                        "No interrupt counts or times: " CURE " The link is too slow even to count the runs, "
                        "so it carries samples and tasks, and the loads of interrupts come from polls.");
    else if (turn == TURN_COUNTED)
        diagnostics_set(list, "untimed-interrupts", SEVERITY_WARNING,
                        "No times of single runs: " CURE
                        " The link has room only to count the runs, so loads "
                        "come from polls, and means from load and rate.");
    else if (settings_has(settings, SETTING_TURN) && prescaler > 1)
        diagnostics_set(list, "untimed-interrupts", SEVERITY_WARNING,
                        "No times to the cycle: " CURE
                        " To fit the link, timestamps count in steps of %" PRIu64 " cycles.",
                        prescaler);
    else if (timed.certainty && timed.value < 1 - NOTABLE_UNTIMED &&
             (figures->losses.overflows || figures->late_timestamps))
        diagnostics_set(list, "untimed-interrupts", SEVERITY_WARNING, "No times for %.0f%% of runs: " CURE,
                        100 * (1 - timed.value));
    else
        return;
    diagnostics_move_last(list, "sampling-off");
#undef CURE
}

static void examine_losses(struct diagnostic_list *list, const struct figures *figures)
{
    const struct losses *losses = &figures->losses;
    if (losses->overflows && figures->monitored == MONITORED_WHOLLY)
        diagnostics_set(list, "overflow", SEVERITY_WARNING,
                        "The chip dropped packets %" PRIu64
                        " %s, none of them of interrupts or spans, which the monitor sums. "
                        "Switches of tasks, samples and prints may be missing. %s",
                        losses->overflows, times(losses->overflows), cure_for_a_full_link(list, figures));
    else if (losses->overflows)
        diagnostics_set(list, "overflow", SEVERITY_WARNING,
                        "The chip dropped packets %" PRIu64
                        " %s: bursts of trace outran the link. Counts are lower "
                        "bounds, and damaged runs are left out. %s",
                        losses->overflows, times(losses->overflows), cure_for_a_full_link(list, figures));
    if (losses->probe_overruns)
        diagnostics_set(
            list, "probe-overrun", SEVERITY_WARNING,
            "The probe or serial port overran %" PRIu64 " %s. Lower the baud rate, sample less often, "
            "or give it a USB port of its own. It also overruns while itmtop is stopped, as by Ctrl-Z.",
            losses->probe_overruns, times(losses->probe_overruns));
    if (losses->ring_drops)
        diagnostics_set(list, "ring-drop", SEVERITY_WARNING,
                        "itmtop fell behind %" PRIu64 " %s and dropped %" PRIu64
                        " bytes. See whether the host is "
                        "overloaded, or whatever reads the output is blocked.",
                        losses->ring_drops, times(losses->ring_drops), losses->ring_bytes);
    if (losses->link_gaps)
        diagnostics_set(list, "link-gap", SEVERITY_WARNING,
                        "The stream broke off %" PRIu64
                        " %s, at a lost connection or a damaged frame. The time in "
                        "each gap is in no figure. Check the cable and the server.",
                        losses->link_gaps, times(losses->link_gaps));
}

static void examine_monitor(struct diagnostic_list *list, const struct figures *figures)
{
    if (figures->monitored == MONITORED_WHOLLY && figures->unmonitored_share >= 1)
        diagnostics_set(list, "monitor-gap", SEVERITY_NOTE,
                        "This time holds none of the monitor's sweeps whole, so interrupts are only polled. "
                        "A sweep takes a tenth of a second or more.");
    if (figures->monitored != MONITORED_IN_PART)
        return;
    char share[48] = "a moment";
    if (figures->unmonitored_share >= 0.005)
        snprintf(share, sizeof share, "%.0f%% of the time", 100 * figures->unmonitored_share);
    diagnostics_set(list, "monitor-gap", SEVERITY_WARNING,
                    "The monitor missed %s, so counts and maxima are lower bounds. It woke late, or slept "
                    "after a halt, a reset or a lost connection. --monitor on wakes it at the start, and "
                    "--time picks a part of a recording.",
                    share);
}

static void examine_clock(struct diagnostic_list *list, const struct figures *figures,
                          const struct trace_facts *facts)
{
    const double stated = (double)facts->clock_hz, counted = figures->host_clock_hz;
    /* Where the link carries little but overflows, they are why no sample shows sleep. */
    const bool has_room_for_samples = figures->losses.overflows <= figures->packets[PACKETS_LOCAL_TIMESTAMP];
    if (counted > 0)
        diagnostics_set(list, "clock-contradicted", SEVERITY_WARNING,
                        "By the host's clock the timestamps count about %.3g MHz, not %.4g MHz, so times are "
                        "given in cycles. Correct --clock%s. If this is an old capture, read it from a file.",
                        counted / 1e6, stated / 1e6,
                        stated > 3.5 * counted && !facts->witness.prescaler_is_known
                            ? ", or give --timestamp-prescaler"
                            : "");
    else if (figures->clock_may_stop && has_room_for_samples)
        diagnostics_set(
            list, "clock-stops", SEVERITY_WARNING,
            "The core seems to sleep with its clock stopped: no sample shows it asleep, and "
            "nothing tells how long it slept. So %s. %s the clock running in sleep.",
            figures->polled_contexts ? "loads come from polling" : "loads, rates and periods are withheld",
            facts->timing == TIMING_LIVE && stated > 0 ? "Keep" : "Capture live with --clock, or keep");
    else if (figures->stopped_share.certainty)
        diagnostics_set(list, "clock-stops", SEVERITY_NOTE,
                        "The core's clock ran for only %.0f%% of the time, and stood still in sleep for the "
                        "rest. So loads and rates are estimates, and periods are left out.%s",
                        100 * (1 - figures->stopped_share.value),
                        figures->polled_contexts || facts->waiting == WAITING_SEEN
                            ? ""
                            : " If this firmware never sleeps, check --clock.");
}

static void examine_timestamps(struct diagnostic_list *list, const struct figures *figures,
                               const struct trace_facts *facts)
{
    const struct witness_findings *found = &facts->witness;
    uint64_t delayed = 0;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        delayed += figures->interrupts[i].delayed;
    if (delayed)
        diagnostics_set(list, "delayed-timestamps", SEVERITY_WARNING,
                        "%" PRIu64
                        " interrupt %s counted but not timed, because packets waited for the link and "
                        "their timestamps came late. %s",
                        delayed, delayed == 1 ? "run is" : "runs are",
                        figures->losses.overflows ? "" : cure_for_a_full_link(list, figures));

    if (found->counts_no_cycles && !diagnostics_has(list, "swo-timestamps"))
        diagnostics_set(
            list, "timebase", SEVERITY_WARNING,
            "By the timestamps, PC samples are no whole period apart, so they count no cycles, and times are "
            "withheld. Keep ITM_TCR.SWOENA clear, and give --timestamp-prescaler if the firmware sets one.");
    else if (found->bias_change)
        diagnostics_set(
            list, "timestamp-bias", SEVERITY_NOTE,
            "PC samples lie a whole period apart only as with --timestamp-bias %d, so that is used.",
            found->bias_change > 0);
    if (figures->timed && !found->prescaler_is_known && !figures->monitored)
        diagnostics_set(list, "assumed-prescaler", SEVERITY_NOTE,
                        "Times assume that a timestamp's tick is %" PRIu32
                        " %s; nothing in this trace can tell. If "
                        "ITM_TCR.TSPrescale says otherwise, give --timestamp-prescaler.",
                        found->prescaler, found->prescaler == 1 ? "cycle" : "cycles");
}

static void examine_sampling(struct diagnostic_list *list, const struct figures *figures)
{
    const struct sample_quality *sampling = &figures->sampling;
    if (sampling->traced_part < 1 || !figures->sample_total || sampling->step < NOTABLE_STEP ||
        sampling->step * sampling->traced < NOTABLE_ROUNDS)
        return;
    diagnostics_set(
        list, "locked-samples", sampling->is_locked ? SEVERITY_WARNING : SEVERITY_NOTE,
        "PC samples keep in step with a timer or a loop, and fall on only about %.0f %s in it, so the shares "
        "of functions and of sleep are %s. Through a probe, itmtop polls for them too, at random moments.",
        fmax(1 / sampling->step, 1), sampling->step > 0.66 ? "place" : "places",
        sampling->is_locked ? "withheld" : "rough");
}

static void examine_tasks(struct diagnostic_list *list, const struct figures *total,
                          const struct settings *settings)
{
    const uint64_t source = settings_get(settings, SETTING_TASK_SOURCE, TASKS_NONE);
    if (total->task_count > TASK_LIMIT)
        diagnostics_set(
            list, "too-many-tasks", SEVERITY_WARNING,
            "There are more than %d task ids, and the rest share one row. Check that --tasks names what "
            "carries the current task.",
            TASK_LIMIT);
    else if (!total->task_count && source == TASKS_NONE)
        diagnostics_set(list, "no-tasks", SEVERITY_NOTE,
                        "No tasks are traced. Through a probe, give --tasks with the variable that points to "
                        "the current task. Otherwise give --tasks dwt:N if comparator N traces writes to it, "
                        "or --tasks port:N if the firmware writes each new task's id to stimulus port N.");
    else if (!total->task_count && is_set_up_by_itmtop(settings) && source == TASKS_COMPARATOR)
        diagnostics_set(list, "no-tasks", SEVERITY_NOTE,
                        "The task pointer has named no task. The scheduler may not have started.");
    else if (!total->task_count)
        diagnostics_set(list, "no-tasks", SEVERITY_NOTE,
                        "No task switch has come from %s %" PRIu64
                        ". Check the number in --tasks, and that the "
                        "scheduler runs; `itmtop decode` lists what does come.",
                        source == TASKS_PORT ? "stimulus port" : "comparator",
                        settings_get(settings, SETTING_TASK_INDEX, 0));
}

static void examine_omissions(struct diagnostic_list *list, const struct figures *total,
                              const struct settings *settings)
{
    const bool is_ours = is_set_up_by_itmtop(settings);
    if (!total->packets[PACKETS_LOCAL_TIMESTAMP] && !total->monitored)
        diagnostics_set(list, "no-timestamps", SEVERITY_NOTE,
                        "The trace has no timestamps, so there are counts but no durations. %s",
                        is_ours ? "The link is too full for them, or this core has none."
                                : "Set ITM_TCR.TSENA (bit 1).");
    else if (total->timed && !settings_get(settings, SETTING_CLOCK_HZ, 0) && total->host_clock_hz <= 0)
        diagnostics_set(list, "no-clock", SEVERITY_NOTE,
                        "The core clock is unknown, so times are in cycles. Give it as in --clock 72MHz.");
    if (!total->has_thread && !total->monitored &&
        settings_get(settings, SETTING_TURN, TURN_TIMED) != TURN_SAMPLED)
        diagnostics_set(
            list, "no-exceptions", SEVERITY_NOTE, "%s",
            is_ours
                ? "No interrupt has begun or ended, though exception trace is on. The core takes none, or "
                  "stays in one handler."
                : "The trace has no exception packets, so interrupts cannot be told from thread mode. Set "
                  "DWT_CTRL.EXCTRCENA (bit 16) and ITM_TCR.TXENA (bit 3).");
    if (!total->sample_total)
        diagnostics_set(
            list, "no-samples", SEVERITY_NOTE,
            "The trace has no PC samples, so there are no functions or lines. %s",
            is_ours ? "Sampling is turned off by --sample-period, or forbidden by the chip."
                    : "Set DWT_CTRL.PCSAMPLENA (bit 12) and CYCCNTENA (bit 0), and ITM_TCR.TXENA (bit 3).");
    if (total->sample_rows >= SAMPLE_ROW_LIMIT)
        diagnostics_set(
            list, "too-many-addresses", SEVERITY_WARNING,
            "Samples fell on more than %d places, and new ones share one row. That suggests noise: check "
            "the baud rate.",
            SAMPLE_ROW_LIMIT);
}

void diagnostics_examine(struct diagnostic_list *list, const struct figures *figures,
                         const struct figures *total, const struct trace_facts *facts,
                         const struct settings *settings)
{
    examine_turns(list, figures, settings);
    examine_losses(list, figures);
    examine_monitor(list, figures);
    examine_damage(list, &figures->losses, facts->witness.halts);
    examine_clock(list, figures, facts);
    examine_timestamps(list, figures, facts);
    examine_sampling(list, figures);
    for (const struct preemption *it = total->preemptions; it < total->preemptions + total->preemption_count;
         it++)
        if (it->interrupt == it->victim && it->count.value > (double)total->losses.damage)
            diagnostics_set(
                list, "two-banks", SEVERITY_NOTE,
                "Exception %u has a Secure and a Non-secure handler, which the trace does not tell apart. "
                "Its row has the runs of both, and so no period.",
                it->interrupt);
    if (figures->doubted_task)
        diagnostics_set(list, "lone-task", SEVERITY_NOTE,
                        "Task 0x%08" PRIx32
                        " came just once, and its id is one bit from another's. It may be "
                        "that one after damage, so the figures of both are marked or withheld.",
                        figures->doubted_task);

    uint64_t packets = 0;
    for (size_t i = 0; i < PACKET_CLASS_COUNT; i++)
        packets += total->packets[i];
    if (packets) /* before any has come, nothing can be said to be missing */
        examine_omissions(list, total, settings);
    if (packets || total->polled_contexts)
        examine_tasks(list, total, settings);
    if (!packets && total->polled_contexts && !total->sample_total)
        diagnostics_set(list, "no-samples", SEVERITY_NOTE,
                        "The core gives no addresses: it has no DWT_PCSR, its sampling is forbidden, or "
                        "--sample-period is off.");
}
