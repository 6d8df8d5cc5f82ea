#include "probe/base/memory.h"
#include "src/profile/kernel_log_state.h"

#include <math.h>
#include <stdlib.h>

#define STARVED_SECONDS 2.0
/* For which a witness may hold trace back. */
#define HELD_SECONDS 0.5

struct kernel_log *kernel_log_new(struct profile *profile)
{
    struct kernel_log *log = must_calloc(1, sizeof *log);
    log->profile = profile;
    log->is_paused = true;
    for (size_t i = 0; i < TASK_LIMIT; i++)
        log->tasks[i].seen_at = -1;
    profile_keep_switches(profile, &log->switches);
    return log;
}

void kernel_log_free(struct kernel_log *log)
{
    if (log)
        profile_keep_switches(log->profile, NULL);
    free(log);
}

/* A reset fills a stack again, but what it once needed still counts. */
static void keep_highest_mark(struct task_status *kept, const struct task_status *status)
{
    const struct task_status before = *kept;
    *kept = *status;
    if (!(before.flags & STATUS_HAS_STACK_USED) ||
        (status->stack_size && status->stack_size != before.stack_size))
        return;
    kept->stack_size = before.stack_size;
    kept->stack_used =
        MAX_OF(before.stack_used, status->flags & STATUS_HAS_STACK_USED ? status->stack_used : 0);
    kept->flags |= STATUS_HAS_STACK_USED;
}

static struct logged_task *logged(struct kernel_log *log, uint16_t context)
{
    if (context < CONTEXT_FIRST_TASK)
        return NULL;
    log->task_count = MAX_OF(log->task_count, (size_t)(context - CONTEXT_FIRST_TASK) + 1);
    return &log->tasks[context - CONTEXT_FIRST_TASK];
}

static void set_status(struct logged_task *task, const struct task_status *status)
{
    const struct task_status *before = &task->as_sent;
    if (before->state != TASK_RUNNING) {
        task->before_running = *before;
        task->owner_before_running = task->condition.owner;
    }
    if (status->state != before->state || status->object != before->object ||
        status->owner != before->owner || (status->flags ^ before->flags) & STATUS_HAS_TIMEOUT) {
        task->rounds = 0;
        task->condition.is_deadlocked = task->condition.is_starved = false;
        task->condition.owner = 0;
    }
    task->as_sent = *status;
    task->condition.is_read = true;
    keep_highest_mark(&task->condition.status, status);
}

/* An owner that was never read gets no row, since it may have been deleted. */
static void find_owner(const struct kernel_log *log, struct logged_task *task)
{
    task->condition.owner = 0;
    for (size_t i = 0; task->as_sent.owner && i < log->task_count; i++)
        if (log->tasks[i].as_sent.task == task->as_sent.owner)
            task->condition.owner = context_of_logged(log, &log->tasks[i]);
}

void kernel_log_take_task(struct kernel_log *log, const struct task_status *status, struct kernel_moment now)
{
    if (status->task == MAIN_STACK_TASK) {
        keep_highest_mark(&log->main_stack, status);
        return;
    }
    const uint16_t context = task_roster_context(profile_tasks(log->profile), status->task);
    struct logged_task *task = logged(log, context);
    if (!task)
        return;
    set_status(task, status);
    find_owner(log, task);
    log->last_running = status->state == TASK_RUNNING ? task : log->last_running;
    task->is_fresh = true;
    task->read_at = now.cycle;
    log->has_scheduled |= status->state == TASK_BLOCKED || status->state == TASK_SLEEPING;
}

void kernel_log_hand_over(struct kernel_log *log, uint16_t before, uint16_t after)
{
    struct logged_task *former = logged(log, before), *present = logged(log, after);
    if (!former || !former->condition.is_read)
        return;
    /* The last status may have been either's, so the former keeps nothing of it. */
    if (present)
        set_status(present, &former->as_sent);
    former->condition.status = (struct task_status){0};
    set_status(former, &(struct task_status){.state = TASK_ENDED});
}

void kernel_log_take_heap(struct kernel_log *log, const struct heap_status *status, struct kernel_moment now)
{
    struct logged_heap *heap = &log->heaps[status->index];
    const struct heap_status before = heap->status;
    heap->status = *status;
    heap->least_seen = heap->is_read ? MIN_OF(heap->least_seen, status->free) : status->free;
    if (before.flags & status->flags & HEAP_HAS_LEAST_FREE)
        heap->status.least_free = MIN_OF(before.least_free, status->least_free);
    if (!heap->is_current)
        heap->history.count = 0;
    heap->is_read = heap->is_current = true;
    heap_history_add(&heap->history, heap->is_paused ? 0 : fmax(now.seconds - heap->read_at, 0),
                     status->free);
    heap->read_at = now.seconds;
    heap->is_paused = false;
}

/* Returns the task that ran most, or NULL if nothing but memory shows that any did. */
static const struct logged_task *follow_activity(struct kernel_log *log, struct kernel_moment now)
{
    const struct logged_task *busiest = NULL;
    for (struct logged_task *task = log->tasks; task < log->tasks + log->task_count; task++) {
        const struct task_activity before = task->activity;
        const struct task_activity *after = &task->activity;
        task->activity = profile_task_activity(log->profile, context_of_logged(log, task));
        task->weight = after->amount - MIN_OF(before.amount, after->amount);
        const bool is_running = task->as_sent.state == TASK_RUNNING;
        task->has_run = task->weight || is_running || task->as_sent.flags & STATUS_HAS_RUN;
        if (task->has_run && !log->is_paused)
            task->seen_at = is_running ? log->last_round.seconds
                                       : fmax(fmax(task->seen_at, 0),
                                              log->round_before - (task->weight ? HELD_SECONDS : 0));
        if (task->has_run || log->is_paused)
            task->rounds = 0;
        if (!task->has_run && !task->rounds++)
            task->since = now.seconds;
        if (task->weight && (!busiest || task->weight > busiest->weight))
            busiest = task;
        find_owner(log, task);
        log->has_states |= task->as_sent.state && log->rounds >= SETTLED_ROUNDS;
    }
    return busiest;
}

/* An async task may be queued in each reading and yet run in between. */
static void find_starved(struct kernel_log *log, const struct logged_task *busiest)
{
    const struct task_roster *roster = profile_tasks(log->profile);
    for (size_t i = 0; i < log->task_count; i++) {
        struct logged_task *task = &log->tasks[i];
        struct task_condition *condition = &task->condition;
        const double seconds = log->last_round.seconds - task->since;
        if (task->as_sent.state == TASK_READY && !log->has_scheduled)
            task->rounds = 0;
        condition->is_starved = task->as_sent.state == TASK_READY &&
                                !(task->as_sent.flags & STATUS_IS_ASYNC) && is_settled(log, task) &&
                                seconds >= STARVED_SECONDS && (busiest || condition->is_starved) &&
                                !task_roster_is_idle(roster, i);
        if (!condition->is_starved || seconds <= condition->starved_seconds)
            continue;
        condition->starved_seconds = seconds;
        condition->starved_at = task->since;
        if (busiest)
            condition->starved_by = context_of_logged(log, busiest);
    }
}

void kernel_log_take_round(struct kernel_log *log, struct kernel_moment now)
{
    const struct kernel_moment before = log->is_paused ? now : log->last_round;
    log->rounds++;
    const struct logged_task *busiest = follow_activity(log, now);
    size_t have_run = 0;
    for (size_t i = 0; i < log->task_count; i++)
        have_run += log->tasks[i].weight > 0;
    log->has_scheduled |= have_run > 1;
    log->round_before = before.seconds;
    log->last_round = now;
    kernel_find_deadlocks(log);
    kernel_find_inversions(log, busiest);
    find_starved(log, busiest);
    for (size_t i = 0; i < log->task_count; i++)
        log->tasks[i].is_fresh = false;
    log->is_paused = false;
}

void kernel_log_visit_waits(const struct kernel_log *log,
                            void (*visit)(void *context, uint16_t task, const struct backtrace *backtrace),
                            void *context)
{
    for (const struct logged_task *task = log->tasks; task < log->tasks + log->task_count; task++)
        if (task->as_sent.state != TASK_UNKNOWN && task->as_sent.state != TASK_RUNNING &&
            task->as_sent.state != TASK_ENDED)
            visit(context, context_of_logged(log, task), &task->as_sent.backtrace);
}

void kernel_log_pause(struct kernel_log *log)
{
    for (size_t i = 0; i < HEAP_LIMIT; i++)
        log->heaps[i].is_paused = true;
    log->is_paused = true;
}

void kernel_log_note_reset(struct kernel_log *log, bool is_another_build)
{
    for (struct logged_task *task = log->tasks; task < log->tasks + log->task_count; task++) {
        if (is_another_build)
            task->condition.status = (struct task_status){0};
        if (task->condition.is_read)
            set_status(task, &(struct task_status){0});
    }
    for (struct logged_heap *heap = log->heaps; heap < log->heaps + HEAP_LIMIT; heap++) {
        if (is_another_build)
            *heap = (struct logged_heap){0};
        heap->is_current = false;
    }
    if (is_another_build)
        log->main_stack = (struct task_status){0};
    for (size_t i = 0; i < log->deadlock_count; i++)
        log->deadlocks[i].has_ended = true;
    log->is_paused = true;
    log->has_scheduled = false;
}

/* The trace is believed unless memory shows a later run, as on another core. */
static void time_last_run(const struct kernel_log *log, const struct logged_task *task,
                          const struct snapshot *snapshot, struct task_condition *condition)
{
    const struct figures *total = &snapshot->total;
    const double clock = (double)snapshot_clock(snapshot), now = fmax(snapshot->due, log->last_round.seconds);
    if (task->seen_at >= 0) {
        /* The figures may begin later than the host's time does, so it is counted back from their end. */
        const double end = total->length.seconds < 0 ? now : total->length.seconds - total->length_error;
        condition->seen_ago = now - task->seen_at;
        condition->last_ran = (struct figure){fmax(end - condition->seen_ago, 0), FIGURE_AT_LEAST, 0};
    }
    const struct task_activity activity = profile_task_activity(log->profile, context_of_logged(log, task));
    if (!activity.is_traced || task->as_sent.flags & STATUS_IS_ASYNC || clock <= 0 || total->mixed_clocks ||
        total->has_turns || total->clock_error > 0)
        return;
    const double seconds = (double)activity.away / clock;
    if (task->seen_at >= 0 && seconds > now - task->seen_at + 2 * HELD_SECONDS)
        return;
    const bool is_exact = activity.has_run && !figures_clock_stops(total);
    condition->not_run = (struct figure){seconds, is_exact ? FIGURE_EXACT : FIGURE_AT_LEAST, 0};
    if (is_exact)
        condition->last_ran =
            (struct figure){(double)(activity.now - activity.away) / clock, FIGURE_EXACT, 0};
}

/* Tasks are read one after another, and a core runs one at a time. So an earlier one has stopped since. */
static void show_as_before(const struct logged_task *task, struct task_condition *condition)
{
    if (!task->before_running.state) {
        condition->status.state = TASK_READY;
        return;
    }
    keep_highest_mark(&condition->status, &task->before_running);
    condition->owner = task->owner_before_running;
}

static void share_tasks(const struct kernel_log *log, const struct snapshot *snapshot,
                        const struct figures *span)
{
    struct task_figures *rows = (struct task_figures *)span->tasks;
    for (struct task_figures *row = rows; row < rows + span->task_count; row++) {
        if (row->context < CONTEXT_FIRST_TASK)
            continue;
        const struct logged_task *task = &log->tasks[row->context - CONTEXT_FIRST_TASK];
        if (!task->condition.is_read)
            continue;
        row->condition = task->condition;
        if (task->as_sent.state == TASK_RUNNING && task != log->last_running &&
            !(task->as_sent.flags & STATUS_IS_OF_SMP))
            show_as_before(task, &row->condition);
        /* A task that got its lock between the two halves of each reading seems to wait for itself. */
        if (row->condition.owner == row->context && !row->condition.is_deadlocked && !is_settled(log, task))
            row->condition.status.owner = row->condition.owner = 0;
        time_last_run(log, task, snapshot, &row->condition);
        if (row->condition.status.flags & STATUS_HAS_PRIORITY) {
            row->has_priority = true;
            row->priority = row->condition.status.priority;
        }
    }
}

void kernel_log_share(const struct kernel_log *log, struct snapshot *snapshot)
{
    struct kernel_figures *kernel = &snapshot->kernel;
    share_tasks(log, snapshot, &snapshot->window);
    share_tasks(log, snapshot, &snapshot->total);
    kernel->has_states = log->has_states;
    kernel->has_open_waits = log->has_open_waits;
    kernel->has_main_stack = log->main_stack.flags & STATUS_HAS_STACK_USED;
    kernel->main_stack_size = log->main_stack.stack_size;
    kernel->main_stack_used = log->main_stack.stack_used;
    kernel->deadlocks = must_copy(log->deadlocks, log->deadlock_count, sizeof *log->deadlocks);
    kernel->deadlock_count = log->deadlock_count;
    struct heap_figures *heaps = must_calloc(HEAP_LIMIT, sizeof *heaps);
    for (const struct logged_heap *heap = log->heaps; heap < log->heaps + HEAP_LIMIT; heap++) {
        if (!heap->is_read)
            continue;
        struct heap_figures *row = &heaps[kernel->heap_count++];
        *row = (struct heap_figures){.status = heap->status, .least_seen = heap->least_seen};
        heap_history_share(&heap->history, row);
    }
    kernel->heaps = heaps;
    kernel_share_inversions(log, snapshot);
}
