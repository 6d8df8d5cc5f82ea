#include "src/pipeline/screen_history.h"

#include "probe/base/memory.h"
#include "src/snapshot/console.h"
#include "src/timeline/timeline_builder.h"

#include <stdlib.h>

enum {
    TALLY_KINDS = 3
};

struct chronicle {
    const struct profile *profile;
    struct keeper *keeper;
    struct typist *typist;
    struct trigger *trigger;
    bool started;
    struct cycle_range wanted[2 + TALLY_KINDS * EXCEPTION_COUNT * WORST_RUN_LIMIT];
};

struct chronicle *chronicle_new(const struct trigger_options *triggers, const struct profile *profile)
{
    struct chronicle *chronicle = must_calloc(1, sizeof *chronicle);
    chronicle->profile = profile;
    chronicle->keeper = keeper_new();
    chronicle->typist = typist_new();
    chronicle->trigger = trigger_new(triggers);
    return chronicle;
}

void chronicle_free(struct chronicle *chronicle)
{
    if (!chronicle)
        return;
    keeper_free(chronicle->keeper);
    typist_free(chronicle->typist);
    trigger_free(chronicle->trigger);
    free(chronicle);
}

void chronicle_start(struct chronicle *chronicle, uint64_t time)
{
    if (!chronicle)
        return;
    chronicle->started = true;
    keeper_start(chronicle->keeper, time);
}

/* Every interrupt's worst run comes before any one's second worst, in case there is no room for all. */
static void trim_if_full(struct chronicle *chronicle)
{
    if (!keeper_is_full(chronicle->keeper))
        return;
    const struct tally *scaled = profile_scaled_total(chronicle->profile);
    const struct tally *tallies[TALLY_KINDS] = {profile_total(chronicle->profile),
                                                profile_open_window(chronicle->profile), scaled};
    size_t count = trigger_ranges(chronicle->trigger, chronicle->wanted);
    for (size_t rank = 0; rank < WORST_RUN_LIMIT; rank++) {
        for (size_t kind = 0; kind < TALLY_KINDS && tallies[kind]; kind++) {
            for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
                const struct interrupt_tally *interrupt = tallies[kind]->interrupts[number];
                if (interrupt && interrupt->worst[rank].self)
                    chronicle->wanted[count++] =
                        (struct cycle_range){interrupt->worst[rank].entered, interrupt->worst[rank].exited};
            }
        }
    }
    keeper_trim(chronicle->keeper, chronicle->wanted, count);
}

static void type(struct chronicle *chronicle, const struct step *step)
{
    if (step->kind == STEP_LOSS) {
        typist_break(chronicle->typist, step->value != LOSS_END);
        return;
    }
    for (unsigned begun = typist_take(chronicle->typist, step, keeper_epoch(chronicle->keeper));
         begun-- > 0;) {
        const struct step line = {
            .time = step->time, .value = typist_serial(chronicle->typist) - begun, .kind = STEP_LINE};
        keeper_add(chronicle->keeper, &line, 1);
    }
}

void chronicle_take(struct chronicle *chronicle, const struct step *steps, size_t count)
{
    if (!chronicle)
        return;
    if (chronicle->started)
        trigger_take(chronicle->trigger, steps, count);
    for (size_t at = 0, length; at < count; at += length) {
        const size_t most = MIN_OF(count - at, CHUNK_STEPS);
        bool typed = false;
        for (length = 0; length < most && !typed; length++)
            typed = steps[at + length].kind == STEP_STIMULUS || steps[at + length].kind == STEP_LOSS;
        keeper_add(chronicle->keeper, steps + at, length);
        if (typed && chronicle->started)
            type(chronicle, &steps[at + length - 1]);
        trim_if_full(chronicle);
    }
}

void chronicle_rebase(struct chronicle *chronicle, uint64_t time, uint16_t image, struct trigger_basis basis)
{
    if (!chronicle)
        return;
    trigger_rebase(chronicle->trigger, basis);
    keeper_change(chronicle->keeper, time, basis.clock_hz, image);
    trim_if_full(chronicle);
}

void chronicle_close_window(struct chronicle *chronicle, struct diagnostic_list *notices)
{
    if (chronicle)
        trigger_close_window(chronicle->trigger, notices);
}

void chronicle_share(struct chronicle *chronicle, uint64_t now, struct snapshot *heading)
{
    if (!chronicle)
        return;
    heading->timeline = keeper_share(chronicle->keeper, now);
    heading->console = typist_share(chronicle->typist);
    heading->firing = trigger_shown(chronicle->trigger);
}
