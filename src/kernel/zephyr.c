/* Zephyr, from 2.4. Its objects do not say what they are, so their variables' types must. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/kernel/kernel_type.h"

#include <stdlib.h>

#define STACK_FILL 0xaaaaaaaaU
#define STACK_SENTINEL 0xf0f0f0f0U

/* Bits of a thread's state. Before 4.1, SLEEPING meant not started, and a sleep was a timed suspension. */
enum {
    DUMMY = 1 << 0,
    PENDING = 1 << 1,
    SLEEPING = 1 << 2,
    DEAD = 1 << 3,
    SUSPENDED = 1 << 4,
};

enum {
    MUTEX_LIMIT = 128,
    HEAPS_SHOWN = 8,
    DEEPEST_LOCK = 255,
    MODE_HAS_FPU = 1 << 2,
};

enum task_member {
    WAIT_QUEUE,
    STATE,
    TIMEOUT,
    SAVED_R4,
    SAVED_SP,
    SWITCH_HANDLE,
    NEXT,
    STACK,
    STACK_SIZE,
    MODE,
    EXC_RETURN,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {
    "base.pended_on",   "base.thread_state", "base.timeout.node",   "callee_saved.v1",
    "callee_saved.psp", "switch_handle",     "next_thread",         "stack_info.start",
    "stack_info.size",  "arch.mode",         "arch.mode_exc_return"};

enum mutex_member {
    OWNER,
    LOCK_COUNT,
    OWNERS_PRIORITY,
    MUTEX_MEMBER_COUNT
};

static const char *const mutex_paths[MUTEX_MEMBER_COUNT] = {"owner", "lock_count", "owner_orig_prio"};

enum heap_member {
    HEAP_FREE,
    HEAP_USED,
    HEAP_MOST_USED,
    HEAP_MEMBER_COUNT
};

static const char *const heap_paths[HEAP_MEMBER_COUNT] = {"free_bytes", "allocated_bytes",
                                                          "max_allocated_bytes"};

static const char *const object_tags[] = {"k_mutex",  "k_sem",      "k_msgq", "k_queue",  "k_stack",
                                          "k_event",  "k_condvar",  "k_mbox", "k_pipe",   "k_timer",
                                          "k_work_q", "k_mem_slab", "k_heap", "k_thread", NULL};
static const enum wait_kind object_waits[COUNT_OF(object_tags) - 1] = {
    WAIT_MUTEX,     WAIT_SEMAPHORE, WAIT_RECEIVE,   WAIT_RECEIVE, WAIT_RECEIVE, WAIT_EVENTS, WAIT_CONDITION,
    WAIT_CONDITION, WAIT_CONDITION, WAIT_CONDITION, WAIT_RECEIVE, WAIT_MEMORY,  WAIT_MEMORY, WAIT_JOIN};
enum {
    MESSAGE_QUEUE_TAG = 2
};

struct zephyr {
    struct member task[TASK_MEMBER_COUNT], mutex[MUTEX_MEMBER_COUNT], heap[HEAP_MEMBER_COUNT], used_messages;
    uint32_t first_task;
    struct static_object *threads, *heaps; /* the first only where there is no list */
    size_t thread_count, heap_count;
    uint32_t mutexes[MUTEX_LIMIT]; /* the static ones, and others that were waited for */
    size_t mutex_count;
    /* For some threads, the least urgent priority that was found not to be inherited. */
    struct own_priority {
        uint32_t task;
        int32_t priority;
    } own[KERNEL_TASK_LIMIT - 3];
};

static struct static_object *list_objects(struct kernel_image *image, const char *const *tags, size_t most,
                                          size_t *count)
{
    return kernel_image_list(image, STATIC_STRUCTS, tags, most, count);
}

static struct stack_area find_interrupt_stack(const struct kernel_image *image)
{
    const struct variable stacks = kernel_variable(image, "z_interrupt_stacks");
    const uint32_t size = kernel_constant(image, "CONFIG_ISR_STACK_SIZE");
    /* A guard may lie below it. */
    return size && size <= stacks.size && stacks.size < 2 * size
               ? (struct stack_area){stacks.address + stacks.size - size, size, .kind = FILL_VALUE,
                                     .fill = STACK_FILL}
               : (struct stack_area){0};
}

static void advise(const struct zephyr *kernel, struct kernel_advice *advice)
{
    if (!kernel->task[STACK].kind)
        *advice++ = (struct kernel_advice){
            "no-stack-info",
            "Stacks are not shown. Build with CONFIG_THREAD_STACK_INFO and CONFIG_INIT_STACKS."};
    if (kernel->heap_count && !kernel->heap[HEAP_FREE].kind)
        *advice++ = (struct kernel_advice){"no-heap-figures",
                                           "Heaps are not shown. Build with CONFIG_SYS_HEAP_RUNTIME_STATS."};
    if (kernel->task[SWITCH_HANDLE].kind)
        *advice = (struct kernel_advice){"no-backtraces",
                                         "Where threads wait is not shown. Build without CONFIG_USE_SWITCH."};
}

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    struct zephyr *kernel = state;
    if (!kernel_members(image, "k_thread", task_paths, TASK_MEMBER_COUNT, kernel->task) ||
        !kernel->task[STATE].kind)
        return false;
    kernel_members(image, "k_mutex", mutex_paths, MUTEX_MEMBER_COUNT, kernel->mutex);
    kernel_members(image, "z_heap", heap_paths, HEAP_MEMBER_COUNT, kernel->heap);
    kernel->used_messages = kernel_struct_member(image, "k_msgq", "used_msgs");
    kernel->first_task = kernel_address(image, "_kernel", "threads");
    if (!kernel->first_task)
        kernel->threads = list_objects(image, (const char *const[]){"k_thread", NULL}, KERNEL_TASK_LIMIT,
                                       &kernel->thread_count);
    kernel->heaps = list_objects(image, (const char *const[]){"k_heap", "sys_heap", NULL}, HEAPS_SHOWN,
                                 &kernel->heap_count);
    struct static_object *mutexes =
        list_objects(image, (const char *const[]){"k_mutex", NULL}, MUTEX_LIMIT / 2, &kernel->mutex_count);
    for (size_t i = 0; i < kernel->mutex_count; i++)
        kernel->mutexes[i] = mutexes[i].address;
    free(mutexes);
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .lower_is_urgent = true,
                                     .heap_count = kernel->heap[HEAP_FREE].kind ? kernel->heap_count : 0,
                                     .main_stack = find_interrupt_stack(image),
                                     .fills_each_or_none = true,
                                     .fill_option = "CONFIG_INIT_STACKS",
                                     .object_tags = object_tags};
    advise(kernel, traits->advice);
    return true;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct zephyr *kernel = state;
    candidates_add(candidates, view_word(view, kernel->first_task));
    for (size_t i = 0; i < kernel->thread_count; i++)
        candidates_add(candidates, kernel->threads[i].address);
}

/* A thread that was never made has no saved registers. */
static bool is_thread(const struct zephyr *kernel, const struct block *task)
{
    const struct member saved = kernel->task[kernel->task[SWITCH_HANDLE].kind ? SWITCH_HANDLE : SAVED_SP];
    return !(block_get(task, kernel->task[STATE]) & DUMMY) &&
           (kernel_is_ram(task->view.image, block_get(task, saved), 4) ||
            kernel_is_ram(task->view.image, block_get(task, kernel->task[STACK]), 4));
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct zephyr *kernel = state;
    reading->neighbours[0] = block_get(task, kernel->task[NEXT]);
    reading->stack.low = block_get(task, kernel->task[STACK]);
    return is_thread(kernel, task) ? VERDICT_READ : VERDICT_ABSENT;
}

static bool read_mutex(const struct zephyr *kernel, struct kernel_view view, uint32_t address,
                       struct block *mutex)
{
    return kernel->mutex[OWNER].kind &&
           block_read(mutex, view, address, members_end(kernel->mutex, MUTEX_MEMBER_COUNT));
}

/* For an object on a heap or a stack. No other kind has a thread, a count and a priority after its queue. */
static bool looks_like_a_mutex(const struct zephyr *kernel, const struct block *mutex)
{
    const int32_t priority = (int32_t)block_get(mutex, kernel->mutex[OWNERS_PRIORITY]);
    struct block owner;
    return block_get(mutex, kernel->mutex[LOCK_COUNT]) - 1 < DEEPEST_LOCK && priority == (int8_t)priority &&
           block_read(&owner, mutex->view, block_get(mutex, kernel->mutex[OWNER]),
                      members_end(kernel->task, TASK_MEMBER_COUNT)) &&
           is_thread(kernel, &owner);
}

static void remember_mutex(struct zephyr *kernel, uint32_t address)
{
    for (size_t i = 0; i < kernel->mutex_count; i++)
        if (kernel->mutexes[i] == address)
            return;
    if (kernel->mutex_count < MUTEX_LIMIT)
        kernel->mutexes[kernel->mutex_count++] = address;
}

static void read_wait(struct zephyr *kernel, struct kernel_view view, uint32_t queue,
                      struct task_status *status)
{
    struct static_object object;
    struct block mutex;
    const bool is_static = kernel_image_find(view.image, queue, object_tags, &object);
    status->object = is_static ? object.address : queue;
    status->wait = is_static ? object_waits[object.tag] : WAIT_CONDITION;
    if (is_static && object.tag == MESSAGE_QUEUE_TAG &&
        view_member(view, object.address, kernel->used_messages))
        status->wait = WAIT_SEND;
    if ((is_static && status->wait != WAIT_MUTEX) || !read_mutex(kernel, view, queue, &mutex) ||
        (!is_static && !looks_like_a_mutex(kernel, &mutex)))
        return;
    status->wait = WAIT_MUTEX;
    status->owner = block_get(&mutex, kernel->mutex[OWNER]);
    remember_mutex(kernel, queue);
}

/* Only the mutexes that a thread holds keep its own priority. They are searched if it may have been raised.
 */
static void find_base_priority(struct zephyr *kernel, const struct block *task, struct task_status *status)
{
    struct own_priority *own = &kernel->own[task->address / 4 % COUNT_OF(kernel->own)];
    const bool is_known = own->task == task->address;
    bool holds_one = false;
    status->base_priority = status->priority;
    for (size_t i = 0; i < kernel->mutex_count && !(is_known && own->priority == status->priority); i++) {
        struct block mutex;
        if (!read_mutex(kernel, task->view, kernel->mutexes[i], &mutex))
            return;
        if (block_get(&mutex, kernel->mutex[OWNER]) != task->address)
            continue;
        holds_one = true;
        status->base_priority =
            MAX_OF(status->base_priority, (int32_t)block_get(&mutex, kernel->mutex[OWNERS_PRIORITY]));
    }
    if (is_known && status->base_priority < own->priority && !holds_one)
        return;
    if (!is_known || status->base_priority > own->priority)
        *own = (struct own_priority){task->address, status->base_priority};
    status->flags |= STATUS_HAS_BASE_PRIORITY;
}

static struct saved_context find_context(const struct zephyr *kernel, const struct block *task)
{
    static const struct context_layout layout = {NOT_SAVED, NOT_SAVED, .frame = 0};
    struct saved_context context = {block_get(task, kernel->task[SAVED_SP]), &layout, 1,
                                    .exc_return = block_get(task, kernel->task[EXC_RETURN]),
                                    .has_registers = kernel->task[SAVED_R4].kind};
    if (!kernel->task[EXC_RETURN].kind && block_get(task, kernel->task[MODE]) & MODE_HAS_FPU)
        context.exc_return = EXC_RETURN_WITH_FPU;
    for (uint32_t i = 0; i < CALLEE_SAVED_COUNT; i++)
        context.registers[i] = block_get(task, element_of(kernel->task[SAVED_R4], i));
    return context;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    struct zephyr *kernel = state;
    struct task_status *status = &reading->status;
    const uint32_t bits = block_get(task, kernel->task[STATE]),
                   queue = block_get(task, kernel->task[WAIT_QUEUE]);
    const uint32_t halts = bits & (SLEEPING | SUSPENDED);
    const bool has_timeout = block_get(task, kernel->task[TIMEOUT]);
    if (bits & DEAD) {
        status->state = TASK_ENDED;
    } else if (bits & PENDING && !halts) {
        status_set_wait(status, WAIT_CONDITION, 0, has_timeout);
        if (!queue)
            return VERDICT_UNSETTLED;
        read_wait(kernel, task->view, queue, status);
    } else if (!halts) {
        status->state = TASK_READY;
    } else {
        const bool sleeps = has_timeout && halts != (SLEEPING | SUSPENDED) && !(bits & PENDING);
        status->state = sleeps ? TASK_SLEEPING : TASK_SUSPENDED;
        reading->rests_on_absence = !sleeps;
    }
    find_base_priority(kernel, task, status);
    reading->stack = (struct stack_area){reading->stack.low, block_get(task, kernel->task[STACK_SIZE]),
                                         .kind = FILL_VALUE, .fill = STACK_FILL, .guard = STACK_SENTINEL};
    if (!kernel->task[SWITCH_HANDLE].kind)
        *context = find_context(kernel, task);
    return VERDICT_READ;
}

/* Its variable starts with the address of its header. The C library's heap lies after the last section. */
static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct zephyr *kernel = state;
    const uint32_t address = view_word(view, kernel->heaps[index].address);
    const uint32_t size = members_end(kernel->heap, HEAP_MEMBER_COUNT);
    struct block heap;
    kernel_add_ram(view.image, address, size);
    if (!block_read(&heap, view, address, size))
        return VERDICT_ABSENT;
    const uint32_t used = block_get(&heap, kernel->heap[HEAP_USED]);
    heap_set_use(reading, block_get(&heap, kernel->heap[HEAP_FREE]) + used, used,
                 block_get(&heap, kernel->heap[HEAP_MOST_USED]));
    text_copy(reading->status.name, sizeof reading->status.name, kernel->heaps[index].name);
    return VERDICT_READ;
}

static void close_kernel(void *state)
{
    struct zephyr *kernel = state;
    free(kernel->threads);
    free(kernel->heaps);
}

const struct kernel_type zephyr_kernel = {
    sizeof(struct zephyr), open_kernel, list_tasks, identify, read_task, NULL, read_heap, close_kernel,
};
