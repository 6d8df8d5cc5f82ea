#include "probe/swo/variable_tracer.h"

#include "probe/base/host.h"

#include <stdio.h>

#define SEARCH_NS (200 * NS_PER_MS)
#define ALL_COMPARATORS ((1U << TRACING_COMPARATORS) - 1)

static void tell(struct variable_tracer *tracer, struct feed *feed, unsigned number,
                 const struct watched *variable)
{
    if (tracer->told[number] != variable)
        feed_variable(feed, number, variable);
    tracer->told[number] = variable;
}

static bool is_traced(const struct variable_tracer *tracer, const struct watched *variable)
{
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++)
        if (tracer->told[number] == variable)
            return true;
    return false;
}

static const char *why_untraced(const struct variable_tracer *tracer, const struct target *target,
                                size_t index)
{
    if (tracer->floods)
        return "this early Cortex-M3 traces reads too, and those of a watched variable flooded the link.";
    if (target->info->is_stale)
        return "the ELF file is not that of the code that runs.";
    if (!target->info->variables[index].size)
        return "the build that runs now has no such variable of 1, 2 or 4 bytes.";
    if (target->options.no_setup)
        return "no comparator is set to trace its writes. Have the firmware set one up, or leave out "
               "--no-setup.";
    if (target->options.variables.items[index].has_comparator)
        return "the comparator after the @ is in use, or cannot trace data. Leave the number out.";
    return "every comparator is in use. Delete a watchpoint in the debugger, watch fewer variables, or give "
           "--tasks off.";
}

static void report(struct variable_tracer *tracer, const struct target *target, struct feed *feed,
                   size_t index)
{
    const bool untraced = !is_traced(tracer, &target->info->variables[index]);
    char code[40];
    if (untraced == (tracer->complained >> index & 1))
        return;
    tracer->complained ^= (uint8_t)(1U << index);
    snprintf(code, sizeof code, "not-watched-%zu", index + 1);
    if (untraced)
        feed_notice(feed, code, true, "%s is not traced: %s", target->options.variables.items[index].name,
                    why_untraced(tracer, target, index));
    else
        feed_withdraw(feed, code);
}

static void place(struct variable_tracer *tracer, struct target *target, struct feed *feed, size_t index)
{
    const struct watch_option *option = &target->options.variables.items[index];
    const struct watched *variable = &target->info->variables[index];
    const unsigned wished = option->has_comparator ? 1U << option->comparator : ALL_COMPARATORS;
    if (!variable->size || tracer->floods || is_traced(tracer, variable))
        return;
    const int number = target_trace_variable(target, (struct traced){variable->address, variable->size},
                                             wished & ~(unsigned)tracer->reserved);
    if (number != NO_COMPARATOR)
        tell(tracer, feed, (unsigned)number, variable);
}

static void search(struct variable_tracer *tracer, struct target *target, struct feed *feed)
{
    const struct watch_options *options = &target->options.variables;
    tracer->search_due = host_now_ns() + SEARCH_NS;
    for (size_t i = 0; i < options->count; i++)
        if (options->items[i].has_comparator)
            place(tracer, target, feed, i);
    for (size_t i = 0; i < options->count && bus_fine(&target->bus); i++) {
        place(tracer, target, feed, i);
        report(tracer, target, feed, i);
    }
}

/* Returns whether any was lost. */
static bool check(struct variable_tracer *tracer, struct target *target, struct feed *feed)
{
    bool lost = false;
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        if (tracer->told[number] && !target_still_traces(target, number)) {
            tell(tracer, feed, number, NULL);
            lost = true;
        }
    }
    return lost;
}

void variable_tracer_start(struct variable_tracer *tracer, struct target *target, struct feed *feed)
{
    check(tracer, target, feed);
    search(tracer, target, feed);
}

void variable_tracer_keep(struct variable_tracer *tracer, struct target *target, struct feed *feed)
{
    /* A debugger that clears one may be about to fill it. */
    if (check(tracer, target, feed))
        tracer->search_due = host_now_ns() + SEARCH_NS;
    else if (host_now_ns() >= tracer->search_due)
        search(tracer, target, feed);
}

void variable_tracer_stop(struct variable_tracer *tracer, struct target *target, struct feed *feed)
{
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        target_untrace(target, number);
        tell(tracer, feed, number, NULL);
    }
}
