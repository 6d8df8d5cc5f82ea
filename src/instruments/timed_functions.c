/* Pairs the matches of comparators on a function's entry and exits into calls. docs/calls.md has the
 * rules. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"
#include "src/instruments/timed_sums.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPEN_CALL_LIMIT = 256,
    /* An instruction that is abandoned for an exception may match twice. The context is then charged with the
     * exception's entry and return, and with nothing else. */
    REPEAT_CYCLES = 64,
    /* With no exception trace, the longest that such a second match is awaited. */
    BLIND_REPEAT_CYCLES = 1 << 20,
};

/* How far a context had got at some moment. */
struct progress {
    uint64_t cycles, interruptions;
};

struct open_call {
    struct call_record record; /* its times are those up to its latest exit, if it has had one */
    struct progress at_entry, at_match;
    uint64_t late_switches, task_switches; /* at its entry */
    enum {
        CALL_RUNS,
        CALL_MAY_HAVE_ENDED, /* at a conditional return */
        CALL_HAS_ENDED,      /* unless the return is repeated */
    } state;
    uint8_t exit; /* the comparator */
    bool is_late_at_entry, is_late_at_exit, has_tail_called, has_switched;
};

struct timed_row {
    char name[TIMED_NAME_SIZE];
    uint32_t address;
    uint16_t build;
    uint8_t traits;
    bool is_on;
    bool has_dropped; /* since `since`, so that an exit with no entry need not be of a call from before */
    uint64_t since;   /* when it was last turned on, or the range began */
    uint64_t cycles_before[CONTEXT_COUNT]; /* that each context had run by then */
    size_t open_count;
    struct open_call open[OPEN_CALL_LIMIT]; /* in order of entry */
    struct timed_sums sums[PART_COUNT];
};

struct timed_functions {
    struct timed_row *rows[TIMED_ROW_LIMIT];
    size_t count;
    struct timed_row *owners[TRACING_COMPARATORS];
    struct progress progress[CONTEXT_COUNT];
    uint64_t now, start, window_start, settled, task_switches, late_task_switches;
    bool has_kernel;
};

/* One row at one step. */
struct pairing {
    struct timed_functions *all;
    const struct instrument_context *env;
    struct timed_row *row;
    bool is_blind; /* exceptions are not traced */
};

static struct pairing pairing_of(struct timed_functions *all, const struct instrument_context *env,
                                 struct timed_row *row)
{
    const bool is_blind =
        env->activity.is_monitored || settings_get(env->settings, SETTING_TURN, TURN_TIMED) != TURN_TIMED;
    return (struct pairing){all, env, row, is_blind};
}

/* Whose call a match is of; CONTEXT_UNKNOWN if that cannot be told. A handler's calls never overlap. */
static uint16_t caller_of(const struct pairing *pairing)
{
    const struct activity *activity = &pairing->env->activity;
    const unsigned traits = pairing->row->traits;
    if (!pairing->is_blind)
        return activity_running(activity);
    if (!match_pairs_without_contexts(traits))
        return CONTEXT_UNKNOWN;
    if (traits & MATCH_IS_HANDLER)
        return CONTEXT_THREAD;
    const bool has_kernel =
        pairing->all->has_kernel || settings_has(pairing->env->settings, SETTING_TASK_SOURCE);
    return has_kernel && activity->task == CONTEXT_THREAD ? CONTEXT_UNKNOWN : activity->task;
}

static struct open_call *innermost_before(struct timed_row *row, size_t end, uint16_t context)
{
    while (end--)
        if (row->open[end].record.context == context)
            return &row->open[end];
    return NULL;
}

static struct open_call *innermost(struct timed_row *row, uint16_t context)
{
    return innermost_before(row, row->open_count, context);
}

static void remove_call(struct timed_row *row, struct open_call *call)
{
    memmove(call, call + 1, (size_t)(row->open + --row->open_count - call) * sizeof *call);
}

static void miss(struct timed_row *row, struct open_call *call)
{
    row->sums[OPEN].missed++;
    row->has_dropped = true;
    remove_call(row, call);
}

static void miss_for_repeat(const struct pairing *pairing, uint16_t context)
{
    for (struct open_call *call; (call = innermost(pairing->row, context));)
        miss(pairing->row, call);
    diagnostics_set(
        pairing->env->notices, "untimed-calls", SEVERITY_NOTE,
        "Some calls of %.60s are not timed: an exception came just at its entry or its return, and "
        "the next match may have been of that call or of another.",
        pairing->row->name);
}

static void note_worst_calls(const struct pairing *pairing)
{
    const struct timed_functions *all = pairing->all;
    struct instrument_findings *findings = pairing->env->findings;
    findings->range_count = 0;
    for (size_t i = 0; i < all->count * 2; i++) {
        const struct timed_sums *sums = &all->rows[i / 2]->sums[i % 2 ? OPEN : TOTAL];
        for (size_t place = 0; place < WORST_CALL_LIMIT; place++) {
            const struct call_record call = place < WORST_RUN_LIMIT ? sums->worst[place] : sums->longest;
            if (call.wall)
                findings->ranges[findings->range_count++] =
                    (struct cycle_range){call.entered, call.entered + call.wall};
        }
    }
}

static void emit_call(const struct pairing *pairing, struct call_record call)
{
    const struct instrument_context *env = pairing->env;
    struct step step = {pairing->all->now, pairing->row->address, call.context, STEP_CALL, STEP_MATCHED};
    emit_late_step(env, step, call.entered);
    emit_step(env, step_of_figure(step.time, FIGURE_WALL, call.wall));
    emit_step(env, step_of_figure(step.time, FIGURE_OWN, call.self ? call.self : call.wall));
    step.kind = STEP_RETURN;
    step.detail |= STEP_MEASURED | (call.self ? 0 : STEP_LATE);
    emit_late_step(env, step, call.entered + call.wall);
}

/* The call's latest exit was its return. */
static void finish(const struct pairing *pairing, struct open_call *call)
{
    struct timed_row *row = pairing->row;
    struct timed_sums *sums = &row->sums[OPEN];
    struct call_record record = call->record;
    if (call->is_late_at_entry || call->is_late_at_exit || !record.wall) {
        sums->missed++;
        remove_call(row, call);
        return;
    }
    const bool is_in_thread = !context_is_interrupt(record.context) && !(row->traits & MATCH_IS_HANDLER);
    const bool sleeps = row->traits & MATCH_SLEEPS || (is_in_thread && row->traits & MATCH_CALLS_POINTERS);
    const uint64_t prescaler = settings_get(pairing->env->settings, SETTING_PRESCALER, 1);
    sums->self_may_hide_sleep |= sleeps;
    sums->wall_may_hide_sleep |= sleeps || (is_in_thread && call->has_switched);
    sums->skew =
        MAX_OF(sums->skew, MIN_OF(settings_get(pairing->env->settings, SETTING_MATCH_SKEW, 0), UINT16_MAX) +
                               (prescaler > 1 ? MIN_OF(prescaler, 64) : 0));
    record.context = pairing->is_blind ? CONTEXT_UNKNOWN : record.context;
    const struct call_record least = sums->worst[WORST_RUN_LIMIT - 1], longest = sums->longest;
    timed_sums_add_call(sums, record, pairing->env->epoch.clock_hz);
    if (least.entered != sums->worst[WORST_RUN_LIMIT - 1].entered || !least.wall ||
        record.wall > longest.wall)
        note_worst_calls(pairing);
    remove_call(row, call);
    emit_call(pairing, record);
}

/* Whether the call's context has done nothing since its last match but take exceptions. */
static bool is_still_at_match(const struct pairing *pairing, const struct open_call *call,
                              uint64_t interruptions)
{
    const struct progress *now = &pairing->all->progress[call->record.context];
    return now->cycles - call->at_match.cycles <= REPEAT_CYCLES * interruptions;
}

static uint64_t count_interruptions(const struct pairing *pairing, const struct open_call *call)
{
    return pairing->all->progress[call->record.context].interruptions - call->at_match.interruptions;
}

static bool may_repeat(const struct pairing *pairing, const struct open_call *call)
{
    const uint64_t interruptions = count_interruptions(pairing, call);
    return pairing->is_blind || (interruptions && is_still_at_match(pairing, call, interruptions));
}

static uint64_t count_late_switches(const struct pairing *pairing)
{
    return pairing->env->late_switches + pairing->all->late_task_switches;
}

/* For an entry while the context's innermost call runs. Returns whether it is surely a new call. */
static bool reenter(const struct pairing *pairing, struct open_call *call)
{
    struct timed_row *row = pairing->row;
    const bool may_nest =
        row->traits & MATCH_RECURSES || (pairing->is_blind && !(row->traits & MATCH_IS_HANDLER));
    if (!may_repeat(pairing, call)) {
        if (row->traits & (MATCH_RECURSES | MATCH_CALLS_POINTERS))
            return true;
        /* It never returned, as after a longjmp; or an exception's entry took longer than is allowed for. */
        row->sums[OPEN].uncounted++;
        miss(row, call);
        return false;
    }
    row->sums[OPEN].uncounted += may_nest;
    if (may_nest)
        miss_for_repeat(pairing, call->record.context);
    else
        remove_call(row, call);
    return false;
}

static void take_entry(const struct pairing *pairing, bool is_late)
{
    struct timed_row *row = pairing->row;
    struct timed_sums *sums = &row->sums[OPEN];
    const uint16_t context = caller_of(pairing);
    if (context == CONTEXT_UNKNOWN) {
        /* With no exception trace, not even a repeat can be told. */
        ++*(pairing->is_blind ? &sums->uncounted : &sums->calls);
        sums->missed++;
        row->has_dropped = true;
        return;
    }
    struct open_call *call = innermost(row, context);
    if (call && call->state != CALL_RUNS) {
        finish(pairing, call);
        sums->calls++;
    } else {
        sums->calls += !call || reenter(pairing, call);
    }
    if (row->open_count == OPEN_CALL_LIMIT)
        miss(row, row->open);
    const struct progress progress = pairing->all->progress[context];
    row->open[row->open_count++] =
        (struct open_call){.record = {.entered = pairing->all->now, .context = context},
                           .at_entry = progress,
                           .at_match = progress,
                           .late_switches = count_late_switches(pairing),
                           .task_switches = pairing->all->task_switches,
                           .is_late_at_entry = is_late};
}

/* The call's times up to now. */
static struct call_record measure(const struct pairing *pairing, const struct open_call *call)
{
    struct call_record record = call->record;
    const bool has_self = !pairing->is_blind && call->late_switches == count_late_switches(pairing);
    record.wall = pairing->all->now - record.entered;
    record.self = has_self ? pairing->all->progress[record.context].cycles - call->at_entry.cycles : 0;
    return record;
}

/* For an exit after the innermost call has ended. Returns the call that it may be of, or NULL. */
static struct open_call *exit_again(const struct pairing *pairing, struct open_call *call,
                                    unsigned comparator)
{
    struct timed_row *row = pairing->row;
    const uint16_t context = call->record.context;
    if (call->exit != comparator || !may_repeat(pairing, call)) {
        finish(pairing, call);
        return innermost(row, context);
    }
    const bool may_be_anothers = pairing->env->matched[comparator].traits & MATCH_IS_SHARED ||
                                 row->traits & MATCH_RECURSES ||
                                 innermost_before(row, (size_t)(call - row->open), context) ||
                                 (pairing->is_blind && !(row->traits & MATCH_IS_HANDLER));
    if (!may_be_anothers)
        return call;
    miss_for_repeat(pairing, context);
    return NULL;
}

static void note_cut(struct timed_sums *sums, uint64_t self, uint64_t wall)
{
    sums->cut_self = MAX_OF(sums->cut_self, self);
    sums->cut_wall = MAX_OF(sums->cut_wall, wall);
}

static void take_exit(const struct pairing *pairing, unsigned comparator, bool is_late)
{
    struct timed_row *row = pairing->row;
    const unsigned traits = pairing->env->matched[comparator].traits;
    const uint16_t context = caller_of(pairing);
    struct open_call *call = innermost(row, context);
    if (call && call->state == CALL_HAS_ENDED)
        call = exit_again(pairing, call, comparator);
    if (!call && !(traits & MATCH_IS_SHARED) && !row->has_dropped)
        note_cut(&row->sums[OPEN], pairing->all->progress[context].cycles - row->cycles_before[context],
                 pairing->all->now - row->since);
    if (!call || (traits & MATCH_AWAITS_TAIL_CALL && !call->has_tail_called))
        return;
    call->record = measure(pairing, call);
    call->at_match = pairing->all->progress[context];
    call->state = traits & MATCH_IS_CONDITIONAL ? CALL_MAY_HAVE_ENDED : CALL_HAS_ENDED;
    call->exit = (uint8_t)comparator;
    call->is_late_at_exit = is_late;
    call->has_switched = call->task_switches != pairing->all->task_switches;
}

static void take_match(struct timed_functions *all, const struct instrument_context *env,
                       const struct step *step)
{
    const struct pairing pairing = pairing_of(all, env, all->owners[step->context]);
    const enum match_role role = env->matched[step->context].role;
    if (role == MATCH_ENTRY) {
        take_entry(&pairing, step->detail & DATA_LATE);
    } else if (role == MATCH_EXIT) {
        take_exit(&pairing, step->context, step->detail & DATA_LATE);
    } else {
        struct open_call *call = innermost(pairing.row, caller_of(&pairing));
        if (call)
            call->has_tail_called = true;
    }
}

/* No more will be heard of the calls in a context, or with CONTEXT_ANY in any. With `is_over`, none runs on.
 */
static void end_calls(const struct pairing *pairing, uint16_t context, bool is_over)
{
    struct timed_row *row = pairing->row;
    for (size_t i = row->open_count; i--;) {
        struct open_call *call = &row->open[i];
        if (context != CONTEXT_ANY && call->record.context != context)
            continue;
        if (call->state == CALL_HAS_ENDED || (call->state == CALL_MAY_HAVE_ENDED && is_over))
            finish(pairing, call);
        else
            miss(row, call);
    }
}

/* Counts the calls whose return can no longer be repeated, and notes how long the others are so far. */
static void review_open_calls(const struct pairing *pairing, bool is_last)
{
    struct timed_row *row = pairing->row;
    struct timed_sums *sums = &row->sums[OPEN];
    for (size_t i = row->open_count; i--;) {
        struct open_call *call = &row->open[i];
        const struct call_record so_far = call->state == CALL_RUNS ? measure(pairing, call) : call->record;
        const uint64_t interruptions = count_interruptions(pairing, call);
        const bool is_past = pairing->is_blind
                                 ? pairing->all->now - so_far.entered - so_far.wall > BLIND_REPEAT_CYCLES
                                 : !is_still_at_match(pairing, call, interruptions + 1);
        /* The end of the trace may come between an exit and its timestamp. */
        if (is_last && call->is_late_at_exit && so_far.entered + so_far.wall == pairing->all->now) {
            note_cut(sums, so_far.self, so_far.wall);
        } else if (call->state == CALL_HAS_ENDED && (is_past || is_last)) {
            finish(pairing, call);
        } else if (!call->is_late_at_entry && !call->is_late_at_exit) {
            sums->open_self = MAX_OF(sums->open_self, so_far.self);
            sums->open_wall = MAX_OF(sums->open_wall, so_far.wall);
        }
    }
}

static void start_over(struct timed_row *row, const struct timed_functions *all)
{
    row->open_count = 0;
    row->has_dropped = false;
    row->since = all->now;
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        row->cycles_before[context] = all->progress[context].cycles;
}

/* With no source of tasks, another task may run from here on, whose calls are not this one's. */
static void end_calls_at_switch(const struct pairing *pairing)
{
    const uint64_t missed = pairing->row->sums[OPEN].missed;
    end_calls(pairing, CONTEXT_THREAD, false);
    if (pairing->row->sums[OPEN].missed > missed &&
        settings_get(pairing->env->settings, SETTING_TASK_SOURCE, TASKS_NONE) == TASKS_NONE)
        diagnostics_set(
            pairing->env->notices, "untimed-calls", SEVERITY_WARNING,
            "The calls of %.60s that PendSV interrupts are not timed, since tasks are not traced, and "
            "another task may have returned from it. See --tasks.",
            pairing->row->name);
}

static void follow_step(const struct pairing *pairing, const struct step *step)
{
    const struct activity *activity = &pairing->env->activity;
    if (step->kind == STEP_LOSS && step->value == LOSS_END) {
        review_open_calls(pairing, true);
        start_over(pairing->row, pairing->all);
    } else if (step->kind == STEP_LOSS || step->kind == STEP_MONITOR) {
        end_calls(pairing, CONTEXT_ANY, false);
        pairing->row->has_dropped = true;
    } else if (step->kind == STEP_EXIT) {
        end_calls(pairing, step->context, true);
        if (step->context == EXCEPTION_PENDSV && activity->task == CONTEXT_THREAD)
            end_calls_at_switch(pairing);
    } else if (step->kind == STEP_TASK && !(step->detail & STEP_MEASURED) &&
               !(pairing->row->traits & MATCH_IS_HANDLER)) {
        end_calls(pairing, activity->task, false); /* switches were missed, so any task may have run */
    }
}

static void settle(struct timed_functions *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (!all->rows[i]->is_on)
            all->rows[i]->sums[OPEN].cycles_off += all->now - all->settled;
    all->settled = all->now;
}

/* A function has a row for each build. With no room, the oldest row that is off gives way. */
static struct timed_row *row_for(struct timed_functions *all, const struct instrument_context *env,
                                 const struct matched *entry)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->rows[i]->address == entry->subject && all->rows[i]->build == env->build)
            return all->rows[i];
    if (all->count == TIMED_ROW_LIMIT) {
        size_t old = 0;
        while (all->rows[old]->is_on)
            old++;
        free(all->rows[old]);
        memmove((void *)&all->rows[old], (void *)&all->rows[old + 1],
                (--all->count - old) * sizeof(struct timed_row *));
    }
    struct timed_row *row = all->rows[all->count++] = must_calloc(1, sizeof *row);
    memcpy(row->name, entry->name, sizeof row->name);
    row->address = entry->subject;
    row->build = env->build;
    row->sums[TOTAL].cycles_off = all->window_start - all->start;
    row->sums[OPEN].cycles_off = all->now - all->window_start;
    return row;
}

static bool is_entry(const struct instrument_context *env, const struct matched *site)
{
    return site->role == MATCH_ENTRY && site->build == env->build;
}

static bool has_entry(const struct instrument_context *env, const struct timed_row *row)
{
    for (const struct matched *it = env->matched; it < env->matched + TRACING_COMPARATORS; it++)
        if (is_entry(env, it) && it->subject == row->address && row->build == env->build)
            return true;
    return false;
}

static void follow_comparators(struct timed_functions *all, const struct instrument_context *env)
{
    settle(all);
    for (size_t i = 0; i < all->count; i++) {
        const struct pairing pairing = pairing_of(all, env, all->rows[i]);
        pairing.row->is_on &= has_entry(env, pairing.row);
        if (!pairing.row->is_on)
            end_calls(&pairing, CONTEXT_ANY, false);
    }
    for (const struct matched *it = env->matched; it < env->matched + TRACING_COMPARATORS; it++) {
        struct timed_row *row = is_entry(env, it) ? row_for(all, env, it) : NULL;
        if (!row || row->is_on)
            continue;
        start_over(row, all);
        row->is_on = true;
        row->traits = it->traits;
        env->findings->wants_samples |= it->traits & MATCH_IS_CONDITIONAL;
    }
    memset((void *)all->owners, 0, sizeof all->owners);
    for (size_t number = 0; number < TRACING_COMPARATORS; number++)
        for (size_t i = 0; i < all->count && env->matched[number].role >= MATCH_ENTRY; i++)
            if (all->rows[i]->is_on && all->rows[i]->address == env->matched[number].subject)
                all->owners[number] = all->rows[i];
}

static void pass_time(struct timed_functions *all, const struct instrument_context *env, uint64_t time)
{
    if (time > all->now)
        all->progress[activity_running(&env->activity)].cycles += time - all->now;
    all->now = MAX_OF(all->now, time);
}

static void begin_range(struct timed_functions *all, const struct instrument_context *env)
{
    all->start = all->window_start = all->settled = all->now;
    env->findings->range_count = 0;
    for (size_t i = 0; i < all->count; i++) {
        start_over(all->rows[i], all);
        memset(all->rows[i]->sums, 0, sizeof all->rows[i]->sums);
    }
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct timed_functions *all = state;
    pass_time(all, env, step->time);
    if (step_is_match(step) && step->context < TRACING_COMPARATORS && all->owners[step->context]) {
        take_match(all, env, step);
    } else if (step->kind == STEP_CLOCK) {
        follow_comparators(all, env);
    } else if (step->kind == STEP_START) {
        begin_range(all, env);
    } else if (step->kind == STEP_ENTER) {
        all->progress[activity_running(&env->activity)].interruptions++;
        all->has_kernel |= step->context == EXCEPTION_PENDSV;
    } else if (step_has(step, STEP_CHANGES_CONTEXT)) {
        all->task_switches += step->kind == STEP_TASK;
        all->late_task_switches +=
            step->kind == STEP_TASK && step->detail & STEP_LATE && !env->activity.depth;
        for (size_t i = 0; i < all->count; i++) {
            const struct pairing pairing = pairing_of(all, env, all->rows[i]);
            follow_step(&pairing, step);
        }
    }
    return false;
}

/* A sample in the function shows that a conditional return was not taken, so a call that hangs there is seen.
 */
static void take_sample(void *state, const struct instrument_context *env, const struct step *step)
{
    struct timed_functions *all = state;
    pass_time(all, env, step->time);
    for (size_t i = 0; i < all->count && !(step->detail & STEP_LATE); i++) {
        const struct pairing pairing = pairing_of(all, env, all->rows[i]);
        struct open_call *call = innermost(pairing.row, caller_of(&pairing));
        if (!call || call->state != CALL_MAY_HAVE_ENDED || step->value == pairing.row->address ||
            is_still_at_match(&pairing, call, count_interruptions(&pairing, call) + 1))
            continue;
        const struct function *function = firmware_function_at(env->firmware, step->value);
        if (function && function->address == pairing.row->address)
            call->state = CALL_RUNS;
    }
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    struct timed_functions *all = state;
    pass_time(all, env, now);
    settle(all);
    all->window_start = all->now;
    for (size_t i = 0; i < all->count; i++) {
        const struct pairing pairing = pairing_of(all, env, all->rows[i]);
        struct timed_sums *sums = pairing.row->sums;
        review_open_calls(&pairing, false);
        timed_sums_merge(&sums[TOTAL], &sums[OPEN]);
        sums[CLOSED] = sums[OPEN];
        memset(&sums[OPEN], 0, sizeof sums[OPEN]);
    }
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct timed_functions *all = state;
    struct timed_function *rows = must_calloc(all->count + 1, sizeof *rows);
    for (size_t i = 0; i < all->count; i++) {
        const struct timed_row *row = all->rows[i];
        rows[i] = (struct timed_function){.address = row->address, .build = row->build, .is_on = row->is_on};
        memcpy(rows[i].name, row->name, sizeof row->name);
        timed_sums_share(&row->sums[part], figures, &rows[i]);
    }
    figures->measurements.timed = rows;
    figures->measurements.timed_count = all->count;
}

static void close_rows(void *state)
{
    struct timed_functions *all = state;
    for (size_t i = 0; i < all->count; i++)
        free(all->rows[i]);
}

const struct instrument_type timed_function_instrument = {.size = sizeof(struct timed_functions),
                                                          .close = close_rows,
                                                          .take = take,
                                                          .close_window = close_window,
                                                          .share = share,
                                                          .take_sample = take_sample};
