/* Finds cycles of tasks that wait for each other for ever. */
#include "src/profile/kernel_log_state.h"

#include <string.h>

static bool waits_for_ever(const struct logged_task *task)
{
    return task->as_sent.state == TASK_BLOCKED && !(task->as_sent.flags & STATUS_HAS_TIMEOUT);
}

bool kernel_leads_to_a_cycle(struct kernel_log *log, const struct logged_task *task)
{
    for (size_t steps = 0; task && steps <= log->task_count; steps++)
        task = owner_of(log, task);
    return task;
}

struct cycle {
    size_t length; /* 0 if the task is in none */
    bool is_settled;
    struct logged_task *first; /* by name, so that a cycle reads the same in each capture */
};

static struct cycle cycle_through(struct kernel_log *log, struct logged_task *start)
{
    const struct task_roster *roster = profile_tasks(log->profile);
    struct cycle cycle = {0, true, start};
    for (struct logged_task *task = start; task && waits_for_ever(task) && cycle.length < log->task_count;) {
        const int order = strcmp(roster->names[task - log->tasks], roster->names[cycle.first - log->tasks]);
        if (order < 0 || (!order && task < cycle.first))
            cycle.first = task;
        cycle.length++;
        cycle.is_settled &= is_settled(log, task) || task->condition.is_deadlocked;
        task = owner_of(log, task);
        if (task == start)
            return cycle;
        /* A lock has one holder, so these two readings are of different moments. */
        if (task && task->as_sent.object == start->as_sent.object)
            break;
    }
    return (struct cycle){0};
}

static bool has_link(const struct deadlock *deadlock, const struct deadlock_link *link)
{
    for (size_t i = 0; i < deadlock_links_kept(deadlock); i++)
        if (deadlock->links[i].task == link->task && deadlock->links[i].object == link->object)
            return true;
    return false;
}

static bool is_same(const struct deadlock *one, const struct deadlock *other)
{
    for (size_t i = 0; i < deadlock_links_kept(one); i++)
        if (!has_link(other, &one->links[i]))
            return false;
    return one->length == other->length;
}

/* One that comes again, as after each reset by a watchdog, keeps its row. */
static void record(struct kernel_log *log, struct cycle cycle)
{
    struct deadlock found = {.length = cycle.length};
    struct logged_task *task = cycle.first;
    for (size_t i = 0; i < cycle.length; i++, task = owner_of(log, task)) {
        task->condition.is_deadlocked = true;
        kernel_drop_inversions_of(log, task);
        found.seconds = task->since > found.seconds ? task->since : found.seconds;
        if (i >= DEADLOCK_LINK_LIMIT)
            continue;
        found.links[i] = (struct deadlock_link){.task = context_of_logged(log, task), task->as_sent.object};
        memcpy(found.links[i].object_name, task->as_sent.object_name, OBJECT_NAME_SIZE);
    }
    size_t index = 0;
    while (index < log->deadlock_count && !is_same(&found, &log->deadlocks[index]))
        index++;
    if (index == DEADLOCK_LIMIT)
        return;
    if (index < log->deadlock_count)
        found.seconds = log->deadlocks[index].seconds;
    else
        log->deadlock_count++;
    log->deadlocks[index] = found;
}

/* A wait for what may be a lock, whose holder is not known. */
static bool is_untold(const struct logged_task *task)
{
    const struct task_status *status = &task->as_sent;
    return !task->condition.owner && (status->wait == WAIT_MUTEX || status->wait == WAIT_UNKNOWN);
}

void kernel_find_deadlocks(struct kernel_log *log)
{
    log->has_open_waits = false;
    for (size_t i = 0; i < log->deadlock_count; i++)
        log->deadlocks[i].has_ended = true;
    for (struct logged_task *task = log->tasks; task < log->tasks + log->task_count; task++) {
        const struct cycle cycle = cycle_through(log, task);
        if (!cycle.length)
            task->condition.is_deadlocked = false;
        else if (cycle.is_settled && cycle.first == task)
            record(log, cycle);
        const bool has_got_its_lock = cycle.length == 1 && task->has_run;
        log->has_open_waits |= cycle.length
                                   ? !cycle.is_settled && !has_got_its_lock
                                   : waits_for_ever(task) && is_untold(task) && is_settled(log, task);
    }
}
