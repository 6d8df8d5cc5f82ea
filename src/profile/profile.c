/* docs/accuracy.md has the rules that this file follows. */
#include "src/profile/profile.h"

#include "probe/base/memory.h"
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
    for (size_t i = 0; profile && i < COUNT_OF(profile->tallies); i++)
        tally_free(&profile->tallies[i]);
    if (profile)
        scaled_total_free(&profile->scaled);
    free(profile);
}

void profile_configure(struct profile *profile, const struct settings *settings)
{
    const uint64_t clock = settings_get(settings, SETTING_CLOCK_HZ, 0),
                   period = settings_get(settings, SETTING_SAMPLE_PERIOD, 0);
    profile_choose_task_source(profile, settings);
    profile->null_task =
        (enum null_task)MIN_OF(settings_get(settings, SETTING_NULL_TASK, 0), NULL_TASK_IDLES_IN_PENDSV);
    if (clock != profile->clock_hz && profile->total->clock_hz && profile->total->sums.cycles &&
        !profile->scaled.sum)
        scaled_total_add(&profile->scaled, profile->total);
    profile->clock_hz = profile->total->clock_hz = clock;

    if (period != profile->spacing)
        profile->last_sample_on_time = false;
    profile->spacing = period;
    profile->spacing_mask = period ? UINT64_MAX : SAMPLE_PERIOD_STEP - 1;
    /* A period of 0 means that sampling was turned off: the last samples still weigh what they did. */
    profile->sample_weight = period ? MIN_OF(period, UINT32_MAX) : MAX_OF(profile->sample_weight, 1);
}

void profile_set_image(struct profile *profile, uint16_t image)
{
    profile->image = image;
    profile_forget_task(profile);
}

static void forget_context(struct profile *profile, uint32_t cause, uint64_t time)
{
    note_step(profile, (struct step){.time = time, .value = cause, .kind = STEP_LOSS});
    profile_settle_task(profile, time);
    while (profile->depth) {
        const uint16_t number = profile->runs[--profile->depth].number;
        profile->running[number] = false;
        tally_interrupt(profile->open, number)->unmeasured++;
    }
    profile->thread_beneath = profile->slice_whole = profile->last_sample_on_time = false;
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

/* The packet cannot follow those before it, so some were lost with no mark, at any time since the last one.
 */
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
    profile->running[number] = true;
    profile->context = number;
    note_step(profile,
              (struct step){event->time, 0, number, whole ? STEP_ENTER : STEP_INSIDE, lateness_of(event)});
}

static inline void take_enter(struct profile *profile, const struct event *event)
{
    const uint32_t number = event->value;
    if (!number)
        return;
    if (profile->running[number])
        contradict(profile);
    if (in_thread_mode(profile))
        profile->thread_cycles += event->time - profile->thread_since;
    struct interrupt_tally *interrupt = tally_interrupt(profile->open, number);
    interrupt->preempted[profile->context]++;
    push_run(profile, event, true);
    interrupt->entries++;
    interrupt->depth = MAX_OF(interrupt->depth, profile->depth);
    const uint64_t era = event->stamp == STAMP_ON_TIME ? profile->era : 0;
    const uint64_t period = event->time - profile->last_entry[number].time;
    if (era && profile->last_entry[number].era == era && period)
        histogram_add(&interrupt->period, period);
    profile->last_entry[number].time = event->time;
    profile->last_entry[number].era = era;
}

static inline void take_exit(struct profile *profile, const struct event *event)
{
    if (!profile->depth || profile->runs[profile->depth - 1].number != event->value) {
        if (profile->context != CONTEXT_UNKNOWN)
            contradict(profile);
        if (event->value)
            tally_interrupt(profile->open, event->value)->unmeasured++;
        return;
    }
    const struct run *run = &profile->runs[--profile->depth];
    struct interrupt_tally *interrupt = tally_interrupt(profile->open, run->number);
    const uint64_t wall = event->time - run->entered;
    if (run->whole && wall && event->stamp == STAMP_ON_TIME && run->late_before == profile->late_packets) {
        histogram_add(&interrupt->self, wall - run->nested);
        histogram_add(&interrupt->wall, wall);
        if (wall - run->nested > interrupt->worst[WORST_RUN_LIMIT - 1].self)
            interrupt_tally_rank(interrupt,
                                 (struct run_record){wall - run->nested, wall, run->entered, event->time});
        interrupt->earlier_cycles += run->earlier;
        note_step(profile, (struct step){event->time, (uint32_t)MIN_OF(wall - run->nested, UINT32_MAX),
                                         run->number, STEP_EXIT, STEP_MEASURED});
    } else {
        interrupt->unmeasured++;
        interrupt->delayed += run->whole && event->stamp != STAMP_NONE;
        note_step(profile, (struct step){event->time, 0, run->number, STEP_EXIT, lateness_of(event)});
    }
    profile->running[run->number] = false;
    profile->thread_since = event->time;
    if (profile->depth) {
        profile->runs[profile->depth - 1].nested += wall;
        profile->context = profile->runs[profile->depth - 1].context;
    } else {
        profile->context = profile->thread_beneath ? profile->task : CONTEXT_UNKNOWN;
    }
}

/* A return names the running context outright. That is news only at the start, or after a loss. */
static inline void take_return(struct profile *profile, const struct event *event)
{
    if (event->value ? event->value == profile->context : in_thread_mode(profile))
        return;
    if (profile->depth == 1 && event->value == profile->runs[0].number) /* the kernel idles in it */
        return;
    if (profile->context != CONTEXT_UNKNOWN)
        contradict(profile);
    if (event->value) {
        push_run(profile, event, false);
        return;
    }
    profile->thread_beneath = true;
    profile->thread_since = event->time;
    profile->context = profile->task;
    note_step(profile, (struct step){event->time, 0, CONTEXT_THREAD, STEP_THREAD, lateness_of(event)});
}

/* Sums that a batch keeps in registers. */
struct batch {
    size_t samples;
    uint64_t sample_gaps, folded_bytes;
};

static inline void take_sample(struct profile *profile, const struct event *event, struct batch *batch)
{
    static const uint32_t no_address[PACKET_KIND_COUNT] = {
        [PACKET_SLEEP] = ADDRESS_SLEEP, [PACKET_PROHIBITED] = ADDRESS_PROHIBITED};
    const uint32_t address = event->value | no_address[event->kind];
    const bool on_time = event->stamp == STAMP_ON_TIME;
    profile->sample_keys[batch->samples++] = sample_key(address, profile->context, profile->image);
    if (on_time && profile->last_sample_on_time) {
        batch->sample_gaps++;
        if (__builtin_expect(
                ((event->time - profile->last_sample_time) & profile->spacing_mask) != profile->spacing, 0))
            profile->open->sums.odd_sample_gaps++;
    }
    profile->last_sample_time = event->time;
    profile->last_sample_on_time = on_time;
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
        [GAP_SET_UP] = &losses->set_ups};
    lose(profile, counters[event->id], event->id, event->time);
}

static void take_rare(struct profile *profile, const struct event *event)
{
    struct tally_sums *sums = &profile->open->sums;
    sums->packet_bytes[event->kind] += event_length(event);
    if (event->kind == profile->task_packet_kind && event->id == profile->task_packet_id)
        profile_switch_task(profile, event->value, event->time);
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

static void add_up_batch(struct profile *profile, const struct batch *batch)
{
    static const uint8_t lengths[] = {[PACKET_ENTER] = 3,  [PACKET_EXIT] = 3,  [PACKET_RETURN] = 3,
                                      [PACKET_SAMPLE] = 5, [PACKET_SLEEP] = 2, [PACKET_PROHIBITED] = 2};
    struct tally_sums *sums = &profile->open->sums;
    for (unsigned kind = PACKET_ENTER; kind < COUNT_OF(lengths); kind++)
        sums->packet_bytes[kind] = sums->packets[kind] * lengths[kind];
    sums->packet_bytes[PACKET_TIMESTAMP] += batch->folded_bytes;
    sums->sample_gaps += batch->sample_gaps;
    sample_table_add(&profile->open->samples, profile->sample_keys, batch->samples, profile->sample_weight);
}

static void take_batch(struct profile *profile, const struct event *events, size_t count)
{
    struct tally_sums *const sums = &profile->open->sums;
    struct batch batch = {0};
    /* Nearly every event has an on-time timestamp folded into it, so it is the others that are counted. */
    sums->packets[PACKET_TIMESTAMP] += count;
    for (const struct event *event = events; event < events + count; event++) {
        const unsigned kind = event->kind, folded = event_folded_length(event);
        sums->packets[kind]++;
        batch.folded_bytes += folded;
        if (__builtin_expect(!folded, 0))
            sums->packets[PACKET_TIMESTAMP]--;
        else if (__builtin_expect(event->stamp != STAMP_ON_TIME, 0))
            sums->late_timestamps++;

        if (kind >= PACKET_SAMPLE && kind <= PACKET_PROHIBITED) {
            take_sample(profile, event, &batch);
        } else if (kind >= PACKET_ENTER && kind <= PACKET_RETURN) {
            if (kind == PACKET_ENTER)
                take_enter(profile, event);
            else if (kind == PACKET_EXIT)
                take_exit(profile, event);
            else
                take_return(profile, event);
            if (__builtin_expect(event->stamp != STAMP_ON_TIME, 0))
                profile->late_packets++;
        } else {
            take_rare(profile, event);
        }
        profile->now = event->time;
    }
    add_up_batch(profile, &batch);
}

void profile_take(struct profile *profile, const struct event *events, size_t count)
{
    for (size_t at = 0; at < count; at += SAMPLE_BATCH)
        take_batch(profile, events + at, MIN_OF(count - at, SAMPLE_BATCH));
    profile_pass_steps(profile);
}

static uint16_t polled_context(struct profile *profile, const struct polled_sample *sample)
{
    if (sample->exception)
        tally_interrupt(profile->open, sample->exception);
    return sample->exception || !sample->value ? sample->exception
                                               : task_roster_context(&profile->roster, sample->value);
}

void profile_take_polled(struct profile *profile, const struct polled *polled)
{
    struct tally *tally = profile->open;
    size_t addresses = 0;
    for (const struct polled_sample *sample = polled->samples; sample < polled->samples + polled->count;
         sample++) {
        if (sample->kind == POLLED_ADDRESS)
            profile->sample_keys[addresses++] =
                sample_key(sample->value & ~1U, CONTEXT_UNKNOWN, profile->image);
        if (sample->kind == POLLED_IDLE)
            tally->polled[profile_idle_context(profile)]++;
        else if (sample->kind == POLLED_CONTEXT)
            tally->polled[polled_context(profile, sample)]++;
        else
            continue;
        tally->sums.polled_contexts++;
        tally->sums.polled_asleep += sample->asleep;
    }
    /* Like one from the DWT, each weighs as many cycles as it stands for. */
    const double cycles =
        (double)polled->span_ns * (profile->clock_hz ? (double)profile->clock_hz / 1e9 : 0.1);
    if (addresses)
        sample_table_add(&tally->samples, profile->sample_keys, addresses,
                         1 + (uint64_t)MIN_OF(cycles / (double)addresses, UINT32_MAX));
    tally->sums.polled_addresses += addresses;
    tally->sums.polled_ns += polled->span_ns;
}

void profile_note_arrival(struct profile *profile, uint64_t bytes, uint64_t host_ns)
{
    profile->open->sums.bytes += bytes;
    profile->open->sums.host_ns += host_ns;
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
    profile->slice_whole = profile->last_sample_on_time = false;
    profile->era++;
    profile->task_era++;
    profile->window_start = profile->now;
    tally_clear(profile->open);
}

void profile_end(struct profile *profile)
{
    forget_context(profile, LOSS_END, profile->now);
    profile_pass_steps(profile);
}

/* An open run's time so far is unknown in this window, and must not count towards the load of the next. */
static void note_open_runs(struct profile *profile)
{
    for (unsigned i = 0; i < profile->depth; i++) {
        struct run *run = &profile->runs[i];
        run->earlier = self_so_far(profile, i, profile->now);
        tally_interrupt(profile->open, run->number)->open_cycles = run->earlier;
    }
}

void profile_close_window(struct profile *profile)
{
    profile_settle_task(profile, profile->now);
    note_open_runs(profile);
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

bool profile_has_seen(const struct profile *profile, unsigned exception)
{
    return profile->open->interrupts[exception] || profile->total->interrupts[exception];
}

static uint64_t count_sightings(const struct tally *tally, unsigned exception)
{
    return tally->polled[exception] +
           (tally->interrupts[exception] ? tally->interrupts[exception]->entries : 0);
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
