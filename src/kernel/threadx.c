/* ThreadX 5 and 6. Its threads are in one ring, and so are its byte pools. */
#include "probe/base/memory.h"
#include "src/kernel/kernel_type.h"

#define THREAD_ID 0x54485244U
#define BYTE_POOL_ID 0x42595445U
#define STACK_FILL 0xefefefefU
#define WAIT_FOREVER UINT32_MAX

enum {
    POOL_LIMIT = 8,
    NAME_OFFSET = 4, /* in every kind of object */
};

enum task_member {
    ID,
    RUN_COUNT,
    SAVED_SP,
    STACK_START,
    STACK_END,
    STATE,
    IS_SUSPENDING,
    TICKS_LEFT,
    OBJECT,
    NEXT,
    PREVIOUS,
    BASE_PRIORITY,
    FILL,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {
    [ID] = "tx_thread_id",
    [RUN_COUNT] = "tx_thread_run_count",
    [SAVED_SP] = "tx_thread_stack_ptr",
    [STACK_START] = "tx_thread_stack_start",
    [STACK_END] = "tx_thread_stack_end",
    [STATE] = "tx_thread_state",
    [IS_SUSPENDING] = "tx_thread_suspending",
    [TICKS_LEFT] = "tx_thread_timer.tx_timer_internal_remaining_ticks",
    [OBJECT] = "tx_thread_suspend_control_block",
    [NEXT] = "tx_thread_created_next",
    [PREVIOUS] = "tx_thread_created_previous",
    [BASE_PRIORITY] = "tx_thread_user_priority",
    [FILL] = "tx_thread_stack_fill_value",
};

enum pool_member {
    POOL_ID,
    POOL_FREE,
    POOL_START,
    POOL_SIZE,
    POOL_NEXT,
    POOL_MEMBER_COUNT
};

static const char *const pool_paths[POOL_MEMBER_COUNT] = {"tx_byte_pool_id", "tx_byte_pool_available",
                                                          "tx_byte_pool_start", "tx_byte_pool_size",
                                                          "tx_byte_pool_created_next"};

struct threadx {
    struct member task[TASK_MEMBER_COUNT], pool[POOL_MEMBER_COUNT], owner, enqueued;
    uint32_t first_task, task_count, first_pool;
};

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    static const char *const tags[] = {"TX_MUTEX_STRUCT",
                                       "TX_SEMAPHORE_STRUCT",
                                       "TX_QUEUE_STRUCT",
                                       "TX_EVENT_FLAGS_GROUP_STRUCT",
                                       "TX_BLOCK_POOL_STRUCT",
                                       "TX_BYTE_POOL_STRUCT",
                                       NULL};
    struct threadx *kernel = state;
    kernel_members(image, "TX_THREAD_STRUCT", task_paths, TASK_MEMBER_COUNT, kernel->task);
    kernel->owner = kernel_struct_member(image, "TX_MUTEX_STRUCT", "tx_mutex_owner");
    kernel->enqueued = kernel_struct_member(image, "TX_QUEUE_STRUCT", "tx_queue_enqueued");
    kernel->first_task = kernel_variable(image, "_tx_thread_created_ptr").address;
    kernel->task_count = kernel_variable(image, "_tx_thread_created_count").address;
    if (kernel_members(image, "TX_BYTE_POOL_STRUCT", pool_paths, POOL_MEMBER_COUNT, kernel->pool))
        kernel->first_pool = kernel_variable(image, "_tx_byte_pool_created_ptr").address;
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .lower_is_urgent = true,
                                     .heap_count = kernel->first_pool ? POOL_LIMIT : 0,
                                     .fills_each_or_none = true,
                                     .fill_option = "TX_DISABLE_STACK_FILLING left undefined",
                                     .object_tags = tags};
    return kernel->first_task && kernel->task[ID].kind && kernel->task[STATE].kind;
}

/* Reads the pool after `pool`, or the first if its address is 0. False at the end of the ring. */
static bool next_pool(const struct threadx *kernel, struct kernel_view view, uint32_t first,
                      struct block *pool)
{
    const bool is_first = !pool->address;
    const uint32_t address = is_first ? first : block_get(pool, kernel->pool[POOL_NEXT]);
    return (is_first || address != first) &&
           block_read(pool, view, address, members_end(kernel->pool, POOL_MEMBER_COUNT)) &&
           block_get(pool, kernel->pool[POOL_ID]) == BYTE_POOL_ID;
}

/* Stacks often come from a pool in the RAM after the last section. */
static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct threadx *kernel = state;
    const uint32_t first = view_word(view, kernel->first_pool);
    struct block pool = {0};
    for (size_t i = 0; i < POOL_LIMIT && next_pool(kernel, view, first, &pool); i++)
        kernel_add_ram(view.image, block_get(&pool, kernel->pool[POOL_START]),
                       block_get(&pool, kernel->pool[POOL_SIZE]));
    candidates_add(candidates, view_word(view, kernel->first_task));
    candidates->expected = view_word(view, kernel->task_count);
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct threadx *kernel = state;
    reading->neighbours[0] = block_get(task, kernel->task[NEXT]);
    reading->neighbours[1] = block_get(task, kernel->task[PREVIOUS]);
    reading->stack.low = block_get(task, kernel->task[STACK_START]);
    return block_get(task, kernel->task[ID]) == THREAD_ID ? VERDICT_READ : VERDICT_ABSENT;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    /* 10 to 12 are the waits of drivers, FileX and NetX. */
    static const struct state_meaning meanings[] = {
        {TASK_READY, WAIT_UNKNOWN},     {TASK_ENDED, WAIT_UNKNOWN},     {TASK_ENDED, WAIT_UNKNOWN},
        {TASK_SUSPENDED, WAIT_UNKNOWN}, {TASK_SLEEPING, WAIT_UNKNOWN},  {TASK_BLOCKED, WAIT_RECEIVE},
        {TASK_BLOCKED, WAIT_SEMAPHORE}, {TASK_BLOCKED, WAIT_EVENTS},    {TASK_BLOCKED, WAIT_MEMORY},
        {TASK_BLOCKED, WAIT_MEMORY},    {TASK_BLOCKED, WAIT_CONDITION}, {TASK_BLOCKED, WAIT_CONDITION},
        {TASK_BLOCKED, WAIT_CONDITION}, {TASK_BLOCKED, WAIT_MUTEX}};
    /* The ports for Armv6-M save r4 to r11 in another order, which nothing tells. */
    static const struct context_layout layout = {NOT_SAVED, 0, 9, .fpu = FPU_BEFORE_FRAME};
    const struct threadx *kernel = state;
    struct task_status *status = &reading->status;
    if (block_get(task, kernel->task[IS_SUSPENDING]) ||
        !status_set_state(status, meanings, COUNT_OF(meanings), block_get(task, kernel->task[STATE])))
        return VERDICT_UNSETTLED;
    if (status->state == TASK_BLOCKED)
        status_set_wait(status, status->wait, block_get(task, kernel->task[OBJECT]),
                        block_get(task, kernel->task[TICKS_LEFT]) != WAIT_FOREVER);
    if (status->wait == WAIT_MUTEX)
        status->owner = view_member(task->view, status->object, kernel->owner);
    if (status->wait == WAIT_RECEIVE && view_member(task->view, status->object, kernel->enqueued))
        status->wait = WAIT_SEND;
    status_set_base_priority(status, task, kernel->task[BASE_PRIORITY]);
    reading->stack.size = block_get(task, kernel->task[STACK_END]) + 1 - reading->stack.low;
    reading->stack.kind = FILL_VALUE;
    reading->stack.fill = kernel->task[FILL].kind ? block_get(task, kernel->task[FILL]) : STACK_FILL;
    reading->activity = block_get(task, kernel->task[RUN_COUNT]);
    *context = (struct saved_context){block_get(task, kernel->task[SAVED_SP]), &layout, .layout_count = 1};
    return VERDICT_READ;
}

static void name_object(void *state, struct kernel_view view, struct task_status *status)
{
    (void)state;
    if (status->wait != WAIT_CONDITION)
        view_name(view, view_word(view, status->object + NAME_OFFSET), status->object_name);
}

static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct threadx *kernel = state;
    const uint32_t first = view_word(view, kernel->first_pool);
    struct block pool = {0};
    for (size_t i = 0; i <= index; i++)
        if (!next_pool(kernel, view, first, &pool))
            return VERDICT_ABSENT;
    reading->is_counted = true;
    reading->status.flags = HEAP_HAS_SIZE;
    reading->status.size = block_get(&pool, kernel->pool[POOL_SIZE]);
    reading->status.free = block_get(&pool, kernel->pool[POOL_FREE]);
    view_name(view, pool.words[NAME_OFFSET / 4], reading->status.name);
    return VERDICT_READ;
}

const struct kernel_type threadx_kernel = {
    sizeof(struct threadx), open_kernel, list_tasks, identify, read_task, name_object, .read_heap = read_heap,
};
