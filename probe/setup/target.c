#include "probe/setup/target.h"

#include "probe/base/memory.h"
#include "probe/debug/journal.h"
#include "probe/debug/registers.h"

#include <math.h>

#define CHOSEN_BAUD_ERROR 0.015 /* half of what a UART bears: the rest is for the clock's measurement */
#define GIVEN_BAUD_ERROR 0.03
#define REPEATED_CLOCK_ERROR 0.01
#define DIVISORS_TRIED 256

void target_init(struct target *target, struct device *device, struct adapter *adapter,
                 const struct target_options *options)
{
    static const struct firmware_info no_info;
    *target = (struct target){.device = device,
                              .bus = {.adapter = adapter},
                              .options = *options,
                              .info = &no_info,
                              .comparator = NO_COMPARATOR};
}

static bool apply(struct target *target, const struct change_list *list)
{
    if (!target->options.no_setup)
        journal_apply(&target->journal, &target->bus, list->items, list->count);
    return bus_fine(&target->bus);
}

/* The steps of a row are for the first core, unless it says otherwise. */
static bool has_steps_for_core(const struct target *target)
{
    return !target->core.number || target->chip->core_ap;
}

static bool has_sleep_debug(const struct target *target)
{
    return has_steps_for_core(target) && target->chip->sleep_debug.name;
}

static bool may_choose_sleep_debug(const struct target *target)
{
    return has_sleep_debug(target) && !target->options.no_sleep_debug && !target->options.no_setup;
}

static bool may_choose_stop_debug(const struct target *target)
{
    return has_steps_for_core(target) && target->chip->stop_debug && target->options.stop_debug &&
           !target->options.no_setup;
}

/* With either bit set, an STM32 may fetch wrong instructions after a WFI or a WFE that no ISB follows. */
static bool may_debug_waits(const struct target *target)
{
    return (target->code_is_verified && target->info->waits == WAITS_WITH_ISB) ||
           (target->options.sleep_debug && !target->options.no_sleep_debug);
}

static void choose_stop_debug(struct target *target)
{
    struct change_list list = {0};
    target->debugs_in_stop = false;
    if (!may_choose_stop_debug(target))
        return;
    change_add_table(&list, target->chip->stop_debug);
    if (may_debug_waits(target))
        target->debugs_in_stop = apply(target, &list);
    else
        while (list.count)
            journal_undo_change(&target->journal, &target->bus, &list.items[--list.count]);
    journal_clear_not_kept(&target->bus);
}

static void choose_sleep_debug(struct target *target)
{
    const struct change *change = &target->chip->sleep_debug;
    struct bus *bus = &target->bus;
    target->clock_runs_in_sleep = false;
    if (!has_sleep_debug(target))
        return;
    if (may_choose_sleep_debug(target) && may_debug_waits(target))
        journal_apply(&target->journal, bus, change, 1);
    else
        journal_undo_change(&target->journal, bus, change);
    /* Trace works without it. */
    journal_clear_not_kept(bus);
    if (!bus_fine(bus))
        return;
    const struct memory_port port =
        change->flags & CHANGE_ON_SYSTEM_PORT ? target->journal.system_port : bus->port;
    target->clock_runs_in_sleep = bus_read_on(bus, port, change->address) & change->mask;
    bus_clear_fault(bus);
}

bool target_awaits_verification(const struct target *target)
{
    const bool lacks_bit = (may_choose_sleep_debug(target) && !target->clock_runs_in_sleep) ||
                           (may_choose_stop_debug(target) && !target->debugs_in_stop);
    return lacks_bit && !target->code_is_verified && target->info->waits == WAITS_WITH_ISB;
}

void target_doubt_code(struct target *target)
{
    if (!target->code_is_verified)
        return;
    target->code_is_verified = false;
    choose_sleep_debug(target);
    choose_stop_debug(target);
}

const char *target_sleep_advice(const struct target *target)
{
#define SLEEP_ADVICE(cure)                                                                                   \
    "The clock stops in sleep, so loads and rates are estimates. " cure " would make them exact."
    if (!may_choose_sleep_debug(target) || target->clock_runs_in_sleep)
        return NULL;
    if (target->info->waits == WAITS_WITHOUT_ISB && !target->info->is_stale)
        return SLEEP_ADVICE("An ISB after each WFI and WFE, or --sleep-debug at the risk of a crash,");
    return SLEEP_ADVICE(
        "A verified ELF file with an ISB after each WFI and WFE, or --sleep-debug at the risk of a crash,");
#undef SLEEP_ADVICE
}

const char *target_stop_advice(const struct target *target)
{
    if (!target->options.stop_debug || target->options.no_setup || target->debugs_in_stop)
        return NULL;
    if (!may_choose_stop_debug(target))
        return "--stop-debug does nothing here: it is for an STM32 or a clone of one.";
    return may_debug_waits(target)
               ? "DBG_STOP does not keep what is written, so the link is lost in Stop mode."
               : STOP_DEBUG_ADVICE;
}

static const char *unmet(struct target *target, const struct chip_condition *condition)
{
    return condition->holds && !condition->holds(&target->bus, condition->address) ? condition->otherwise
                                                                                   : NULL;
}

static bool itm_needs_clock(struct target *target)
{
    return target->chip->clock_for_itm && bus_read(&target->bus, ITM_TCR) & TCR_ITMENA &&
           !unmet(target, &target->chip->is_unlocked);
}

bool target_start_counter(struct target *target)
{
    struct change_list list = {0};
    const char *hazard =
        target->options.no_setup ? NULL : unmet(target, &target->device->detected->may_be_touched);
    if (hazard)
        return bus_fail(&target->bus, "%s", hazard);
    journal_begin_anew(&target->journal);
    recipe_counter(&list, core_has_itm(&target->core));
    if (!apply(target, &list))
        return false;
    choose_sleep_debug(target);
    choose_stop_debug(target);
    /* After a reset the firmware may be stuck in a print, and must not wait for the rest of the set-up. */
    list.count = 0;
    if (has_steps_for_core(target) && itm_needs_clock(target))
        change_add_table(&list, target->chip->clock_for_itm);
    return apply(target, &list);
}

static void read_trace_clock(struct target *target)
{
    const struct chip_clock_reader *reader = &target->chip->trace_clock_reader;
    target->read_clock = reader->read ? reader->read(&target->bus, reader->address) : (struct chip_clock){0};
}

struct clock_measurement target_measure_clock(struct target *target, uint32_t given)
{
    read_trace_clock(target);
    const struct clock_hints hints = {.runs_in_sleep = target->clock_runs_in_sleep,
                                      .stops_in_sleep = has_sleep_debug(target) || target->chip->core_clock,
                                      .fixed = target->chip->core_clock,
                                      .variable = target->info->clock_variable,
                                      .given = given};
    const struct clock_measurement first = clock_measure(&target->bus, hints);
    if (!given || !clocks_differ(first.hertz, given))
        return first;
    /* The user's word outranks one measurement, which the start of a PLL or a late host may have spoiled. */
    const struct clock_measurement second = clock_measure(&target->bus, hints);
    const bool agree = second.basis == CLOCK_GUESSED
                           ? first.basis == CLOCK_GUESSED
                           : fabs((double)first.hertz - second.hertz) < REPEATED_CLOCK_ERROR * second.hertz;
    return agree ? second
                 : (struct clock_measurement){
                       given, CLOCK_STATED, {given, given}, second.sleep, second.is_written};
}

/* Whoever asks for ports or a receiver, or has routed trace to the pin already, means it to be SWO. */
static bool pin_may_be_read(struct target *target, uint32_t patience_ms)
{
    const struct target_options *asked = &target->options;
    const struct chip *chip = target->chip;
    if (!chip->pin_is_unread.holds || asked->take_pin || target->is_for_swo || asked->no_setup ||
        asked->uart || asked->swo_port || asked->ports | hooks_ports(&target->info->hooks) ||
        chip->pin_is_unread.holds(&target->bus, patience_ms))
        return false;
    const struct change *route = &chip->changes[1]; /* after the look at the pin */
    return (bus_read(&target->bus, route->address) & route->mask) != route->value ||
           journal_has_made(&target->journal, route);
}

bool target_sees_pin(struct target *target)
{
    return !unmet(target, &target->chip->port_is_clocked);
}

static const char *pin_obstacle(struct target *target)
{
    return target_sees_pin(target) ? unmet(target, &target->chip->pin_is_free) : NULL;
}

/* With --no-setup, only trace that overrides the firmware's setting can have the pin all the same. */
static bool takes_pin(const struct target *target)
{
    const struct chip *chip = target->chip;
    return target->options.take_pin && chip->pin_taking &&
           (!target->options.no_setup || chip->trace_takes_pin);
}

bool target_may_touch_trace_units(struct target *target)
{
    return !unmet(target, &target->device->detected->tpiu_is_safe) &&
           !unmet(target, &target->chip->tpiu_is_safe);
}

const char *target_swo_obstacle(struct target *target)
{
    read_trace_clock(target);
    if (!core_has_itm(&target->core) || bus_read(&target->bus, DWT_CTRL) & DWT_NOTRCPKT)
        return "This core has no ITM, and so no SWO.";
    if (target->chip->lacks_swo)
        return "This chip has no SWO pin.";
    /* What comes on the pin would be the first core's. */
    if (!has_steps_for_core(target))
        return "On this chip itmtop can route only the first core's trace to the SWO pin.";
    if (!target->bus.adapter->swo.highest_baud && target->bus.adapter->why_no_swo)
        return target->bus.adapter->why_no_swo;
    if (!target->bus.adapter->swo.highest_baud)
        return "This probe cannot capture SWO. Use one that can, such as an ST-Link, or wire SWO to a UART "
               "adapter and give --uart.";
    const char *obstacle = unmet(target, &target->device->detected->tpiu_is_safe);
    if (!obstacle)
        obstacle = unmet(target, &target->chip->tpiu_is_safe);
    if (!obstacle && !target->options.no_setup)
        obstacle = unmet(target, &target->chip->is_unlocked);
    if (!obstacle)
        obstacle = unmet(target, &target->chip->trace_clock_runs);
    if (!obstacle && target->options.instructions.parallel_width)
        return target->chip->swo_unit
                   ? "itmtop cannot set up this chip's parallel port. Leave out --parallel."
                   : NULL;
    if (!obstacle && !takes_pin(target))
        obstacle = pin_obstacle(target);
    const struct chip_condition *unread = &target->chip->pin_is_unread;
    return !obstacle && pin_may_be_read(target, unread->address) ? unread->otherwise : obstacle;
}

const char *target_explain_silence(struct target *target)
{
    const char *obstacle = target_swo_obstacle(target);
    if (obstacle || target->chip->trace_takes_pin)
        return obstacle;
    if (takes_pin(target) && pin_obstacle(target))
        return "The SWO pin could not be taken: the firmware has locked it, made it Secure, stopped its "
               "clock or "
               "moved SWO elsewhere. Have the firmware leave the pin alone.";
    return unmet(target, &target->chip->port_is_clocked);
}

bool target_pin_is_wanted(struct target *target)
{
    const struct chip_condition *pin = &target->chip->pin_is_free;
    uint32_t word;
    /* A sleeping STM32 may read as zeros. */
    if (!target->chip->trace_takes_pin || takes_pin(target) ||
        !bus_try_words(&target->bus, pin->address, &word, 1) || (!word && has_sleep_debug(target)) ||
        word == target->device->pin_register || !target_sees_pin(target))
        return pin_may_be_read(target, 0);
    target->device->pin_register = word;
    return unmet(target, pin);
}

void target_release_pin(struct target *target)
{
    if (!target->chip->trace_takes_pin)
        return;
    for (const struct change *change = target->chip->changes; change->name; change++)
        journal_undo_change(&target->journal, &target->bus, change);
}

bool target_takes_servers_steps(const struct target *target)
{
    const struct port_ops *port = target->bus.adapter->port;
    return port && port->list_swo_steps && target->chip == &chip_generic && !target->options.chip &&
           !target->options.no_setup;
}

bool target_prepare_swo(struct target *target)
{
    struct bus *bus = &target->bus;
    struct change_list list = {0};
    /* A port makes the firmware's prints wait for the link, so none may come alive unasked. */
    if (!(bus_read(bus, ITM_TCR) & TCR_ITMENA))
        target->ports_to_silence = bus_read(bus, ITM_TER);
    else
        target->ports_to_silence = 0;
    target->device->pin_register = UINT32_MAX;
    if (target->options.instructions.parallel_width && target->chip->list_parallel_pins)
        target->chip->list_parallel_pins(&list, target->options.instructions.parallel_width);
    else if (!target->options.instructions.parallel_width)
        recipe_vendor(&list, target->chip, takes_pin(target));
    if (target_takes_servers_steps(target) && bus_fine(bus))
        bus_record(bus, bus->adapter->port->list_swo_steps(bus->adapter, &list, &bus->error));
    recipe_quiet(&list);
    if (apply(target, &list) && !target->device->tpiu)
        target->device->tpiu =
            target->chip->swo_unit ? target->chip->swo_unit : core_find_tpiu(bus, &target->core);
    return bus_fine(bus);
}

unsigned target_count_trace_clocks(const struct target *target)
{
    return target->options.trace_clock || target->read_clock.over ? 1 : chip_count_trace_clocks(target->chip);
}

uint32_t target_trace_clock(const struct target *target, uint32_t core_clock, unsigned guess)
{
    if (target->options.trace_clock)
        return target->options.trace_clock;
    return target->read_clock.over ? chip_clock_hertz(target->read_clock, core_clock)
                                   : chip_trace_clock(target->chip, core_clock, guess);
}

bool target_fail_for_no_clock(struct target *target)
{
    return bus_fail(
        &target->bus,
        "the core clock cannot be measured, because the cycle counter stands still. Give --clock.");
}

static bool probe_can_receive(struct bus *bus, uint32_t baud, double tolerance)
{
    uint32_t actual = MIN_OF(baud, bus->adapter->swo.highest_baud);
    if (bus_fine(bus) && bus->adapter->capture->nearest_baud)
        bus_record(bus, bus->adapter->capture->nearest_baud(bus->adapter, baud, &actual, &bus->error));
    return bus_fine(bus) && fabs((double)actual - baud) <= tolerance * baud;
}

bool target_can_make(const struct target *target, uint32_t trace_clock, uint32_t baud)
{
    const double bit_clock = encoding_bit_clock(target->bus.adapter->quirks.encoding, trace_clock);
    return fabs(bit_clock / fmax(round(bit_clock / baud), 1) - baud) <= GIVEN_BAUD_ERROR * baud;
}

bool target_choose_rate(struct target *target, uint32_t trace_clock, uint32_t most, bool exact,
                        struct swo_rate *rate)
{
    struct bus *bus = &target->bus;
    const enum swo_encoding encoding = bus->adapter->quirks.encoding;
    const uint32_t bit_clock = encoding_bit_clock(encoding, trace_clock);
    const double ratio = (double)bit_clock / MAX_OF(most, 1);
    /* A measured clock may lie a little above the round number that divides evenly. */
    const uint32_t first = (uint32_t)fmax(exact ? round(ratio) : ceil(ratio - 0.005 * ratio), 1);
    for (uint32_t divisor = first;
         divisor < first + (exact ? 1 : DIVISORS_TRIED) && divisor <= TPIU_ACPR_MOST + 1; divisor++) {
        *rate = (struct swo_rate){divisor, bit_clock / divisor, encoding};
        if (exact && fabs((double)rate->baud - most) > GIVEN_BAUD_ERROR * most)
            return bus_fail(bus,
                            "the target cannot make %u baud: its trace clock of %u Hz is divided by a whole "
                            "number, and the nearest gives %u. Give that, or leave out --baud.",
                            most, trace_clock, rate->baud);
        rate->baud = MIN_OF(rate->baud, exact ? UINT32_MAX : most);
        if (probe_can_receive(bus, rate->baud, exact ? GIVEN_BAUD_ERROR : CHOSEN_BAUD_ERROR))
            return true;
    }
    if (exact)
        return bus_fail(
            bus,
            "the %s cannot receive at %u baud. Leave out --baud, and a rate that suits both ends is chosen.",
            bus->adapter->name, most);
    return bus_fail(bus,
                    "no baud rate suits both the %s and a trace clock of %u Hz. If that clock is wrong, give "
                    "--trace-clock.",
                    bus->adapter->name, trace_clock);
}

bool target_set_rate(struct target *target, struct swo_rate rate)
{
    struct change_list list = {0};
    recipe_pin(&list, target->chip, target->device->tpiu, rate.divisor, rate.encoding);
    if (target->etm_uses_link)
        recipe_frames(&list, target->device->tpiu);
    return apply(target, &list);
}

bool target_open_parallel_port(struct target *target)
{
    struct change_list list = {0};
    recipe_parallel_port(&list, target->device->tpiu, target->options.instructions.parallel_width);
    return apply(target, &list);
}

uint32_t hooks_ports(const struct settings *hooks)
{
    static const enum setting keys[] = {SETTING_CALL_PORT, SETTING_SPAN_PORT, SETTING_TASK_INDEX};
    uint32_t ports = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ports |= settings_has(hooks, keys[i]) ? 1U << settings_get(hooks, keys[i], 0) : 0;
    return ports;
}

bool target_start_trace(struct target *target)
{
    struct change_list list = {0};
    const uint32_t hooked = target->info ? hooks_ports(&target->info->hooks) : 0;
    const uint32_t ports = target->options.ports | hooked;
    /* Before the ITM, whose first timestamp would otherwise count time in which no interrupt was traced. */
    recipe_exceptions(&list, target->turn != TURN_SAMPLED);
    /* A new build may have dropped a hook, and may use its port for something else. */
    recipe_itm(&list, target->ports_to_silence | target->hooked_ports | ports, ports,
               target->turn == TURN_COUNTED ? 0 : MAX_OF(target->prescaler, 1));
    target->hooked_ports = hooked;
    return apply(target, &list);
}

bool target_set_console(struct target *target, bool on, bool tracing)
{
    const uint32_t port = 1;
    if (on == (bool)(target->options.ports & port))
        return true;
    target->options.ports ^= port;
    if (on)
        target->console_was_on = tracing && bus_read(&target->bus, ITM_TER) & port;
    struct change_list list = {0};
    if (tracing || !on)
        recipe_ports(&list, port, on || target->console_was_on ? port : 0);
    return apply(target, &list);
}

bool target_set_sampling(struct target *target, uint32_t period)
{
    struct change_list list = {0};
    /* Turning sampling off and on would put the next sample out of step with those before. */
    if (!period || sample_period_of(bus_read(&target->bus, DWT_CTRL)) != period)
        recipe_sampling(&list, period);
    return apply(target, &list);
}

bool target_set_event_counters(struct target *target, uint32_t set)
{
    struct change_list list = {0};
    recipe_event_counters(&list, set, target->turn != TURN_SAMPLED);
    return apply(target, &list);
}

static unsigned usable_comparators(struct target *target)
{
    const unsigned count = bus_read(&target->bus, DWT_CTRL) >> 28;
    return MIN_OF(count, TRACING_COMPARATORS);
}

static bool watches(struct target *target, unsigned number, uint32_t address)
{
    const enum architecture architecture = target->core.architecture;
    const uint32_t function =
        bus_read(&target->bus, DWT_FUNCTION(number)) & comparator_function_mask(architecture);
    return function == comparator_function(architecture) &&
           bus_read(&target->bus, DWT_COMP(number)) == address;
}

static bool is_spare(struct target *target, unsigned number, unsigned count)
{
    const uint32_t function = bus_read(&target->bus, DWT_FUNCTION(number));
    if (function & 0xf)
        return false;
    if (is_armv7m(target->core.architecture))
        return true;
    /* On Armv8-M not every comparator matches data addresses, and the next one may be linked to this. */
    const uint32_t next = number + 1 < count ? bus_read(&target->bus, DWT_FUNCTION(number + 1)) & 0xf : 0;
    return function & 1U << 30 && next != 3 && next != 7 && next != 0xb;
}

/* Searches from the last comparator, since debuggers take theirs from the first. */
static int claim_spare(struct target *target, struct traced variable, unsigned allowed)
{
    const unsigned count = bus_read(&target->bus, DWT_CTRL) >> 28;
    for (unsigned number = MIN_OF(count, TRACING_COMPARATORS); number-- && !target->options.no_setup;) {
        struct change_list list = {0};
        if (!(allowed >> number & 1) || !is_spare(target, number, count))
            continue;
        recipe_comparator(&list, target->core.architecture, number, variable.address, variable.size);
        if (apply(target, &list))
            return (int)number;
        bus_clear_fault(&target->bus);
    }
    return NO_COMPARATOR;
}

static void leave_to_others(struct target *target, unsigned number)
{
    /* One that was only cleared still holds our address, which is ours to put back. */
    if (bus_read(&target->bus, DWT_FUNCTION(number)) & 0xf) {
        journal_forget(&target->journal, DWT_COMP(number));
        journal_forget(&target->journal, DWT_MASK(number));
    }
    journal_forget(&target->journal, DWT_FUNCTION(number));
}

static void stop_if_ours(struct target *target, unsigned number)
{
    const enum architecture architecture = target->core.architecture;
    struct change_list list = {0};
    if (journal_holds(&target->journal, &target->bus, DWT_FUNCTION(number),
                      comparator_function_mask(architecture)))
        recipe_comparator_off(&list, architecture, number);
    apply(target, &list);
}

void target_watch(struct target *target, uint32_t address)
{
    const unsigned usable = usable_comparators(target);
    target->comparator = NO_COMPARATOR;
    target->watched = address;
    for (unsigned number = 0; number < usable && target->comparator == NO_COMPARATOR; number++)
        if (watches(target, number, address))
            target->comparator = (int)number;
    if (target->comparator == NO_COMPARATOR)
        target->comparator = claim_spare(target, (struct traced){address, sizeof(uint32_t)}, ~0U);
}

bool target_still_watches(struct target *target)
{
    const unsigned number = (unsigned)target->comparator;
    if (target->comparator == NO_COMPARATOR || watches(target, number, target->watched) ||
        !bus_fine(&target->bus))
        return target->comparator != NO_COMPARATOR;
    leave_to_others(target, number);
    target->comparator = NO_COMPARATOR;
    return false;
}

void target_unwatch(struct target *target)
{
    if (target_still_watches(target))
        stop_if_ours(target, (unsigned)target->comparator);
    target->comparator = NO_COMPARATOR;
}

/* A comparator that covers more bytes would pass off a neighbour's values as the variable's. */
static bool traces(struct target *target, unsigned number, struct traced variable)
{
    struct bus *bus = &target->bus;
    const enum architecture architecture = target->core.architecture;
    const uint32_t function = bus_read(bus, DWT_FUNCTION(number));
    if (!comparator_traces_writes(architecture, function) ||
        bus_read(bus, DWT_COMP(number)) != variable.address)
        return false;
    return comparator_size_code(variable.size) == (is_armv7m(architecture)
                                                       ? bus_read(bus, DWT_MASK(number)) & 0x1f
                                                       : (function & DWT_DATAVSIZE) >> DWT_DATAVSIZE_SHIFT);
}

int target_trace_variable(struct target *target, struct traced variable, unsigned allowed)
{
    const unsigned usable = usable_comparators(target);
    const bool tasks_wait =
        target->info->task_pointer && target->comparator == NO_COMPARATOR && !target->tasks_are_polled;
    int found = NO_COMPARATOR;
    for (unsigned number = 0; number < usable; number++) {
        if (target->variables[number].size || (int)number == target->comparator)
            allowed &= ~(1U << number);
        if (found == NO_COMPARATOR && allowed >> number & 1 && traces(target, number, variable))
            found = (int)number;
    }
    if (found == NO_COMPARATOR && !tasks_wait)
        found = claim_spare(target, variable, allowed);
    if (found != NO_COMPARATOR)
        target->variables[found] = variable;
    return found;
}

bool target_traces_variables(const struct target *target)
{
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++)
        if (target->variables[number].size)
            return true;
    return false;
}

bool target_still_traces(struct target *target, unsigned number)
{
    struct traced *variable = &target->variables[number];
    /* The task pointer may have got it, after a reset or a debugger cleared it. */
    if (variable->size && (int)number != target->comparator) {
        if (traces(target, number, *variable) || !bus_fine(&target->bus))
            return true;
        leave_to_others(target, number);
    }
    variable->size = 0;
    return false;
}

void target_untrace(struct target *target, unsigned number)
{
    if (target_still_traces(target, number))
        stop_if_ours(target, number);
    target->variables[number].size = 0;
}

static bool can_match(struct target *target, unsigned number)
{
    const unsigned count = bus_read(&target->bus, DWT_CTRL) >> 28;
    return number < count && is_spare(target, number, count) &&
           bus_read(&target->bus, DWT_FUNCTION(number)) & DWT_ID_MATCHES_INSTRUCTIONS;
}

unsigned target_count_matchers(struct target *target, bool as_well)
{
    unsigned count = 0;
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++)
        count += target->matched[number] ? as_well : can_match(target, number);
    return count;
}

int target_match(struct target *target, uint32_t address)
{
    for (unsigned number = TRACING_COMPARATORS; number--;) {
        struct change_list list = {0};
        if (target->matched[number] || !can_match(target, number))
            continue;
        recipe_instruction_match(&list, number, address);
        if (apply(target, &list)) {
            target->matched[number] = address | 1;
            return (int)number;
        }
        if (bus_clear_fault(&target->bus))
            stop_if_ours(target, number);
    }
    return NO_COMPARATOR;
}

bool target_still_matches(struct target *target, unsigned number)
{
    struct bus *bus = &target->bus;
    if (!target->matched[number])
        return false;
    const uint32_t function = bus_read(bus, DWT_FUNCTION(number)) & comparator_function_mask(ARMV8M_MAINLINE);
    if ((function == DWT_TRACES_INSTRUCTION &&
         (bus_read(bus, DWT_COMP(number)) | 1) == target->matched[number]) ||
        !bus_fine(bus))
        return true;
    /* The tasks or a variable may have got it, after a debugger cleared it. */
    if ((int)number != target->comparator && !target->variables[number].size)
        leave_to_others(target, number);
    target->matched[number] = 0;
    return false;
}

void target_unmatch(struct target *target, unsigned number)
{
    if (target_still_matches(target, number))
        stop_if_ours(target, number);
    target->matched[number] = 0;
}

/* The firmware's own ITM stays on, and needs the trace clock, which it may have started after itmtop did. */
static void keep_prints_flowing(struct target *target)
{
    struct journal for_good = {0};
    struct change_list list = {0};
    if (itm_needs_clock(target) && bus_read(&target->bus, ITM_TER))
        change_add_table(&list, target->chip->clock_for_itm);
    journal_apply(&for_good, &target->bus, list.items, list.count);
}

bool target_undo(struct target *target)
{
    struct bus *bus = &target->bus;
    bus_clear_fault(bus);
    target_still_watches(target);
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        target_still_traces(target, number);
        target_still_matches(target, number);
    }
    /* Sampling stops first, since undoing would otherwise change its period before PCSAMPLENA is cleared. */
    if (journal_holds(&target->journal, bus, DWT_CTRL, DWT_PCSAMPLENA))
        target_set_sampling(target, 0);
    journal_undo(&target->journal, bus);
    keep_prints_flowing(target);
    return bus_fine(bus);
}

bool target_restore(struct target *target)
{
    const bool restored = !target->journal.count || (target->bus.adapter && target_undo(target));
    journal_file_close(&target->journal, !restored);
    return restored;
}

bool target_may_verify(const struct target *target)
{
    return !target->options.no_verify && !(target->chip->reads_disturb_flash && target->info->programs_flash);
}
