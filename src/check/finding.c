#include "src/check/finding.h"

#include "src/check/state_rules.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *code, *words;
} doubts[DOUBT_KIND_COUNT] = {
    [DOUBT_UNKNOWN_NAME] = {"unknown-name",
                            "Nothing of this name has this figure. itmtop report lists the names."},
    [DOUBT_NO_RUN] = {"not-measured", "It was never measured from end to end. Capture for longer."},
    [DOUBT_NO_CLOCK] = {"no-clock", "The core clock is unknown. Give it as in --clock 72MHz."},
    [DOUBT_NO_TIMESTAMPS] = {"no-timestamps", "The trace has no timestamps."},
    [DOUBT_NO_EXCEPTIONS] = {"no-exceptions", "The trace has no exception packets."},
    [DOUBT_NOT_WRAPPED] =
        {"not-monitored",
         "The monitor leaves this handler alone, or saw no run of it. For trace, give --monitor off."},
    [DOUBT_NOT_SUMMED] =
        {"not-monitored",
         "The monitor does not measure this, and no trace of it came. If there is SWO, give --monitor off."},
    [DOUBT_NOT_PERIODIC] =
        {"not-periodic",
         "It was not seen to keep a period of the core clock, so nothing tells when it is due."},
    [DOUBT_NO_SAMPLES] = {"no-samples", "The trace has no PC samples."},
    [DOUBT_NONE_SELECTED] = {"not-measured", "--only names no interrupt."},
    [DOUBT_WITHHELD] = {"withheld", "The trace tells nothing useful of it. The warnings say why."},
    [DOUBT_NO_WAKES] = {"not-measured", "Its wakes were not traced. Give --wakes with its name."},
    [DOUBT_ONLY_SUMS] = {"withheld",
                         "Only sums and the longest are known: a saved snapshot and the monitor keep no "
                         "more, and a clock that stops in sleep shortens the rest."},
    [DOUBT_NOT_READ] =
        {"not-read", "It was not read in the target's memory. That needs a probe or a server, the ELF file, "
                     "and a kernel that keeps it; the notes of itmtop report name any build option."},
    [DOUBT_NO_TREND] = {"not-measured", "A trend needs 16 readings, over four seconds. Capture for longer."},
    [DOUBT_NOT_WATCHED] = {"unknown-name", "No variable of this name is watched. Name it with --watch."},
    [DOUBT_NO_VALUE] = {"not-measured", "No write that gives it a number was traced."},
    [DOUBT_NO_OWNER] = {"lower-bound", "A task waits with no timeout for something whose holder is unknown, "
                                       "or in a cycle that was read too briefly."},
    [DOUBT_NO_LEAST] = {"lower-bound", "The allocator keeps no minimum, so fewer bytes may have been free "
                                       "between readings. A rule on free judges the readings alone."},
    [DOUBT_WRITES_MISSED] = {"unmeasured",
                             "A write may be lost, damaged or of another width. The warnings say more."},
    [DOUBT_HAS_INTERRUPTS] = {"no-exceptions", "Only the time with interrupts is known, which wall. names"},
    [DOUBT_TIMEBASE] = {"timebase", "The timestamps disagree with the PC samples, so times may be wrong."},
    [DOUBT_ELF_MISMATCH] = {"elf-mismatch", "The ELF file is not the firmware that ran."},
    [DOUBT_OUTSIDE_ELF] = {"outside-elf",
                           "Samples lie outside the ELF file's code, so its names may be wrong."},
    [DOUBT_RECORDING_CUT] = {"recording-cut",
                             "The recording is cut short, and what is missing may break the limit. Record it "
                             "again, or choose the part to judge with --time."},
    [DOUBT_NO_ERROR] = {"estimate", "It is an estimate, and its error is not known."},
    [DOUBT_LOWER_BOUND] = {"lower-bound", "It is only a lower bound. The warnings say why."},
    [DOUBT_PHASE_LOST] =
        {"lower-bound",
         "It is only a lower bound: not every entry is known to have kept the phase of its timer."},
    [DOUBT_CLOCK_STOPS] = {"clock-stops",
                           "The core clock stops in sleep, so time between runs is not counted."},
    [DOUBT_UNMEASURED] = {"unmeasured", NULL},
    [DOUBT_CUT_OFF] = {"cut-off", NULL},
    [DOUBT_UNKNOWN_TIME] = {"unknown-time", "Some of the time is in no known context"},
    [DOUBT_ESTIMATE] = {"estimate", "It is an estimate"},
    [DOUBT_SAMPLING] = {"sampling-noise", "It comes from samples, which a longer capture has more of"},
    [DOUBT_RESOLUTION] = {"resolution", "It is not kept to the cycle"},
    [DOUBT_COARSE] = {"resolution", "The monitor's histogram is too coarse to tell"},
    [DOUBT_ONLY_PERIODS] = {"resolution", "The monitor keeps only the extremes of the periods"},
};

/* -1, 0 or 1. */
static int side_of_limit(const struct rule *rule, double value)
{
    const struct rule under = {.limit = rule->limit, .below = true}, over = {.limit = rule->limit};
    return rule_admits(&over, value) - rule_admits(&under, value);
}

struct formatted finding_format(const struct rule *rule, struct figure figure, bool ascii)
{
    if (!figure.certainty)
        return (struct formatted){"-"};
    const double amount = fmax(fmin(figure.value / rule->unit->scale, 1e15), -1e15);
    int decimals = amount != floor(amount) ? (int)fmin(fmax(2 - floor(log10(fabs(amount))), 0), 9) : 0;
    char digits[24];
    do
        snprintf(digits, sizeof digits, "%.*f", decimals, amount);
    while (side_of_limit(rule, strtod(digits, NULL) * rule->unit->scale) !=
               side_of_limit(rule, figure.value) &&
           ++decimals < 16);
    const char *mark = format_mark(figure.certainty, (struct format_style){.ascii = ascii});
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%s%s%.8s", mark, digits,
             ascii && strstr(rule->unit->shown, "µ") ? " us" : rule->unit->shown);
    return result;
}

PRINTF_LIKE(2, 3)
static void say(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_add_sentence(finding->message, sizeof finding->message, format, arguments);
    va_end(arguments);
}

/* Rounded up to two digits, so that it can be given to --allow-unmeasured as it stands. */
static double percent_to_allow(double share)
{
    const double step = pow(10, floor(log10(share * 100)) - 1);
    return fmin(ceil(share * 100 / step - 1e-12) * step, 100);
}

/* Each `cure` is the start of a sentence that ends with --allow-unmeasured. */
static const char *cause_of_missing(const struct losses *losses, const char **cure)
{
    *cure = "Raise the baud rate, or accept";
    if (!losses->events || losses->overflows)
        return losses->events ? "Trace was lost" : "Timestamps came late";
    *cure = "Leave that out with --time, or accept";
    return losses->resets    ? "The target was reset"
           : losses->halts   ? "The core was halted"
           : losses->damage  ? "Trace was damaged"
           : losses->set_ups ? "Trace was set up again"
                             : "Trace was lost on its way to itmtop";
}

static void explain_unmeasured(struct finding *finding, const struct check_input *checked)
{
    const enum subject_kind kind = finding->kind;
    const bool of_runs =
        kind == SUBJECT_INTERRUPT || (kind == SUBJECT_WHOLE && strcmp(finding->rule->name, "irq") == 0);
    const double percent = percent_to_allow(finding->evidence.unmeasured);
    const char *cure, *cause = cause_of_missing(&checked->snapshot->total.losses, &cure);
    if (kind >= SUBJECT_FUNCTION && !checked->snapshot->total.losses.events &&
        !checked->snapshot->total.late_timestamps) {
        cause = "Some had no end that was surely theirs";
        cure = "Accept";
    }
    if (of_runs && checked->snapshot->total.monitored) {
        cause = "The monitor missed some of the time";
        cure = "Leave that out with --time, or accept";
    }
    const struct figures *total = &checked->snapshot->total;
    if (finding->rule->figure.metric->quantity == QUANTITY_LATE && !total->losses.events &&
        !total->late_timestamps) {
        cause = "Its timer paused or moved";
        cure = "Accept";
    }
    say(finding, "%s, so %g%% of the %s may be missing. %s that with --allow-unmeasured %g.", cause, percent,
        of_runs                                              ? "runs"
        : finding->rule->figure.metric->of_wakes.size        ? "wakes"
        : kind == SUBJECT_TASK                               ? "slices"
        : kind == SUBJECT_SPAN                               ? "operations"
        : finding->rule->figure.dimension != DIMENSION_SHARE ? "calls"
                                                             : "samples",
        cure, percent);
}

static void explain_cut(struct finding *finding, const struct check_input *checked, struct formatted high)
{
    static const char *const things[QUANTITY_END] = {
        [QUANTITY_SELF] = "run",   [QUANTITY_WALL] = "run",    [QUANTITY_PERIOD] = "period",
        [QUANTITY_LATE] = "delay", [QUANTITY_SLICE] = "slice", [QUANTITY_AWAY] = "time away"};
    const char *thing = finding->rule->figure.metric->of_wakes.size ? "delay"
                        : finding->kind == SUBJECT_FUNCTION         ? "call"
                        : finding->kind == SUBJECT_SPAN             ? "span"
                                                        : things[finding->rule->figure.metric->quantity];
    if (isinf(finding->evidence.proved.high))
        say(finding,
            "The longest %s was still going on at the end. If that is meant to be, leave it out with --time.",
            thing);
    else if (checked->partial_runs)
        say(finding,
            "A %s that an end of the capture cuts off may make it %s. If that is meant to be, leave it out "
            "with --time.",
            thing, high.text);
    else
        say(finding, "A %s that an end of the snapshot cuts off may make it %s. A recording would tell.",
            thing, high.text);
}

static void explain_name(struct finding *finding, const struct check_input *checked)
{
    const unsigned kinds = finding->rule->kinds;
    if (kinds & SUBJECT_TASK && !checked->snapshot->total.task_count)
        say(finding, "No tasks are traced; see --tasks.");
    if (!image_store_firmware(checked->store, checked->snapshot->build))
        say(finding, "No ELF file was given.");
    else if (kinds & SUBJECT_FUNCTION && finding->rule->figure.dimension != DIMENSION_SHARE)
        say(finding, "A function has it only with --time-function, or with the hooks of itmtop.h.");
    else if (kinds & SUBJECT_FUNCTION)
        say(finding, "A function that is always inlined has no name of its own.");
}

static void explain(struct finding *finding, const struct check_input *checked, bool ascii)
{
    const struct rule *rule = finding->rule;
    const struct evidence *evidence = &finding->evidence;
    /* The end at fault lies on the other side of the limit from the value. */
    const bool upwards = rule_admits(rule, evidence->measured.value) == rule->below;
    const enum doubt doubt = upwards ? evidence->above : evidence->below;
    const struct formatted low = finding_format(rule, exactly(evidence->proved.low), ascii),
                           high = finding_format(rule, exactly(evidence->proved.high), ascii);
    finding->reason = doubts[doubt].code;
    if (doubt == DOUBT_UNMEASURED)
        explain_unmeasured(finding, checked);
    else if (doubt == DOUBT_CUT_OFF)
        explain_cut(finding, checked, high);
    else if (doubt < DOUBT_UNMEASURED)
        say(finding, "%s", doubts[doubt].words);
    else
        say(finding, "%s: it may be as %s as %s.", doubts[doubt].words, upwards ? "high" : "low",
            upwards ? high.text : low.text);
    if (doubt == DOUBT_UNKNOWN_NAME)
        explain_name(finding, checked);
}

static void remark(struct finding *finding, const struct rule_subject *subject,
                   const struct check_input *checked)
{
    const struct rule *rule = finding->rule;
    const char *kind = subject_kind_name(subject->kind);
    if (subject->rival)
        say(finding, "Write %s: before the name for the %s of that name.", subject_kind_name(subject->rival),
            subject_kind_name(subject->rival));
    if (subject->kind == SUBJECT_FUNCTION && rule->kinds & SUBJECT_TASK && !subject->is_timed &&
        !checked->snapshot->total.task_count)
        say(finding, "No tasks are traced, so the name is taken for a function's.");
    if (subject->matches > 1 && rule->figure.state)
        say(finding, "This is the worst of %zu.", subject->matches);
    else if (subject->matches > 1)
        say(finding, "This is the %s of %zu %ss.",
            rule->figure.dimension == DIMENSION_SECONDS ? "worst" : "sum", subject->matches, kind);
}

struct finding finding_make(const struct rule *rule, const struct check_input *checked, bool ascii)
{
    struct rule_subject subject = rule->figure.state ? (struct rule_subject){0} : subject_find(rule, checked);
    const struct evidence evidence = rule->figure.state ? state_evidence(rule, checked, &subject)
                                                        : evidence_gather(rule, &subject, checked);
    struct finding finding = {.rule = rule, .kind = subject.kind, .evidence = evidence};
    const bool low_holds = rule_admits(rule, finding.evidence.proved.low),
               high_holds = rule_admits(rule, finding.evidence.proved.high);
    if (!finding.evidence.measured.certainty || low_holds != high_holds) {
        finding.result = CHECK_UNPROVED;
        explain(&finding, checked, ascii);
    } else {
        finding.result = low_holds ? CHECK_PASSED : CHECK_BROKEN;
    }
    remark(&finding, &subject, checked);
    return finding;
}
