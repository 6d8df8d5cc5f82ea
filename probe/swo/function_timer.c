#include "probe/swo/function_timer.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/swo/turns.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* By then the probe has handed over what the chip sent before a comparator was set. */
#define ARRIVAL_NS (100 * NS_PER_MS)
#define RESTART_NS (120 * NS_PER_MS)
#define SEARCH_NS (200 * NS_PER_MS)
/* The figures wait so long at the start, to begin together with those of the functions. */
#define TRIAL_NS (2500 * NS_PER_MS)

enum {
    BYTES_FOR_AN_OVERFLOW = 32, /* at the most, on a full link */
    REPORTS_TO_ACT = 2,
    REPORTS_TO_SETTLE = 8,           /* with those, after which nothing more will give way */
    REPORTS_TO_ACT_WHILE_TIMING = 6, /* since acting then makes a gap */
};

static const struct wanted_function *end_of(const struct function_timer *timer)
{
    return timer->functions + TIMED_OPTION_LIMIT;
}

struct notice_code {
    char text[24];
};

static struct notice_code code_of(const struct function_timer *timer, const struct wanted_function *function)
{
    struct notice_code code;
    snprintf(code.text, sizeof code.text, "not-timed-%d", (int)(function - timer->functions) + 1);
    return code;
}

/* With NULL, it withdraws the notice. */
static void complain(struct function_timer *timer, struct wanted_function *function, const char *cause)
{
    const char *name = function->plan.name[0] ? function->plan.name : function->name;
    if (cause && cause != function->complaint)
        feed_notice(timer->feed, code_of(timer, function).text, true, "%.60s is not timed: %s " SPAN_ADVICE,
                    name, cause, name, name);
    else if (!cause && function->complaint)
        feed_withdraw(timer->feed, code_of(timer, function).text);
    function->complaint = cause;
}

static void tell_site(struct function_timer *timer, const struct wanted_function *function, size_t index,
                      bool is_on)
{
    const struct timing_plan *plan = &function->plan;
    struct message message = {MESSAGE_MATCH, .match = {function->comparators[index], .name = ""}};
    if (is_on)
        message.match = (struct match_message){function->comparators[index], plan->sites[index].role,
                                               plan->sites[index].traits, plan->sites[0].address, plan->name};
    feed_send(timer->feed, &message);
}

/* The decoder times a function while it knows its entry, so that is the first to go, and the last to come. */
static void release(struct function_timer *timer, struct wanted_function *function)
{
    if (function->state < FUNCTION_ARMED)
        return;
    for (size_t i = 0; i < function->plan.site_count; i++) {
        if (function->state == FUNCTION_TIMED)
            tell_site(timer, function, i, false);
        target_unmatch(timer->target, function->comparators[i]);
    }
    function->state = FUNCTION_WAITING;
    function->due_ns = host_now_ns() + SEARCH_NS;
}

static void forget(struct function_timer *timer, struct wanted_function *function)
{
    release(timer, function);
    complain(timer, function, NULL);
    *function = (struct wanted_function){0};
}

static size_t count_from(const struct function_timer *timer, unsigned least_state)
{
    size_t count = 0;
    for (size_t i = 0; i < TIMED_OPTION_LIMIT; i++)
        count += timer->functions[i].state >= least_state;
    return count;
}

/* What no trial can change; NULL if nothing stands in the way. */
static const char *find_obstacle(const struct function_timer *timer)
{
    const struct target *target = timer->target;
    if (target->core.architecture != ARMV8M_MAINLINE)
        return target->etm_times_calls ? "the ETM times one function at a time."
                                       : "that needs the comparators of Armv8-M Mainline, as in a "
                                         "Cortex-M33, or a Cortex-M7's ETM and a trace buffer.";
    if (target->options.no_setup)
        return "--no-setup leaves the comparators alone.";
    if (target->options.monitor == MONITOR_ON && target->info->monitor.state)
        return "that needs exception trace, which --monitor on turns off.";
    if (target->info->is_stale)
        return "the ELF file is not that of the code that runs.";
    if (timer->proof.verdict == PROOF_FAILED)
        return "this chip's comparators did not trace a handler's first instruction as exception trace "
               "showed "
               "it to run.";
    return NULL;
}

static void make_plan(struct function_timer *timer, struct wanted_function *function)
{
    const struct firmware_info *info = timer->target->info;
    struct error error;
    char address[16];
    snprintf(address, sizeof address, "0x%" PRIx32, function->address);
    function->state = FUNCTION_WAITING;
    if (info->plan_timing(info->firmware, function->address ? address : function->name, PLAN_FOR_TIMING,
                          &function->plan, &error))
        return;
    function->state = FUNCTION_REFUSED;
    function->complaint = "";
    feed_notice(timer->feed, code_of(timer, function).text, true, "%s", error.message);
}

uint32_t function_timer_first_entry(const struct function_timer *timer)
{
    for (const struct wanted_function *function = timer->functions; function < end_of(timer); function++)
        if (function->state >= FUNCTION_WAITING)
            return function->plan.sites[0].address;
    return 0;
}

/* Plans what is new, and tells the target's other users what is needed. */
static void review_wants(struct function_timer *timer, bool has_trace)
{
    const char *obstacle = find_obstacle(timer);
    for (struct wanted_function *function = timer->functions; function < end_of(timer); function++) {
        if (!function->name[0] || function->state == FUNCTION_REFUSED)
            continue;
        if ((!obstacle || timer->target->etm_times_calls) && function->state == FUNCTION_UNPLANNED)
            make_plan(timer, function);
        if (timer->target->etm_times_calls && function->state == FUNCTION_WAITING &&
            function->plan.sites[0].address == function_timer_first_entry(timer))
            complain(timer, function, NULL);
        else if (function->state != FUNCTION_REFUSED && (obstacle || !has_trace)) {
            release(timer, function);
            complain(timer, function, obstacle ? obstacle : "that needs SWO.");
        }
    }
    const bool is_wanted = !obstacle && has_trace && count_from(timer, FUNCTION_WAITING);
    const bool is_proving = is_wanted && timer->proof.verdict == PROOF_PENDING;
    if (!is_wanted)
        match_proof_pause(&timer->proof, timer->target, timer->feed);
    if (!is_wanted || timer->proof.verdict == PROOF_PASSED)
        timer->wanted_ns = host_now_ns();
    timer->needs_room &= is_wanted;
    timer->is_proving = is_proving;
    timer->target->times_functions = is_proving || count_from(timer, FUNCTION_ARMED);
}

void function_timer_start(struct function_timer *timer)
{
    const struct timing_options *options = &timer->target->options.functions;
    if (timer->has_begun)
        return;
    timer->has_begun = true;
    timer->wanted_ns = host_now_ns();
    for (size_t i = 0; i < options->count; i++)
        text_copy(timer->functions[i].name, sizeof timer->functions[i].name, options->names[i]);
    review_wants(timer, true);
    timer->is_on_trial = timer->is_proving;
    timer->trial_due_ns = host_now_ns() + TRIAL_NS;
    if (timer->is_on_trial)
        feed_setting(timer->feed, SETTING_TIMING_START, TIMING_START_AWAITED);
}

void function_timer_check(struct function_timer *timer)
{
    for (struct wanted_function *function = timer->functions; function < end_of(timer); function++)
        for (size_t i = 0; function->state >= FUNCTION_ARMED && i < function->plan.site_count; i++)
            if (!target_still_matches(timer->target, function->comparators[i]))
                release(timer, function);
}

void function_timer_stop(struct function_timer *timer)
{
    match_proof_pause(&timer->proof, timer->target, timer->feed);
    for (struct wanted_function *function = timer->functions; function < end_of(timer); function++) {
        release(timer, function);
        function->state = FUNCTION_UNPLANNED;
        function->address = 0;
    }
}

static bool has_room_for(struct function_timer *timer, struct wanted_function *function)
{
    for (struct wanted_function *other = timer->functions; other < end_of(timer); other++)
        if (function->displaces && other->state >= FUNCTION_ARMED &&
            target_count_matchers(timer->target, true) >= function->plan.site_count &&
            target_count_matchers(timer->target, false) < function->plan.site_count)
            forget(timer, other);
    function->displaces = false;
    return target_count_matchers(timer->target, false) >= function->plan.site_count;
}

static const char *const lacks_comparators[MATCH_SITE_LIMIT + 1] = {
#define LACKS(count)                                                                                         \
    [count] = "it needs " #count " comparators, and fewer are free. Tasks take one unless --tasks off is "   \
              "given, and so does each --watch and each watchpoint."
    LACKS(2), LACKS(3), LACKS(4)
#undef LACKS
};

static void arm(struct function_timer *timer, struct wanted_function *function)
{
    const size_t count = function->plan.site_count;
    size_t set = 0;
    for (const bool has_room = has_room_for(timer, function); has_room && set < count; set++) {
        const int comparator = target_match(timer->target, function->plan.sites[set].address);
        if (comparator == NO_COMPARATOR)
            break;
        function->comparators[set] = (uint8_t)comparator;
    }
    complain(timer, function, set == count ? NULL : lacks_comparators[count]);
    function->state = set == count ? FUNCTION_ARMED : FUNCTION_WAITING;
    function->due_ns = host_now_ns() + (set == count ? ARRIVAL_NS : SEARCH_NS) +
                       timer->target->bus.adapter->quirks.lag_ms * NS_PER_MS;
    while (function->state == FUNCTION_WAITING && set)
        target_unmatch(timer->target, function->comparators[--set]);
}

static void advance_function(struct function_timer *timer, struct wanted_function *function)
{
    const uint64_t now = host_now_ns();
    if (timer->proof.verdict == PROOF_LACKS_COMPARATOR) {
        complain(timer, function, lacks_comparators[function->plan.site_count]);
    } else if (timer->proof.verdict == PROOF_PENDING) {
        complain(
            timer, function,
            now - timer->wanted_ns < TRIAL_NS
                ? NULL
                : "the comparators are first tried on an interrupt's handler, and too few runs of one have "
                  "been traced so far.");
    } else if (function->state == FUNCTION_WAITING && now >= function->due_ns) {
        arm(timer, function);
    } else if (function->state == FUNCTION_ARMED && now >= function->due_ns) {
        for (size_t i = function->plan.site_count; i--;)
            tell_site(timer, function, i, true);
        function->state = FUNCTION_TIMED;
    }
}

static void end_trial_if_due(struct function_timer *timer)
{
    const size_t timed = count_from(timer, FUNCTION_TIMED), armed = count_from(timer, FUNCTION_ARMED);
    const bool is_under_way = timer->is_proving || armed > timed ||
                              (timer->bad_reports && !timer->needs_room && armed) ||
                              (function_timer_omits_exceptions(timer) && !timer->has_settled);
    if (!timer->is_on_trial || (is_under_way && host_now_ns() < timer->trial_due_ns))
        return;
    timer->is_on_trial = false;
    feed_setting(timer->feed, SETTING_TIMING_START, timed ? TIMING_START_HERE : TIMING_START_NONE);
}

void function_timer_advance(struct function_timer *timer, bool has_trace)
{
    const bool may_go_on = has_trace && !find_obstacle(timer) && count_from(timer, FUNCTION_WAITING);
    function_timer_start(timer);
    if (may_go_on && timer->target->turn == TURN_TIMED)
        match_proof_advance(&timer->proof, timer->target, timer->needs_room, timer->feed);
    for (struct wanted_function *function = timer->functions; function < end_of(timer); function++)
        if (may_go_on && function->state >= FUNCTION_WAITING && !find_obstacle(timer))
            advance_function(timer, function);
    review_wants(timer, has_trace);
    end_trial_if_due(timer);
}

bool function_timer_wants_restart(struct function_timer *timer)
{
    if (!timer->needs_room || !timer->proof.evidence.exception || host_now_ns() < timer->restart_due_ns)
        return false;
    timer->restart_due_ns = host_now_ns() + RESTART_NS;
    return true;
}

bool function_timer_omits_exceptions(const struct function_timer *timer)
{
    for (const struct wanted_function *it = timer->functions; it < end_of(timer); it++)
        if (it->state >= FUNCTION_ARMED && !match_pairs_without_contexts(it->plan.sites[0].traits))
            return false;
    return timer->needs_room && count_from(timer, FUNCTION_ARMED);
}

static void review_link(struct function_timer *timer, const struct trace_health *health)
{
    const struct target *target = timer->target;
    if (health->noise || !target->times_functions || target->options.no_turns ||
        target->bus.adapter->quirks.is_on_chip)
        return;
    if (target->turn != TURN_TIMED) {
        timer->has_settled =
            (!health->overflows && !health->late_timestamps) || ++timer->bad_reports >= REPORTS_TO_SETTLE;
        return;
    }
    /* A link may be so full that hardly a run's end comes through. */
    const bool is_bad =
        health_lacks_runs(health) || health->overflows * BYTES_FOR_AN_OVERFLOW > health->bytes;
    timer->bad_reports = !is_bad ? 0 : timer->bad_reports + !timer->needs_room;
    timer->needs_room |= timer->bad_reports >= (count_from(timer, FUNCTION_TIMED) && !timer->is_on_trial
                                                    ? REPORTS_TO_ACT_WHILE_TIMING
                                                    : REPORTS_TO_ACT);
}

static void take_wish(struct function_timer *timer, uint32_t address, bool is_wanted)
{
    const struct firmware_info *info = timer->target->info;
    const char *name = info->name_function ? info->name_function(info->firmware, address) : NULL;
    struct wanted_function *place = NULL;
    for (struct wanted_function *function = timer->functions; function < end_of(timer); function++) {
        const bool is_same =
            function->state >= FUNCTION_WAITING && function->plan.sites[0].address == address;
        if (is_same && is_wanted && function->state >= FUNCTION_ARMED)
            return;
        /* An earlier choice that came to nothing leaves its place, and takes its warning along. */
        if (is_same ||
            (is_wanted && ((function->address && function->complaint) || timer->target->etm_times_calls)))
            forget(timer, function);
        place = place || function->name[0] ? place : function;
    }
    if (!is_wanted || !name)
        return;
    if (!place)
        forget(timer, place = &timer->functions[TIMED_OPTION_LIMIT - 1]);
    text_copy(place->name, sizeof place->name, name);
    place->address = address;
    place->displaces = true;
}

void function_timer_hear(struct function_timer *timer, const struct request *request)
{
    match_proof_hear(&timer->proof, request);
    if (request->kind == REQUEST_HEALTH)
        review_link(timer, &request->health);
    else if (request->kind == REQUEST_TIME_FUNCTION || request->kind == REQUEST_UNTIME_FUNCTION)
        take_wish(timer, request->subject, request->kind == REQUEST_TIME_FUNCTION);
}
