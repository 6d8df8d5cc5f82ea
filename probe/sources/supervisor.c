/*
 * The source for a target behind a debug port: it attaches, sets up trace, captures, and polls in between.
 * Halts, resets and overruns are found by polling, so what is read waits for the poll that vouches for it.
 */
#include "probe/sources/supervisor.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/inspect/builds.h"
#include "probe/inspect/fault_watch.h"
#include "probe/inspect/halter.h"
#include "probe/inspect/target_jobs.h"
#include "probe/setup/reset_marker.h"
#include "probe/sources/leftovers.h"
#include "probe/sources/source.h"
#include "probe/swo/trace_route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POLL_NS (20 * NS_PER_MS)
/* No samples are taken during a poll, so its moments must not lock to the firmware's period. */
#define POLL_SPREAD_NS (6 * NS_PER_MS)
#define LONGEST_POLL_NS (80 * NS_PER_MS)
#define POLL_SHARE 4       /* looking for halts and changes takes at most one part in so many of the time */
#define LEAN_POLL_SHARE 10 /* the same, where figures rest on samples over the debug port */
#define RETRY_NS (300 * NS_PER_MS)
/* A probe may hold a few bytes for 50 ms, so for this long after a halt they may be from before it. */
#define DISCARD_NS (60 * NS_PER_MS)
#define SILENCE_NS (1200 * NS_PER_MS)
/* How long a set-up waits for the flash check: to notice another build, and to allow sleep debug. */
#define BRIEF_CHECK_NS (30 * NS_PER_MS)
#define FULL_CHECK_NS NS_PER_SECOND
#define AWAKE_POLLS_TO_MISS_TRACE 10
#define SOON_NS (5 * NS_PER_SECOND)
#define REARM_LIMIT 3

/* Notices when the firmware or a debugger overwrites the set-up. It starts as zeros. */
struct overwrites {
    size_t turn;
    unsigned recent; /* overwrites, each soon after the one before */
    uint64_t last_time;
};

/* Set-ups that a register did not keep. It starts as zeros, and so again after a reset or a reconnection. */
struct failed_set_ups {
    uint64_t last_time;
    struct error verdict; /* why trace is given up; empty until then */
};

struct supervisor {
    struct source source;
    const struct reader_options *options;
    struct adapter_search search;
    struct feed *feed;
    struct device device;
    struct target target; /* its bus has no adapter while the probe is gone */
    struct job_context job_context;
    struct target_jobs *jobs;
    struct overwrites overwrites;
    struct failed_set_ups failed_set_ups;
    struct monitor *monitor;
    const struct firmware_info *build_info; /* of the build that is taken to run */
    struct firmware_info info;              /* the part of `build_info` that holds for this core and code */
    struct build_follower builds;
    bool has_stopped; /* since the last check of the builds, so it may have been flashed */

    bool attached, needs_set_up, ever_set_up, halted, in_reset;
    uint64_t retry_due, poll_due, jobs_due, discard_until;
    int most_nap_ms;
    uint32_t halt_causes; /* DFSR, as last read */
    struct reset_marker reset_marker;
    struct fault_watch faults;
    struct halter halter;
    const char *sleep_advice; /* the notice that stands, or NULL */

    const char *no_swo; /* why polling stands in for trace, or NULL */
    uint64_t heard_bytes, heard_at;
    unsigned awake_polls; /* since `heard_at` */

    struct swo_link link;
    struct trace_route route;
};

struct source *supervisor_adopt(struct adapter *adapter, const struct adapter_search *search,
                                const struct reader_options *options)
{
    struct supervisor *supervisor = must_calloc(1, sizeof *supervisor);
    supervisor->source = (struct source){.ops = &debug_source, .timing = TIMING_LIVE, .has_debug_port = true};
    snprintf(supervisor->source.label, sizeof supervisor->source.label, "%s", adapter->name);
    supervisor->options = options;
    supervisor->search = *search;
    supervisor->most_nap_ms = CAPTURE_LONGEST_NAP_MS;
    supervisor->job_context.target = &supervisor->target;
    supervisor->monitor = supervisor->job_context.monitor =
        monitor_new(&supervisor->target, &supervisor->link.clock);
    supervisor->job_context.instructions = instruction_tracer_new(&supervisor->target);
    supervisor->jobs = target_jobs_new(&supervisor->job_context);
    supervisor->link.target = supervisor->link.functions.target = &supervisor->target;
    supervisor->link.options = options;
    supervisor->route = (struct trace_route){
        &supervisor->link,
        .buffer = {&supervisor->target, .instructions = supervisor->job_context.instructions}};
    supervisor->device = DEVICE_UNKNOWN;
    target_init(&supervisor->target, &supervisor->device, adapter, &options->target);
    supervisor->build_info = &options->info;
    supervisor->info = options->info;
    supervisor->target.info = &supervisor->info;
    supervisor->builds.supply = options->builds;
    return &supervisor->source;
}

static struct source *open_adapter(const struct reader_options *options, struct error *error)
{
    struct adapter_search search;
    struct adapter *adapter = adapters_open(options->input, options, &search, error);
    if (!adapter)
        return NULL;
    if (!adapter->memory)
        return listener_adopt(adapter, &search, options);
    struct source *source = supervisor_adopt(adapter, &search, options);
    return options->second_core ? two_cores_adopt(source, &search, options->second_core, error) : source;
}

struct adapter *supervisor_adapter(const struct source *source)
{
    const struct supervisor *supervisor = (const struct supervisor *)source;
    return supervisor->attached && bus_fine(&supervisor->target.bus) ? supervisor->target.bus.adapter : NULL;
}

void supervisor_fail(struct source *source, enum adapter_status status, const struct error *error)
{
    struct bus *bus = &((struct supervisor *)source)->target.bus;
    bus->error = *error;
    bus_record(bus, status);
}

bool supervisor_is_behind(const struct source *source)
{
    const struct capture *capture = &((const struct supervisor *)source)->link.capture;
    return capture->baud && capture->is_hurried;
}

int supervisor_patience_ms(const struct source *source)
{
    const struct supervisor *supervisor = (const struct supervisor *)source;
    return MIN_OF(capture_patience_ms(&supervisor->link.capture, &supervisor->target.bus),
                  supervisor->most_nap_ms);
}

void supervisor_limit_naps(struct source *source, int most_ms)
{
    ((struct supervisor *)source)->most_nap_ms = most_ms;
}

static void report_chip(struct supervisor *supervisor)
{
    const struct target *target = &supervisor->target;
    const bool unknown = target->chip == &chip_generic;
    feed_send(
        supervisor->feed,
        &(struct message){MESSAGE_CHIP_NAME, .chip_name = unknown ? target->core.name : target->chip->name});
    if (target->options.has_core || supervisor->options->second_core || target->core.number ||
        target->chip->has_two_cores)
        feed_setting(supervisor->feed, SETTING_CORE, target->core.number);
    if (supervisor->search.remark[0])
        feed_notice(supervisor->feed, "other-source", true, "%s", supervisor->search.remark);
    if (unknown && core_has_itm(&target->core) && !target->core.number && !target->options.chip &&
        !target->options.no_setup)
        feed_notice(supervisor->feed, "unknown-chip", false,
                    "This %s is in no chip that itmtop knows (designer 0x%03x), so it got only the steps "
                    "that all need%s. If no trace comes, have the firmware turn on the SWO pin and the trace "
                    "clock, or name a chip like it with --chip.",
                    target->core.name, target->core.designer,
                    target_takes_servers_steps(target) ? ", and any in OpenOCD's pre-enable hook" : "");
    if (target->bus.port.cacheable && target->bus.adapter->ignores_memory_type)
        feed_notice(supervisor->feed, "stale-reads", true,
                    "This probe's firmware reads behind the core's data cache, so the names of tasks may be "
                    "out of date. Update it.");
}

static void drop_held(struct supervisor *supervisor)
{
    capture_drop(&supervisor->link.capture);
    target_jobs_drop_held(supervisor->jobs);
    clock_watch_forget(&supervisor->link.clock.watch);
    supervisor->link.tasks.unseen = (struct unseen_changes){0};
    supervisor->heard_at = host_now_ns();
}

/* What was read since the last poll is spoiled, and what follows will not join what went before. */
static void break_off(struct supervisor *supervisor, enum gap_cause cause)
{
    drop_held(supervisor);
    supervisor->link.settled_from = supervisor->link.capture.passed;
    if (cause == GAP_HALT || cause == GAP_RESET)
        swo_link_excuse(&supervisor->link);
    if (cause == GAP_HALT || cause == GAP_RESET || !bus_fine(&supervisor->target.bus))
        monitor_disturb(supervisor->monitor, supervisor->feed);
    feed_gap(supervisor->feed, cause);
}

static void tell_what_polling_lacks(struct supervisor *supervisor)
{
    const struct target *target = &supervisor->target;
    struct feed *feed = supervisor->feed;
    if (target->options.counters && supervisor->no_swo)
        feed_notice(feed, "no-counters-polled", false, "%s",
                    core_has_itm(&target->core) ? "The event counters need SWO."
                                                : "This core has no event counters.");
    else if (target->options.counters)
        feed_withdraw(feed, "no-counters-polled");
    if (target->options.variables.count && supervisor->no_swo)
        feed_notice(feed, "not-watched", false, "Variables are sampled, since tracing each write needs SWO.");
    else if (target->options.variables.count)
        feed_withdraw(feed, "not-watched");
}

static void tell_of_polling(struct supervisor *supervisor)
{
    const bool is_monitored = monitor_is_awake(supervisor->monitor);
    if (supervisor->no_swo)
        feed_notice(supervisor->feed, "polling",
                    !supervisor->target.options.poll && core_has_itm(&supervisor->target.core) &&
                        !is_monitored,
                    "%s The core is polled instead, so %s.", supervisor->no_swo,
                    is_monitored ? "the loads of tasks and functions are estimates"
                                 : "loads are estimates, and interrupts are neither counted nor timed. With "
                                   "itmtop_monitor() in the firmware they would be");
    else
        feed_withdraw(supervisor->feed, "polling");
}

/* `why` says why there is no trace, with the cure. With NULL, trace takes over again. */
static void poll_instead(struct supervisor *supervisor, const char *why)
{
    if (why == supervisor->no_swo)
        return;
    supervisor->no_swo = why;
    tell_what_polling_lacks(supervisor);
    tell_of_polling(supervisor);
}

static void tell_ports(struct supervisor *supervisor)
{
    if (supervisor->target.info->hooks.present)
        feed_settings(supervisor->feed, &supervisor->target.info->hooks);
    if (!supervisor->target.options.no_setup)
        feed_setting(supervisor->feed, SETTING_PORTS, supervisor->target.options.ports);
}

/* Returns why the core is polled whatever the chip and the probe can do, or NULL. */
static const char *why_only_polled(const struct supervisor *supervisor)
{
    const char *verdict = supervisor->failed_set_ups.verdict.message;
    if (supervisor->target.options.is_second)
        return "Only the first core is traced.";
    return supervisor->target.options.poll ? "--poll was given." : verdict[0] ? verdict : NULL;
}

/* Interrupts and tasks can be polled with no set-up at all. */
static bool start_counter(struct supervisor *supervisor)
{
    return target_start_counter(&supervisor->target) ||
           (why_only_polled(supervisor) && journal_clear_not_kept(&supervisor->target.bus));
}

static void start_trace(struct supervisor *supervisor, bool measure)
{
    struct target *target = &supervisor->target;
    capture_stop(&supervisor->link.capture, &target->bus);
    if (!start_counter(supervisor))
        return;
    instruction_tracer_survey(supervisor->job_context.instructions, supervisor->feed);
    const char *obstacle = why_only_polled(supervisor);
    if (!obstacle)
        obstacle = trace_route_choose(&supervisor->route);
    if (!bus_fine(&target->bus))
        return;
    poll_instead(supervisor, obstacle);
    if (obstacle)
        target_release_pin(target);
    if (!obstacle && measure && !swo_link_find_clock(&supervisor->link))
        supervisor->needs_set_up = true;
    else if (!obstacle)
        swo_link_start(&supervisor->link);
    if (!obstacle && target->bus.adapter->quirks.hides_overruns) {
        feed_setting(supervisor->feed, SETTING_HIDES_OVERRUNS, 1);
        feed_notice(
            supervisor->feed, "hidden-overruns", true,
            "This server does not say when the probe overruns. Only PC samples then show a loss, so without "
            "them all figures are marked. To be sure, close it and use -i usb.");
    }
    if (!obstacle)
        tell_ports(supervisor);
    drop_held(supervisor);
}

/* Chooses what holds of the build's info. Nothing that a stale ELF file says of RAM does. */
static void choose_info(struct supervisor *supervisor, bool is_stale)
{
    struct target *target = &supervisor->target;
    struct firmware_info info = *supervisor->build_info;
    firmware_info_choose_core(&info, target->core.number);
    /* Two cores that share their RAM see the same pointer, but a kernel for one runs on only one of them. */
    if (target->chip->has_two_cores && target->core.number && !info.is_smp &&
        !(bus_read(&target->bus, SYST_RVR) & SYST_COUNT)) {
        info.task_pointer = 0;
        info.has_kernel_elsewhere = true;
    }
    info.is_stale = is_stale;
    if (is_stale) {
        info.task_pointer = info.clock_variable = 0;
        memset(info.variables, 0, sizeof info.variables);
    }
    if (info.task_pointer != target->info->task_pointer)
        task_tracer_stop(&supervisor->link.tasks, target, supervisor->feed);
    wake_tracer_stop(&supervisor->link);
    variable_tracer_stop(&supervisor->link.variables, target, supervisor->feed);
    function_timer_stop(&supervisor->link.functions);
    instruction_tracer_release(supervisor->job_context.instructions);
    supervisor->info = info;
}

/* Returns whether the check of the flash has shown something for which trace must be set up again. */
static bool follow_flash_check(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    const struct flash_check *check = &supervisor->job_context.flash.check;
    const bool is_stale = check->result == FLASH_DIFFERS, was_awaited = target_awaits_verification(target);
    const bool is_new = check->result != FLASH_UNFINISHED && is_stale != target->info->is_stale;
    if (is_new)
        choose_info(supervisor, is_stale);
    if (is_stale)
        target_doubt_code(target);
    target->code_is_verified |= flash_check_is_proof(check);
    return is_new || (was_awaited && target->code_is_verified);
}

/* Other code may run from now on. */
static void doubt_code(struct supervisor *supervisor)
{
    target_doubt_code(&supervisor->target);
    supervisor->needs_set_up = true;
}

/* Returns why the instructions that are wanted cannot be traced, or NULL. */
static const char *keep_instructions(struct supervisor *supervisor)
{
    const struct swo_link *link = &supervisor->link;
    return instruction_tracer_keep(
        supervisor->job_context.instructions,
        (struct instruction_occasion){link->capture.baud ? link->capture.starts : 0,
                                      supervisor->route.uses_buffer, supervisor->faults.looks,
                                      supervisor->job_context.flash.is_under_way,
                                      function_timer_first_entry(&link->functions)},
        supervisor->feed);
}

/* At first, and after each reset or reconnection, once the core runs. */
static void set_up(struct supervisor *supervisor)
{
    supervisor->needs_set_up = false;
    supervisor->overwrites = (struct overwrites){0};
    struct target *target = &supervisor->target;
    reset_marker_set(&supervisor->reset_marker, target);
    target_jobs_start(supervisor->jobs);
    monitor_disturb(supervisor->monitor, supervisor->feed);
    target->monitor_times_interrupts = false;
    if (target_may_verify(target) && start_counter(supervisor)) {
        flash_watch_restart(&supervisor->job_context, target_awaits_verification(target) ||
                                                              monitor_may_wake(supervisor->monitor) ||
                                                              target->info->mtb_buffer.size
                                                          ? FULL_CHECK_NS
                                                          : BRIEF_CHECK_NS);
        follow_flash_check(supervisor);
    }
    start_trace(supervisor, true);
    if (target->options.instructions.are_needed && !supervisor->ever_set_up && !supervisor->needs_set_up &&
        bus_fine(&target->bus)) {
        const char *obstacle = keep_instructions(supervisor);
        if (obstacle)
            bus_fail(&target->bus, "%s", obstacle);
    }
    if (!bus_fine(&supervisor->target.bus))
        return;
    supervisor->ever_set_up = true;
    feed_link_up(supervisor->feed);
}

/* Once the core runs, and before any of its trace is passed on. */
static void follow_builds(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    struct feed *feed = supervisor->feed;
    const bool afresh = supervisor->needs_set_up || supervisor->has_stopped;
    const struct build *build = !target_may_verify(target)
                                    ? builds_find_newest(&supervisor->builds, afresh)
                                    : builds_find_flashed(&supervisor->builds, &target->bus, feed, afresh);
    supervisor->has_stopped = false;
    if (!build)
        return;
    if (!supervisor->needs_set_up)
        break_off(supervisor, GAP_SET_UP);
    doubt_code(supervisor);
    builds_switch(&supervisor->builds, build, feed);
    supervisor->job_context.build = build->build;
    supervisor->build_info = &build->info;
    choose_info(supervisor, false);
}

static void try_trace_again(struct supervisor *supervisor)
{
    if (supervisor->no_swo == supervisor->failed_set_ups.verdict.message)
        supervisor->no_swo = "The set-up of trace has failed.";
    supervisor->failed_set_ups = (struct failed_set_ups){0};
}

/*
 * Half a set-up could hold the pin, or make prints wait for ever, so it is undone. The firmware may only have
 * written the register at the same moment, so it takes a second failure to give trace up. A wrong --chip is
 * the user's to correct, and stays an error.
 */
static void follow_failed_set_up(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    struct failed_set_ups *failed = &supervisor->failed_set_ups;
    const bool is_misnamed =
        target->bus.error.kind == ERROR_NO_REGISTER && target->chip != target->device->detected;
    if (!supervisor->attached || why_only_polled(supervisor) || is_misnamed ||
        !journal_clear_not_kept(&target->bus))
        return;
    if (failed->last_time && host_now_ns() - failed->last_time < SOON_NS)
        error_set(&failed->verdict, "Trace cannot be set up, since %s", target->bus.error.message);
    if (supervisor->ever_set_up)
        break_off(supervisor, GAP_SET_UP);
    capture_stop(&supervisor->link.capture, &target->bus);
    monitor_disturb(supervisor->monitor, supervisor->feed);
    trace_route_leave_buffer(&supervisor->route);
    instruction_tracer_release(supervisor->job_context.instructions);
    task_tracer_stop(&supervisor->link.tasks, target, supervisor->feed);
    wake_tracer_stop(&supervisor->link);
    variable_tracer_stop(&supervisor->link.variables, target, supervisor->feed);
    target_undo(target);
    bus_clear_fault(&target->bus);
    supervisor->needs_set_up = true;
    failed->last_time = host_now_ns();
}

static void attach(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    if (!target_check_power(target) || !target_connect(target) || !target_identify(target))
        return;
    report_chip(supervisor);
    try_trace_again(supervisor);
    struct error why;
    if (!leftovers_take_over(target, supervisor->search.again, &why))
        feed_notice(supervisor->feed, "no-journal", true, "%s", why.message);
    halter_release(&supervisor->halter, target);
    target_doubt_code(target);
    choose_info(supervisor, target->info->is_stale);
    supervisor->halt_causes = bus_read(&target->bus, DFSR);
    /* The first reading's sticky bits are from before itmtop attached. */
    const uint32_t status = bus_read_status(&target->bus);
    if (!supervisor->ever_set_up)
        target->bus.status_seen = 0;
    if (status & DHCSR_S_HALT)
        feed_link_up(supervisor->feed);
    supervisor->attached = supervisor->needs_set_up = bus_fine(&target->bus);
}

static void detach(struct supervisor *supervisor)
{
    struct bus *bus = &supervisor->target.bus;
    const enum adapter_status outcome = bus->outcome;
    feed_link_down(supervisor->feed, bus->error.message);
    halter_end(&supervisor->halter, &supervisor->job_context);
    if (supervisor->attached)
        break_off(supervisor, GAP_LINK);
    supervisor->attached = false;
    supervisor->retry_due = host_now_ns() + RETRY_NS;
    if (outcome != ADAPTER_BROKEN)
        bus->outcome = ADAPTER_OK;
    capture_stop(&supervisor->link.capture, bus);
    if (bus->outcome == ADAPTER_BROKEN && bus->adapter) {
        adapter_close(bus->adapter);
        bus->adapter = NULL;
    }
    bus->outcome = ADAPTER_OK;
}

static void reattach(struct supervisor *supervisor)
{
    struct bus *bus = &supervisor->target.bus;
    struct adapter_search search;
    struct error why;
    if (host_now_ns() < supervisor->retry_due) {
        feed_nap(supervisor->feed, supervisor->options->target.is_second ? 1 : POLL_NS / NS_PER_MS);
        return;
    }
    supervisor->retry_due = host_now_ns() + RETRY_NS;
    if (!bus->adapter) {
        bus->adapter = adapters_reopen(&supervisor->search, supervisor->options, &search, &why);
        if (bus->adapter && bus->adapter->is_shared && (search.remark[0] || !supervisor->search.remark[0]))
            supervisor->search = search;
    }
    if (bus->adapter)
        attach(supervisor);
    else if (search.trouble != PROBE_ABSENT) /* else the message from when it was unplugged says more */
        feed_link_down(supervisor->feed, why.message);
}

/*
 * The bytes from just before a reset may hold the fault that led to it, and the decoder can tell where they
 * end. But a halt spoils them, and a core that is in a fault now may have met that after the reset.
 */
static void pass_on_up_to_reset(struct supervisor *supervisor, uint32_t status, uint32_t seen)
{
    struct capture *capture = &supervisor->link.capture;
    struct bus *bus = &supervisor->target.bus;
    if (!capture->baud || supervisor->needs_set_up || supervisor->halted || seen & DHCSR_S_HALT ||
        host_now_ns() < supervisor->discard_until || fault_state_name(fault_look(bus, status)))
        return;
    if (!capture_read_rest(capture, bus))
        return;
    feed_send(supervisor->feed, &(struct message){.type = MESSAGE_RESET_AHEAD});
    capture_pass_on(capture, supervisor->feed);
}

static void advise_on_sleep(struct supervisor *supervisor)
{
    const struct target *target = &supervisor->target;
    const char *advice = target_stop_advice(target);
    if (!advice && target->bus.sleeping_polls && !supervisor->no_swo)
        advice = target_sleep_advice(target);
    if (advice && advice != supervisor->sleep_advice)
        feed_notice(supervisor->feed, "no-sleep-debug", false, "%s", advice);
    else if (!advice && supervisor->sleep_advice)
        feed_withdraw(supervisor->feed, "no-sleep-debug");
    supervisor->sleep_advice = advice;
}

/* A cause that is new in DFSR tells of a halt that began and ended between two readings of DHCSR. */
static uint32_t find_hidden_halt(struct supervisor *supervisor)
{
    const uint32_t before = supervisor->halt_causes;
    supervisor->halt_causes = bus_read(&supervisor->target.bus, DFSR);
    return supervisor->halt_causes & ~before & DFSR_HALT_CAUSES ? DHCSR_S_HALT : 0;
}

/* Returns whether the core has been running undisturbed. */
static bool follow_core(struct supervisor *supervisor)
{
    struct bus *bus = &supervisor->target.bus;
    const uint32_t hidden =
        find_hidden_halt(supervisor) |
        (reset_marker_is_lost(&supervisor->reset_marker, &supervisor->target) ? DHCSR_S_RESET_ST : 0);
    const uint32_t status = bus_read_status(bus), seen = bus->status_seen | hidden;
    bus->status_seen = 0;
    supervisor->awake_polls += !(status & DHCSR_S_SLEEP);

    if (seen & DHCSR_S_RESET_ST && !supervisor->in_reset) {
        pass_on_up_to_reset(supervisor, status, seen);
        break_off(supervisor, GAP_RESET);
        fault_watch_reset(&supervisor->faults, &supervisor->job_context);
        instruction_tracer_disturb(supervisor->job_context.instructions, true, supervisor->feed);
        feed_mark(supervisor->feed, MARK_RESET);
        try_trace_again(supervisor);
        doubt_code(supervisor);
        target_release_pin(&supervisor->target);
    }
    supervisor->in_reset = seen & DHCSR_S_RESET_ST;
    fault_watch_look(&supervisor->faults, &supervisor->job_context, status);
    if (seen & DHCSR_S_HALT && !supervisor->halted) {
        break_off(supervisor, GAP_HALT);
        feed_send(supervisor->feed, &(struct message){MESSAGE_HALT, .halted = true});
        supervisor->halted = true;
        instruction_tracer_disturb(supervisor->job_context.instructions, false, supervisor->feed);
    }
    if (supervisor->halted && !(status & DHCSR_S_HALT) && bus_fine(bus)) {
        feed_send(supervisor->feed, &(struct message){MESSAGE_HALT, .halted = false});
        supervisor->halted = false;
        /* A debugger may have flashed the core, and its own read of DHCSR may have cleared S_RESET_ST. */
        if (supervisor->target.code_is_verified &&
            (supervisor->target.clock_runs_in_sleep || monitor_may_wake(supervisor->monitor) ||
             supervisor->info.mtb_buffer.size))
            flash_watch_restart(&supervisor->job_context, 0);
        monitor_disturb(supervisor->monitor, supervisor->feed);
        supervisor->discard_until = host_now_ns() + DISCARD_NS + bus->adapter->quirks.lag_ms * NS_PER_MS;
    }
    return bus_fine(bus) && !supervisor->halted && !supervisor->in_reset &&
           host_now_ns() >= supervisor->discard_until;
}

/* Stimulus ports and priorities are the firmware's to change, and comparators have a check of their own. */
static bool is_checked(uint32_t address)
{
    return address != ITM_TER && address != ITM_TPR && address - NVIC_IPR >= EXCEPTION_COUNT &&
           (address < DWT_COMP(0) || address >= DWT_COMP(16));
}

/* Checks DWT_CTRL, ITM_TCR and, in turn, one other register of the journal. An overwrite gets a notice. */
static bool finds_overwrite(struct overwrites *overwrites, struct target *target, struct feed *feed)
{
    const struct journal *journal = &target->journal;
    if (!journal->count)
        return false;
    const uint32_t other = journal->entries[overwrites->turn++ % journal->count].change.address;
    const struct change *broken = journal_find_broken(journal, &target->bus, DWT_CTRL);
    /* With another prescaler, each time in the trace is wrong. */
    if (!broken)
        broken = journal_find_broken(journal, &target->bus, ITM_TCR);
    if (!broken && other != DWT_CTRL && other != ITM_TCR && is_checked(other))
        broken = journal_find_broken(journal, &target->bus, other);
    /* But with a port of itmtop.h off, calls and spans would go uncounted with no sign. */
    if (!broken && target->hooked_ports && target->hooked_ports & ~bus_read(&target->bus, ITM_TER))
        broken = journal_find_broken(journal, &target->bus, ITM_TER);
    /* A reset or a debugger's work explains it better, and is dealt with at the next poll. */
    if (broken)
        bus_read_status(&target->bus);
    if (!broken || target->bus.status_seen & (DHCSR_S_RESET_ST | DHCSR_S_HALT))
        return false;

    const uint64_t now = host_now_ns();
    overwrites->recent =
        overwrites->recent && now - overwrites->last_time < SOON_NS ? overwrites->recent + 1 : 1;
    overwrites->last_time = now;
    const bool yielding = overwrites->recent > REARM_LIMIT;
    feed_notice(feed, "overwritten", true,
                "The firmware or a debugger %s %s, %s. Take the trace set-up out of the firmware, or make it "
                "set bits with |=; or give --no-setup, to listen to its own.",
                yielding ? "keeps overwriting" : "overwrote", broken->name,
                yielding ? "so itmtop has stopped putting it back" : "and itmtop has put it back");
    return true;
}

/* Returns whether the set-up still holds. */
static bool follow_set_up(struct supervisor *supervisor)
{
    if (follow_flash_check(supervisor) || target_pin_is_wanted(&supervisor->target)) {
        break_off(supervisor, GAP_SET_UP);
        start_trace(supervisor, true);
        return false;
    }
    if (!swo_link_follow_firmware(&supervisor->link)) {
        break_off(supervisor, GAP_SET_UP);
        return false;
    }
    if (!finds_overwrite(&supervisor->overwrites, &supervisor->target, supervisor->feed))
        return !(supervisor->target.bus.status_seen & (DHCSR_S_RESET_ST | DHCSR_S_HALT));
    break_off(supervisor, GAP_SET_UP);
    if (supervisor->overwrites.recent <= REARM_LIMIT) {
        feed_mark(supervisor->feed, MARK_REARM);
        start_trace(supervisor, false);
    } else {
        capture_stop(&supervisor->link.capture, &supervisor->target.bus);
        target_release_pin(&supervisor->target);
        poll_instead(supervisor, "Trace does not stay on.");
    }
    return false;
}

/* Returns whether the clock is surely what it was. */
static bool follow_clock(struct supervisor *supervisor)
{
    struct swo_link *link = &supervisor->link;
    const enum clock_opinion opinion =
        clock_choice_review(&link->clock, &supervisor->target, supervisor->feed);
    if (opinion != CLOCK_CHANGED)
        return opinion == CLOCK_AS_BEFORE || capture_is_full(&link->capture);
    break_off(supervisor, GAP_SET_UP);
    start_trace(supervisor, true);
    return false;
}

/* Returns whether trace goes on by the same way. */
static bool follow_route(struct supervisor *supervisor, bool is_silent)
{
    if (!trace_route_must_change(&supervisor->route, is_silent))
        return true;
    break_off(supervisor, GAP_SET_UP);
    start_trace(supervisor, !supervisor->link.capture.baud);
    return false;
}

/* Returns whether all is as before. Waking takes too long for the probe to hold the trace meanwhile. */
static bool follow_monitor(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    struct swo_link *link = &supervisor->link;
    const bool had_trace = link->capture.baud;
    const char *no_swo = supervisor->no_swo;
    if (!monitor_review(supervisor->monitor,
                        (struct monitor_occasion){no_swo, had_trace,
                                                  supervisor->job_context.flash.is_under_way,
                                                  supervisor->faults.looks > 1},
                        supervisor->feed))
        return true;
    break_off(supervisor, GAP_SET_UP);
    capture_stop(&link->capture, &target->bus);
    link->clock.given =
        (uint32_t)MIN_OF(settings_get(&supervisor->options->settings, SETTING_CLOCK_HZ, 0), UINT32_MAX);
    if (!had_trace && !target->monitor_times_interrupts && core_has_itm(&target->core) &&
        !swo_link_find_clock(link))
        return false;
    monitor_change(supervisor->monitor, supervisor->feed);
    if (had_trace)
        swo_link_start(link);
    if (no_swo)
        tell_of_polling(supervisor);
    drop_held(supervisor);
    return false;
}

static void follow_silence(struct supervisor *supervisor)
{
    static const char silent[] =
        "No trace comes on SWO. Check that the pin is wired to the probe, solder bridges "
        "included; many cheap probes do not connect it.";
    const struct swo_link *link = &supervisor->link;
    if (link->capture.heard != supervisor->heard_bytes) {
        supervisor->heard_bytes = link->capture.heard;
        supervisor->heard_at = host_now_ns();
        supervisor->awake_polls = 0;
        poll_instead(
            supervisor,
            link->is_all_noise
                ? "Only noise comes on SWO, at every rate that was tried. If --clock, "
                  "--trace-clock or --baud was given, check it or leave it out; else give --trace-clock."
                : NULL);
        return;
    }
    /* A core that stops its clock to sleep has nothing to send. */
    const bool missed = !supervisor->heard_bytes || supervisor->awake_polls >= AWAKE_POLLS_TO_MISS_TRACE;
    const bool has_crashed = fault_state_name(supervisor->faults.state);
    const char *cause = has_crashed ? "No trace comes from the crashed core."
                        : supervisor->awake_polls || supervisor->target.clock_runs_in_sleep
                            ? silent
                            : "No trace comes on SWO. The core was always found asleep, and sends none if "
                              "its clock stops then; or else the pin is not wired to the probe.";
    if (!supervisor->no_swo && missed && host_now_ns() - supervisor->heard_at > SILENCE_NS) {
        if (cause == silent && !follow_route(supervisor, true))
            return;
        const char *obstacle =
            supervisor->route.uses_buffer && !has_crashed
                ? "No trace comes from the chip's buffer. The core sends none while its clock stops in sleep."
            : cause == silent ? target_explain_silence(&supervisor->target)
                              : target_swo_obstacle(&supervisor->target);
        if (supervisor->heard_bytes)
            break_off(supervisor, GAP_LINK);
        poll_instead(supervisor, obstacle ? obstacle : cause);
    }
}

/* Whether it is about the set-up or the build that is in force. */
static bool is_current(const struct supervisor *supervisor, const struct request *request)
{
    return request->kind == REQUEST_HEALTH ? request->health.first_byte >= supervisor->link.settled_from
                                           : request->build == supervisor->job_context.build;
}

static void serve_requests(struct supervisor *supervisor)
{
    for (struct request request; feed_take_request(supervisor->feed, &request);) {
        if (is_current(supervisor, &request))
            wake_tracer_hear(&supervisor->link, &request);
        if (is_current(supervisor, &request))
            function_timer_hear(&supervisor->link.functions, &request);
        if (request.kind == REQUEST_HEALTH)
            trace_route_hear(&supervisor->route, &request.health);
        if (request.kind == REQUEST_CONSOLE) {
            target_set_console(&supervisor->target, request.subject, supervisor->link.capture.baud);
            tell_ports(supervisor);
        } else if (request.kind == REQUEST_STACKS) {
            supervisor->target.options.stacks_are_unseen = !request.subject;
        } else if (request.kind == REQUEST_INSTRUCTIONS) {
            instruction_tracer_show(supervisor->job_context.instructions, request.subject);
        } else if (request.kind != REQUEST_HEALTH) {
            target_jobs_take_request(supervisor->jobs, &request);
        } else {
            if (request.health.first_byte >= supervisor->link.settled_from)
                monitor_hear(supervisor->monitor, &request.health);
            if (swo_link_review(&supervisor->link, &request.health))
                drop_held(supervisor);
        }
    }
}

/* Looks for halts, resets and changes first. Only if there are none is what was read since passed on. */
static void poll_target(struct supervisor *supervisor)
{
    struct swo_link *link = &supervisor->link;
    supervisor->poll_due = host_now_ns() + POLL_NS - POLL_SPREAD_NS / 2 +
                           dither_below(&supervisor->target.bus.adapter->dither, POLL_SPREAD_NS);
    swo_link_audit(link);
    if (!follow_core(supervisor)) {
        drop_held(supervisor);
        supervisor->has_stopped = true;
        return;
    }
    follow_builds(supervisor);
    if (supervisor->needs_set_up) {
        fault_watch_read(&supervisor->faults, &supervisor->job_context);
        set_up(supervisor);
        return;
    }
    if (!follow_route(supervisor, false))
        return;
    if (link->capture.baud) {
        wake_tracer_check(link);
        function_timer_check(&link->functions);
        task_tracer_keep(&link->tasks, &supervisor->target, supervisor->feed);
        variable_tracer_keep(&link->variables, &supervisor->target, supervisor->feed);
        if (!follow_set_up(supervisor) || !follow_clock(supervisor) || !bus_fine(&supervisor->target.bus))
            return;
        capture_pass_on(&link->capture, supervisor->feed);
        task_tracer_tell_current(&link->tasks, &supervisor->target, supervisor->feed);
        follow_silence(supervisor);
        if (swo_link_review_capture(link))
            drop_held(supervisor);
    } else if (follow_flash_check(supervisor)) {
        start_trace(supervisor, true);
    }
    advise_on_sleep(supervisor);
    target_jobs_pass_on(supervisor->jobs);
    serve_requests(supervisor);
    function_timer_advance(&link->functions, link->capture.baud && !supervisor->no_swo);
    wake_tracer_advance(link, link->capture.baud && !supervisor->no_swo);
    keep_instructions(supervisor);
    if (!follow_monitor(supervisor))
        return;
    if (!supervisor->faults.looks && halter_begin(&supervisor->halter, &supervisor->job_context)) {
        break_off(supervisor, GAP_HALT);
        return;
    }
    if (swo_link_keep_turns(link))
        drop_held(supervisor);
    swo_link_vary_sampling(link);
    if (link->capture.baud)
        counter_turns_keep(&link->counters);
}

/* Trace is read only to be dropped, and so is what the probe may still hold afterwards. */
static void halt_step(struct supervisor *supervisor)
{
    struct bus *bus = &supervisor->target.bus;
    capture_read(&supervisor->link.capture, bus);
    halter_step(&supervisor->halter, &supervisor->job_context);
    drop_held(supervisor);
    supervisor->discard_until = host_now_ns() + DISCARD_NS + bus->adapter->quirks.lag_ms * NS_PER_MS;
    feed_nap(supervisor->feed, 1);
}

static void capture_step(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    struct swo_link *link = &supervisor->link;
    const bool more = capture_read(&link->capture, &target->bus);
    const int patience_ms = supervisor_patience_ms(&supervisor->source);
    const uint64_t now = host_now_ns();
    supervisor->job_context.spare_ns = more ? 0 : capture_spare_ns(&link->capture, &target->bus);
    /* On a slow link both are always overdue, and the one that has waited longer goes first. */
    const bool is_polls_turn = supervisor->poll_due <= supervisor->jobs_due || supervisor->needs_set_up;
    if ((now >= supervisor->poll_due && is_polls_turn) || capture_is_full(&link->capture)) {
        poll_target(supervisor);
        fault_watch_read(&supervisor->faults, &supervisor->job_context);
        /* Through a slow probe it must leave most of the time to trace and to samples. */
        const uint64_t interval = MIN_OF(
            (supervisor->job_context.needs_polls ? LEAN_POLL_SHARE : POLL_SHARE) * (host_now_ns() - now),
            LONGEST_POLL_NS);
        supervisor->poll_due = MAX_OF(supervisor->poll_due, now + interval);
    } else if (!supervisor->needs_set_up && (!more || now >= supervisor->poll_due)) {
        supervisor->jobs_due = now + POLL_NS;
        /* The other half of the time that the probe's buffer can wait is for the last step and the idling. */
        target_jobs_run(supervisor->jobs, more ? 0 : (uint64_t)patience_ms * NS_PER_MS / 2);
    }

    supervisor->job_context.is_running = !supervisor->halted && !supervisor->needs_set_up;
    if (supervisor->job_context.is_running && link->capture.baud)
        task_tracer_look(&link->tasks, target, link->capture.passed);
    supervisor->job_context.traced_variables =
        supervisor->no_swo ? 0 : variable_tracer_traced(&link->variables, target);
    supervisor->job_context.needs_polls = supervisor->no_swo || swo_link_needs_polls(link);
    supervisor->job_context.idle_ns =
        (uint64_t)patience_ms * NS_PER_MS / (patience_ms < CAPTURE_LONGEST_NAP_MS ? 2 : 1);
    /* A turn's length is known from the polls, so it has some however busy the probe is. */
    if (more && target->turn != TURN_TIMED && !link->capture.held)
        target_jobs_idle(supervisor->jobs);
    if (!more && !target_jobs_idle(supervisor->jobs))
        feed_nap(supervisor->feed, supervisor_patience_ms(&supervisor->source));
}

static enum source_step step(struct source *source, struct feed *feed, struct error *error)
{
    struct supervisor *supervisor = (struct supervisor *)source;
    const struct bus *bus = &supervisor->target.bus;
    supervisor->feed = supervisor->link.feed = supervisor->link.functions.feed =
        supervisor->job_context.feed = feed;
    if (supervisor->halter.is_in_burst)
        halt_step(supervisor);
    else if (supervisor->attached)
        capture_step(supervisor);
    else
        reattach(supervisor);
    follow_failed_set_up(supervisor);
    if (bus_fine(bus))
        return SOURCE_AGAIN;
    /* A command that never got going fails. On the screen, or once it has worked, there is reason to wait. */
    if (!supervisor->ever_set_up && !supervisor->options->patient) {
        *error = bus->error;
        return SOURCE_FAILED;
    }
    detach(supervisor);
    return SOURCE_AGAIN;
}

static void close_supervisor(struct source *source)
{
    struct supervisor *supervisor = (struct supervisor *)source;
    struct target *target = &supervisor->target;
    struct adapter *adapter = target->bus.adapter;
    halter_end(&supervisor->halter, &supervisor->job_context);
    if (supervisor->feed)
        fault_watch_finish(&supervisor->faults, &supervisor->job_context);
    if (supervisor->attached && supervisor->feed)
        monitor_finish(supervisor->monitor, supervisor->feed);
    if (!target_restore(target) && supervisor->feed)
        feed_notice(supervisor->feed, "not-restored", true,
                    "The target could not be reached to undo the set-up, so its trace is still on. The next "
                    "run through this probe undoes it, and so does cutting the target's power.");
    if (adapter)
        adapter_close(adapter);
    target_jobs_free(supervisor->jobs);
    monitor_free(supervisor->monitor);
    instruction_tracer_free(supervisor->job_context.instructions);
    free(supervisor);
}

const struct source_ops debug_source = {
    .syntax = "usb[:SERIAL], openocd, stlink-server or pyocd[:HOST:PORT], gdb:HOST:PORT",
    .claims = adapters_claim,
    .open = open_adapter,
    .step = step,
    .close = close_supervisor,
};
