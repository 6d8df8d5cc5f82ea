#include "probe/monitor/monitor.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/monitor/fault_vectors.h"
#include "probe/monitor/safety.h"
#include "probe/monitor/sampler.h"
#include "probe/monitor/sweeper.h"

#include <stdlib.h>

/* Longer than between two sweeps of another itmtop, and than most start-up code takes. */
#define SETTLING_NS (250 * NS_PER_MS)
#define LOOK_NS (40 * NS_PER_MS)
#define FLASH_CHECK_NS NS_PER_SECOND
#define UNCALLED_NS (2 * NS_PER_SECOND)
#define TRIAL_NS (2 * NS_PER_SECOND)

enum {
    CLEAN_REPORTS_TO_TRUST = 2,
    RESTART_LIMIT = 3, /* with fewer than STEADY_SWEEPS between them */
    STEADY_SWEEPS = 50,
};

struct monitor {
    struct target *target;
    struct clock_choice *clock;
    enum monitor_use told;
    bool has_begun, is_wanted, is_awake, has_notice, has_told_of_heap;
    unsigned clean_reports, restarts;
    const char *refusal;
    uint64_t began, disturbed, look_due; /* host times */
    struct stillness {
        uint64_t since; /* when the monitor was first found like this; 0 if it has not been called */
        uint32_t vtor, setting;
    } still;
    struct sweeper sweeper;
    struct fault_hook fault_hook;
    struct fault_vectors fault_vectors;
    struct sampler sampler;
};

struct monitor *monitor_new(struct target *target, struct clock_choice *clock)
{
    struct monitor *monitor = must_calloc(1, sizeof *monitor);
    monitor->target = monitor->fault_hook.target = target;
    monitor->clock = clock;
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    free(monitor);
}

bool monitor_may_wake(const struct monitor *monitor)
{
    const struct target *target = monitor->target;
    /* A function's time without interrupts needs exception trace, and each halt would put it to sleep. */
    const bool yields = (target->times_functions || target->options.stacks == STACKS_HALT) &&
                        target->options.monitor != MONITOR_ON;
    return target->info->monitor.state && target->options.monitor != MONITOR_OFF && !yields &&
           !target->options.no_setup && !target->info->is_stale;
}

bool monitor_is_awake(const struct monitor *monitor)
{
    return monitor->is_awake;
}

struct fault_hook *monitor_fault_hook(struct monitor *monitor)
{
    return &monitor->fault_hook;
}

static void tell(struct monitor *monitor, enum monitor_use use, struct feed *feed)
{
    if (use != monitor->told)
        feed_setting(feed, SETTING_MONITOR, use);
    monitor->told = use;
}

static void explain(struct monitor *monitor, const char *why, struct feed *feed)
{
    if (why)
        feed_notice(feed, "monitor-asleep", true, "The monitor stays asleep: %s", why);
    else if (monitor->has_notice)
        feed_withdraw(feed, "monitor-asleep");
    monitor->has_notice = why;
}

static void release_fault_vectors(struct monitor *monitor)
{
    sampler_stop(&monitor->sampler);
    fault_vectors_release(&monitor->fault_vectors);
}

static void put_to_sleep(struct monitor *monitor, struct feed *feed)
{
    release_fault_vectors(monitor);
    if (monitor->is_awake)
        journal_undo_change(&monitor->target->journal, &monitor->target->bus, &monitor->sweeper.change);
    monitor->is_awake = false;
    if (monitor->told == MONITOR_AWAKE)
        tell(monitor, MONITOR_ASLEEP, feed);
}

static void refuse(struct monitor *monitor, const char *why, struct feed *feed)
{
    put_to_sleep(monitor, feed);
    monitor->refusal = why;
    explain(monitor, why, feed);
    tell(monitor, MONITOR_ASLEEP, feed);
}

/* Returns whether it has been called, and nothing else has changed it or VTOR for a while. */
static bool is_settled(struct monitor *monitor, struct monitor_state *state)
{
    struct target *target = monitor->target;
    const uint64_t now = host_now_ns();
    monitor->look_due = now + LOOK_NS;
    if (!monitor_read(&target->bus, target->info->monitor.state, state, sizeof *state,
                      safety_dozes(target)) ||
        state->magic != MONITOR_MAGIC) {
        monitor->still.since = 0;
        return false;
    }
    const struct stillness found = {now, bus_read(&target->bus, VTOR), state->setting};
    if (!monitor->still.since || found.vtor != monitor->still.vtor || found.setting != monitor->still.setting)
        monitor->still = found;
    return now - monitor->still.since >= SETTLING_NS;
}

void monitor_disturb(struct monitor *monitor, struct feed *feed)
{
    put_to_sleep(monitor, feed);
    monitor->refusal = NULL;
    monitor->restarts = 0;
    monitor->still.since = 0;
    monitor->disturbed = host_now_ns();
    if (!monitor->has_begun) {
        monitor->has_begun = true;
        monitor->began = monitor->disturbed;
        tell(monitor, monitor_may_wake(monitor) ? MONITOR_ON_TRIAL : MONITOR_ASLEEP, feed);
    }
    const bool is_in_heap = monitor_may_wake(monitor) && monitor->target->info->fault_hook.is_in_heap;
    if (is_in_heap && !monitor->has_told_of_heap)
        feed_notice(feed, "monitor-in-heap", false,
                    "The monitor saves no faults, since the linker has put .noinit.itmtop where the heap "
                    "begins. Place that section before the heap, and outside .bss.");
    else if (!is_in_heap && monitor->has_told_of_heap)
        feed_withdraw(feed, "monitor-in-heap");
    monitor->has_told_of_heap = is_in_heap;
    if (monitor_may_wake(monitor) && bus_fine(&monitor->target->bus) &&
        !(bus_read_status(&monitor->target->bus) & DHCSR_S_HALT))
        is_settled(monitor, &(struct monitor_state){0});
}

void monitor_hear(struct monitor *monitor, const struct trace_health *health)
{
    if (health->noise)
        return;
    monitor->is_wanted |= health->overflows || health->delayed_runs;
    monitor->clean_reports++;
}

static bool review_awake(struct monitor *monitor, struct monitor_occasion occasion, struct feed *feed)
{
    struct target *target = monitor->target;
    struct sweeper *sweeper = &monitor->sweeper;
    /* Beside trace, the clock is reviewed anyway. */
    if (!occasion.is_capturing && sweeper->counter.address == DWT_CYCCNT &&
        clock_choice_review(monitor->clock, target, feed) == CLOCK_CHANGED)
        sweeper->trouble = "the core clock keeps changing.";
    return sweeper->trouble || !monitor_may_wake(monitor);
}

/* Says why it has not woken, once that has lasted. */
static void explain_waiting(struct monitor *monitor, struct feed *feed)
{
    if (monitor->has_notice || host_now_ns() - monitor->disturbed < UNCALLED_NS)
        return;
    explain(monitor,
            monitor->still.since ? "another itmtop is using it, or the firmware keeps moving VTOR."
                                 : "the firmware has not called itmtop_monitor().",
            feed);
}

/* While it is not wanted for interrupts, or cannot time them. */
static void review_fault_vectors(struct monitor *monitor)
{
    struct target *target = monitor->target;
    struct fault_vectors *hooks = &monitor->fault_vectors;
    struct monitor_state state = {0};
    if (!fault_hook_is_usable(target->info) && target->options.stacks != STACKS_AUTO)
        return;
    if (hooks->stage == HOOKING_FILLED) {
        fault_vectors_wrap(hooks, &monitor->fault_hook);
        monitor->still.vtor = bus_read(&target->bus, VTOR);
    } else if (hooks->stage == HOOKING_NOT_BEGUN && host_now_ns() >= monitor->look_due &&
               !safety_dozes(target) && is_settled(monitor, &state)) {
        fault_vectors_plan(hooks, target, &state);
    }
}

/* While it may not wake. */
static void follow_prohibition(struct monitor *monitor, struct feed *feed)
{
    const struct target *target = monitor->target;
    if (target->options.monitor == MONITOR_ON && !monitor->refusal)
        refuse(monitor,
               target->options.no_setup ? "--no-setup forbids all writes."
               : target->info->is_stale
                   ? "the ELF file is not the firmware that runs."
                   : "no ELF file with it was given. Call itmtop_monitor(), of itmtop.h, in main().",
               feed);
    release_fault_vectors(monitor);
}

bool monitor_review(struct monitor *monitor, struct monitor_occasion occasion, struct feed *feed)
{
    struct target *target = monitor->target;
    const uint64_t now = host_now_ns();
    struct monitor_state state = {0};
    if (occasion.has_crashed) {
        put_to_sleep(monitor, feed);
        tell(monitor, MONITOR_ASLEEP, feed);
        return false;
    }
    if (monitor->is_awake)
        return review_awake(monitor, occasion, feed);
    if (target->monitor_times_interrupts)
        return true;
    monitor->is_wanted |= target->options.monitor != MONITOR_AUTO || occasion.has_no_trace;
    if (now - monitor->began > TRIAL_NS ||
        (!monitor->is_wanted && monitor->clean_reports >= CLEAN_REPORTS_TO_TRUST))
        tell(monitor, MONITOR_ASLEEP, feed);
    if (!monitor_may_wake(monitor))
        follow_prohibition(monitor, feed);
    if (!monitor_may_wake(monitor) || (monitor->refusal && monitor->restarts >= RESTART_LIMIT) ||
        (occasion.is_checking_flash && now - monitor->disturbed < FLASH_CHECK_NS))
        return false;
    /* Faults need no clock, and their vectors have checks of their own. */
    const bool stays_asleep = !monitor->is_wanted || monitor->refusal;
    if (stays_asleep)
        review_fault_vectors(monitor);
    if (stays_asleep || now < monitor->look_due)
        return false;
    const char *obstacle = safety_obstacle(target);
    if (!obstacle && !is_settled(monitor, &state)) {
        explain_waiting(monitor, feed);
        return false;
    }
    if (!obstacle)
        obstacle = sweeper_plan(&monitor->sweeper, target, monitor->clock, &state);
    /* Exception trace, however lossy, then says more. */
    if (!obstacle && !occasion.has_no_trace && target->options.monitor != MONITOR_ON &&
        !vectors_would_time_any(&monitor->sweeper.vectors))
        obstacle = "no handler is plainly an ordinary function, which it could call. For spans alone, give "
                   "--monitor on.";
    if (obstacle && bus_fine(&target->bus))
        refuse(monitor, obstacle, feed);
    return !obstacle;
}

static const char *wake(struct monitor *monitor, struct feed *feed)
{
    struct target *target = monitor->target;
    struct sweeper *sweeper = &monitor->sweeper;
    const struct monitor_info *info = &target->info->monitor;
    sweeper->change = monitor_vectors_change(info->state, info->tick, MAX_OF(info->any, info->fast));
    release_fault_vectors(monitor);
    /* An itmtop that was killed may have left it awake. */
    monitor_unwrap(&target->bus, &sweeper->change);
    journal_apply(&target->journal, &target->bus, &sweeper->change, 1);
    monitor->is_awake = true;
    if (fault_hook_is_usable(target->info) && !fault_hook_prepare(&monitor->fault_hook, safety_dozes(target)))
        return "its RAM cannot be reached.";
    return sweeper_wake(sweeper, target, monitor->clock, feed);
}

void monitor_change(struct monitor *monitor, struct feed *feed)
{
    struct target *target = monitor->target;
    const char *trouble = monitor->sweeper.trouble;
    if (monitor->is_awake) {
        monitor->restarts = monitor->sweeper.good_sweeps >= STEADY_SWEEPS ? 1 : monitor->restarts + 1;
        /* Its vectors are then the other's to put back. */
        if (monitor->sweeper.is_taken_over)
            journal_forget(&target->journal, monitor->sweeper.change.address);
        put_to_sleep(monitor, feed);
        monitor->still.since = 0;
        monitor->disturbed = host_now_ns();
        if (trouble && monitor->restarts >= RESTART_LIMIT)
            refuse(monitor, trouble, feed);
    } else if (!target->monitor_times_interrupts) {
        const char *obstacle = wake(monitor, feed);
        const bool is_disturbed =
            !bus_fine(&target->bus) || target->bus.status_seen & (DHCSR_S_HALT | DHCSR_S_RESET_ST);
        if (is_disturbed)
            put_to_sleep(monitor, feed);
        else if (obstacle)
            refuse(monitor, obstacle, feed);
        else
            explain(monitor, NULL, feed);
    }
    target->monitor_times_interrupts = monitor->is_awake;
}

uint64_t monitor_due(const struct monitor *monitor)
{
    if (monitor->fault_vectors.stage == HOOKING_FILLS)
        return 0;
    return monitor->is_awake ? sweeper_due(&monitor->sweeper) : UINT64_MAX;
}

void monitor_step(struct monitor *monitor)
{
    if (monitor->fault_vectors.stage == HOOKING_FILLS)
        fault_vectors_step(&monitor->fault_vectors);
    else
        sweeper_step(&monitor->sweeper);
}

void monitor_pass_on(struct monitor *monitor, struct feed *feed)
{
    const struct sweep *sweep = monitor->is_awake ? sweeper_take(&monitor->sweeper) : NULL;
    /* The first only marks the start, so that the sums cover the same time as the trace and the polls. */
    if (sweep && monitor->told == MONITOR_AWAKE)
        feed_send(feed, &(struct message){MESSAGE_SWEEP, .sweep = sweep});
    else if (sweep)
        tell(monitor, MONITOR_AWAKE, feed);
}

void monitor_finish(struct monitor *monitor, struct feed *feed)
{
    struct bus *bus = &monitor->target->bus;
    for (unsigned sweeps = sweeper_is_busy(&monitor->sweeper) ? 2 : 1;
         sweeps && monitor->told == MONITOR_AWAKE; sweeps--) {
        if (!sweeper_sweep(&monitor->sweeper))
            return;
        bus_read_status(bus);
        if (!bus_fine(bus) || bus->status_seen & (DHCSR_S_HALT | DHCSR_S_RESET_ST))
            return;
        monitor_pass_on(monitor, feed);
    }
}

/* The vectors that lead through the monitor now, or NULL. */
static const struct vectors *vectors_in_use(const struct monitor *monitor)
{
    if (monitor->is_awake)
        return monitor->sweeper.has_wrapped && !monitor->sweeper.trouble ? &monitor->sweeper.vectors : NULL;
    return monitor->fault_vectors.stage == HOOKING_DONE ? &monitor->fault_vectors.vectors : NULL;
}

bool monitor_may_sample(const struct monitor *monitor)
{
    return monitor->target->info->monitor.sampler && vectors_in_use(monitor) &&
           !monitor_sampling_obstacle(monitor);
}

bool monitor_sample_stack(struct monitor *monitor, struct stack_unwinder *unwinder,
                          struct stack_sample *sample)
{
    struct sampler *sampler = &monitor->sampler;
    struct sweeper *sweeper = &monitor->sweeper;
    if (sampler->stage != SAMPLER_READY) {
        sampler_prepare(sampler, monitor->is_awake ? &sweeper->vectors : &monitor->fault_vectors.vectors,
                        monitor->is_awake ? &sweeper->counter : NULL);
        return false;
    }
    const bool has_sample = sampler_collect(sampler, unwinder, sample);
    sweeper->sums.sampling += sampler->counts;
    sampler->counts = 0;
    sampler_trigger(sampler);
    return has_sample;
}

const char *monitor_sampling_obstacle(const struct monitor *monitor)
{
    if (!monitor_may_wake(monitor))
        return NULL;
    if (safety_dozes(monitor->target))
        return "this chip's RAM is out of reach in sleep. " DOZING_CURE;
    if (!monitor->is_awake && monitor->fault_vectors.stage == HOOKING_REFUSED)
        return "the monitor cannot use the vector table safely. `itmtop doctor` says why.";
    return monitor->sampler.obstacle;
}

uint32_t monitor_clock_hz(const struct monitor *monitor)
{
    const struct monitor_counter *counter = &monitor->sweeper.counter;
    return monitor->clock->told || !monitor->is_awake
               ? monitor->clock->told
               : (uint32_t)(counter->rate.most * counter->scale.cycles_per_count);
}

uint32_t monitor_sampler_exception(const struct monitor *monitor)
{
    return monitor->sampler.stage == SAMPLER_READY ? monitor->sampler.number : 0;
}

uint32_t monitor_handler(struct target *target, uint32_t number, uint32_t vector)
{
    const struct monitor_info *info = &target->info->monitor;
    const struct change change =
        monitor_vectors_change(info->state, info->tick, MAX_OF(info->any, info->fast));
    uint32_t handlers;
    if (info->state && monitor_is_routine(&change, vector) && vector != (info->sampler | 1) &&
        !(bus_try_words(&target->bus, MONITOR_FIELD(info->state, handlers), &handlers, 1) &&
          bus_try_words(&target->bus, handlers + 4 * number, &vector, 1)))
        return 0;
    return vector;
}
