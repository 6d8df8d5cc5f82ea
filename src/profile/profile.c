/* docs/accuracy.md has the rules that this file follows. */
#include "src/profile/profile.h"

#include "probe/base/memory.h"
#include "src/profile/monitored.h"
#include "src/profile/profile_state.h"

#include <stdlib.h>

struct profile *profile_new(void)
{
    struct profile *profile = must_calloc(1, sizeof *profile);
    profile->open = &profile->tallies[0];
    profile->closed = &profile->tallies[1];
    profile->total = &profile->tallies[2];
    profile->context = CONTEXT_UNKNOWN;
    profile->era = profile->task_era = profile->offer_era = 1;
    profile_configure(profile, &(struct settings){0});
    return profile;
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < COUNT_OF(profile->tallies); i++)
        tally_free(&profile->tallies[i]);
    scaled_total_free(&profile->scaled);
    profile_free_fits(profile);
    free(profile);
}

void profile_configure(struct profile *profile, const struct settings *settings)
{
    const uint64_t clock = settings_get(settings, SETTING_CLOCK_HZ, 0),
                   period = settings_get(settings, SETTING_SAMPLE_PERIOD, 0);
    profile_choose_turn(profile, settings);
    profile_choose_task_source(profile, settings);
    profile->sampler = (uint16_t)MIN_OF(settings_get(settings, SETTING_SAMPLER, 0), EXCEPTION_COUNT);
    profile->null_task =
        (enum null_task)MIN_OF(settings_get(settings, SETTING_NULL_TASK, 0), NULL_TASK_SWITCHES_IN_PENDSV);
    if (clock != profile->clock_hz && profile->total->clock_hz &&
        (profile->total->sums.cycles || profile->total->monitored) && !profile->scaled.sum)
        scaled_total_add(&profile->scaled, profile->total);
    profile->clock_hz = profile->total->clock_hz = clock;
    profile->epoch = epoch_after(profile->epoch, profile->now, clock);

    const uint64_t misclocked_ns = settings_get(settings, SETTING_MISCLOCKED_NS, 0);
    profile->open->sums.misclocked_ns += misclocked_ns - MIN_OF(profile->misclocked_ns, misclocked_ns);
    profile->misclocked_ns = misclocked_ns;

    profile->is_weighed = period || profile->is_weighed;
    /* A period of 0 means that sampling was turned off: the last samples still weigh what they did. */
    profile->sample_weight = period ? MIN_OF(period, UINT32_MAX) : MAX_OF(profile->sample_weight, 1);
}

void profile_set_build(struct profile *profile, uint16_t build)
{
    profile->build = build;
    profile_forget_task(profile);
}

/* 0 unless the run has been timed from its entry on. */
static uint64_t timed_self_so_far(const struct profile *profile, unsigned level, uint64_t time)
{
    const struct run *run = &profile->runs[level];
    return run->whole && run->late_before == profile->late_packets ? self_so_far(profile, level, time) : 0;
}

static void forget_context(struct profile *profile, uint32_t cause, uint64_t time)
{
    if (cause != LOSS_OVERFLOW)
        profile_end_fits(profile, time);
    recent_add(&profile->recent, (struct recent_event){time, 0, profile->context, RECENT_CHANGE});
    note_step(profile, (struct step){.time = time, .value = cause, .kind = STEP_LOSS});
    fault_log_note_loss(&profile->faults);
    profile_leave_task(profile, time, cause == LOSS_OVERFLOW);
    for (unsigned level = 0; level < profile->depth && cause == LOSS_END; level++)
        tally_interrupt(profile->open, profile->runs[level].number)->open_self =
            timed_self_so_far(profile, level, time);
    while (profile->depth) {
        const struct run *run = &profile->runs[profile->depth - 1];
        struct interrupt_tally *interrupt = tally_interrupt(profile->open, run->number);
        interrupt->unmeasured++;
        interrupt->cut += cause != LOSS_OVERFLOW;
        profile->running[run->number]--;
        profile->depth--;
    }
    struct interrupt_tally *unstamped = profile->open->interrupts[profile->unstamped_exit];
    if (unstamped && cause != LOSS_OVERFLOW && unstamped->unmeasured > unstamped->cut)
        unstamped->cut++;
    profile->unstamped_exit = 0;
    profile->is_after_overflow = cause == LOSS_OVERFLOW;
    if (cause != LOSS_OVERFLOW)
        profile->whole_since = time;
    profile->thread_beneath = profile->slice_whole = false;
    profile->task = CONTEXT_THREAD;
    profile->context = CONTEXT_UNKNOWN;
    profile->era++;
    profile->task_era++;
}

static void lose(struct profile *profile, uint64_t *counter, uint32_t cause, uint64_t time)
{
    ++*counter;
    profile->open->sums.losses.events++;
    forget_context(profile, cause, time);
}

/* The packet cannot follow those before it, so some were lost with no mark, at any time since the last
 * one. */
static __attribute__((noinline)) void contradict(struct profile *profile)
{
    lose(profile, &profile->open->sums.losses.damage, LOSS_DAMAGE, profile->now);
}

static inline uint8_t lateness_of(const struct event *event)
{
    return event->stamp == STAMP_ON_TIME ? 0 : STEP_LATE;
}

static inline void push_run(struct profile *profile, const struct event *event, bool whole)
{
    const uint16_t number = (uint16_t)event->value;
    profile->runs[profile->depth++] = (struct run){.entered = event->time,
                                                   .late_before = profile->late_packets,
                                                   .number = number,
                                                   .context = number,
                                                   .whole = whole};
    profile->running[number]++;
    profile->context = number;
    note_step(profile,
              (struct step){event->time, 0, number, whole ? STEP_ENTER : STEP_INSIDE, lateness_of(event)});
}

static inline void take_enter(struct profile *profile, const struct event *event)
{
    const uint32_t number = event->value;
    if (!number)
        return;
    if (profile->running[number] && (profile->running[number] > 1 || !exception_is_banked(number)))
        contradict(profile);
    if (__builtin_expect(profile->next_task_id != 0, 0) && number == EXCEPTION_PENDSV)
        profile_make_switch(profile, event);
    if (in_thread_mode(profile))
        profile->thread_cycles += event->time - profile->thread_since;
    else if (__builtin_expect(profile->may_idle, 0))
        profile_confirm_idling(profile, event);
    struct interrupt_tally *interrupt = tally_interrupt(profile->open, number);
    interrupt->preempted[profile->context]++;
    recent_add(&profile->recent, (struct recent_event){event->time, number, profile->context, RECENT_ENTRY});
    push_run(profile, event, true);
    interrupt->entries++;
    interrupt->depth = MAX_OF(interrupt->depth, profile->depth);
    const uint64_t era = event->stamp == STAMP_ON_TIME ? profile->era : 0;
    const uint64_t period = event->time - profile->last_entry[number].time;
    const bool follows_on = era && profile->last_entry[number].era == era;
    if (!follows_on || !phase_fit_take_prompt(profile->last_entry[number].fit, &interrupt->late, event->time))
        profile_fit_entry(profile, event, profile->last_entry[number].era != profile->era);
    if (follows_on && period) {
        if (__builtin_expect(period > interrupt->period.max, 0))
            interrupt->longest_period = (struct longest){period, event->time - period, event->time, false};
        histogram_add(&interrupt->period, period);
    } else {
        interrupt->untimed_periods += profile->last_entry[number].time > profile->whole_since;
    }
    profile->last_entry[number].time = event->time;
    profile->last_entry[number].era = era;
}

static inline void take_exit(struct profile *profile, const struct event *event)
{
    if (!profile->depth || profile->runs[profile->depth - 1].number != event->value) {
        if (profile->context != CONTEXT_UNKNOWN)
            contradict(profile);
        if (event->value) {
            struct interrupt_tally *interrupt = tally_interrupt(profile->open, event->value);
            interrupt->unmeasured++;
            interrupt->cut += !profile->is_after_overflow;
        }
        return;
    }
    recent_add(&profile->recent, (struct recent_event){event->time, 0, profile->context, RECENT_CHANGE});
    const struct run *run = &profile->runs[--profile->depth];
    struct interrupt_tally *interrupt = tally_interrupt(profile->open, run->number);
    const uint64_t wall = event->time - run->entered;
    if (run->whole && wall && event->stamp == STAMP_ON_TIME && run->late_before == profile->late_packets) {
        histogram_add(&interrupt->self, wall - run->nested);
        histogram_add(&interrupt->wall, wall - run->sampling);
        if (wall - run->nested > interrupt->worst[WORST_RUN_LIMIT - 1].self)
            rank_run(interrupt->worst, (struct run_record){wall - run->nested, wall - run->sampling,
                                                           run->entered, event->time});
        interrupt->earlier_cycles += run->earlier;
        note_step(profile, (struct step){event->time, (uint32_t)MIN_OF(wall - run->nested, UINT32_MAX),
                                         run->number, STEP_EXIT, STEP_MEASURED});
    } else {
        interrupt->unmeasured++;
        interrupt->cut += !run->whole && !profile->is_after_overflow;
        profile->unstamped_exit = run->whole && event->stamp == STAMP_NONE ? run->number : 0;
        interrupt->delayed += run->whole && event->stamp != STAMP_NONE;
        note_step(profile, (struct step){event->time, 0, run->number, STEP_EXIT, lateness_of(event)});
    }
    profile->running[run->number]--;
    profile->thread_since = profile->last_exit = event->time;
    if (profile->depth) {
        profile->runs[profile->depth - 1].nested += wall;
        profile->runs[profile->depth - 1].sampling += run->number == profile->sampler ? wall : run->sampling;
        profile->context = profile->runs[profile->depth - 1].context;
    } else {
        profile->context = profile->thread_beneath ? profile->task : CONTEXT_UNKNOWN;
    }
}

/* An exception-return packet names the running context, which is unknown only at the start or after a
 * loss. */
static inline void take_return(struct profile *profile, const struct event *event)
{
    if (event->value ? event->value == profile->context : in_thread_mode(profile))
        return;
    if (profile->depth == 1 && event->value == profile->runs[0].number) /* the kernel idles in it */
        return;
    if (profile->context != CONTEXT_UNKNOWN)
        contradict(profile);
    recent_add(&profile->recent, (struct recent_event){event->time, 0, CONTEXT_UNKNOWN, RECENT_CHANGE});
    if (event->value) {
        push_run(profile, event, false);
        return;
    }
    profile->thread_beneath = true;
    profile->thread_since = event->time;
    profile->context = profile->task;
    note_step(profile, (struct step){event->time, 0, CONTEXT_THREAD, STEP_THREAD, lateness_of(event)});
}

/* What a batch keeps in registers. */
struct batch {
    uint64_t *key; /* of the next sample */
    uint64_t folded_bytes;
    uint32_t without_address; /* sleep samples, and 16 bits higher those that are prohibited */
};

/* Brings the log of faults up to `end`, and to the samples before `key`. */
static void update_faults(struct profile *profile, const struct event *end, const uint64_t *key)
{
    fault_log_follow(&profile->faults, profile->unlogged_event, end);
    fault_log_note_samples(&profile->faults, profile->unlogged_key, (size_t)(key - profile->unlogged_key));
    profile->unlogged_key = key;
}

static __attribute__((noinline)) void take_fault(struct profile *profile, const struct event *entry,
                                                 const uint64_t *key)
{
    update_faults(profile, entry, key);
    profile->unlogged_event = entry + 1;
    fault_log_enter(&profile->faults, entry, profile->task,
                    context_is_interrupt(profile->context) ? profile->context : 0);
}

static const struct {
    uint32_t no_address[PACKET_KIND_COUNT], counted_as[PACKET_KIND_COUNT];
} sample_kinds = {
    .no_address = {[PACKET_SLEEP] = ADDRESS_SLEEP, [PACKET_PROHIBITED] = ADDRESS_PROHIBITED},
    .counted_as = {[PACKET_SLEEP] = 1, [PACKET_PROHIBITED] = 1 << 16},
};

static inline void take_sample(struct profile *profile, const struct event *event, struct batch *batch)
{
    const uint32_t address = event->value | sample_kinds.no_address[event->kind];
    batch->without_address += sample_kinds.counted_as[event->kind];
    *batch->key++ = sample_key(address, profile->context, 0);
    if (event->stamp == STAMP_ON_TIME)
        recent_add(&profile->recent,
                   (struct recent_event){event->time, address, profile->context, RECENT_SAMPLE});
    note_step(profile,
              (struct step){event->time, address, profile->context, STEP_SAMPLE, lateness_of(event)});
}

static void take_gap(struct profile *profile, const struct event *event)
{
    struct losses *losses = &profile->open->sums.losses;
    uint64_t *const counters[GAP_CAUSE_COUNT] = {
        [GAP_LINK] = &losses->link_gaps,  [GAP_PROBE] = &losses->probe_overruns,
        [GAP_RING] = &losses->ring_drops, [GAP_SEAM] = &losses->link_gaps,
        [GAP_HALT] = &losses->halts,      [GAP_RESET] = &losses->resets,
        [GAP_SET_UP] = &losses->set_ups,  [GAP_INFERRED_HALT] = &losses->halts,
        [GAP_DAMAGE] = &losses->damage,   [GAP_STARVED] = &profile->open->sums.short_of_timestamps};
    const uint32_t cause = event->id == GAP_DAMAGE          ? LOSS_DAMAGE
                           : event->id == GAP_STARVED       ? LOSS_OVERFLOW
                           : event->id == GAP_INFERRED_HALT ? GAP_HALT
                                                            : event->id;
    if (event->id == GAP_STARVED) { /* its overflow packet was among those taken back */
        profile_end_fits(profile, event->time);
        lose(profile, &losses->overflows, LOSS_OVERFLOW, event->time);
        profile->open->sums.starved +=
            profile->unstamped_overflows >= STARVING_OVERFLOWS && profile->overflow_time == event->time;
    }
    lose(profile, counters[event->id], cause, event->time);
}

static void take_rare(struct profile *profile, const struct event *event)
{
    struct tally_sums *sums = &profile->open->sums;
    sums->packet_bytes[event->kind] += event_length(event);
    if (event->kind == profile->task_packet_kind && event->id == profile->task_packet_id)
        profile_take_task(profile, event);
    else if (event->kind == PACKET_TIMESTAMP)
        sums->late_timestamps += event->id != 0;
    else if (event->kind == PACKET_OVERFLOW)
        lose(profile, &sums->losses.overflows, LOSS_OVERFLOW, event->time);
    else if (event->kind == PACKET_INVALID)
        lose(profile, &sums->losses.damage, LOSS_DAMAGE, event->time);
    else if (event->kind == PACKET_GAP)
        take_gap(profile, event);
    else if (event->kind == PACKET_SKIPPED)
        sums->losses.skipped_bytes += event->value;
    else
        profile_note_packet(profile, event);
}

/* Its packet is counted, and text is kept, since a line with a flaw is better than none. */
static __attribute__((noinline)) void take_doubted(struct profile *profile, const struct event *event)
{
    profile->open->sums.packet_bytes[event->kind] += event_length(event);
    const bool is_task = event->kind == profile->task_packet_kind && event->id == profile->task_packet_id;
    if (event->kind == PACKET_STIMULUS && !is_task && (!event->id || event_length(event) == 2))
        profile_note_packet(profile, event);
}

/* The event happened at some time since the timestamp before its own. */
static __attribute__((noinline)) void note_lateness(struct profile *profile, const struct event *event)
{
    struct tally_sums *sums = &profile->open->sums;
    if (event->time != profile->now) {
        profile->late_from = profile->now;
        profile->late_until = event->time;
        /* A full counter loses cycles on real chips. */
        sums->starved += profile->is_after_overflow && event->stamp == STAMP_LATE &&
                         event->time - profile->now >= FULL_TIMESTAMP;
    }
    if (event->kind == PACKET_OVERFLOW) {
        profile->unstamped_overflows =
            event->time == profile->overflow_time ? profile->unstamped_overflows + 1 : 0;
        profile->overflow_time = event->time;
    }
    sums->late_timestamps += event_folded_length(event) != 0;
    const bool moves_time =
        (event->kind >= PACKET_ENTER && event->kind <= PACKET_RETURN) ||
        (event->kind == profile->task_packet_kind && event->id == profile->task_packet_id);
    if (moves_time && event->stamp == STAMP_LATE &&
        (profile->context != CONTEXT_UNKNOWN || profile->turn == TURN_SAMPLED) &&
        profile->blurred_until != event->time) {
        sums->blurred_cycles += event->time - profile->late_from;
        profile->blurred_until = event->time;
    }
}

/* Notes if the samples go round a few addresses, as they do when they are locked to a loop with no
 * interrupt. */
static void compare_samples(struct profile *profile)
{
    const struct tally_sums *ever = &profile->total->sums;
    struct tally_sums *sums = &profile->open->sums;
    const size_t count = profile->compared_count, places = sample_cycle_length(profile->compared, count);
    const bool has_exceptions = sums->packets[PACKET_ENTER] || ever->packets[PACKET_ENTER];
    profile->compared_count = 0;
    if (!sums->packets[PACKET_TIMESTAMP])
        return;
    sums->samples_compared += count;
    /* With interrupts to go by, a single address is more likely a core that mostly waits. */
    if (places > (has_exceptions ? 1 : 0))
        sums->sample_rounds += count / places;
}

static void add_up_batch(struct profile *profile, const struct batch *batch)
{
    static const uint8_t lengths[] = {[PACKET_ENTER] = 3,  [PACKET_EXIT] = 3,  [PACKET_RETURN] = 3,
                                      [PACKET_SAMPLE] = 5, [PACKET_SLEEP] = 2, [PACKET_PROHIBITED] = 2};
    struct tally_sums *sums = &profile->open->sums;
    const size_t samples = (size_t)(batch->key - profile->sample_keys);
    const uint32_t asleep = batch->without_address & 0xffff, prohibited = batch->without_address >> 16;
    sums->packets[PACKET_SAMPLE] += samples - asleep - prohibited;
    sums->packets[PACKET_SLEEP] += asleep;
    sums->packets[PACKET_PROHIBITED] += prohibited;
    for (unsigned kind = PACKET_ENTER; kind < COUNT_OF(lengths); kind++)
        sums->packet_bytes[kind] = sums->packets[kind] * lengths[kind];
    sums->packet_bytes[PACKET_TIMESTAMP] += batch->folded_bytes;
    sums->weighed_samples += profile->is_weighed ? samples : 0;
    for (size_t i = 0; i < samples && profile->compared_count < COMPARED_SAMPLES; i++)
        profile->compared[profile->compared_count++] = (uint32_t)profile->sample_keys[i];
    for (size_t i = 0; profile->build && i < samples; i++)
        profile->sample_keys[i] |= sample_key(0, 0, profile->build);
    sample_table_add(&profile->open->samples, profile->sample_keys, samples, profile->sample_weight);
}

static inline void take_exception(struct profile *profile, const struct event *event, unsigned kind,
                                  const uint64_t *key)
{
    profile->open->sums.packets[kind]++;
    if (kind == PACKET_ENTER) {
        if (__builtin_expect(exception_is_fault(event->value), 0))
            take_fault(profile, event, key);
        take_enter(profile, event);
    } else if (kind == PACKET_EXIT) {
        take_exit(profile, event);
    } else {
        take_return(profile, event);
    }
}

static __attribute__((noinline, flatten)) void take_any(struct profile *profile, const struct event *event,
                                                        struct batch *batch)
{
    struct tally_sums *const sums = &profile->open->sums;
    const unsigned kind = event->kind;
    batch->folded_bytes += event_folded_length(event);
    sums->packets[PACKET_TIMESTAMP] -= !event_folded_length(event);
    if (event->stamp == STAMP_DOUBTED) {
        sums->packets[kind]++;
        take_doubted(profile, event);
        return;
    }
    if (event->stamp != STAMP_ON_TIME)
        note_lateness(profile, event);
    if (is_sample(event)) {
        take_sample(profile, event, batch);
    } else if (kind >= PACKET_ENTER && kind <= PACKET_RETURN) {
        take_exception(profile, event, kind, batch->key);
        profile->late_packets += event->stamp != STAMP_ON_TIME;
    } else {
        sums->packets[kind]++;
        take_rare(profile, event);
    }
    profile->now = event->time;
}

/*
 * As take_any(), on samples and exceptions with an on-time timestamp folded in, where no steps are wanted.
 * Returns the first other event.
 */
static inline const struct event *take_usual(struct profile *restrict profile,
                                             const struct event *restrict event, const struct event *end,
                                             struct batch *batch)
{
    struct batch local = *batch;
    for (; event < end; event++) {
        if (event->stamp != STAMP_ON_TIME)
            break;
        const size_t kind = event->kind, folded = event_folded_length(event);
        if (__builtin_expect(!folded, 0))
            break;
        if (kind - PACKET_SAMPLE <= PACKET_PROHIBITED - PACKET_SAMPLE) {
            const uint32_t address = event->value | sample_kinds.no_address[kind];
            recent_add(&profile->recent,
                       (struct recent_event){event->time, address, profile->context, RECENT_SAMPLE});
            local.without_address += sample_kinds.counted_as[kind];
            *local.key++ = sample_key(address, profile->context, 0);
        } else if (kind == PACKET_ENTER) {
            take_exception(profile, event, PACKET_ENTER, local.key);
        } else if (kind == PACKET_EXIT) {
            take_exception(profile, event, PACKET_EXIT, local.key);
        } else if (kind == PACKET_RETURN) {
            take_exception(profile, event, PACKET_RETURN, local.key);
        } else {
            break;
        }
        local.folded_bytes += folded;
        profile->now = event->time;
    }
    *batch = local;
    return event;
}

static __attribute__((flatten)) void take_batch(struct profile *profile, const struct event *events,
                                                size_t count)
{
    const struct event *const end = events + count;
    struct batch batch = {.key = profile->sample_keys};
    profile->unlogged_event = events;
    profile->unlogged_key = batch.key;
    /* Nearly every event has a timestamp folded into it, so it is the others that are counted. */
    profile->open->sums.packets[PACKET_TIMESTAMP] += count;
    for (const struct event *event = events; event < end; event++) {
        if (!profile->step_sink.take)
            event = take_usual(profile, event, end, &batch);
        if (event < end)
            take_any(profile, event, &batch);
    }
    update_faults(profile, end, batch.key);
    add_up_batch(profile, &batch);
}

void profile_take_events(struct profile *profile, const struct event *events, size_t count)
{
    for (size_t at = 0; at < count; at += SAMPLE_BATCH)
        take_batch(profile, events + at, MIN_OF(count - at, SAMPLE_BATCH));
}

void profile_take(struct profile *profile, const struct event *events, size_t count)
{
    const bool is_plain =
        profile->turn == TURN_TIMED && !profile->is_counting && profile->chosen_prescaler <= 1;
    (is_plain ? profile_take_events : profile_take_in_turn)(profile, events, count);
    profile_pass_steps(profile);
}

void profile_take_sweep(struct profile *profile, const struct sweep *sweep, uint64_t start)
{
    monitored_take(profile->open, sweep, start);
    profile_fit_sweep(profile, sweep, start);
}

struct monitored *profile_monitored(struct profile *profile)
{
    return monitored_in(profile->open);
}

void profile_note_bytes(struct profile *profile, uint64_t bytes)
{
    profile->open->sums.bytes += bytes;
    profile->silent_ns = 0;
}

void profile_note_arrival(struct profile *profile, struct arrival arrival)
{
    struct tally_sums *sums = &profile->open->sums;
    sums->host_ns += arrival.host_ns;
    sums->host_cycles += arrival.cycles;
    sums->host_bytes += arrival.bytes;
    sums->host_arrivals++;
    sums->host_stretches += arrival.is_first;
}

void profile_note_facts(struct profile *profile, const struct trace_facts *facts)
{
    profile->open->sums.missed_samples +=
        facts->witness.missed_samples - profile->total->facts.witness.missed_samples;
    profile->open->sums.late_samples +=
        facts->witness.late_samples - profile->total->facts.witness.late_samples;
    profile->open->sums.odd_sample_gaps +=
        facts->witness.odd_sample_gaps - profile->total->facts.witness.odd_sample_gaps;
    profile->total->facts = *facts;
    profile->total->facts.chosen_prescaler = profile->coarsest_prescaler;
    if (profile->scaled.sum)
        profile->scaled.sum->facts = profile->total->facts;
}

void profile_note_drop(struct profile *profile, uint64_t bytes)
{
    profile->open->sums.losses.ring_bytes += bytes;
}

void profile_advance(struct profile *profile, uint64_t time)
{
    profile->now = MAX_OF(profile->now, time);
}

void profile_start_over(struct profile *profile)
{
    profile_settle_task(profile, profile->now);
    for (unsigned i = 0; i < profile->depth; i++)
        profile->runs[i].whole = false;
    profile->slice_whole = false;
    profile->era++;
    profile->task_era++;
    profile->window_start = profile->whole_since = profile->now;
    profile->is_after_overflow = false;
    profile->compared_count = 0;
    profile->pending_ns = 0;
    profile_forget_fits(profile);
    tally_clear(profile->open);
}

void profile_end(struct profile *profile)
{
    profile_settle_turn_time(profile);
    profile->last_task = profile->task;
    forget_context(profile, LOSS_END, profile->now);
    profile->end_era = profile->task_era;
    profile_pass_steps(profile);
}

/* An open run's time so far is unknown in this window, and must not count towards the load of the next. */
static void note_open_runs(struct profile *profile)
{
    for (unsigned i = 0; i < profile->depth; i++) {
        struct run *run = &profile->runs[i];
        run->earlier = self_so_far(profile, i, profile->now);
        tally_interrupt(profile->open, run->number)->open_cycles = run->earlier;
        tally_interrupt(profile->open, run->number)->open_self = timed_self_so_far(profile, i, profile->now);
    }
}

void profile_close_window(struct profile *profile)
{
    profile_settle_task(profile, profile->now);
    note_open_runs(profile);
    profile_close_turn(profile);
    profile_note_open_tasks(profile, profile->now);
    compare_samples(profile);
    profile->open->sums.starved +=
        profile->unstamped_overflows >= STARVING_OVERFLOWS && profile->overflow_time == profile->now;
    struct tally *closing = profile->open;
    closing->sums.cycles = profile->now - profile->window_start;
    profile->window_start = profile->now;
    closing->clock_hz = profile->clock_hz;
    tally_merge(profile->total, closing);
    if (profile->scaled.sum)
        scaled_total_add(&profile->scaled, closing);
    profile->open = profile->closed;
    profile->closed = closing;
    tally_clear(profile->open);
}

struct tally_sums profile_sums_so_far(const struct profile *profile)
{
    struct tally_sums sums = profile->total->sums;
    tally_add_sums(&sums, &profile->open->sums);
    sums.cycles += profile->now - profile->window_start;
    return sums;
}

struct run_counts profile_runs_so_far(const struct profile *profile)
{
    const struct tally *const tallies[] = {profile->total, profile->open};
    struct run_counts runs = {0};
    for (size_t i = 0; i < COUNT_OF(tallies) * EXCEPTION_COUNT; i++) {
        const struct interrupt_tally *interrupt =
            tallies[i / EXCEPTION_COUNT]->interrupts[i % EXCEPTION_COUNT];
        runs.timed += interrupt ? interrupt->self.count : 0;
        runs.delayed += interrupt ? interrupt->delayed : 0;
        runs.untimed += interrupt ? interrupt->unmeasured : 0;
    }
    return runs;
}

bool profile_has_seen(const struct profile *profile, unsigned exception)
{
    return profile->open->interrupts[exception] || profile->total->interrupts[exception];
}

static uint64_t count_sightings(const struct tally *tally, unsigned exception)
{
    const struct interrupt_tally *interrupt = tally->interrupts[exception];
    return interrupt ? interrupt->entries + interrupt->reads.hits : 0;
}

uint64_t profile_sightings(const struct profile *profile, unsigned exception)
{
    return count_sightings(profile->open, exception) + count_sightings(profile->total, exception);
}

const struct tally *profile_open_window(const struct profile *profile)
{
    return profile->open;
}

const struct tally *profile_window(const struct profile *profile)
{
    return profile->closed;
}

const struct tally *profile_total(const struct profile *profile)
{
    return profile->total;
}

const struct tally *profile_scaled_total(const struct profile *profile)
{
    return profile->scaled.sum;
}

struct task_roster *profile_tasks(struct profile *profile)
{
    return &profile->roster;
}

struct fault_log *profile_faults(struct profile *profile)
{
    return &profile->faults;
}
