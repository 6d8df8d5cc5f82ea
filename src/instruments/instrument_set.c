#include "src/instruments/instrument_set.h"

#include "probe/base/memory.h"

#include <stdlib.h>

static const struct instrument_type *const types[] = {
    &call_instrument,
    &span_instrument,
    &counter_instrument,
    &watch_instrument,
};

struct bench {
    struct step_sink out;
    bool awake;
    void *states[COUNT_OF(types)];
    struct surroundings around;
    const struct step *unsent, *current; /* those from the first up to the second are yet to go out */
};

static void send_earlier(struct bench *bench)
{
    if (bench->unsent != bench->current)
        bench->out.take(bench->out.context, bench->unsent, (size_t)(bench->current - bench->unsent));
    bench->unsent = bench->current;
}

static void send_own(void *context, const struct step *steps, size_t count)
{
    struct bench *bench = context;
    send_earlier(bench);
    bench->out.take(bench->out.context, steps, count);
}

struct bench *bench_new(const struct settings *settings, struct diagnostic_list *notices,
                        struct step_sink out)
{
    struct bench *bench = must_calloc(1, sizeof *bench);
    bench->out = out;
    bench->around.settings = settings;
    bench->around.notices = notices;
    bench->around.out = (struct step_sink){send_own, bench};
    return bench;
}

void bench_free(struct bench *bench)
{
    for (size_t i = 0; bench->awake && i < COUNT_OF(types); i++) {
        if (types[i]->close)
            types[i]->close(bench->states[i]);
        free(bench->states[i]);
    }
    free(bench);
}

void bench_wake(struct bench *bench, const struct profile_waking *waking)
{
    bench->awake = true;
    bench->around.activity = waking->activity;
    bench->around.has_exceptions = waking->has_exceptions;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        bench->states[i] = must_calloc(1, types[i]->size);
}

static bool offer(struct bench *bench, const struct step *step)
{
    struct surroundings *around = &bench->around;
    bool taken = false;
    around->has_timestamps |= step->time > 0;
    for (size_t i = 0; i < COUNT_OF(types) && !taken; i++)
        taken = types[i]->take(bench->states[i], around, step);
    activity_follow(&around->activity, step);
    around->has_exceptions |= step->kind <= STEP_THREAD;
    around->late_switches += step->kind <= STEP_EXIT && step->detail & STEP_LATE;
    return taken;
}

void bench_take(struct bench *bench, const struct step *steps, size_t count)
{
    bench->unsent = steps;
    for (bench->current = steps; bench->awake && bench->current < steps + count; bench->current++) {
        if (bench->current->kind != STEP_SAMPLE && offer(bench, bench->current)) {
            send_earlier(bench);
            bench->unsent++;
        }
    }
    bench->current = steps + count;
    send_earlier(bench);
    bench->unsent = bench->current = NULL;
}

void bench_rebase(struct bench *bench, uint64_t time, uint64_t clock_hz, uint16_t image,
                  const struct firmware *firmware)
{
    bench->around.epoch = epoch_after(bench->around.epoch, time, clock_hz);
    bench->around.image = image;
    bench->around.firmware = firmware;
}

bool bench_label(struct bench *bench, const struct note *label)
{
    return watched_hear(bench->around.watched, label);
}

void bench_close_window(struct bench *bench, uint64_t now)
{
    for (size_t i = 0; bench->awake && i < COUNT_OF(types); i++)
        types[i]->close_window(bench->states[i], &bench->around, now);
}

void bench_share(const struct bench *bench, struct snapshot *snapshot)
{
    for (size_t i = 0; bench->awake && i < COUNT_OF(types); i++) {
        types[i]->share(bench->states[i], false, &snapshot->window);
        types[i]->share(bench->states[i], true, &snapshot->total);
    }
}
