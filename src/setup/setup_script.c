#include "src/setup/setup_script.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/drivers/blackmagic.h"
#include "src/elf/thumb.h"
#include "src/setup/setup_plan.h"

#include <inttypes.h>
#include <stdio.h>

#define TASK_COMPARATOR (SCRIPT_COMPARATORS - 1) /* debuggers take theirs from the first */
#define DWT_HAS_FOUR_COMPARATORS 0xc0000000U
#define FUNCTION_IN_USE 0xfU
#define FUNCTION_MATCHES_DATA (1U << 30) /* on Armv8-M */
#define ISB_SIZE 4
#define CPUID_SERIES 0xf000U
#define CLOCK_ENABLED 0x80U /* in the byte that a chip's `tpiu_is_safe` looks at */

/* One's comparator function halts the core of the other, so the script goes by CPUID and not by --chip. */
static const struct series {
    const char *name;
    enum architecture architecture;
    uint32_t cpuid_mask, cpuid, spare_mask, spare;
} all_series[] = {
    /* It comes first, so that the comparator is no longer spare for the next. */
    {"Cortex-M3 before r2p0", ARMV7M_EARLY, CPUID_EARLY_M3_MASK, CPUID_EARLY_M3, FUNCTION_IN_USE, 0},
    {"Armv7-M", ARMV7M, CPUID_SERIES, 0xc000, FUNCTION_IN_USE, 0},
    {"Armv8-M", ARMV8M_MAINLINE, CPUID_SERIES, 0xd000, FUNCTION_IN_USE | FUNCTION_MATCHES_DATA,
     FUNCTION_MATCHES_DATA},
};

struct script {
    const struct dialect *dialect;
    int depth;
    uint32_t system_alias;
};

struct blanks {
    const char *text;
    uint32_t address, mask, value;
    bool unequal;
};

static void fill(char blank, const struct blanks *blanks)
{
    if (blank == 'T')
        fputs(blanks->text, stdout);
    else if (blank == 'C')
        fputs(blanks->unequal ? "!=" : "==", stdout);
    else
        printf("0x%08" PRIx32, blank == 'A' ? blanks->address : blank == 'M' ? blanks->mask : blanks->value);
}

static void emit(const struct script *script, const char *template, struct blanks blanks)
{
    for (const char *at = template; *at; at++) {
        if (at == template || at[-1] == '\n')
            printf("%*s", 4 * script->depth, "");
        if (*at == '@')
            fill(*++at, &blanks);
        else
            putchar(*at);
    }
}

static void remark(const struct script *script, const char *text)
{
    printf("%*s%s %s\n", 4 * script->depth, "", script->dialect->comment, text);
}

static void begin_if(struct script *script, struct blanks condition)
{
    emit(script, script->dialect->condition, condition);
    script->depth++;
}

static void end_if(struct script *script, const char *otherwise)
{
    script->depth--;
    if (otherwise)
        emit(script, script->dialect->otherwise, (struct blanks){.text = otherwise});
    emit(script, script->dialect->end, (struct blanks){.text = ""});
}

static void emit_change(const struct script *script, const struct change *change)
{
    const struct dialect *dialect = script->dialect;
    struct blanks blanks = {change->name, change->address, change->mask, change->value, false};
    const char *template = change->mask == UINT32_MAX ? dialect->write : dialect->modify;
    if (change->flags & CHANGE_ON_SYSTEM_PORT)
        blanks.address += script->system_alias;
    if (change->kind == CHANGE_UNLOCK) {
        blanks.address += COMPONENT_LAR;
        blanks.value = COMPONENT_KEY;
        template = dialect->write;
    } else if (change->kind == CHANGE_COMMAND) {
        template = dialect->write;
    } else if (change->kind == CHANGE_AWAIT) {
        template = dialect->await;
    } else if (change->address == DWT_COMP(TASK_COMPARATOR) && dialect->write_task) {
        template = dialect->write_task;
    }
    emit(script, template, blanks);
}

/* Empties the list. */
static void emit_changes(struct script *script, struct change_list *list)
{
    const int depth = script->depth;
    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        while (script->depth > depth && !(change->flags & CHANGE_THEN))
            end_if(script, NULL);
        if (change->kind == CHANGE_IF)
            begin_if(script, (struct blanks){"", change->address, change->mask, change->value, false});
        else if (change->kind != CHANGE_PARTING)
            emit_change(script, change);
    }
    while (script->depth > depth)
        end_if(script, NULL);
    list->count = 0;
}

static void begin_series(struct script *script, const struct series *series)
{
    remark(script, series->name);
    begin_if(script, (struct blanks){"", CPUID, series->cpuid_mask, series->cpuid, false});
}

static void emit_task_comparator(struct script *script, uint32_t pointer)
{
    struct change_list list = {0};
    remark(script, "The current task, if the comparator is there and free.");
    begin_if(script, (struct blanks){"", DWT_CTRL, DWT_HAS_FOUR_COMPARATORS, 0, true});
    for (const struct series *series = all_series; series < all_series + COUNT_OF(all_series); series++) {
        begin_series(script, series);
        begin_if(script, (struct blanks){"", DWT_FUNCTION(TASK_COMPARATOR), series->spare_mask, series->spare,
                                         false});
        recipe_comparator(&list, series->architecture, TASK_COMPARATOR, pointer);
        emit_changes(script, &list);
        end_if(script, NULL);
        end_if(script, NULL);
    }
    end_if(script, "This core has too few comparators, so tasks are not traced.");
}

/* Only one that is as itmtop sets them, and so never a watchpoint. */
static void emit_comparators_off(struct script *script, unsigned first)
{
    struct change_list list = {0};
    for (const struct series *series = all_series; series < all_series + COUNT_OF(all_series); series++) {
        begin_series(script, series);
        for (unsigned number = first; number < SCRIPT_COMPARATORS; number++) {
            begin_if(script,
                     (struct blanks){"", DWT_FUNCTION(number), comparator_function_mask(series->architecture),
                                     comparator_function(series->architecture), false});
            recipe_comparator_off(&list, series->architecture, number);
            emit_changes(script, &list);
            end_if(script, NULL);
        }
        end_if(script, NULL);
    }
}

static void open_routine(struct script *script, const char *opening, const char *name)
{
    printf("%s ", script->dialect->comment);
    emit(script, script->dialect->usage, (struct blanks){.text = name});
    putchar('\n');
    emit(script, opening, (struct blanks){.text = name});
    script->depth = script->dialect->margin;
}

static void close_routine(struct script *script, const char *name)
{
    script->depth = 0;
    emit(script, script->dialect->closing, (struct blanks){.text = name});
}

static void print_heading(const struct script *script, const struct setup_plan *plan)
{
    const char *comment = script->dialect->comment;
    const bool in_firmware = script->dialect->write_task;
    printf("%s Turns on SWO trace for the chip \"%s\": %s at %" PRIu32 " baud, from a trace clock of %" PRIu32
           " Hz.\n",
           comment, plan->chip->name, encoding_name(plan->rate.encoding), plan->rate.baud, plan->trace_clock);
    char others[TRACE_CLOCK_LIST_SIZE];
    plan_list_trace_clocks(plan, others, sizeof others);
    if (*others)
        printf("%s That clock is a guess. If the trace is noise, try as --trace-clock: %s.\n", comment,
               others);
    if (plan->own.blackmagic && plan->rate.baud > blackmagic_abilities(plan->rate.encoding).highest_baud)
        remark(script,
               "Only some Black Magic Probes receive at that rate. If the trace is noise, leave out --baud.");
    if (plan_reset_hazard(plan))
        remark(script, plan_reset_hazard(plan));
    if (plan->chip->pad_is_firmwares)
        remark(script, plan->chip->pin_is_free.otherwise);
    if (plan->sample_period)
        printf("%s The PC is sampled every %" PRIu32 " cycles.\n", comment, plan->sample_period);
    else if (plan_sampling_obstacle(plan))
        remark(script, plan_sampling_obstacle(plan));
    if (plan->info.task_pointer && !in_firmware)
        remark(script, "It holds the address of the current task, so print it again after a rebuild.");
    printf("%s Read the trace with:\n%s   ", comment, comment);
    plan_print_command(plan, in_firmware || plan->own.blackmagic ? "usb" : "tcp:localhost:3443", in_firmware);
}

static void print_monitor_command(const struct blackmagic_series *series, struct swo_rate rate)
{
    puts("# Go on with `continue`, and stay attached: on detaching, the probe puts DEMCR back, which can end "
         "trace.");
    if (series->owes_every_byte)
        puts("# If the probe is already capturing, the next command waits until itmtop reads the trace.");
    if (rate.encoding == SWO_NRZ)
        printf("monitor %s %" PRIu32 "\n", series->nrz, rate.baud);
    else
        printf("monitor %s\n", series->manchester);
}

/* Adds a condition for each halfword of the last wait and its ISB. False if none is in flash. */
static bool look_for_last_wait(struct change_list *list, const struct setup_plan *plan)
{
    for (size_t i = plan->info.code_count; i--;) {
        const struct code_range *range = &plan->info.code[i];
        for (uint32_t at = range->size & ~1U; at;) {
            at -= 2;
            const uint32_t size = thumb_wait_size(range->bytes + at, range->size - at);
            if (!size || !firmware_waits_at(plan->firmware, range->address + at))
                continue;
            for (uint32_t half = at; half < at + size + ISB_SIZE && half + 2 <= range->size; half += 2) {
                const uint32_t address = range->address + half, shift = 8 * (address % 4);
                change_add(list, (struct change){"code", CHANGE_IF, address & ~3U, 0xffffU << shift,
                                                 (uint32_t)load_le16(range->bytes + half) << shift,
                                                 half > at ? CHANGE_THEN : 0});
            }
            return true;
        }
    }
    return false;
}

/*
 * A script may outlive the build that it was printed for, so it first looks for that build's last wait and
 * its ISB. C becomes part of another build, of which nothing is known.
 */
static void emit_sleep_debug(struct script *script, const struct setup_plan *plan)
{
    const struct target_options *options = &plan->options->session.reader.target;
    struct change change = plan->chip->sleep_debug;
    struct change_list list = {0};
    if (!change.name || options->no_sleep_debug)
        return;
    if (!options->sleep_debug) {
        if (plan->info.waits != WAITS_WITH_ISB || script->dialect->write_task ||
            !look_for_last_wait(&list, plan)) {
            if (plan->info.waits != WAITS_NONE)
                remark(script, script->dialect->write_task
                                   ? "The clock stops in sleep. If an ISB follows each WFI and WFE, "
                                     "--sleep-debug safely keeps it running, for exact loads."
                                   : "The clock stops in sleep. For exact loads, give an ELF file with an "
                                     "ISB after each WFI and WFE, or --sleep-debug at the risk of a crash.");
            return;
        }
        remark(script,
               "The clock runs in sleep, if this is still the build that has an ISB after each WFI and WFE.");
        change.flags |= CHANGE_THEN;
    }
    change_add(&list, change);
    emit_changes(script, &list);
}

static void emit_trace_on(struct script *script, const struct setup_plan *plan)
{
    const struct target_options *options = &plan->options->session.reader.target;
    struct change_list list = {0};
    recipe_counter(&list, true);
    emit_changes(script, &list);
    emit_sleep_debug(script, plan);
    recipe_vendor(&list, plan->chip);
    recipe_quiet(&list);
    recipe_pin(&list, plan->chip, TPIU_USUAL_BASE, plan->rate.divisor, plan->rate.encoding);
    emit_changes(script, &list);
    if (plan->info.task_pointer) {
        remark(script, "An earlier build's current task may lie elsewhere.");
        emit_comparators_off(script, TASK_COMPARATOR);
        emit_task_comparator(script, plan->info.task_pointer);
    }
    recipe_exceptions(&list);
    recipe_itm(&list, UINT32_MAX, options->ports | hooks_ports(&plan->info.hooks));
    recipe_sampling(&list, plan->sample_period);
    emit_changes(script, &list);
}

void script_print_on(const struct dialect *dialect, struct setup_plan *plan)
{
    struct script script = {dialect, 0, plan->chip->system_alias};
    const struct chip_condition *hazard = &plan->chip->tpiu_is_safe;
    if (plan_would_flood(plan)) {
        remark(&script, PLAN_FLOOD_ADVICE);
        plan->info.task_pointer = 0;
    }
    const bool tasks = plan->info.task_pointer;
    plan->comparator = tasks ? TASK_COMPARATOR : NO_COMPARATOR;
    print_heading(&script, plan);
    if (plan->own.blackmagic)
        print_monitor_command(plan->own.blackmagic, plan->rate);
    open_routine(&script, tasks && dialect->opening_with_task ? dialect->opening_with_task : dialect->opening,
                 "itmtop_setup");
    if (hazard->holds)
        begin_if(&script, (struct blanks){"", hazard->address & ~3U,
                                          CLOCK_ENABLED << 8 * (hazard->address % 4), 0, true});
    emit_trace_on(&script, plan);
    if (hazard->holds)
        end_if(&script, hazard->otherwise);
    close_routine(&script, "itmtop_setup");
}

void script_print_off(const struct dialect *dialect)
{
    struct script script = {dialect, 0, 0};
    struct change_list list = {0};
    remark(&script, "Turns off SWO trace. Watchpoints and the cycle counter are left alone.");
    open_routine(&script, dialect->opening, "itmtop_off");
    recipe_off(&list);
    emit_changes(&script, &list);
    emit_comparators_off(&script, 0);
    close_routine(&script, "itmtop_off");
}
