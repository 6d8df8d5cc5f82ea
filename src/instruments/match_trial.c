/* Holds the matches of a comparator on a handler's first instruction against that exception's packets. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"

/* From an entry's packet to the match: a fetch from slow flash, and the DWT's own delay. */
#define LONGEST_DELAY 64

struct match_trial {
    unsigned comparator;
    enum {
        RUN_UNSURE, /* none is known to be under way, or something has come between */
        RUN_ENTERED,
        RUN_MATCHED,
    } run;
    bool is_late;
    uint64_t entered;
    uint32_t timed_pairs, least_delay, most_delay;
    uint64_t lead; /* of the busiest exception, as in Boyer and Moore's vote */
};

static void follow_comparators(struct match_trial *trial, const struct instrument_context *env)
{
    struct match_evidence *evidence = &env->findings->evidence;
    unsigned number = 0;
    while (number < TRACING_COMPARATORS && env->matched[number].role != MATCH_TRIAL)
        number++;
    const uint16_t exception =
        number < TRACING_COMPARATORS ? (uint16_t)(env->matched[number].subject % EXCEPTION_COUNT) : 0;
    if (exception == evidence->exception && number == trial->comparator)
        return;
    *trial = (struct match_trial){.comparator = number, .least_delay = LONGEST_DELAY};
    *evidence = (struct match_evidence){.exception = exception, .skew = LONGEST_DELAY};
}

static void take_match(struct match_trial *trial, const struct instrument_context *env,
                       const struct step *step)
{
    struct match_evidence *evidence = &env->findings->evidence;
    const bool is_timed = !trial->is_late && !(step->detail & DATA_LATE);
    const uint64_t delay = step->time - trial->entered;
    if (trial->run != RUN_ENTERED) {
        /* Other exceptions may have the same handler. */
        const bool is_in_thread = env->activity.thread_known && !env->activity.depth;
        evidence->disagreed += evidence->agreed && (is_in_thread || trial->run == RUN_MATCHED);
        return;
    }
    trial->run = RUN_MATCHED;
    if (is_timed && delay > LONGEST_DELAY) {
        evidence->disagreed++;
        return;
    }
    evidence->agreed++;
    if (!is_timed)
        return;
    trial->least_delay = MIN_OF(trial->least_delay, (uint32_t)delay);
    trial->most_delay = MAX_OF(trial->most_delay, (uint32_t)delay);
    if (++trial->timed_pairs > 1)
        evidence->skew = trial->most_delay - trial->least_delay;
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct match_trial *trial = state;
    struct match_evidence *evidence = &env->findings->evidence;
    if (step->kind == STEP_CLOCK)
        follow_comparators(trial, env);
    if (!evidence->exception)
        return false;
    if (step->kind == STEP_ENTER) {
        evidence->busiest = trial->lead ? evidence->busiest : step->context;
        trial->lead = step->context == evidence->busiest ? trial->lead + 1 : trial->lead - 1;
    }
    if (step_is_match(step) && step->context == trial->comparator) {
        take_match(trial, env, step);
    } else if (step->kind == STEP_ENTER && step->context == evidence->exception) {
        trial->run = RUN_ENTERED;
        trial->entered = step->time;
        trial->is_late = step->detail & STEP_LATE;
    } else if (step_has(step, STEP_OF_EXCEPTIONS) || step->kind == STEP_LOSS) {
        if (step->kind == STEP_EXIT && trial->run == RUN_ENTERED)
            ++*(evidence->agreed ? &evidence->disagreed : &evidence->unmatched);
        trial->run = RUN_UNSURE;
    }
    return false;
}

const struct instrument_type match_trial_instrument = {.size = sizeof(struct match_trial), .take = take};
