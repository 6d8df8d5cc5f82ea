#include "src/setup/setup.h"

#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "probe/drivers/adapters.h"
#include "probe/sources/leftovers.h"
#include "probe/swo/sample_rate.h"
#include "src/cli/messages.h"
#include "src/kernel/firmware_info.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define COMMON_BAUD 2000000 /* nearly every probe and UART adapter receives this */

static uint32_t given(const struct options *options, enum setting key)
{
    return (uint32_t)MIN_OF(settings_get(&options->session.reader.settings, key, 0), UINT32_MAX);
}

static const struct target_options *options_of(const struct setup_plan *plan)
{
    return &plan->options->session.reader.target;
}

bool plan_open(struct setup_plan *plan, const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    *plan = (struct setup_plan){.options = options,
                                .clock = given(options, SETTING_CLOCK_HZ),
                                .baud = given(options, SETTING_BAUD),
                                .comparator = NO_COMPARATOR};
    if (session->reader.target.poll)
        return error_usage(error, "--poll does not go with this command, which is about SWO.");
    if (session->firmware_count) {
        plan->firmware = firmware_open(session->firmware, session->firmware_count, error);
        if (!plan->firmware)
            return false;
    }
    const struct firmware_info_options option = {
        .wanted = !settings_has(&session->reader.settings, SETTING_TASK_SOURCE),
        .symbol = session->task_symbol,
        .no_hooks = session->reader.target.no_hooks};
    const bool gathered = firmware_info_gather(&plan->info, plan->firmware, option, error);
    firmware_info_choose_core(&plan->info, session->reader.target.core);
    return gathered;
}

bool plan_take_over(struct setup_plan *plan, struct target *target, const char *input)
{
    struct error why;
    target->info = &plan->info;
    firmware_info_choose_core(&plan->info, target->core.number);
    if (!leftovers_take_over(target, input, &why))
        tell_user(why.message);
    return bus_fine(&target->bus);
}

bool plan_verify(struct setup_plan *plan, struct target *target, struct flash_check *check)
{
    *check = (struct flash_check){0};
    while (plan->firmware && target_may_verify(target) && check->result == FLASH_UNFINISHED &&
           bus_fine(&target->bus) && !signals_caught())
        flash_check_step(check, &target->bus, &plan->info);
    target->code_is_verified = flash_check_is_proof(check);
    plan->info.is_stale = check->result == FLASH_DIFFERS;
    if (plan->info.is_stale)
        plan->info.task_pointer = plan->info.clock_variable = 0;
    return bus_fine(&target->bus);
}

bool plan_would_flood(const struct setup_plan *plan)
{
    return plan->info.task_pointer && firmware_info_predicts_flood(&plan->info);
}

void plan_close(struct setup_plan *plan)
{
    firmware_close(plan->firmware);
}

unsigned plan_count_trace_clocks(const struct setup_plan *plan, const struct chip *chip)
{
    return options_of(plan)->trace_clock || plan->read_clock.over ? 1 : chip_count_trace_clocks(chip);
}

/* If only the trace clock is known, assumes the fastest core clock, so that the samples fit the link. */
static uint32_t clock_for_sample_rate(const struct setup_plan *plan)
{
    return plan->clock ? plan->clock : chip_fastest_core(plan->chip, plan->trace_clock);
}

bool plan_choose(struct setup_plan *plan, struct target *target, unsigned guess)
{
    const struct target_options *options = options_of(plan);
    struct adapter *adapter = target->bus.adapter;
    plan->chip = target->chip;
    plan->trace_clock = target_trace_clock(target, plan->clock, guess);
    if (!plan->trace_clock)
        return target_fail_for_no_clock(target);
    if (adapter->capture->use_clock)
        adapter->capture->use_clock(adapter, plan->trace_clock);
    if (!target_choose_rate(target, plan->trace_clock, plan->baud ? plan->baud : adapter->swo.trusted_baud,
                            plan->baud, &plan->rate))
        return false;
    plan->sample_period = options->sample_period == SAMPLING_OFF ? 0 : options->sample_period;
    if (!options->sample_period)
        plan->sample_period = sample_rate_start(clock_for_sample_rate(plan), plan->rate.baud).period;
    return true;
}

bool plan_choose_blind(struct setup_plan *plan, const struct chip *chip, struct error *error)
{
    static const struct capture_ops no_ops;
    const enum swo_encoding encoding = options_of(plan)->encoding;
    struct adapter receiver = {.capture = &no_ops,
                               .name = "receiver",
                               .swo = {.highest_baud = UINT32_MAX, .trusted_baud = COMMON_BAUD},
                               .quirks = {.encoding = encoding}};
    if (plan->blackmagic) {
        snprintf(receiver.name, sizeof receiver.name, "Black Magic Probe");
        receiver.swo = blackmagic_abilities(encoding);
        receiver.swo.highest_baud = blackmagic_fastest_build(encoding);
    }
    struct device device = DEVICE_UNKNOWN;
    struct target target;
    target_init(&target, &device, &receiver, options_of(plan));
    target.chip = chip;
    target.read_clock = plan->read_clock;
    return plan_choose(plan, &target, 0) || error_set(error, "%s", target.bus.error.message);
}

const char *plan_sampling_obstacle(const struct setup_plan *plan)
{
    return plan->sample_period || options_of(plan)->sample_period
               ? NULL
               : "The link has no room for PC samples. Give a higher --baud, or insist with --sample-period "
                 "16384.";
}

bool plan_apply(struct setup_plan *plan, struct target *target)
{
    if (!target_prepare_swo(target) || !target_set_rate(target, plan->rate))
        return false;
    if (plan->info.task_pointer && !plan_would_flood(plan))
        target_watch(target, plan->info.task_pointer);
    plan->comparator = target->comparator;
    return target_start_trace(target) && target_set_sampling(target, plan->sample_period);
}

const char *plan_reset_hazard(const struct setup_plan *plan)
{
    return plan->chip->clock_for_itm && (options_of(plan)->ports || hooks_ports(&plan->info.hooks))
               ? "A reset stops this chip's trace clock but leaves the ITM on, and the firmware may then "
                 "hang "
                 "in its first print. Set up again after each reset, or run `itmtop setup --off` before it."
               : NULL;
}

void plan_list_trace_clocks(const struct setup_plan *plan, char *text, size_t size)
{
    size_t used = 0;
    *text = '\0';
    for (unsigned guess = 1; guess < plan_count_trace_clocks(plan, plan->chip) && used < size; guess++)
        used += (size_t)snprintf(text + used, size - used, "%s%.6gM", used ? ", " : "",
                                 chip_trace_clock(plan->chip, plan->clock, guess) / 1e6);
}

static void print_word(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:@/";
    if (!word[strspn(word, plain)]) {
        printf(" %s", word);
        return;
    }
    fputs(" $'", stdout);
    for (; *word; word++)
        printf(*word == ' ' || strchr(plain, *word) ? "%c" : "\\%03o", (unsigned char)*word);
    putchar('\'');
}

static void print_task_option(const struct setup_plan *plan)
{
    const uint32_t source = given(plan->options, SETTING_TASK_SOURCE);
    if (plan->comparator != NO_COMPARATOR)
        printf(" --tasks dwt:%d", plan->comparator);
    else if (source != TASKS_NONE)
        printf(" --tasks %s:%" PRIu32, source == TASKS_PORT ? "port" : "dwt",
               given(plan->options, SETTING_TASK_INDEX));
}

void plan_print_command(const struct setup_plan *plan, const char *input, bool through_probe)
{
    const struct session_options *session = &plan->options->session;
    fputs("itmtop -i", stdout);
    print_word(input);
    if (through_probe)
        fputs(" --no-setup", stdout);
    if (through_probe && options_of(plan)->uart) {
        fputs(" --uart", stdout);
        print_word(options_of(plan)->uart);
    }
    if (through_probe && options_of(plan)->swo_port) {
        fputs(" --swo-port", stdout);
        print_word(options_of(plan)->swo_port);
    }
    if (through_probe && options_of(plan)->chip)
        printf(" --chip %s", plan->chip->name);
    if (through_probe && options_of(plan)->take_pin)
        fputs(" --take-pin", stdout);
    if (through_probe && options_of(plan)->has_core)
        printf(" --core %u", options_of(plan)->core);
    if (through_probe && options_of(plan)->has_ap)
        printf(" --ap %u", options_of(plan)->ap);
    if (plan->clock)
        printf(" --clock %" PRIu32, plan->clock);
    if (through_probe && plan->trace_clock != plan->clock)
        printf(" --trace-clock %" PRIu32, plan->trace_clock);
    printf(" --baud %" PRIu32, plan->rate.baud);
    /* Through a probe, itmtop finds the comparator and the tasks' names without this option. */
    if (!through_probe || session->task_symbol || !plan->info.task_pointer)
        print_task_option(plan);
    for (const struct firmware_file *file = session->firmware;
         file < session->firmware + session->firmware_count; file++) {
        if (file->offset || *file->path == '-' || !firmware_is_elf(file->path))
            fputs(" -e", stdout);
        print_word(file->path);
        if (file->offset)
            printf("@0x%" PRIx32, file->offset);
    }
    putchar('\n');
}
