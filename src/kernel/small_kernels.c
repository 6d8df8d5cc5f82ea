/*
 * The kernels whose states and stacks a row can describe: embOS, uC/OS-II and III, RT-Thread, RIOT and RTX4.
 * Each row has the names of the members, and a function for what the state means.
 */
#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/kernel/kernel_type.h"

enum task_member {
    NEXT,
    STATE,
    SAVED_SP,
    STACK,
    STACK_SIZE,
    BASE_PRIORITY,
    OBJECT,
    TIMEOUT,
    WAIT_KIND,
    OPTIONS,
    KIND,
    TASK_MEMBER_COUNT
};

struct small_kernel;

struct description {
    const char *tag; /* of the control block */
    const char *paths[TASK_MEMBER_COUNT];
    /* The variable that has the first task or all of them, and the way to the first within it. */
    const char *list, *list_path;
    const char *link;                                       /* the member that NEXT points to, if any */
    const char *object_tag, *owner_path, *object_name_path; /* of a mutex */
    uint32_t size_unit;                                     /* bytes in a unit of STACK_SIZE */
    enum fill_kind fill_kind;
    uint32_t fill, guard;
    const char *fill_option;
    bool lower_is_urgent;
    struct context_layout layouts[3]; /* up to the first with no frame */
    /* Sets the state, and mends the stack. VERDICT_ABSENT if the block is no task's. */
    enum verdict (*interpret)(const struct small_kernel *kernel, const struct block *task,
                              struct task_reading *reading);
};

struct small_kernel {
    const struct description *row;
    struct member task[TASK_MEMBER_COUNT], owner, object_name;
    struct variable list;
    uint32_t link_offset;
    uint32_t idle_task, default_stack_size; /* RTX4's */
    bool is_new;                            /* RT-Thread 5 */
    const char *object_tags[2];
};

static uint32_t get(const struct small_kernel *kernel, const struct block *task, enum task_member member)
{
    return block_get(task, kernel->task[member]);
}

/* Bits 1 and 0 count suspensions, bit 2 is a timeout, and the rest is the cause of a wait. */
static enum verdict interpret_embos(const struct small_kernel *kernel, const struct block *task,
                                    struct task_reading *reading)
{
    static const enum wait_kind waits[] = {WAIT_UNKNOWN,   WAIT_NOTIFICATION, WAIT_MUTEX,   WAIT_UNKNOWN,
                                           WAIT_SEMAPHORE, WAIT_MEMORY,       WAIT_RECEIVE, WAIT_SEND,
                                           WAIT_RECEIVE,   WAIT_EVENTS,       WAIT_SEND};
    const uint32_t bits = get(kernel, task, STATE), cause = bits >> 3;
    if (cause >= COUNT_OF(waits) || !get(kernel, task, SAVED_SP))
        return VERDICT_ABSENT;
    reading->status.state = bits & 3 ? TASK_SUSPENDED : bits ? TASK_SLEEPING : TASK_READY;
    if (cause && !(bits & 3))
        status_set_wait(&reading->status, waits[cause], 0, bits & 4);
    return VERDICT_READ;
}

/* Only a stack that was cleared has a mark. */
static void check_ucos_stack(const struct small_kernel *kernel, const struct block *task,
                             struct stack_area *stack)
{
    enum {
        STACK_IS_CLEARED = 2
    };
    if (!(get(kernel, task, OPTIONS) & STACK_IS_CLEARED))
        stack->kind = FILL_NONE;
}

static enum verdict interpret_ucos_2(const struct small_kernel *kernel, const struct block *task,
                                     struct task_reading *reading)
{
    static const enum wait_kind waits[] = {WAIT_SEMAPHORE, WAIT_RECEIVE, WAIT_RECEIVE,
                                           WAIT_UNKNOWN,   WAIT_MUTEX,   WAIT_EVENTS};
    enum {
        SUSPENDED = 8
    };
    const uint32_t bits = get(kernel, task, STATE), ticks = get(kernel, task, TIMEOUT);
    /* A table by priority has each task that has not been deleted. */
    if (view_word(task->view, kernel->list.address + 4 * (uint32_t)reading->status.priority) != task->address)
        return VERDICT_ABSENT;
    reading->status.state = bits & SUSPENDED ? TASK_SUSPENDED : ticks ? TASK_SLEEPING : TASK_READY;
    for (size_t bit = 0; bit < COUNT_OF(waits) && !(bits & SUSPENDED); bit++)
        if (bits >> bit & 1)
            status_set_wait(&reading->status, waits[bit], get(kernel, task, OBJECT), ticks);
    check_ucos_stack(kernel, task, &reading->stack);
    return VERDICT_READ;
}

static enum verdict interpret_ucos_3(const struct small_kernel *kernel, const struct block *task,
                                     struct task_reading *reading)
{
    static const enum wait_kind waits[] = {WAIT_UNKNOWN, WAIT_EVENTS,  WAIT_RECEIVE,   WAIT_CONDITION,
                                           WAIT_MUTEX,   WAIT_RECEIVE, WAIT_SEMAPHORE, WAIT_NOTIFICATION};
    enum {
        DELAYED = 1,
        PENDING = 2,
        SUSPENDED = 4
    };
    const uint32_t bits = get(kernel, task, STATE), cause = get(kernel, task, WAIT_KIND);
    if (bits >= 2 * SUSPENDED || cause >= COUNT_OF(waits) || !get(kernel, task, SAVED_SP))
        return VERDICT_ABSENT;
    reading->status.state = bits & SUSPENDED ? TASK_SUSPENDED : bits ? TASK_SLEEPING : TASK_READY;
    if (bits & PENDING && !(bits & SUSPENDED))
        status_set_wait(&reading->status, waits[cause], get(kernel, task, OBJECT), bits & DELAYED);
    check_ucos_stack(kernel, task, &reading->stack);
    return VERDICT_READ;
}

/* Every wait is a suspension. One for an object puts the thread in that object's list. */
static enum verdict interpret_rt_thread(const struct small_kernel *kernel, const struct block *task,
                                        struct task_reading *reading)
{
    static const enum task_state states[2][8] = {
        {TASK_SUSPENDED, TASK_READY, TASK_BLOCKED, TASK_READY, TASK_ENDED},
        {TASK_SUSPENDED, TASK_ENDED, TASK_READY, TASK_READY, TASK_BLOCKED, 0, TASK_BLOCKED, TASK_BLOCKED}};
    enum {
        THREAD = 1,
        IS_STATIC = 0x80
    };
    const bool has_timeout = get(kernel, task, TIMEOUT) & 1;
    struct task_status *status = &reading->status;
    if ((get(kernel, task, KIND) | IS_STATIC) != (THREAD | IS_STATIC))
        return VERDICT_ABSENT;
    status->state = states[kernel->is_new][get(kernel, task, STATE) % 8];
    if (status->state != TASK_BLOCKED)
        return status->state ? VERDICT_READ : VERDICT_UNSETTLED;
    reading->rests_on_absence = get(kernel, task, OBJECT) == task->address + kernel->task[OBJECT].offset;
    if (reading->rests_on_absence)
        status->state = has_timeout ? TASK_SLEEPING : TASK_SUSPENDED;
    else
        status_set_wait(status, WAIT_UNKNOWN, 0, has_timeout);
    return VERDICT_READ;
}

/* A thread lies at the top of its stack. A timer's sleep is a wait for a mutex. */
static enum verdict interpret_riot(const struct small_kernel *kernel, const struct block *task,
                                   struct task_reading *reading)
{
    static const struct state_meaning meanings[] = {
        {TASK_ENDED, WAIT_UNKNOWN},     {TASK_ENDED, WAIT_UNKNOWN},        {TASK_SUSPENDED, WAIT_UNKNOWN},
        {TASK_BLOCKED, WAIT_MUTEX},     {TASK_BLOCKED, WAIT_RECEIVE},      {TASK_BLOCKED, WAIT_SEND},
        {TASK_BLOCKED, WAIT_RECEIVE},   {TASK_BLOCKED, WAIT_NOTIFICATION}, {TASK_BLOCKED, WAIT_NOTIFICATION},
        {TASK_BLOCKED, WAIT_CONDITION}, {TASK_BLOCKED, WAIT_CONDITION},    {TASK_READY, WAIT_UNKNOWN},
        {TASK_READY, WAIT_UNKNOWN}};
    if (view_word(task->view, kernel->list.address + 4 * get(kernel, task, KIND)) != task->address ||
        !status_set_state(&reading->status, meanings, COUNT_OF(meanings), get(kernel, task, STATE)))
        return VERDICT_ABSENT;
    reading->status.flags |= reading->status.state == TASK_BLOCKED ? STATUS_TIMEOUT_IS_UNKNOWN : 0;
    reading->stack.size = reading->stack.low ? task->address - reading->stack.low : 0;
    return VERDICT_READ;
}

static enum verdict interpret_rtx4(const struct small_kernel *kernel, const struct block *task,
                                   struct task_reading *reading)
{
    static const struct state_meaning meanings[] = {
        {TASK_UNKNOWN, WAIT_UNKNOWN},      {TASK_READY, WAIT_UNKNOWN},     {TASK_READY, WAIT_UNKNOWN},
        {TASK_SLEEPING, WAIT_UNKNOWN},     {TASK_SLEEPING, WAIT_UNKNOWN},  {TASK_BLOCKED, WAIT_NOTIFICATION},
        {TASK_BLOCKED, WAIT_NOTIFICATION}, {TASK_BLOCKED, WAIT_SEMAPHORE}, {TASK_BLOCKED, WAIT_CONDITION},
        {TASK_BLOCKED, WAIT_MUTEX}};
    if (get(kernel, task, KIND) ||
        !status_set_state(&reading->status, meanings, COUNT_OF(meanings), get(kernel, task, STATE)))
        return VERDICT_ABSENT;
    if (reading->status.state == TASK_BLOCKED && get(kernel, task, TIMEOUT))
        reading->status.flags |= STATUS_HAS_TIMEOUT;
    reading->stack.size = reading->stack.size ? reading->stack.size : kernel->default_stack_size;
    return VERDICT_READ;
}

/* clang-format off */
#define UCOS_LAYOUTS {{0, 8, 9, .fpu = FPU_BEFORE_FRAME}, {0, NOT_SAVED, .frame = 8}}
#define RT_THREAD_5(member) "sched_thread_ctx." member

static const struct description rows[] = {
    {"OS_TASK_STRUCT", {"pNext", "Stat", "pStack", "pStackBase|pStackBot", "StackSize", "BasePrio"},
     "OS_Global", "pTask", .size_unit = 1, FILL_VALUE, 0xcdcdcdcd,
     .fill_option = "a library that checks stacks", .interpret = interpret_embos},
    {"os_tcb", {"OSTCBNext", "OSTCBStat", "OSTCBStkPtr", "OSTCBStkBottom", "OSTCBStkSize",
                [OBJECT] = "OSTCBEventPtr", "OSTCBDly", [OPTIONS] = "OSTCBOpt"},
     "OSTCBPrioTbl", .object_tag = "os_event", "OSEventPtr", "OSEventName", 4, FILL_VALUE,
     .fill_option = "OS_TASK_OPT_STK_CLR given to OSTaskCreateExt()", .lower_is_urgent = true, UCOS_LAYOUTS,
     interpret_ucos_2},
    {"os_tcb", {"DbgNextPtr", "TaskState", "StkPtr", "StkBasePtr", "StkSize", "BasePrio", "PendObjPtr",
                [WAIT_KIND] = "PendOn", "Opt"},
     "OSTaskDbgListPtr", .object_tag = "os_mutex", "OwnerTCBPtr", "NamePtr", 4, FILL_VALUE,
     .fill_option = "OS_OPT_TASK_STK_CLR given to OSTaskCreate()", .lower_is_urgent = true, UCOS_LAYOUTS,
     interpret_ucos_3},
    {"rt_thread", {"list.next|parent.list.next", ("stat|" RT_THREAD_5("stat")), "sp", "stack_addr", "stack_size",
                   [OBJECT] = ("tlist.next|" RT_THREAD_5("thread_list_node.next")), "thread_timer.parent.flag",
                   [KIND] = "type|parent.type"},
     "_object_container|rt_object_container", "object_list.next", "list|parent.list",
     .size_unit = 1, FILL_VALUE, 0x23232323, .lower_is_urgent = true,
     {{0, NOT_SAVED, .frame = 8}, {1, NOT_SAVED, .frame = 9}}, interpret_rt_thread},
    {"_thread", {NULL, "status", "sp", "stack_start", [KIND] = "pid"},
     "sched_threads", .fill_kind = FILL_OWN_ADDRESS, .fill_option = "DEVELHELP", .lower_is_urgent = true,
     {{NOT_SAVED, 8, 9, .fpu = FPU_BEFORE_FRAME}}, interpret_riot},
    {"OS_TCB", {NULL, "state", "tsk_stack", "stack", "priv_stack", "prio_base", [TIMEOUT] = "p_blnk",
                [KIND] = "cb_type"},
     "os_active_TCB", .size_unit = 1, FILL_VALUE, 0xcccccccc, 0xe25a2ea5, "OS_STKINIT set to 1",
     .layouts = {{0, NOT_SAVED, .frame = 8}}, interpret_rtx4},
};
/* clang-format on */

static bool open_row(struct small_kernel *kernel, struct kernel_image *image, const struct description *row)
{
    *kernel = (struct small_kernel){row, .list = kernel_variable(image, row->list),
                                    .object_tags = {row->object_tag}};
    if (!kernel->list.address ||
        !kernel_members(image, row->tag, row->paths, TASK_MEMBER_COUNT, kernel->task))
        return false;
    kernel->link_offset = kernel_member(image, row->link).offset;
    kernel->is_new = kernel_member(image, "parent").kind ||
                     firmware_symbol(image->firmware, "rt_thread_suspend_with_flag", &(uint32_t){0});
    kernel->owner = kernel_struct_member(image, row->object_tag, row->owner_path);
    kernel->object_name = kernel_struct_member(image, row->object_tag, row->object_name_path);
    if (row->list_path)
        kernel->list = (struct variable){kernel_address(image, row->list, row->list_path), 4, NULL};
    return kernel->task[STATE].kind;
}

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    struct small_kernel *kernel = state;
    const struct description *row = rows;
    while (!open_row(kernel, image, row))
        if (++row == rows + COUNT_OF(rows))
            return false;
    const struct variable stack_info = kernel_variable(image, "os_stackinfo");
    kernel->idle_task = kernel_variable(image, "os_idle_TCB").address;
    kernel->default_stack_size =
        stack_info.initial && stack_info.size == 4 ? load_le16(stack_info.initial) : 0;
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .lower_is_urgent = row->lower_is_urgent,
                                     .fill_option = row->fill_option,
                                     .object_tags = row->object_tag ? kernel->object_tags : NULL};
    return true;
}

/* 0 for the list's own link. */
static uint32_t task_of_link(const struct small_kernel *kernel, uint32_t link)
{
    return link && link != kernel->list.address ? link - kernel->link_offset : 0;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct small_kernel *kernel = state;
    uint32_t links[KERNEL_TASK_LIMIT];
    const size_t count = MIN_OF(kernel->list.size / 4, KERNEL_TASK_LIMIT);
    view_words(view, kernel->list.address, links, count);
    for (size_t i = 0; i < count; i++)
        candidates_add(candidates, task_of_link(kernel, links[i]));
    candidates_add(candidates, kernel->idle_task);
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    const struct small_kernel *kernel = state;
    const struct description *row = kernel->row;
    reading->stack =
        (struct stack_area){get(kernel, task, STACK), get(kernel, task, STACK_SIZE) * row->size_unit,
                            .kind = row->fill_kind, .fill = row->fill, .guard = row->guard};
    const enum verdict verdict = row->interpret(kernel, task, reading);
    if (reading->status.wait == WAIT_MUTEX)
        reading->status.owner = view_member(task->view, reading->status.object, kernel->owner);
    status_set_base_priority(&reading->status, task, kernel->task[BASE_PRIORITY]);
    *context = (struct saved_context){get(kernel, task, SAVED_SP), .layouts = row->layouts};
    while (context->layout_count < COUNT_OF(row->layouts) && row->layouts[context->layout_count].frame)
        context->layout_count++;
    return verdict;
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct small_kernel *kernel = state;
    struct task_reading whole = *reading;
    reading->neighbours[0] = task_of_link(kernel, get(kernel, task, NEXT));
    reading->stack.low = get(kernel, task, STACK);
    return kernel->row->interpret(kernel, task, &whole) == VERDICT_ABSENT ? VERDICT_ABSENT : VERDICT_READ;
}

/* Each kind of object has its name in the same place. */
static void name_object(void *state, struct kernel_view view, struct task_status *status)
{
    const struct small_kernel *kernel = state;
    view_name(view, view_member(view, status->object, kernel->object_name), status->object_name);
}

const struct kernel_type small_kernel = {
    sizeof(struct small_kernel), open_kernel, list_tasks, identify, read_task, .name_object = name_object,
};
