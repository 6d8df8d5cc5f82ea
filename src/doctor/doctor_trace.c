#include "src/doctor/doctor_trace.h"

#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "src/doctor/checklist.h"
#include "src/format/format.h"
#include "src/pipeline/input_diagnostics.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#define WINDOW_SECONDS 0.25

enum {
    WINDOWS_JUDGED = 6,
    WINDOWS_AWAITED = 8,
    WINDOWS_AWAITED_IN_SILENCE = 20,
    WINDOWS_AWAITED_WHILE_TUNING = 60,
};

/* The diagnostics that fail a step, in the order of the steps. */
static const struct symptom {
    enum doctor_step step;
    const char *code;
} symptoms[] = {
    {CHECK_REGISTERS, "overwritten"},
    {CHECK_FRAMING, "damaged"},
    {CHECK_FRAMING, "link-gap"},
    {CHECK_TIMESTAMPS, "no-timestamps"},
    {CHECK_TIMESTAMPS, "swo-timestamps"},
    {CHECK_TIMESTAMPS, "timebase"},
    {CHECK_CLOCK_BY_TRACE, "clock-contradicted"},
    {CHECK_TASKS, "silent-comparator"},
    {CHECK_TASKS, "task-flood"},
    {CHECK_OVERFLOW, "overflow"},
    {CHECK_OVERFLOW, "probe-overrun"},
    {CHECK_OVERFLOW, "ring-drop"},
    {CHECK_ELF, "elf-mismatch"},
};

struct watch {
    const struct options *options;
    const struct target_findings *target;
    struct session *session;
    bool decided, halted;
    const struct snapshot *recent[WINDOWS_JUDGED]; /* one for each window, the newest first */
    size_t count;
    struct error failure; /* of the session, if it ended before anything was decided */
};

/* The first step that fails. With no diagnosis, all pass. */
struct judgement {
    enum doctor_step step;
    struct error diagnosis;
};

/* Through a probe the link is being tuned, so only the last windows count. */
static size_t count_spans(const struct watch *watch)
{
    return watch->target ? watch->count : MIN_OF(watch->count, 1);
}

static const struct figures *span(const struct watch *watch, size_t age)
{
    return watch->target ? &watch->recent[age]->window : &watch->recent[age]->total;
}

static const struct diagnostic *find(const struct watch *watch, const char *code)
{
    const struct diagnostic *found = NULL;
    for (size_t age = 0; age < count_spans(watch) && !found; age++)
        found = figures_diagnostic(span(watch, age), code);
    return found;
}

static bool has_bytes(const struct watch *watch)
{
    if (watch->count && watch->recent[0]->state == CAPTURE_ENDED && !watch->target)
        return watch->recent[0]->total.bytes;
    for (size_t age = 0; age < MIN_OF(watch->count, WINDOWS_JUDGED / 2); age++)
        if (watch->recent[age]->window.bytes)
            return true;
    return false;
}

static void explain_silence(const struct watch *watch, struct error *why)
{
    const struct snapshot *now = watch->recent[0];
    const struct diagnostic *polling = find(watch, "polling");
    if (*now->status || polling)
        error_set(why, "%s", *now->status ? now->status : polling->message);
    else
        input_diagnostics_explain_silence(why, &(struct frames_findings){0}, &now->settings, now->source,
                                          false);
}

static struct judgement judge_arrival(const struct watch *watch)
{
    struct judgement found = {.step = CHECK_ELF};
    const struct diagnostic *polling = find(watch, "polling");
    if (watch->halted) {
        found.step = CHECK_BYTES;
        error_set(&found.diagnosis, "%s", doctor_halt_diagnosis);
    } else if (*watch->failure.message) {
        found = (struct judgement){watch->target ? CHECK_REGISTERS : CHECK_BYTES, watch->failure};
        if (watch->count)
            found.step = has_bytes(watch) && !watch->recent[0]->has_trace ? CHECK_FRAMING : CHECK_BYTES;
    } else if (!has_bytes(watch)) {
        found.step = CHECK_BYTES;
        explain_silence(watch, &found.diagnosis);
    } else if (*watch->recent[0]->status || polling) {
        found.step = span(watch, 0)->bytes ? CHECK_FRAMING : CHECK_BYTES;
        error_set(&found.diagnosis, "%s", polling ? polling->message : watch->recent[0]->status);
    }
    return found;
}

static struct judgement judge(const struct watch *watch)
{
    struct judgement found = judge_arrival(watch);
    for (const struct symptom *symptom = symptoms; symptom < symptoms + COUNT_OF(symptoms); symptom++) {
        const struct diagnostic *diagnostic = find(watch, symptom->code);
        if (diagnostic && (symptom->step < found.step || !*found.diagnosis.message)) {
            found.step = symptom->step;
            error_set(&found.diagnosis, "%s", diagnostic->message);
        }
    }
    return found;
}

static bool was_steady(const struct watch *watch)
{
    for (size_t age = 0; age < watch->count; age++)
        if (watch->recent[age]->state != CAPTURE_LIVE)
            return false;
    return watch->count == WINDOWS_JUDGED;
}

static uint64_t windows_to_await(const struct watch *watch, enum doctor_step step)
{
    const struct reader_options *reading = &watch->options->session.reader;
    const bool polling = figures_diagnostic(span(watch, 0), "polling");
    if ((step == CHECK_BYTES && !polling) || step == CHECK_ELF)
        return WINDOWS_AWAITED_IN_SILENCE;
    if (!watch->target || polling)
        return WINDOWS_AWAITED;
    const bool fixed_link = settings_has(&reading->settings, SETTING_BAUD) &&
                            (reading->target.no_setup || watch->target->trace_clock_is_given);
    const bool fixed_sampling = reading->target.no_setup || reading->target.sample_period;
    return (step == CHECK_FRAMING ? fixed_link : fixed_sampling) ? WINDOWS_AWAITED
                                                                 : WINDOWS_AWAITED_WHILE_TUNING;
}

static bool has_seen_enough(const struct watch *watch)
{
    const struct judgement found = judge(watch);
    const uint64_t windows = watch->recent[0]->windows;
    if (watch->recent[0]->state == CAPTURE_REPLAY || watch->options->session.pipeline.duration.amount > 0)
        return found.step == CHECK_REGISTERS;
    if (found.step == CHECK_REGISTERS || found.step == CHECK_TASKS ||
        (found.step == CHECK_ELF && was_steady(watch)))
        return true;
    return windows >= windows_to_await(watch, found.step);
}

static void keep(struct watch *watch, const struct snapshot *snapshot)
{
    if (watch->count == WINDOWS_JUDGED)
        snapshot_release(watch->recent[--watch->count]);
    for (size_t age = watch->count++; age; age--)
        watch->recent[age] = watch->recent[age - 1];
    watch->recent[0] = snapshot_retain(snapshot);
}

static void take_last(struct watch *watch, const struct snapshot *snapshot)
{
    session_succeeded(watch->session, &watch->failure);
    if (!watch->target || (!watch->count && snapshot->total.bytes))
        keep(watch, snapshot);
    if (!watch->count && !*watch->failure.message)
        error_set(&watch->failure, "Capture ended before any trace came. Give a longer --duration.");
    watch->decided = true;
}

static void take(struct watch *watch, const struct snapshot *snapshot)
{
    if (snapshot->state == CAPTURE_ENDED) {
        take_last(watch, snapshot);
    } else if (snapshot->state == CAPTURE_HALTED) {
        watch->decided = watch->halted = true;
    } else if (snapshot->windows > (watch->count ? watch->recent[0]->windows : 0)) {
        keep(watch, snapshot);
        watch->decided = has_seen_enough(watch);
    }
}

static void observe(struct watch *watch)
{
    struct session_options options = watch->options->session;
    options.pace = PACE_COMMAND;
    options.pipeline.interval = WINDOW_SECONDS;
    if (watch->target) {
        options.reader.input = watch->target->search.again;
        options.reader.target.no_verify = true; /* that is done, and whole */
        options.reader.target.sleep_debug |= watch->target->sleep_debug_is_safe;
        if (watch->target->flash.result == FLASH_DIFFERS)
            settings_set(&options.reader.settings, SETTING_TASK_SOURCE, TASKS_NONE);
    }
    watch->session = session_open(&options, &watch->failure);
    if (!watch->session)
        return;
    watch->failure = (struct error){0};
    while (!watch->decided && !signals_caught()) {
        struct pollfd watched[] = {{.fd = session_fd(watch->session), .events = POLLIN},
                                   {.fd = signals_fd(), .events = POLLIN}};
        poll(watched, COUNT_OF(watched), -1);
        const struct snapshot *snapshot = session_take(watch->session);
        if (snapshot)
            take(watch, snapshot);
        snapshot_release(snapshot);
    }
    session_close(watch->session);
}

static void pass_bytes(const struct snapshot *now)
{
    const uint64_t baud = settings_get(&now->settings, SETTING_BAUD, 0);
    checklist_pass(CHECK_BYTES, "%" PRIu64 " from %s%s%s", now->total.bytes, now->source, baud ? ", at " : "",
                   baud ? format_frequency((double)baud, "baud").text : "");
}

static void pass(const struct watch *watch, enum doctor_step step)
{
    if (step == CHECK_REGISTERS) {
        if (watch->options->session.reader.target.no_setup)
            checklist_skip(step, "--no-setup leaves them to the firmware");
        else
            checklist_pass(step, "each write reads back, and none was overwritten");
        return;
    }
    const struct snapshot *now = watch->recent[0];
    const struct figures *figures = watch->target ? &now->window : &now->total;
    const struct format_style style = {.ascii = true};
    /* A file, or firmware that switches seldom, gives these nothing to pass by. */
    if (step == CHECK_CLOCK_BY_TRACE || step == CHECK_TASKS)
        return;
    if (step == CHECK_BYTES)
        pass_bytes(now);
    else if (step == CHECK_FRAMING)
        checklist_pass(
            step, "%s, with no damage",
            framing_name((enum framing)settings_get(&now->settings, SETTING_FRAMING, FRAMING_AUTO)));
    else if (step == CHECK_TIMESTAMPS)
        checklist_pass(step, "%" PRIu64 ", of which %" PRIu64 " came late",
                       now->total.packets[PACKETS_LOCAL_TIMESTAMP], now->total.late_timestamps);
    else if (figures->link_use.certainty)
        checklist_pass(step, "none, with %s of the link in use",
                       format_percent(figures->link_use, style).text);
    else
        checklist_pass(step, "none");
}

static bool check_elf(const struct watch *watch, struct error *error)
{
    if (!watch->target)
        return checklist_skip(CHECK_ELF, "this source cannot read the target's memory");
    const struct flash_check *check = &watch->target->flash;
    struct error why;
    switch (check->result) {
    case FLASH_MATCHES:
        return checklist_pass(CHECK_ELF, "the target's code is the ELF file's");
    case FLASH_DIFFERS:
        flash_check_explain(check, &why);
        return checklist_fail(CHECK_ELF, why.message, error);
    case FLASH_UNREADABLE:
        return checklist_skip(CHECK_ELF, "the target gives no code at the ELF file's addresses");
    default:
        if (!watch->options->session.firmware_count)
            return checklist_skip(CHECK_ELF, "no ELF file was given");
        return checklist_skip(CHECK_ELF,
                              watch->options->session.reader.target.no_verify
                                  ? "--no-verify"
                                  : "the firmware programs the flash, which reading could disturb");
    }
}

/* What no step has dealt with, such as a lowered baud rate or an unknown chip. */
static void print_notes(const struct watch *watch, const struct judgement *found)
{
    const struct figures *figures = span(watch, 0);
    for (size_t i = 0; i < figures->diagnostic_count; i++) {
        const struct diagnostic *diagnostic = &figures->diagnostics[i];
        bool told = strcmp(diagnostic->message, found->diagnosis.message) == 0;
        for (size_t j = 0; j < COUNT_OF(symptoms); j++)
            told |= strcmp(diagnostic->code, symptoms[j].code) == 0;
        if (!told)
            checklist_note(diagnostic->code, diagnostic->message);
    }
}

/* The session takes the user's word for it, and so cannot suspect it. */
static void blame_options(const struct watch *watch)
{
    if (settings_has(&watch->options->session.reader.settings, SETTING_BAUD))
        checklist_add("Only one baud rate was tried. Leave out --baud, and itmtop looks for one that works.");
}

static bool print_steps(const struct watch *watch, struct error *error)
{
    const struct judgement found = judge(watch);
    const struct target_findings *target = watch->target;
    for (enum doctor_step step = target ? CHECK_REGISTERS : CHECK_BYTES; step < found.step; step++)
        pass(watch, step);
    const bool sound = *found.diagnosis.message ? checklist_fail(found.step, found.diagnosis.message, error)
                                                : check_elf(watch, error);
    if (found.step == CHECK_FRAMING && target)
        blame_options(watch);
    if (watch->count)
        print_notes(watch, &found);
    return sound;
}

bool doctor_examine_trace(const struct options *options, const struct target_findings *target,
                          struct error *error)
{
    struct watch watch = {.options = options, .target = target};
    observe(&watch);
    bool sound = false;
    if (watch.failure.kind == ERROR_USAGE)
        *error = watch.failure;
    else
        sound = checklist_goes_on(error) && print_steps(&watch, error);
    while (watch.count)
        snapshot_release(watch.recent[--watch.count]);
    return sound;
}
