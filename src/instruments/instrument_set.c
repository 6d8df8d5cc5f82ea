#include "src/instruments/instrument_set.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct instrument_type *const types[] = {
    &call_instrument,        &span_instrument,           &counter_instrument, &watch_instrument,
    &match_trial_instrument, &timed_function_instrument, &wake_instrument,
};

struct instrument_set {
    struct step_sink out;
    bool awake;
    void *states[COUNT_OF(types)];
    struct instrument_context env;
    struct instrument_findings findings;
    const struct step *unsent, *current; /* those from the first up to the second are yet to go out */
};

static void send_earlier(struct instrument_set *instruments)
{
    if (instruments->unsent != instruments->current)
        instruments->out.take(instruments->out.context, instruments->unsent,
                              (size_t)(instruments->current - instruments->unsent));
    instruments->unsent = instruments->current;
}

static void send_own(void *context, const struct step *steps, size_t count)
{
    struct instrument_set *instruments = context;
    send_earlier(instruments);
    instruments->out.take(instruments->out.context, steps, count);
}

struct instrument_set *instrument_set_new(const struct settings *settings, struct diagnostic_list *notices,
                                          struct step_sink out)
{
    struct instrument_set *instruments = must_calloc(1, sizeof *instruments);
    instruments->out = out;
    instruments->env.settings = settings;
    instruments->env.notices = notices;
    instruments->env.findings = &instruments->findings;
    instruments->env.out = (struct step_sink){send_own, instruments};
    return instruments;
}

void instrument_set_free(struct instrument_set *instruments)
{
    for (size_t i = 0; instruments->awake && i < COUNT_OF(types); i++) {
        if (types[i]->close)
            types[i]->close(instruments->states[i]);
        free(instruments->states[i]);
    }
    free(instruments);
}

void instrument_set_wake(struct instrument_set *instruments, const struct profile_waking *waking)
{
    instruments->awake = true;
    instruments->env.activity = waking->activity;
    instruments->env.activity.is_monitored =
        settings_get(instruments->env.settings, SETTING_MONITOR, 0) == MONITOR_AWAKE;
    instruments->env.has_exceptions = waking->has_exceptions && !instruments->env.activity.is_monitored;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        instruments->states[i] = must_calloc(1, types[i]->size);
}

static bool offer(struct instrument_set *instruments, const struct step *step)
{
    struct instrument_context *env = &instruments->env;
    bool taken = false;
    env->has_timestamps |= step->time > 0;
    for (size_t i = 0; i < COUNT_OF(types) && !taken; i++)
        taken = types[i]->take(instruments->states[i], env, step);
    activity_follow(&env->activity, step);
    env->has_exceptions =
        (env->has_exceptions || step_has(step, STEP_OF_EXCEPTIONS)) && !env->activity.is_monitored;
    env->late_switches += step_has(step, STEP_OF_A_RUN) && step->detail & STEP_LATE;
    return taken;
}

static void offer_sample(struct instrument_set *instruments, const struct step *step)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->take_sample)
            types[i]->take_sample(instruments->states[i], &instruments->env, step);
}

void instrument_set_take(struct instrument_set *instruments, const struct step *steps, size_t count)
{
    instruments->unsent = steps;
    for (instruments->current = steps; instruments->awake && instruments->current < steps + count;
         instruments->current++) {
        if (instruments->findings.wants_samples && instruments->current->kind == STEP_SAMPLE)
            offer_sample(instruments, instruments->current);
        if (instruments->current->kind != STEP_SAMPLE && offer(instruments, instruments->current)) {
            send_earlier(instruments);
            instruments->unsent++;
        }
    }
    instruments->current = steps + count;
    send_earlier(instruments);
    instruments->unsent = instruments->current = NULL;
}

void instrument_set_take_sweep(struct instrument_set *instruments, const struct sweep *sweep)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->take_sweep)
            types[i]->take_sweep(instruments->states[i], &instruments->env, sweep);
}

void instrument_set_take_samples(struct instrument_set *instruments, const struct variable_samples *samples)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->take_variable)
            types[i]->take_variable(instruments->states[i], &instruments->env, samples);
}

void instrument_set_rebase(struct instrument_set *instruments, struct epoch epoch, uint16_t build,
                           const struct firmware *firmware)
{
    instruments->env.epoch = epoch;
    instruments->env.build = build;
    instruments->env.firmware = firmware;
}

bool instrument_set_watch(struct instrument_set *instruments, const struct message *message)
{
    if (message->type == MESSAGE_ENUMERATOR) {
        struct enumerator *enumerator =
            &instruments->env.watched[message->enumerator.comparator].enumerators[message->enumerator.index];
        enumerator->bits = message->enumerator.bits;
        snprintf(enumerator->name, sizeof enumerator->name, "%s", message->enumerator.name);
        return false;
    }
    struct watched *old = &instruments->env.watched[message->variable.comparator];
    if (message->variable.size == old->size && message->variable.type == old->type &&
        message->variable.enumerator_count == old->enumerator_count &&
        strncmp(message->variable.name, old->name, sizeof old->name - 1) == 0)
        return false;
    snprintf(old->name, sizeof old->name, "%s", message->variable.name);
    old->size = message->variable.size;
    old->type = message->variable.type;
    old->enumerator_count = message->variable.enumerator_count;
    return true;
}

bool instrument_set_is_matching(const struct instrument_set *instruments, const struct match_message *match)
{
    const struct matched *old = &instruments->env.matched[match->comparator];
    return match->role == old->role && match->traits == old->traits && match->subject == old->subject &&
           (!old->role || old->build == instruments->env.build);
}

void instrument_set_match(struct instrument_set *instruments, const struct match_message *match)
{
    struct matched *matched = &instruments->env.matched[match->comparator];
    *matched = (struct matched){.subject = match->subject,
                                .build = instruments->env.build,
                                .role = match->role,
                                .traits = match->traits};
    text_copy(matched->name, sizeof matched->name, match->name);
}

bool instrument_set_traces_wakes(const struct instrument_set *instruments, const struct wake_trace *trace)
{
    return memcmp(trace, &instruments->env.waking.trace, sizeof *trace) == 0;
}

void instrument_set_trace_wakes(struct instrument_set *instruments, const struct wake_trace *trace,
                                uint16_t context)
{
    struct instrument_context *env = &instruments->env;
    env->waking = (struct traced_task){*trace, context, env->build, env->waking.serial + 1};
}

const struct instrument_findings *instrument_set_findings(const struct instrument_set *instruments)
{
    return &instruments->findings;
}

void instrument_set_close_window(struct instrument_set *instruments, uint64_t now)
{
    for (size_t i = 0; instruments->awake && i < COUNT_OF(types); i++)
        if (types[i]->close_window)
            types[i]->close_window(instruments->states[i], &instruments->env, now);
}

static void share_part(const struct instrument_type *type, const void *state, enum part part,
                       struct figures *figures)
{
    if (!type->share)
        return;
    struct figures basis = type->take_sweep ? *figures : figures_of_trace(figures);
    type->share(state, part, &basis);
    figures->measurements = basis.measurements;
}

void instrument_set_share(const struct instrument_set *instruments, struct snapshot *snapshot)
{
    for (size_t i = 0; instruments->awake && i < COUNT_OF(types); i++) {
        share_part(types[i], instruments->states[i], CLOSED, &snapshot->window);
        share_part(types[i], instruments->states[i], TOTAL, &snapshot->total);
    }
}
