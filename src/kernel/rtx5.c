/* Keil RTX5, from 5.3. Each object starts with a byte that tells its kind. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/kernel/kernel_type.h"

#define STACK_FILL 0xccccccccU
#define STACK_MAGIC 0xe25a2ea5U
#define WAIT_FOREVER UINT32_MAX

enum {
    THREAD_ID = 0xf1,
    BLOCKED = 3, /* in the low half of a state; the high half says on what */
    WAITER_LIMIT = 64,
    NAME_OFFSET = 4, /* in every kind of object */
};

enum task_member {
    ID,
    STATE,
    NEXT,
    PREVIOUS,
    DELAY_NEXT,
    DELAY_PREVIOUS,
    DELAY,
    BASE_PRIORITY,
    EXC_RETURN,
    STACK,
    STACK_SIZE,
    SAVED_SP,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {
    "id",    "state",         "thread_next", "thread_prev", "delay_next", "delay_prev",
    "delay", "priority_base", "stack_frame", "stack_mem",   "stack_size", "sp"};

static const char *const head_paths[] = {"thread.run.curr",   "thread.run.next",  "thread.ready.thread_list",
                                         "thread.delay_list", "thread.wait_list", "thread.terminate_list"};

static const struct {
    const char *path, *name;
} heaps[] = {{"mem.common", "RTX common"},
             {"mem.stack", "RTX stacks"},
             {"mem.mp_data", "RTX pools"},
             {"mem.mq_data", "RTX queues"}};

struct rtx5 {
    struct member task[TASK_MEMBER_COUNT], heads[COUNT_OF(head_paths)], owner;
    uint32_t info, heap_pointers[COUNT_OF(heaps)];
};

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    static const char *const tags[] = {"osRtxMutex_s", NULL};
    struct rtx5 *kernel = state;
    kernel_members(image, "osRtxThread_s", task_paths, TASK_MEMBER_COUNT, kernel->task);
    kernel->owner = kernel_struct_member(image, "osRtxMutex_s", "owner_thread");
    kernel->info = kernel_variable(image, "osRtxInfo").address;
    if (!kernel_select(image, LAYOUT_VARIABLE, "osRtxInfo"))
        return false;
    for (size_t i = 0; i < COUNT_OF(head_paths); i++)
        kernel->heads[i] = kernel_member(image, head_paths[i]);
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        kernel->heap_pointers[i] = kernel_address(image, "osRtxInfo", heaps[i].path);
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .heap_count = COUNT_OF(heaps),
                                     .fills_each_or_none = true,
                                     .fill_option = "OS_STACK_WATERMARK set to 1",
                                     .object_tags = tags};
    return kernel->task[ID].kind && kernel->task[STATE].kind;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct rtx5 *kernel = state;
    struct block info;
    block_read(&info, view, kernel->info, members_end(kernel->heads, COUNT_OF(head_paths)));
    for (size_t i = 0; i < COUNT_OF(head_paths); i++)
        candidates_add(candidates, block_get(&info, kernel->heads[i]));
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct rtx5 *kernel = state;
    reading->neighbours[0] = block_get(task, kernel->task[NEXT]);
    reading->neighbours[1] = block_get(task, kernel->task[DELAY_NEXT]);
    reading->neighbours[2] = block_get(task, kernel->task[DELAY_PREVIOUS]);
    reading->stack.low = block_get(task, kernel->task[STACK]);
    return block_get(task, kernel->task[ID]) == THREAD_ID ? VERDICT_READ : VERDICT_ABSENT;
}

/* An object heads the list of its waiters. 0 unless one of that kind does. */
static uint32_t find_object(const struct rtx5 *kernel, const struct block *task, uint32_t id)
{
    struct block link = *task;
    for (size_t i = 0; i < WAITER_LIMIT && block_get(&link, kernel->task[ID]) == THREAD_ID; i++)
        block_read(&link, task->view, block_get(&link, kernel->task[PREVIOUS]),
                   members_end(kernel->task, PREVIOUS + 1));
    return block_get(&link, kernel->task[ID]) == id ? link.address : 0;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    static const struct state_meaning meanings[] = {
        [1] = {TASK_READY, WAIT_UNKNOWN}, [2] = {TASK_READY, WAIT_UNKNOWN}, [4] = {TASK_ENDED, WAIT_UNKNOWN}};
    static const struct state_meaning waits[] = {
        {TASK_SUSPENDED, WAIT_UNKNOWN},    {TASK_SLEEPING, WAIT_UNKNOWN}, {TASK_BLOCKED, WAIT_JOIN},
        {TASK_BLOCKED, WAIT_NOTIFICATION}, {TASK_BLOCKED, WAIT_EVENTS},   {TASK_BLOCKED, WAIT_MUTEX},
        {TASK_BLOCKED, WAIT_SEMAPHORE},    {TASK_BLOCKED, WAIT_MEMORY},   {TASK_BLOCKED, WAIT_RECEIVE},
        {TASK_BLOCKED, WAIT_SEND}};
    static const uint8_t ids[WAIT_KIND_COUNT] = {
        [WAIT_EVENTS] = 0xf3, [WAIT_MUTEX] = 0xf5,   [WAIT_SEMAPHORE] = 0xf6,
        [WAIT_MEMORY] = 0xf7, [WAIT_RECEIVE] = 0xfa, [WAIT_SEND] = 0xfa};
    /* Versions and ports differ in whether the FPU's registers lie before r4 to r11, or after them. */
    static const struct context_layout layout = {NOT_SAVED, NOT_SAVED, 8, .fpu = FPU_BEFORE_FRAME};
    const struct rtx5 *kernel = state;
    struct task_status *status = &reading->status;
    const uint32_t code = block_get(task, kernel->task[STATE]);
    if (!(code % 16 == BLOCKED ? status_set_state(status, waits, COUNT_OF(waits), code / 16)
                               : status_set_state(status, meanings, COUNT_OF(meanings), code)))
        return VERDICT_UNSETTLED;
    if (status->state == TASK_BLOCKED)
        status_set_wait(status, status->wait,
                        ids[status->wait] ? find_object(kernel, task, ids[status->wait]) : 0,
                        block_get(task, kernel->task[DELAY]) != WAIT_FOREVER);
    if (ids[status->wait] && !status->object)
        return VERDICT_UNSETTLED;
    if (status->wait == WAIT_MUTEX)
        status->owner = view_member(task->view, status->object, kernel->owner);
    status_set_base_priority(status, task, kernel->task[BASE_PRIORITY]);
    reading->stack = (struct stack_area){reading->stack.low, block_get(task, kernel->task[STACK_SIZE]),
                                         .kind = FILL_VALUE, .fill = STACK_FILL, .guard = STACK_MAGIC};
    *context = (struct saved_context){block_get(task, kernel->task[SAVED_SP]), &layout, 1,
                                      .exc_return = block_get(task, kernel->task[EXC_RETURN])};
    return VERDICT_READ;
}

static void name_object(void *state, struct kernel_view view, struct task_status *status)
{
    (void)state;
    view_name(view, view_word(view, status->object + NAME_OFFSET), status->object_name);
}

/* A heap starts with its size and the bytes in use, and ends with the most that have been. */
static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct rtx5 *kernel = state;
    const uint32_t start = view_word(view, kernel->heap_pointers[index]);
    uint32_t head[2];
    if (!view_words(view, start, head, 2) || !head[0] ||
        (index && start == view_word(view, kernel->heap_pointers[0])))
        return VERDICT_ABSENT;
    heap_set_use(reading, head[0], head[1], view_word(view, start + head[0] - 4));
    text_copy(reading->status.name, sizeof reading->status.name, heaps[index].name);
    return VERDICT_READ;
}

const struct kernel_type rtx5_kernel = {
    sizeof(struct rtx5), open_kernel, list_tasks, identify, read_task, name_object, .read_heap = read_heap,
};
