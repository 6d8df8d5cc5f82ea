/* FreeRTOS 10 and 11, also with SMP. A task's state is the list that it is in. */
#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/kernel/kernel_type.h"

#include <stdio.h>

#define STACK_FILL 0xa5a5a5a5U
#define ALLOCATED_BIT 0x80000000U

enum {
    WAITING_FOR_NOTIFICATION = 1,
    HEAP_HEADER = 8, /* bytes before each block of heap_2, heap_4 and heap_5 */
    HEAP_SLACK = 24, /* the most that they add to a block */
    NOTIFICATION_LIMIT = 32,
    PRIORITY_LIMIT = 256,
    REGISTRY_LIMIT = 256,
};

enum list {
    LIST_READY,
    LIST_DELAYED_1,
    LIST_DELAYED_2,
    LIST_SUSPENDED,
    LIST_ENDED,
    LIST_PENDING, /* of tasks that were woken while the scheduler was suspended, by their event item */
    LIST_COUNT
};

enum task_member {
    SAVED_SP,
    STATE_ITEM,
    WAKE_TIME,
    NEXT,
    PREVIOUS,
    OWNER,
    STATE_LIST,
    EVENT_VALUE,
    EVENT_LIST,
    BASE_PRIORITY,
    STACK,
    STACK_END,
    RUN_TIME,
    NOTIFY_STATES,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {
    [SAVED_SP] = "pxTopOfStack",
    [STATE_ITEM] = "xStateListItem",
    [WAKE_TIME] = "xStateListItem.xItemValue",
    [NEXT] = "xStateListItem.pxNext",
    [PREVIOUS] = "xStateListItem.pxPrevious",
    [OWNER] = "xStateListItem.pvOwner",
    [STATE_LIST] = "xStateListItem.pxContainer|xStateListItem.pvContainer",
    [EVENT_VALUE] = "xEventListItem.xItemValue",
    [EVENT_LIST] = "xEventListItem.pxContainer|xEventListItem.pvContainer",
    [BASE_PRIORITY] = "uxBasePriority",
    [STACK] = "pxStack",
    [STACK_END] = "pxEndOfStack",
    [RUN_TIME] = "ulRunTimeCounter",
    [NOTIFY_STATES] = "ucNotifyState",
};

struct freertos {
    struct member task[TASK_MEMBER_COUNT];
    struct variable lists[LIST_COUNT], registry, pool;
    uint32_t list_size, task_count;
    struct member first_item, end_value; /* of a list */
    struct {
        struct member head, holder, senders, receivers, item_size;
    } queue;
    uint32_t event_waiters; /* their offset in an event group */
    struct {
        unsigned number; /* of heap_N.c; 0 for none */
        uint32_t free, least_free, end, used, size;
    } heap;
};

static void find_regions(struct freertos *kernel, struct kernel_image *image)
{
    const struct variable regions = kernel_variable(image, "xHeapRegions");
    for (uint32_t at = 0; regions.initial && at + 8 <= regions.size; at += 8) {
        kernel_add_ram(image, load_le32(regions.initial + at), load_le32(regions.initial + at + 4));
        kernel->heap.size += load_le32(regions.initial + at + 4);
    }
}

static void find_heap(struct freertos *kernel, struct kernel_image *image)
{
    kernel->pool = kernel_variable(image, "ucHeap");
    kernel->heap.size = kernel->pool.size;
    kernel->heap.free = kernel_variable(image, "xFreeBytesRemaining").address;
    kernel->heap.least_free = kernel_variable(image, "xMinimumEverFreeBytesRemaining").address;
    kernel->heap.end = kernel_variable(image, "pxEnd").address;
    kernel->heap.used = kernel_variable(image, "xNextFreeByte").address;
    if (kernel->heap.free)
        kernel->heap.number = !kernel->pool.size ? 5 : kernel->heap.end ? 4 : 2;
    else if (kernel->heap.used && kernel->pool.size)
        kernel->heap.number = 1;
    if (kernel->heap.number == 5)
        find_regions(kernel, image);
}

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    static const char *const lists[LIST_COUNT] = {"pxReadyTasksLists",        "xDelayedTaskList1",
                                                  "xDelayedTaskList2",        "xSuspendedTaskList",
                                                  "xTasksWaitingTermination", "xPendingReadyList"};
    static const char *const tags[] = {"QueueDefinition", "EventGroupDef_t", "xEventGroupDefinition", NULL};
    struct freertos *kernel = state;
    for (size_t i = 0; i < LIST_COUNT; i++)
        kernel->lists[i] = kernel_variable(image, lists[i]);
    kernel->list_size = kernel->lists[LIST_DELAYED_1].size;
    if (!kernel->lists[LIST_READY].size || !kernel->list_size ||
        !kernel_select(image, LAYOUT_STRUCT, "xLIST"))
        return false;
    kernel->first_item = kernel_member(image, "xListEnd.pxNext");
    kernel->end_value = kernel_member(image, "xListEnd.xItemValue");
    kernel_members(image, "tskTaskControlBlock", task_paths, TASK_MEMBER_COUNT, kernel->task);
    if (kernel_select(image, LAYOUT_STRUCT, "QueueDefinition")) {
        kernel->queue.head = kernel_member(image, "pcHead");
        kernel->queue.holder = kernel_member(image, "u.xSemaphore.xMutexHolder|pcTail");
        kernel->queue.senders = kernel_member(image, "xTasksWaitingToSend");
        kernel->queue.receivers = kernel_member(image, "xTasksWaitingToReceive");
        kernel->queue.item_size = kernel_member(image, "uxItemSize");
    }
    kernel->event_waiters = MAX_OF(kernel->end_value.size, 4);
    kernel->registry = kernel_variable(image, "xQueueRegistry");
    kernel->task_count = kernel_variable(image, "uxCurrentNumberOfTasks").address;
    find_heap(kernel, image);
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .heap_count = kernel->heap.number != 0,
                                     .fills_each_or_none = true,
                                     .fill_option = "configUSE_TRACE_FACILITY set to 1",
                                     .size_option = "configRECORD_STACK_HIGH_ADDRESS set to 1",
                                     .object_tags = tags};
    return kernel->first_item.kind && kernel->task[STATE_LIST].kind && kernel->task[EVENT_LIST].kind &&
           kernel->task[OWNER].kind;
}

/* LIST_COUNT if the address lies in none. */
static enum list list_at(const struct freertos *kernel, uint32_t address)
{
    enum list list = LIST_READY;
    while (list < LIST_COUNT && address - kernel->lists[list].address >= kernel->lists[list].size)
        list++;
    return list;
}

static uint32_t task_of_item(const struct freertos *kernel, uint32_t item)
{
    return item && list_at(kernel, item) == LIST_COUNT ? item - kernel->task[STATE_ITEM].offset : 0;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct freertos *kernel = state;
    struct block lists = {0};
    for (enum list list = LIST_READY; list < LIST_PENDING; list++) {
        const struct variable *variable = &kernel->lists[list];
        for (uint32_t i = 0; i < MIN_OF(variable->size / kernel->list_size, PRIORITY_LIMIT); i++) {
            const uint32_t at = i * kernel->list_size + kernel->first_item.offset;
            if (variable->address + at - lists.address >= lists.size)
                block_read(&lists, view, variable->address + at, variable->size - MIN_OF(at, variable->size));
            const struct member first = {MEMBER_POINTER, variable->address + at - lists.address, 4};
            candidates_add(candidates, task_of_item(kernel, block_get(&lists, first)));
        }
    }
    candidates->expected = view_word(view, kernel->task_count);
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct freertos *kernel = state;
    if (block_get(task, kernel->task[OWNER]) != task->address ||
        list_at(kernel, block_get(task, kernel->task[STATE_LIST])) >= LIST_PENDING)
        return VERDICT_ABSENT;
    reading->neighbours[0] = task_of_item(kernel, block_get(task, kernel->task[NEXT]));
    reading->neighbours[1] = task_of_item(kernel, block_get(task, kernel->task[PREVIOUS]));
    reading->stack.low = block_get(task, kernel->task[STACK]);
    return VERDICT_READ;
}

static void find_stack(const struct freertos *kernel, const struct block *task, struct stack_area *stack)
{
    const uint32_t low = stack->low, saved = block_get(task, kernel->task[SAVED_SP]);
    const bool is_in_pool = low - kernel->pool.address < kernel->pool.size;
    uint32_t start;
    stack->kind = FILL_VALUE;
    stack->fill = STACK_FILL;
    if (kernel->task[STACK_END].kind) {
        /* It is the highest word, rounded down to 8 bytes. */
        stack->size = block_get(task, kernel->task[STACK_END]) + 8 - low;
        stack->slack = 4;
    } else if (!is_in_pool && (stack->size = kernel_image_array(task->view.image, low, &start)) &&
               start == low) {
        return;
    } else if (kernel->heap.number == 1 && is_in_pool) {
        /* The control block is allocated next. */
        stack->size = task->address - low;
        stack->slack = HEAP_SLACK;
    } else if (kernel->heap.number == 5 || is_in_pool) {
        const uint32_t size = view_word(task->view, low - 4);
        const bool is_allocated = size & ALLOCATED_BIT || kernel->heap.number == 2;
        stack->size = is_allocated && size % 4 == 0 ? (size & ~ALLOCATED_BIT) - HEAP_HEADER : 0;
        stack->slack = HEAP_SLACK;
    } else {
        stack->size = 0;
    }
    if (!kernel->task[STACK_END].kind && saved >= low + stack->size)
        stack->size = 0;
}

/* The item that ends a list has the highest value. */
static bool is_list(const struct freertos *kernel, const struct block *queue, uint32_t offset)
{
    struct member value = kernel->end_value;
    value.offset += offset;
    return block_get(queue, value) == (value.size == 2 ? UINT16_MAX : UINT32_MAX);
}

static bool read_queue(const struct freertos *kernel, struct kernel_view view, uint32_t list, bool is_sender,
                       struct task_status *status)
{
    const struct member senders = kernel->queue.senders, receivers = kernel->queue.receivers;
    struct block queue;
    if (!senders.kind ||
        !block_read(&queue, view, list - (is_sender ? senders : receivers).offset,
                    kernel->queue.item_size.offset + 4) ||
        !is_list(kernel, &queue, senders.offset) || !is_list(kernel, &queue, receivers.offset))
        return false;
    status->object = queue.address;
    status->wait = !block_get(&queue, kernel->queue.head)        ? WAIT_MUTEX
                   : !block_get(&queue, kernel->queue.item_size) ? WAIT_SEMAPHORE
                   : is_sender                                   ? WAIT_SEND
                                                                 : WAIT_RECEIVE;
    status->owner = status->wait == WAIT_MUTEX ? block_get(&queue, kernel->queue.holder) : 0;
    return true;
}

static bool awaits_event_bits(const struct freertos *kernel, const struct block *task)
{
    const struct member value = kernel->task[EVENT_VALUE];
    return value.size &&
           block_get(task, (struct member){MEMBER_UNSIGNED, value.offset + value.size - 1, 1}) & 0x80;
}

static bool awaits_notification(const struct freertos *kernel, const struct block *task)
{
    const struct member states = kernel->task[NOTIFY_STATES];
    for (uint32_t i = 0; i < MIN_OF(states.size, NOTIFICATION_LIMIT); i++)
        if (block_get(task, (struct member){MEMBER_UNSIGNED, states.offset + i, 1}) ==
            WAITING_FOR_NOTIFICATION)
            return true;
    return false;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    /* CM4F and CM7; CM33 with no TrustZone, and with it; CM0 in version 11; CM3 and older CM0; MPU ports. */
    static const struct context_layout layouts[] = {
        {0, 8, 9, .fpu = FPU_BEFORE_FRAME},  {2, 1, 10, .fpu = FPU_BEFORE_FRAME},
        {3, 2, 11, .fpu = FPU_BEFORE_FRAME}, {1, 0, .frame = 9},
        {0, NOT_SAVED, .frame = 8},          {1, 9, 10, .fpu = FPU_BEFORE_FRAME},
        {1, NOT_SAVED, .frame = 9}};
    const struct freertos *kernel = state;
    struct task_status *status = &reading->status;
    const enum list list = list_at(kernel, block_get(task, kernel->task[STATE_LIST]));
    const uint32_t waiters = block_get(task, kernel->task[EVENT_LIST]);
    const bool has_timeout = list != LIST_SUSPENDED;
    if (list == LIST_ENDED) {
        status->state = TASK_ENDED;
    } else if (list == LIST_READY || list_at(kernel, waiters) == LIST_PENDING) {
        status->state = TASK_READY;
    } else if (!waiters) {
        reading->rests_on_absence = !awaits_notification(kernel, task);
        status->state = has_timeout ? TASK_SLEEPING : TASK_SUSPENDED;
        if (!reading->rests_on_absence)
            status_set_wait(status, WAIT_NOTIFICATION, 0, has_timeout);
    } else if (awaits_event_bits(kernel, task)) {
        status_set_wait(status, WAIT_EVENTS, waiters - kernel->event_waiters, has_timeout);
    } else {
        status_set_wait(status, WAIT_UNKNOWN, 0, has_timeout);
        if (!read_queue(kernel, task->view, waiters, false, status))
            read_queue(kernel, task->view, waiters, true, status);
    }
    status_set_base_priority(status, task, kernel->task[BASE_PRIORITY]);
    find_stack(kernel, task, &reading->stack);
    reading->activity =
        block_get(task, kernel->task[WAKE_TIME]) + 31 * block_get(task, kernel->task[RUN_TIME]);
    *context = (struct saved_context){block_get(task, kernel->task[SAVED_SP]), layouts,
                                      .layout_count = COUNT_OF(layouts)};
    return VERDICT_READ;
}

/* Each entry of the registry has a name, and then a handle. */
static void name_object(void *state, struct kernel_view view, struct task_status *status)
{
    const struct freertos *kernel = state;
    uint32_t words[2 * REGISTRY_LIMIT];
    const size_t count = MIN_OF(kernel->registry.size / 8, REGISTRY_LIMIT);
    view_words(view, kernel->registry.address, words, 2 * count);
    for (size_t i = 0; i < count; i++)
        if (words[2 * i + 1] == status->object && words[2 * i])
            view_name(view, words[2 * i], status->object_name);
}

static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct freertos *kernel = state;
    struct heap_status *status = &reading->status;
    (void)index;
    /* It is set up by the first allocation. */
    if (kernel->heap.number >= 4 && kernel->heap.end && !view_word(view, kernel->heap.end))
        return VERDICT_ABSENT;
    snprintf(status->name, sizeof status->name, "heap_%u", kernel->heap.number);
    status->size = kernel->heap.size;
    if (kernel->heap.number == 1) {
        /* It keeps 8 bytes for alignment, and never frees. */
        status->free = status->least_free = status->size - 8 - view_word(view, kernel->heap.used);
    } else {
        status->free = view_word(view, kernel->heap.free);
        status->least_free = view_word(view, kernel->heap.least_free);
    }
    status->flags = (status->size ? HEAP_HAS_SIZE : 0) |
                    (kernel->heap.number == 1 || kernel->heap.least_free ? HEAP_HAS_LEAST_FREE : 0);
    /* Zeros are also what it holds in the middle of being set up. */
    reading->is_counted = status->free && (status->least_free || !kernel->heap.least_free);
    return VERDICT_READ;
}

const struct kernel_type freertos_kernel = {
    sizeof(struct freertos), open_kernel, list_tasks, identify, read_task, name_object,
    .read_heap = read_heap,
};
