#include "probe/swo/comparators.h"

#include "probe/base/host.h"

#include <stdio.h>

#define SEARCH_NS (200 * NS_PER_MS)
#define TELLING_NS (100 * NS_PER_MS)
#define LOOK_NS NS_PER_MS
#define TRUSTING_NS (300 * NS_PER_MS) /* with no looks, after a write was traced */
#define ARRIVAL_NS (200 * NS_PER_MS)
#define CHANGES_TO_JUDGE 2
#define CHANGES_TO_JUDGE_IN_OVERFLOW 30
#define POLLED_INSTEAD "Tasks are polled instead, so their loads are estimates, and switches are not counted."

/* Frees the comparator, and leaves tasks to the poller. */
static void task_tracer_give_up(struct target *target, struct feed *feed)
{
    target->tasks_are_polled = true;
    target_unwatch(target);
    feed_setting(feed, SETTING_TASK_SOURCE, TASKS_NONE);
}

/* Gives the comparator up as the cause of a flood, and says so. */
static void task_tracer_blame(struct target *target, struct feed *feed)
{
    task_tracer_give_up(target, feed);
    feed_notice(
        feed, "task-flood", true, "%s " POLLED_INSTEAD "%s",
        target->info->is_threadx
            ? "ThreadX's idle loop writes the current task at each turn, which floods the link."
        : target->core.architecture == ARMV7M_EARLY
            ? "This early Cortex-M3 traces the reads of the current task too, and they flood the link."
            : "The firmware writes the current task so often that it floods the link.",
        target->info->is_threadx ? " Build ThreadX with TX_ENABLE_WFI." : "");
}

void task_tracer_start(struct task_tracer *tracer, struct target *target, struct feed *feed)
{
    const uint32_t pointer = target->info->task_pointer;
    struct settings settings = {0};
    if (!pointer || target->tasks_are_polled)
        return;
    feed_setting(feed, SETTING_NULL_TASK, target->info->null_task);
    if (firmware_info_predicts_flood(target->info) && !target->options.no_setup) {
        task_tracer_blame(target, feed);
        return;
    }
    target_still_watches(target);
    target_watch(target, pointer);
    tracer->search_due = host_now_ns() + SEARCH_NS;
    tracer->unseen = (struct unseen_changes){0};
    const bool watching = target->comparator != NO_COMPARATOR;
    settings_set(&settings, SETTING_TASK_SOURCE, watching ? TASKS_COMPARATOR : TASKS_NONE);
    settings_set(&settings, SETTING_TASK_INDEX, watching ? (uint64_t)target->comparator : 0);
    feed_settings(feed, &settings);
    if (watching)
        feed_withdraw(feed, "no-comparator");
    else
        feed_notice(feed, "no-comparator", !target->options.no_setup,
                    target->options.no_setup ? "No comparator traces the current task. Have the "
                                               "firmware set one up, or leave out --no-setup."
                                             : "Every comparator is in use, so tasks are not traced. "
                                               "Delete a watchpoint in the debugger.");
}

void task_tracer_keep(struct task_tracer *tracer, struct target *target, struct feed *feed)
{
    if (target->comparator != NO_COMPARATOR && !target_still_watches(target)) {
        feed_setting(feed, SETTING_TASK_SOURCE, TASKS_NONE);
        /* A debugger that clears it may be about to fill it. */
        tracer->search_due = host_now_ns() + SEARCH_NS;
    }
    if (target->comparator == NO_COMPARATOR && host_now_ns() >= tracer->search_due)
        task_tracer_start(tracer, target, feed);
}

void task_tracer_stop(struct task_tracer *tracer, struct target *target, struct feed *feed)
{
    if (!target->info->task_pointer)
        return;
    task_tracer_give_up(target, feed);
    target->tasks_are_polled = false;
    *tracer = (struct task_tracer){0};
    feed_withdraw(feed, "no-comparator");
    feed_withdraw(feed, "silent-comparator");
    feed_withdraw(feed, "task-flood");
    feed_withdraw(feed, "tasks-polled");
}

void task_tracer_make_room(struct task_tracer *tracer, struct target *target, bool has_room,
                           struct feed *feed)
{
    if (has_room && tracer->is_crowded_out) {
        tracer->is_crowded_out = target->tasks_are_polled = false;
        feed_withdraw(feed, "tasks-polled");
    } else if (!has_room && target->info->task_pointer && !target->tasks_are_polled) {
        tracer->is_crowded_out = true;
        task_tracer_give_up(target, feed);
        feed_notice(feed, "tasks-polled", false, "Exception packets need the whole link. " POLLED_INSTEAD);
    }
}

void task_tracer_tell_current(struct task_tracer *tracer, struct target *target, struct feed *feed)
{
    const uint64_t now = host_now_ns();
    if (now < tracer->telling_due || target->comparator == NO_COMPARATOR)
        return;
    /* The pointer is sent a while after it was read, so that all earlier trace has gone ahead of it. */
    tracer->telling_due = now + TELLING_NS + target->bus.adapter->quirks.lag_ms * NS_PER_MS;
    feed_send(feed, &(struct message){MESSAGE_CURRENT_TASK, .current_task = tracer->current_task});
    bus_try_words(&target->bus, target->watched, &tracer->current_task, 1);
}

void task_tracer_look(struct task_tracer *tracer, struct target *target, uint64_t passed)
{
    struct unseen_changes *unseen = &tracer->unseen;
    const uint64_t now = host_now_ns();
    uint32_t value;
    if (now < tracer->look_due || target->comparator == NO_COMPARATOR)
        return;
    tracer->look_due = now + LOOK_NS;
    if (unseen->due_ns && now >= unseen->due_ns && !unseen->due_byte)
        unseen->due_byte = passed + 1;
    /* A 0 may be a sleeping chip's. Nor is it a switch, and only switches tell tasks from variables. */
    const bool zero_counts =
        (target->clock_runs_in_sleep || !target->chip->sleep_debug.name) && !target_traces_variables(target);
    if (!bus_try_words(&target->bus, target->watched, &value, 1) || (!value && !zero_counts))
        return;
    unseen->count += unseen->has_value && value != unseen->value;
    unseen->has_value = true;
    unseen->value = value;
    if (!unseen->due_ns &&
        unseen->count >= (unseen->may_be_lost ? CHANGES_TO_JUDGE_IN_OVERFLOW : CHANGES_TO_JUDGE))
        unseen->due_ns = now + ARRIVAL_NS + target->bus.adapter->quirks.lag_ms * NS_PER_MS;
}

void task_tracer_review(struct task_tracer *tracer, struct target *target, const struct trace_health *health,
                        struct feed *feed)
{
    struct unseen_changes *unseen = &tracer->unseen;
    const bool is_lossy = health->overflows || health->damage;
    const bool traced =
        health->data_writes && (health->switches || is_lossy || !target_traces_variables(target));
    const bool joins = health->first_byte == tracer->next_byte;
    tracer->next_byte = health->first_byte + health->bytes;
    if (traced)
        tracer->look_due = host_now_ns() + TRUSTING_NS;
    if (traced || !joins || health->noise || target->comparator == NO_COMPARATOR)
        *unseen = (struct unseen_changes){0};
    else if (is_lossy && !unseen->may_be_lost)
        *unseen = (struct unseen_changes){.may_be_lost = true};
    if (!unseen->due_byte || tracer->next_byte < unseen->due_byte)
        return;
    tracer->is_crowded_out = unseen->may_be_lost;
    if (unseen->may_be_lost)
        feed_notice(feed, "tasks-polled", false,
                    "The link is so full that no switch of tasks gets through. " POLLED_INSTEAD);
    else
        feed_notice(feed, "silent-comparator", true,
                    "The current task changes, but comparator %d traces none of it. This core may lack data "
                    "trace, or the writes may come from another core or security state. " POLLED_INSTEAD,
                    target->comparator);
    task_tracer_give_up(target, feed);
}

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
    const bool is_polled = target->info->variables[index].size;
    char code[40];
    if (untraced == (tracer->complained >> index & 1))
        return;
    tracer->complained ^= (uint8_t)(1U << index);
    snprintf(code, sizeof code, "not-watched-%zu", index + 1);
    if (untraced)
        feed_notice(feed, code, !is_polled, "%s is %s: %s", target->options.variables.items[index].name,
                    is_polled ? "sampled, and not traced" : "not traced",
                    why_untraced(tracer, target, index));
    else
        feed_withdraw(feed, code);
}

static void place(struct variable_tracer *tracer, struct target *target, struct feed *feed, size_t index)
{
    const struct watch_option *option = &target->options.variables.items[index];
    const struct watched *variable = &target->info->variables[index];
    const unsigned requested = option->has_comparator ? 1U << option->comparator : ALL_COMPARATORS;
    if (!variable->size || tracer->floods || is_traced(tracer, variable))
        return;
    const int number = target_trace_variable(target, (struct traced){variable->address, variable->size},
                                             requested & ~(unsigned)tracer->reserved);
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

uint8_t variable_tracer_traced(const struct variable_tracer *tracer, const struct target *target)
{
    uint8_t traced = 0;
    for (size_t i = 0; i < target->options.variables.count; i++)
        traced |= (uint8_t)(is_traced(tracer, &target->info->variables[i]) << i);
    return traced;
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
        if (tracer->told[number])
            target_untrace(target, number);
        tell(tracer, feed, number, NULL);
    }
}

#define REPORTS_TO_ACT 2
#define BYTES_FOR_AN_OVERFLOW 32 /* at the most, in a flood */
#define RELIEF 4                 /* the factor by which overflows must fall when a flood's cause is off */

static bool may_be_tasks(const struct flood *flood, const struct trace_health *health,
                         const struct target *target)
{
    /* Elsewhere, true switches are outnumbered by the packets of their exceptions. */
    const bool is_prone = target->info->is_threadx || target->core.architecture == ARMV7M_EARLY;
    return !flood->tried_tasks && target->comparator != NO_COMPARATOR &&
           (is_prone || health->data_writes > health->exceptions);
}

/* The user asked for the variables' writes, but not for their reads. */
static bool may_be_variables(const struct flood *flood, const struct trace_health *health,
                             const struct target *target)
{
    return !flood->tried_variables && target->core.architecture == ARMV7M_EARLY &&
           target_traces_variables(target) && health->data_reads >= health->data_writes;
}

static enum flood_status judge(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed)
{
    const enum flood_suspect suspect = flood->suspect;
    const bool has_ended = health->overflows * RELIEF < flood->overflows;
    if (++flood->reports < REPORTS_TO_ACT) /* the first has trace that waited in the probe */
        return FLOOD_PENDING;
    flood->suspect = SUSPECT_NONE;
    flood->reports = 0;
    if (suspect == SUSPECT_TASKS && has_ended) {
        task_tracer_blame(target, feed);
    } else if (suspect == SUSPECT_TASKS) {
        target->tasks_are_polled = false;
        task_tracer_start(tasks, target, feed);
    } else {
        variables->floods = has_ended;
    }
    return FLOOD_ACTED;
}

enum flood_status flood_review(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed)
{
    if (flood->suspect)
        return judge(flood, health, tasks, variables, target, feed);
    if (!health->overflows)
        *flood = (struct flood){0};
    const bool by_tasks = may_be_tasks(flood, health, target);
    if (target->options.no_setup || health->overflows * BYTES_FOR_AN_OVERFLOW < health->bytes ||
        (!by_tasks && !may_be_variables(flood, health, target))) {
        flood->reports = 0;
        return FLOOD_NONE;
    }
    if (++flood->reports < REPORTS_TO_ACT)
        return FLOOD_PENDING;
    flood->reports = 0;
    flood->overflows = health->overflows;
    flood->suspect = by_tasks ? SUSPECT_TASKS : SUSPECT_VARIABLES;
    if (by_tasks) {
        flood->tried_tasks = true;
        task_tracer_give_up(target, feed);
    } else {
        flood->tried_variables = variables->floods = true;
        variable_tracer_stop(variables, target, feed);
    }
    return FLOOD_ACTED;
}
