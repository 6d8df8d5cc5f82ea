/* The records of -finstrument-functions hooks, itmtop.h's and orbstat's, and a stack for each context. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"
#include "src/instruments/stopwatch.h"
#include "src/snapshot/call_tree.h"

#include <stdlib.h>
#include <string.h>

/* The top four bits of a record's first word. No code can run at such an address. */
enum {
    TAG_ORBSTAT_ENTRY = 0x4,
    TAG_ORBSTAT_RETURN = 0x5,
    TAG_ENTRY = 0xa,
    TAG_RETURN = 0xb,
};

struct open_call {
    uint32_t address, node;
    uint64_t elapsed, away, late_switches; /* at its entry */
    uint64_t in_callees;
    bool spoiled; /* its entry was before the range, or a callee has no true time */
};

struct call_stack {
    uint64_t away, left; /* the cycles in which other contexts had the core, and when that last began */
    size_t depth;
    size_t beyond; /* calls open past the limit */
    struct open_call calls[CALL_DEPTH_LIMIT];
};

struct call_sums {
    uint64_t calls, measured;
    uint64_t unmeasured; /* calls that ended with no true time */
    bool blurred;        /* some time may belong to an interrupt instead, or the other way round */
    struct time_sum self, inclusive, longest;
};

struct calls {
    struct call_tree tree;
    struct call_sums (*sums)[PART_COUNT]; /* by node */
    size_t sums_capacity;
    uint64_t gaps[PART_COUNT]; /* losses that the records show, though the trace tells of none */
    struct stopwatch watch;
    struct call_stack *stacks[CONTEXT_COUNT];
    uint16_t used[CONTEXT_COUNT];
    size_t used_count;
    uint16_t running, build;
    uint64_t last_step_time;

    struct stamped_count head;
    unsigned words_to_come; /* of the record that is being read */
    bool is_entry;
};

static void close_calls(void *state)
{
    struct calls *calls = state;
    for (size_t i = 0; i < calls->used_count; i++)
        free(calls->stacks[calls->used[i]]);
    call_tree_free(&calls->tree);
    free(calls->sums);
}

static void add_sums(struct call_sums *into, const struct call_sums *more)
{
    into->calls += more->calls;
    into->measured += more->measured;
    into->unmeasured += more->unmeasured;
    into->blurred |= more->blurred;
    time_sum_add(&into->self, more->self);
    time_sum_add(&into->inclusive, more->inclusive);
    time_sum_keep_longest(&into->longest, more->longest);
}

static void add_to_node(struct calls *calls, uint32_t node, const struct call_sums *sums)
{
    if (node != NO_PATH)
        add_sums(&calls->sums[node][OPEN], sums);
}

static uint32_t find_node(struct calls *calls, struct call_path path)
{
    const size_t count = calls->tree.count;
    const uint32_t node = call_tree_find(&calls->tree, path, CALL_PATH_LIMIT);
    if (node == count) {
        calls->sums = must_reserve(calls->sums, &calls->sums_capacity, count + 1, sizeof *calls->sums);
        memset(calls->sums[node], 0, sizeof *calls->sums);
    }
    return node;
}

static void abandon(struct calls *calls, const struct instrument_context *env, uint16_t context, size_t depth,
                    uint64_t time)
{
    struct call_stack *stack = calls->stacks[context];
    for (; stack && stack->depth > depth; stack->depth--) {
        const struct open_call *call = &stack->calls[stack->depth - 1];
        add_to_node(calls, call->node, &(struct call_sums){.unmeasured = 1});
        emit_step(env, (struct step){time, call->address, context, STEP_RETURN, 0});
        if (stack->depth > 1)
            stack->calls[stack->depth - 2].spoiled = true;
    }
    if (stack)
        stack->beyond = 0;
}

static void abandon_all(struct calls *calls, const struct instrument_context *env, uint64_t time)
{
    for (size_t i = 0; i < calls->used_count; i++)
        abandon(calls, env, calls->used[i], 0, time);
}

/* The records show that some of them were lost, so any count may be short. */
static void note_gap(struct calls *calls, const struct instrument_context *env, uint64_t time)
{
    calls->gaps[OPEN] += calls->watch.running;
    abandon_all(calls, env, time);
}

static void enter(struct calls *calls, const struct instrument_context *env, uint32_t address, uint64_t time)
{
    const uint16_t context = calls->running;
    if (!calls->stacks[context]) {
        calls->stacks[context] = must_calloc(1, sizeof(struct call_stack));
        calls->used[calls->used_count++] = context;
    }
    struct call_stack *stack = calls->stacks[context];
    if (stack->depth == CALL_DEPTH_LIMIT) {
        stack->beyond++;
        diagnostics_set(env->notices, "deep-calls", SEVERITY_WARNING,
                        "Calls nest more than %d deep. The deeper ones count as their caller's self time.",
                        CALL_DEPTH_LIMIT);
        return;
    }
    const uint32_t caller = stack->depth ? stack->calls[stack->depth - 1].node : NO_CALLER;
    const uint32_t node = find_node(calls, (struct call_path){caller, address, context, env->build, NULL});
    if (node == NO_PATH)
        diagnostics_set(
            env->notices, "many-calls", SEVERITY_WARNING,
            "There are over %d paths of calls, and the summary lacks the rest. Instrument fewer files.",
            CALL_PATH_LIMIT);
    stack->calls[stack->depth++] = (struct open_call){.address = address,
                                                      .node = node,
                                                      .elapsed = calls->watch.elapsed,
                                                      .away = stack->away,
                                                      .late_switches = env->late_switches};
    add_to_node(calls, node, &(struct call_sums){.calls = 1});
    emit_late_step(env, (struct step){time, address, context, STEP_CALL, 0}, calls->watch.time);
}

static void measure(struct calls *calls, const struct instrument_context *env, struct call_stack *stack,
                    uint64_t time)
{
    const struct open_call *call = &stack->calls[--stack->depth];
    const uint64_t wall = calls->watch.elapsed - call->elapsed, away = stack->away - call->away;
    const uint64_t own = MAX_OF(wall - MIN_OF(away, wall), call->in_callees);
    const bool blurred = call->late_switches != env->late_switches || !env->has_exceptions;
    add_to_node(calls, call->node,
                &(struct call_sums){.measured = 1,
                                    .blurred = blurred,
                                    .self = time_sum_of((double)(own - call->in_callees), env->epoch),
                                    .inclusive = time_sum_of((double)own, env->epoch),
                                    .longest = time_sum_of((double)wall, env->epoch)});
    if (stack->depth)
        stack->calls[stack->depth - 1].in_callees += own;
    emit_step(env, step_of_figure(time, FIGURE_WALL, wall));
    emit_step(env, step_of_figure(time, FIGURE_OWN, own));
    emit_late_step(env,
                   (struct step){time, call->address, calls->running, STEP_RETURN,
                                 STEP_MEASURED | (blurred ? STEP_LATE : 0)},
                   calls->watch.time);
}

static void leave(struct calls *calls, const struct instrument_context *env, uint32_t address, uint64_t time)
{
    struct call_stack *stack = calls->stacks[calls->running];
    if (stack && stack->beyond) {
        stack->beyond--;
        return;
    }
    size_t depth = stack ? stack->depth : 0;
    while (depth && stack->calls[depth - 1].address != address)
        depth--;
    /* Those above it never returned, as after a longjmp or a switch of tasks that was not seen. */
    abandon(calls, env, calls->running, depth, time);
    if (!depth)
        emit_late_step(env, (struct step){time, address, calls->running, STEP_RETURN, STEP_ORPHAN},
                       calls->watch.time);
    else if (stack->calls[depth - 1].spoiled)
        abandon(calls, env, calls->running, depth - 1, time);
    else
        measure(calls, env, stack, time);
}

static void take_record(struct calls *calls, const struct instrument_context *env, uint32_t address,
                        uint64_t time)
{
    if (!stopwatch_read(&calls->watch, calls->head) || calls->build != env->build)
        abandon_all(calls, env, time);
    calls->gaps[OPEN] += calls->watch.is_ahead;
    calls->build = env->build;
    if (calls->running != CONTEXT_UNKNOWN)
        (calls->is_entry ? enter : leave)(calls, env, address, time);
}

/* Returns whether the word is one of a record's. */
static bool take_word(struct calls *calls, const struct instrument_context *env, const struct step *step)
{
    const uint32_t word = step->value, tag = word >> 28;
    const bool ours = tag == TAG_ENTRY || tag == TAG_RETURN;
    const bool orbstats = (tag == TAG_ORBSTAT_ENTRY || tag == TAG_ORBSTAT_RETURN) && !(word >> 26 & 3);
    const bool cut_short = calls->words_to_come && (ours || orbstats);
    if (cut_short || (calls->words_to_come == 1 && (word & 1 || tag > 9))) {
        note_gap(calls, env, step->time);
        calls->words_to_come = 0;
    }
    if (ours || orbstats) {
        /* orbstat's hook waits for the port only after it has read the counter. */
        calls->head = (struct stamped_count){step->time, word, ours ? 28 : 26, env->has_timestamps,
                                             ours && !(step->detail & STIMULUS_LATE)};
        calls->words_to_come = ours ? 1 : 2;
        calls->is_entry = tag == TAG_ENTRY || tag == TAG_ORBSTAT_ENTRY;
        return true;
    }
    if (!calls->words_to_come) {
        note_gap(calls, env, step->time); /* its first word was lost */
        return calls->watch.running;
    }
    if (!--calls->words_to_come)
        take_record(calls, env, word, step->time);
    return true;
}

/* With no exception packets, handlers seem to be called by whatever they interrupt. */
static uint16_t context_of(const struct instrument_context *env)
{
    return env->has_exceptions ? activity_running(&env->activity) : env->activity.task;
}

/* It lags by a step, since `activity` does. */
static void follow_context(struct calls *calls, const struct instrument_context *env, uint64_t since)
{
    const uint16_t context = context_of(env);
    if (context == calls->running)
        return;
    if (calls->stacks[calls->running])
        calls->stacks[calls->running]->left = since;
    if (calls->stacks[context])
        calls->stacks[context]->away += since - calls->stacks[context]->left;
    calls->running = context;
}

static void start_over(struct calls *calls)
{
    calls->gaps[OPEN] = 0;
    for (size_t node = 0; node < calls->tree.count; node++)
        calls->sums[node][OPEN] = (struct call_sums){0};
    for (size_t i = 0; i < calls->used_count; i++)
        for (size_t depth = 0; depth < calls->stacks[calls->used[i]]->depth; depth++)
            calls->stacks[calls->used[i]]->calls[depth].spoiled = true;
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct calls *calls = state;
    follow_context(calls, env, calls->last_step_time);
    calls->last_step_time = step->time;
    if (step->kind == STEP_STIMULUS)
        return step->context == settings_get(env->settings, SETTING_CALL_PORT, DEFAULT_CALL_PORT) &&
               stimulus_size(step) == 4 && take_word(calls, env, step);
    if (step->kind == STEP_LOSS || step->kind == STEP_MONITOR ||
        (step_has(step, STEP_OF_EXCEPTIONS) && !env->has_exceptions)) {
        abandon_all(calls, env, step->time);
        calls->words_to_come = 0;
        calls->watch.running &= step->kind != STEP_MONITOR; /* the counter ran on while trace was set up */
    } else if (step->kind == STEP_EXIT) {
        abandon(calls, env, step->context, 0, step->time);
        /* With no source of tasks, another task may run from here on, whose calls are not this one's. */
        if (step->context == EXCEPTION_PENDSV)
            abandon(calls, env, CONTEXT_THREAD, 0, step->time);
    } else if (step->kind == STEP_TASK && !(step->detail & STEP_MEASURED)) {
        abandon_all(calls, env, step->time); /* switches were missed, so any task may have run */
    } else if (step->kind == STEP_START) {
        start_over(calls);
    }
    return false;
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    (void)env;
    (void)now;
    struct calls *calls = state;
    close_count(calls->gaps);
    for (size_t node = 0; node < calls->tree.count; node++) {
        struct call_sums *sums = calls->sums[node];
        add_sums(&sums[TOTAL], &sums[OPEN]);
        sums[CLOSED] = sums[OPEN];
        sums[OPEN] = (struct call_sums){0};
    }
}

/* Of a blurred time, as much may be an interrupt's as the trace leaves unknown. With calls lost too, any may
 * be missing. */
static void set_error(struct duration *time, const struct figures *figures, bool is_blurred,
                      enum certainty of_the_rest)
{
    if (time->certainty != FIGURE_ESTIMATE)
        return;
    const struct figure handlers = figures->interrupt_load;
    double blur = time->cycles;
    if (of_the_rest == FIGURE_EXACT && figures->monitored && handlers.certainty)
        blur = (handlers.value + handlers.error) * (double)figures->cycles;
    else if (of_the_rest == FIGURE_EXACT && figures->has_thread && !figures->monitored)
        blur = (double)figures->unknown_cycles;
    time->error = MAX_OF(is_blurred ? MIN_OF(blur, time->cycles) : 0, 1);
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct calls *calls = state;
    const struct call_tree *tree = &calls->tree;
    struct measurements *measurements = &figures->measurements;
    struct call_figures *rows = must_calloc(tree->count + 1, sizeof *rows);
    const bool lossy = figures->losses.events || tree->count == CALL_PATH_LIMIT || calls->gaps[part];
    for (size_t i = 0; i < tree->count; i++) {
        const struct call_path path = tree->paths[i];
        const struct call_sums *sums = &calls->sums[i][part];
        /* With no timestamps, a wait longer than the counter's period would go unnoticed. */
        const enum certainty longest = !sums->measured   ? FIGURE_UNKNOWN
                                       : !figures->timed ? FIGURE_ESTIMATE
                                       : lossy || sums->unmeasured || figures_clock_stops(figures)
                                           ? FIGURE_AT_LEAST
                                           : FIGURE_EXACT;
        const enum certainty sum = sums->measured && sums->blurred ? FIGURE_ESTIMATE : longest;
        rows[i] = (struct call_figures){path.caller,
                                        path.address,
                                        path.context,
                                        path.build,
                                        sums->calls,
                                        sums->measured,
                                        time_sum_duration(sums->self, figures, sum),
                                        time_sum_duration(sums->inclusive, figures, sum),
                                        time_sum_duration(sums->longest, figures, longest)};
        set_error(&rows[i].self, figures, sums->blurred, longest);
        set_error(&rows[i].inclusive, figures, sums->blurred, longest);
        set_error(&rows[i].longest, figures, false, longest);
        rows[i].self = duration_allowing(rows[i].self, figures->clock_error);
        rows[i].inclusive = duration_allowing(rows[i].inclusive, figures->clock_error);
        rows[i].longest = duration_allowing(rows[i].longest, figures->clock_error);
    }
    measurements->calls = rows;
    /* Other uses of the port may look like entries, but hardly like the returns that go with them. */
    for (size_t i = 0; i < tree->count; i++)
        measurements->call_count = calls->sums[i][TOTAL].measured ? tree->count : measurements->call_count;
    measurements->call_counts = lossy ? FIGURE_AT_LEAST : FIGURE_EXACT;
}

const struct instrument_type call_instrument = {
    sizeof(struct calls), close_calls, take, close_window, share, NULL, .take_sample = NULL};
