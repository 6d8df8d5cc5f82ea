#include "probe/inspect/kernel_watch.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/stack_mark.h"
#include "probe/inspect/task_agreement.h"

#include <stdlib.h>
#include <string.h>

#define HEAP_NS (200 * NS_PER_MS) /* at least, between two readings of a heap */

enum {
    IDENTITY_TRIES = 4,
    HEAP_TRIES = 4,
    ABSENT_ROUNDS = 2, /* after which a task has ended */
    HASTY_ROUNDS = 8,
    NAME_ROUNDS = 16,    /* for which an object's name is kept */
    UNNAMED_ROUNDS = 4,  /* and for which it is not looked for again */
    SHORT_ROUNDS = 8,    /* in a row with fewer tasks than the kernel counts, before that is told */
    FEW_TASKS = 32,      /* with more, states come before any backtrace */
    THOROUGH_ROUNDS = 4, /* a task's stack is read in one of so many, even if nothing seems to have changed */
    OBJECT_NAME_LIMIT = 128,
};

enum stage {
    STAGE_LIST,
    STAGE_STATE,
    STAGE_OBJECT,
    STAGE_STACK,
    STAGE_MAIN_STACK,
    STAGE_END,
};

struct task {
    struct task_reading reading; /* as last agreed on */
    struct task_status status;   /* as it is sent */
    struct stack_mark mark;
    uint32_t activity, register_sum; /* as last read */
    uint64_t read_at;                /* the host time, in ns, at which the agreed reading began, or 0 */
    unsigned absences, hasty_rounds;
    bool has_state, has_new_name, has_new_status, is_gone;
};

struct object_name {
    uint32_t object, wait;
    uint64_t expires; /* the number of a round */
    char name[OBJECT_NAME_SIZE];
};

struct heap {
    struct heap_status status;
    bool is_known, is_new;
};

struct kernel_watch {
    struct kernel_reader *reader;
    bool reads_tasks;
    struct task *tasks;
    size_t count, capacity;
    struct task main_stack;
    struct heap heaps[HEAP_LIMIT];
    struct object_name object_names[OBJECT_NAME_LIMIT];

    /* The addresses to try. The last is being read. */
    uint32_t candidates[2 * KERNEL_TASK_LIMIT];
    size_t candidate_count;
    struct {
        uint32_t task;
        unsigned tries;
        bool has_reading;
        struct task_reading reading;
    } identity;

    enum stage stage;
    size_t index;   /* of the task */
    uint64_t began; /* the host time, in ns, of the reading of its state that is under way */
    bool is_paused;
    struct task_agreement agreement;
    struct task_status next_status; /* of the task that is being read */
    struct heap_reading heap_readings[HEAP_TRIES];
    size_t heap_tries, heap_count;
    size_t heaps_left; /* to be read now, the last first */
    uint64_t heaps_due;
    struct task_candidates listed;

    uint64_t rounds;
    bool has_new_round;
    size_t filled, unfilled; /* stacks, in the last round */
    unsigned short_rounds;
    struct kernel_gaps gaps;
};

struct kernel_watch *kernel_watch_new(struct kernel_reader *reader, bool reads_tasks)
{
    struct kernel_watch *watch = must_calloc(1, sizeof *watch);
    watch->reader = reader;
    watch->reads_tasks = reads_tasks && reader->list_tasks;
    return watch;
}

void kernel_watch_free(struct kernel_watch *watch)
{
    if (watch)
        free(watch->tasks);
    free(watch);
}

static bool is_known(const struct kernel_watch *watch, uint32_t address)
{
    for (size_t i = 0; i < watch->count; i++)
        if (watch->tasks[i].reading.status.task == address && !watch->tasks[i].is_gone)
            return true;
    for (size_t i = 0; i < watch->candidate_count; i++)
        if (watch->candidates[i] == address)
            return true;
    return address == watch->identity.task;
}

void kernel_watch_suggest(struct kernel_watch *watch, uint32_t task)
{
    if (task && watch->reads_tasks && watch->candidate_count < COUNT_OF(watch->candidates) &&
        watch->count < KERNEL_TASK_LIMIT && !is_known(watch, task))
        watch->candidates[watch->candidate_count++] = task;
}

static void suggest_neighbours(struct kernel_watch *watch, const struct task_reading *reading)
{
    for (size_t i = 0; i < NEIGHBOUR_LIMIT; i++)
        kernel_watch_suggest(watch, reading->neighbours[i]);
}

/* False if it has paused. */
static bool read_task(struct kernel_watch *watch, struct logged_memory *memory, uint32_t task,
                      enum reading_depth depth, struct task_reading *reading, enum verdict *verdict)
{
    const struct kernel_memory run = logged_memory_rewind(memory);
    *reading = (struct task_reading){0};
    *verdict = watch->reader->read_task(watch->reader, &run, task, depth, reading);
    *verdict = memory->has_failed ? VERDICT_UNSETTLED : *verdict;
    reading->status.task = task;
    return logged_memory_finish(memory);
}

/* A candidate becomes a task once two readings in a row have found the same one. In a crowd, one must do. */
static bool identify(struct kernel_watch *watch, struct logged_memory *memory)
{
    if (!watch->identity.task)
        watch->identity.task = watch->candidates[--watch->candidate_count];
    struct task_reading reading;
    enum verdict verdict;
    if (!read_task(watch, memory, watch->identity.task, DEPTH_IDENTITY, &reading, &verdict))
        return false;
    const struct task_reading *before = &watch->identity.reading;
    const bool is_confirmed = watch->identity.has_reading &&
                              before->status.priority == reading.status.priority &&
                              strcmp(before->name, reading.name) == 0;
    const bool is_task =
        verdict == VERDICT_READ && (is_confirmed || (!watch->rounds && watch->count >= FEW_TASKS));
    watch->identity.has_reading = verdict == VERDICT_READ;
    watch->identity.reading = reading;
    if (is_task && watch->count < KERNEL_TASK_LIMIT) {
        APPEND(watch->tasks, watch->count, watch->capacity, (struct task){reading, .has_new_name = true});
        suggest_neighbours(watch, &reading);
    }
    if (is_task || verdict == VERDICT_ABSENT || ++watch->identity.tries == IDENTITY_TRIES)
        memset(&watch->identity, 0, sizeof watch->identity);
    return true;
}

static bool list_tasks(struct kernel_watch *watch, struct logged_memory *memory)
{
    const struct kernel_memory run = logged_memory_rewind(memory);
    watch->listed.count = watch->listed.expected = 0;
    if (watch->reads_tasks)
        watch->reader->list_tasks(watch->reader, &run, &watch->listed);
    if (!logged_memory_finish(memory))
        return false;
    for (size_t i = watch->listed.count; i--;)
        kernel_watch_suggest(watch, watch->listed.tasks[i]);
    watch->stage = STAGE_STATE;
    watch->index = 0;
    return true;
}

static void set_status(struct task *task, const struct task_status *status)
{
    task->has_new_status |=
        status->owner || status->state == TASK_RUNNING || memcmp(&task->status, status, sizeof *status) != 0;
    task->status = *status;
}

static bool note_change(uint32_t *last, uint32_t sum)
{
    const bool has_changed = sum && *last && sum != *last;
    *last = sum ? sum : *last;
    return has_changed;
}

/* Only readings that are not torn can tell. */
static bool has_run(struct task *task, const struct task_agreement *agreement,
                    const struct task_reading *agreed)
{
    bool has_run = agreement->saw_two_waits;
    for (size_t i = 0; i < agreement->count; i++)
        has_run |= agreement->readings[i].status.state == TASK_RUNNING;
    has_run |= note_change(&task->activity, agreed->activity);
    return note_change(&task->register_sum, agreed->register_sum) || has_run;
}

static void next_task(struct kernel_watch *watch)
{
    watch->index++;
    watch->stage = STAGE_STATE;
}

static void add_stack(const struct kernel_watch *watch, const struct stack_mark *mark, bool is_a_task,
                      struct task_status *status)
{
    const bool is_used_up = is_a_task && (watch->reader->fills_each_or_none || !mark->is_blank) &&
                            mark->lowest_used && watch->filled >= 2 && watch->filled > watch->unfilled;
    status->stack_size = mark->top ? mark->top - mark->area.low : 0;
    if (mark->has_fill || is_used_up) {
        status->flags |= STATUS_HAS_STACK_USED;
        status->stack_used =
            mark->top - MIN_OF(mark->lowest_used, mark->lowest_sp ? mark->lowest_sp : mark->top);
    }
}

static void take_reading(struct kernel_watch *watch, struct task *task, const struct task_reading *agreed)
{
    if (strcmp(task->reading.name, agreed->name) != 0) {
        task->has_new_name = true;
        task->mark = (struct stack_mark){0};
        task->status.task = 0; /* the new task's row needs a status too */
    }
    watch->next_status = agreed->status;
    watch->next_status.flags |= has_run(task, &watch->agreement, agreed) ? STATUS_HAS_RUN : 0;
    task->reading = *agreed;
    task->has_state = true;
    suggest_neighbours(watch, agreed);
    watch->stage = STAGE_OBJECT;
}

/* What was sent before may no longer hold. */
static void take_failure(struct kernel_watch *watch, struct task *task, bool is_absent)
{
    struct task_status status = {.task = task->reading.status.task};
    task->is_gone = is_absent && task->absences >= ABSENT_ROUNDS;
    status.state = task->is_gone ? TASK_ENDED : TASK_UNKNOWN;
    status.flags = (task->reading.status.flags & STATUS_IS_ASYNC) |
                   (watch->agreement.saw_two_waits ? STATUS_HAS_RUN : 0);
    add_stack(watch, &task->mark, false, &status);
    set_status(task, &status);
    task->has_state = false;
    next_task(watch);
}

static bool is_thorough(const struct kernel_watch *watch)
{
    return (watch->rounds + watch->index) % THOROUGH_ROUNDS == THOROUGH_ROUNDS - 1;
}

/* Where reads are slow or tasks are many, every state comes before any stack. */
static bool puts_off_stack(const struct kernel_watch *watch, const struct logged_memory *memory)
{
    return memory->is_slow ? !is_thorough(watch) : !watch->rounds && watch->count > FEW_TASKS;
}

static bool read_state(struct kernel_watch *watch, struct logged_memory *memory)
{
    struct task *task = &watch->tasks[watch->index];
    if (task->is_gone) {
        next_task(watch);
        return true;
    }
    /* A task that waits as it did keeps its backtrace. Only its registers show that a ready one has run. */
    const struct task_reading *known = task->has_state ? &task->reading : NULL;
    const bool may_keep = known && known->status.backtrace.count && known->status.state != TASK_READY &&
                          !watch->agreement.tries && !is_thorough(watch);
    const enum reading_depth depth =
        may_keep || (task->hasty_rounds && !is_thorough(watch)) || puts_off_stack(watch, memory)
            ? DEPTH_STATE
            : DEPTH_BACKTRACE;
    struct task_reading reading, agreed;
    enum verdict verdict;
    watch->began = watch->is_paused ? watch->began : host_now_ns();
    if (!read_task(watch, memory, task->reading.status.task, depth, &reading, &verdict))
        return false;
    if (depth == DEPTH_STATE && known && reading.activity == known->activity &&
        task_has_same_wait(&reading.status, &known->status))
        reading.status.backtrace = known->status.backtrace;
    watch->agreement.is_hasty = task->hasty_rounds;
    const enum agreement agreement = task_agreement_add(&watch->agreement, verdict, &reading, known, &agreed);
    if (agreement == AGREEMENT_PENDING)
        return true;
    task->hasty_rounds =
        watch->agreement.saw_two_waits ? HASTY_ROUNDS : task->hasty_rounds - (task->hasty_rounds > 0);
    task->read_at = agreement == AGREEMENT_REACHED && verdict == VERDICT_READ &&
                            task_has_same_wait(&agreed.status, &reading.status) &&
                            agreed.status.owner == reading.status.owner
                        ? watch->began
                        : 0;
    task->absences = agreement == AGREEMENT_ABSENT ? task->absences + 1 : 0;
    if (agreement == AGREEMENT_REACHED)
        take_reading(watch, task, &agreed);
    else
        take_failure(watch, task, agreement == AGREEMENT_ABSENT);
    watch->agreement = (struct task_agreement){0};
    return true;
}

static bool name_object(struct kernel_watch *watch, struct logged_memory *memory)
{
    struct task_status *status = &watch->next_status;
    struct object_name *known = &watch->object_names[status->object / 4 % (OBJECT_NAME_LIMIT - 1)];
    if (status->object &&
        (known->object != status->object || known->wait != status->wait || known->expires <= watch->rounds)) {
        const struct kernel_memory run = logged_memory_rewind(memory);
        struct task_status named = *status;
        watch->reader->name_object(watch->reader, &run, &named);
        if (!logged_memory_finish(memory))
            return false;
        *known = (struct object_name){status->object, status->wait,
                                      .expires = watch->rounds +
                                                 (named.object_name[0] ? NAME_ROUNDS : UNNAMED_ROUNDS)};
        memcpy(known->name, named.object_name, strnlen(named.object_name, sizeof known->name - 1));
    }
    if (status->object)
        memcpy(status->object_name, known->name, sizeof known->name);
    watch->stage = STAGE_STACK;
    return true;
}

/* The memory of a task that was deleted during the scan may have been put to another use. */
static bool is_still_its_stack(const struct kernel_watch *watch, const struct kernel_memory *memory,
                               const struct task *task, const struct stack_mark *mark)
{
    struct task_reading reading = {0};
    return watch->reader->read_task(watch->reader, memory, task->reading.status.task, DEPTH_IDENTITY,
                                    &reading) == VERDICT_READ &&
           strcmp(reading.name, task->reading.name) == 0 && stack_mark_holds(mark, memory);
}

/* An array that is cut up into stacks has been taken for the first one's. */
static bool holds_another_stack(const struct kernel_watch *watch, const struct stack_area *area)
{
    for (size_t i = 0; i < watch->count; i++) {
        const uint32_t low = watch->tasks[i].reading.stack.low;
        if (!watch->tasks[i].is_gone && !watch->tasks[i].absences && low > area->low &&
            low - area->low < area->size)
            return true;
    }
    return false;
}

static bool read_stack(struct kernel_watch *watch, struct logged_memory *memory)
{
    struct task *task = &watch->tasks[watch->index];
    struct stack_area area = task->reading.stack;
    area.size = holds_another_stack(watch, &area) ? 0 : area.size;
    if (watch->next_status.state != TASK_ENDED && !puts_off_stack(watch, memory) &&
        (is_thorough(watch) || !task->mark.top || watch->next_status.flags & STATUS_HAS_RUN)) {
        const struct kernel_memory run = logged_memory_rewind(memory);
        const struct stack_mark mark = stack_mark_scan(task->mark, area, is_thorough(watch), &run);
        const bool is_true = !mark.lowest_used || mark.lowest_used == task->mark.lowest_used ||
                             is_still_its_stack(watch, &run, task, &mark);
        if (!logged_memory_finish(memory))
            return false;
        task->mark = is_true && !memory->has_failed ? mark : task->mark;
    }
    /* Locals that were never written, and registers that hold the fill, leave no mark. */
    const uint32_t saved = task->reading.saved_sp;
    if (saved >= area.low && saved < (task->mark.lowest_sp ? task->mark.lowest_sp : task->mark.top))
        task->mark.lowest_sp = saved;
    add_stack(watch, &task->mark, true, &watch->next_status);
    set_status(task, &watch->next_status);
    next_task(watch);
    return true;
}

static bool read_main_stack(struct kernel_watch *watch, struct logged_memory *memory)
{
    struct task *stack = &watch->main_stack;
    const struct kernel_memory run = logged_memory_rewind(memory);
    const struct stack_mark mark = is_thorough(watch) || (!stack->mark.top && !memory->is_slow)
                                       ? stack_mark_scan(stack->mark, watch->reader->main_stack, true, &run)
                                       : stack->mark;
    if (!logged_memory_finish(memory))
        return false;
    stack->mark = memory->has_failed ? stack->mark : mark;
    struct task_status status = {.task = MAIN_STACK_TASK};
    add_stack(watch, &stack->mark, false, &status);
    if (stack->mark.has_fill)
        set_status(stack, &status);
    watch->stage = STAGE_END;
    return true;
}

static bool is_sound(const struct heap_status *status)
{
    return (!(status->flags & HEAP_HAS_SIZE) || (status->size && status->free <= status->size)) &&
           (!(status->flags & HEAP_HAS_LEAST_FREE) || status->least_free <= status->free);
}

static bool read_heap(struct kernel_watch *watch, struct logged_memory *memory)
{
    const size_t index = watch->heaps_left - 1;
    const struct kernel_memory run = logged_memory_rewind(memory);
    struct heap_reading reading = {0};
    const enum verdict verdict = watch->reader->read_heap(watch->reader, &run, index, &reading);
    if (!logged_memory_finish(memory))
        return false;
    reading.status.index = (uint32_t)index;
    struct heap *heap = &watch->heaps[index];
    bool is_true = false;
    if (verdict == VERDICT_READ && !memory->has_failed && is_sound(&reading.status)) {
        is_true = reading.is_counted && heap->is_known && heap->status.size == reading.status.size;
        for (const struct heap_reading *it = watch->heap_readings;
             it < watch->heap_readings + watch->heap_count; it++)
            is_true |= reading.is_counted ? it->status.size == reading.status.size
                                          : memcmp(&it->status, &reading.status, sizeof reading.status) == 0;
        watch->heap_readings[watch->heap_count++] = reading;
    }
    if (is_true)
        *heap = (struct heap){reading.status, true, true};
    if (is_true || verdict == VERDICT_ABSENT || ++watch->heap_tries == HEAP_TRIES) {
        watch->heap_tries = watch->heap_count = 0;
        watch->heaps_left--;
        watch->heaps_due = host_now_ns() + (memory->is_slow ? 10 * HEAP_NS : HEAP_NS);
    }
    return true;
}

static void end_round(struct kernel_watch *watch)
{
    size_t alive = 0, kept = 0;
    bool has_figures = watch->main_stack.mark.has_fill;
    watch->filled = watch->unfilled = 0;
    watch->gaps.has_no_size = watch->gaps.has_no_fill = false;
    for (size_t i = 0; i < watch->count; i++) {
        const struct task *task = &watch->tasks[i];
        const bool has_stack = task->has_state && task->status.state != TASK_ENDED && task->reading.stack.low;
        alive += !task->is_gone;
        watch->filled += has_stack && task->mark.has_fill;
        watch->unfilled += has_stack && task->mark.top && !task->mark.has_fill;
        watch->gaps.has_no_fill |=
            has_stack && task->mark.top && !(task->status.flags & STATUS_HAS_STACK_USED) && watch->rounds;
        watch->gaps.has_no_size |= has_stack && task->mark.area.low && !task->mark.area.size;
        if (!task->is_gone || task->has_new_status)
            memmove(&watch->tasks[kept++], task, sizeof *task);
    }
    for (size_t i = 0; i < HEAP_LIMIT; i++)
        has_figures |= watch->heaps[i].is_known;
    watch->short_rounds = alive < watch->listed.expected ? watch->short_rounds + 1 : 0;
    watch->gaps.unfound_tasks =
        watch->short_rounds >= SHORT_ROUNDS ? watch->listed.expected - (uint32_t)alive : 0;
    watch->has_new_round |= has_figures || watch->count;
    watch->count = kept;
    watch->rounds++;
    watch->stage = STAGE_LIST;
}

bool kernel_watch_is_naming(const struct kernel_watch *watch)
{
    return watch->candidate_count || watch->identity.task;
}

bool kernel_watch_is_new(const struct kernel_watch *watch)
{
    return !watch->rounds;
}

/* False if the memory has paused. */
static bool read_next(struct kernel_watch *watch, struct logged_memory *memory)
{
    const bool is_between_tasks = watch->stage == STAGE_STATE && !watch->agreement.tries && !watch->is_paused;
    if (watch->identity.task || (watch->candidate_count && is_between_tasks))
        return identify(watch, memory);
    /* A round of many tasks is too long for a heap's trend. */
    if (is_between_tasks && !watch->heaps_left && host_now_ns() >= watch->heaps_due)
        watch->heaps_left = MIN_OF(watch->reader->heap_count, HEAP_LIMIT);
    if (watch->heaps_left)
        return read_heap(watch, memory);
    if (watch->stage == STAGE_STATE && watch->index == watch->count)
        watch->stage = STAGE_MAIN_STACK;
    static bool (*const stages[])(struct kernel_watch *,
                                  struct logged_memory *) = {[STAGE_LIST] = list_tasks,
                                                             [STAGE_STATE] = read_state,
                                                             [STAGE_OBJECT] = name_object,
                                                             [STAGE_STACK] = read_stack,
                                                             [STAGE_MAIN_STACK] = read_main_stack};
    return stages[watch->stage](watch, memory);
}

bool kernel_watch_advance(struct kernel_watch *watch, struct logged_memory *memory)
{
    while (watch->stage != STAGE_END)
        if ((watch->is_paused = !read_next(watch, memory)))
            return false;
    end_round(watch);
    return true;
}

static void tell_task(struct task *task, const struct kernel_news *news)
{
    if (task->has_new_name)
        news->name(news->context, task->reading.status.task, &task->reading);
    if (task->has_new_status)
        news->task(news->context, &task->status, task->read_at);
    task->has_new_name = task->has_new_status = false;
}

void kernel_watch_tell(struct kernel_watch *watch, const struct kernel_news *news)
{
    for (size_t i = 0; i < watch->count; i++)
        tell_task(&watch->tasks[i], news);
    tell_task(&watch->main_stack, news);
    for (struct heap *heap = watch->heaps; heap < watch->heaps + HEAP_LIMIT; heap++) {
        if (heap->is_new)
            news->heap(news->context, &heap->status);
        heap->is_new = false;
    }
    if (watch->has_new_round)
        news->round(news->context);
    watch->has_new_round = false;
}

struct kernel_gaps kernel_watch_gaps(const struct kernel_watch *watch)
{
    return watch->gaps;
}
