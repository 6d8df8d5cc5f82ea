#include "src/profile/diagnostics.h"

#include "src/util/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum {
    SAMPLE_GAPS_TO_JUDGE = 32
};

void diagnostics_withdraw(struct diagnostic_list *list, const char *code)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strncmp(list->items[i].code, code, sizeof list->items[i].code - 1) == 0) {
            list->count--;
            memmove(&list->items[i], &list->items[i + 1], (list->count - i) * sizeof list->items[i]);
            return;
        }
    }
}

void diagnostics_set(struct diagnostic_list *list, const char *code, enum severity severity,
                     const char *format, ...)
{
    diagnostics_withdraw(list, code);
    size_t at = 0;
    while (at < list->count && list->items[at].severity >= severity)
        at++;
    if (at == DIAGNOSTIC_LIMIT)
        return;
    list->count += list->count < DIAGNOSTIC_LIMIT;
    struct diagnostic *item = &list->items[at];
    memmove(item + 1, item, (list->count - 1 - at) * sizeof *item);
    text_copy(item->code, sizeof item->code, code);
    item->severity = severity;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item->message, sizeof item->message, format, arguments);
    va_end(arguments);
}

static const char *times(uint64_t count)
{
    return count == 1 ? "time" : "times";
}

static void examine_losses(struct diagnostic_list *list, const struct losses *losses)
{
    if (losses->overflows)
        diagnostics_set(
            list, "overflow", SEVERITY_WARNING,
            "The chip dropped packets %" PRIu64 " %s: bursts of trace outran the link. Counts are lower "
            "bounds, and damaged runs are left out. Raise the baud rate, sample less often, or print "
            "less through the stimulus ports.",
            losses->overflows, times(losses->overflows));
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
    if (losses->damage)
        diagnostics_set(list, "damaged", SEVERITY_WARNING,
                        "The trace was damaged %" PRIu64
                        " %s: bytes were lost or changed on the way. Check the "
                        "wiring and that the baud rate is within 3%%, or try a lower one.",
                        losses->damage, times(losses->damage));
}

static void examine_timing(struct diagnostic_list *list, const struct figures *figures,
                           const struct tally_sums *sums, const struct settings *settings)
{
    uint64_t delayed = 0;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        delayed += figures->interrupts[i].delayed;
    if (delayed)
        diagnostics_set(list, "delayed-timestamps", SEVERITY_WARNING,
                        "%" PRIu64
                        " interrupt %s counted but not timed, because packets waited for the link and "
                        "their timestamps came late. Raise the baud rate or sample less often.",
                        delayed, delayed == 1 ? "run is" : "runs are");

    /* With a prescaler, timestamps are too coarse for this check. */
    if (sums->sample_gaps >= SAMPLE_GAPS_TO_JUDGE && sums->odd_sample_gaps * 2 > sums->sample_gaps &&
        settings_get(settings, SETTING_PRESCALER, 1) == 1)
        diagnostics_set(
            list, "timebase", SEVERITY_WARNING,
            "By the timestamps, PC samples are not a whole period apart, so times may be wrong. Try "
            "--timestamp-bias %d, give --timestamp-prescaler if the firmware sets one, and keep "
            "ITM_TCR.SWOENA clear.",
            !settings_get(settings, SETTING_TIMESTAMP_BIAS, 1));
    if (figures->stopped_share.certainty)
        diagnostics_set(
            list, "clock-stops", SEVERITY_NOTE,
            "The core counted only %.0f%% of the cycles that its clock would give. The rest is taken "
            "for sleep with the clock stopped, so loads and rates are estimates. If this firmware never "
            "sleeps, check --clock.",
            100 * (1 - figures->stopped_share.value));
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
    if (!total->timed)
        diagnostics_set(
            list, "no-timestamps", SEVERITY_NOTE,
            "The trace has no timestamps, so there are counts but no durations. Set ITM_TCR.TSENA (bit 1).");
    else if (!settings_get(settings, SETTING_CLOCK_HZ, 0))
        diagnostics_set(list, "no-clock", SEVERITY_NOTE,
                        "The core clock is unknown, so times are in cycles. Give it as in --clock 72MHz.");
    if (!total->has_thread)
        diagnostics_set(
            list, "no-exceptions", SEVERITY_NOTE,
            "The trace has no exception packets, so interrupts cannot be told from thread mode. Set "
            "DWT_CTRL.EXCTRCENA (bit 16) and ITM_TCR.TXENA (bit 3).");
    if (!total->sample_total)
        diagnostics_set(
            list, "no-samples", SEVERITY_NOTE,
            "The trace has no PC samples, so there are no functions or lines. Set DWT_CTRL.PCSAMPLENA "
            "(bit 12) and CYCCNTENA (bit 0), and ITM_TCR.TXENA (bit 3).");
    if (total->sample_rows >= SAMPLE_ROW_LIMIT)
        diagnostics_set(
            list, "too-many-addresses", SEVERITY_WARNING,
            "Samples fell on more than %d places, and new ones share one row. That suggests noise: check "
            "the baud rate.",
            SAMPLE_ROW_LIMIT);
}

void diagnostics_examine(struct diagnostic_list *list, const struct figures *figures,
                         const struct tally_sums *sums, const struct figures *total,
                         const struct settings *settings)
{
    examine_losses(list, &figures->losses);
    examine_timing(list, figures, sums, settings);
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
