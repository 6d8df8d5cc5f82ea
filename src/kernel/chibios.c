/* ChibiOS/RT 3 to 8. Its threads are in a ring, the registry. */
#include "probe/base/memory.h"
#include "src/kernel/kernel_type.h"

#define STACK_FILL 0x55555555U

enum {
    QUEUED = 4,
    HIGHEST_PRIORITY = 255,
    HEAP_PAGE = 8, /* bytes; a block's header has one */
    FREE_BLOCK_LIMIT = 256,
};

enum task_member {
    QUEUE_NEXT,
    QUEUE_PREVIOUS,
    NEXT,
    PREVIOUS,
    SAVED_SP,
    EXC_RETURN,
    STACK,
    STACK_END,
    STATE,
    OBJECT,
    BASE_PRIORITY,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {
    [QUEUE_NEXT] = "hdr.queue.next|queue.next|p_next",
    [QUEUE_PREVIOUS] = "hdr.queue.prev|queue.prev|p_prev",
    [NEXT] = "rqueue.next|newer|p_newer",
    [PREVIOUS] = "rqueue.prev|older|p_older",
    [SAVED_SP] = "ctx.sp|p_ctx.r13",
    [EXC_RETURN] = "ctx.regs.lr_exc",
    [STACK] = "wabase|stklimit|p_stklimit",
    [STACK_END] = "waend",
    [STATE] = "state|p_state",
    [OBJECT] = "u.wtobjp|p_u.wtobjp",
    [BASE_PRIORITY] = "realprio|p_realprio",
};

struct chibios {
    struct member task[TASK_MEMBER_COUNT], owner;
    uint32_t link_offset; /* in a thread, of what its neighbours point to */
    uint32_t head_count, first_links[SMP_CORE_LIMIT], rings[SMP_CORE_LIMIT];
    struct stack_area first_stack; /* of main() */
    struct context_layout layout;
    struct {
        uint32_t low, top; /* the addresses of the core allocator's pointers */
        uint32_t size, first_free;
    } heap;
};

static void find_registries(struct chibios *kernel, const struct kernel_image *image)
{
    static const char *const holders[] = {"ch_system", "ch0", "ch1", "ch"};
    for (size_t i = 0; i < COUNT_OF(holders) && kernel->head_count < SMP_CORE_LIMIT; i++) {
        const uint32_t link =
            kernel_address(image, holders[i], "reglist.queue.next|rlist.newer|rlist.r_newer");
        if (!link)
            continue;
        kernel->first_links[kernel->head_count] = link;
        kernel->rings[kernel->head_count++] = link - kernel->task[NEXT].offset;
    }
}

/* Most ports switch in a function call. The others do it in an exception, and keep the rest in the thread. */
static struct context_layout find_layout(const struct chibios *kernel, const struct kernel_image *image)
{
    if (kernel->task[EXC_RETURN].kind || !kernel_select(image, LAYOUT_STRUCT, "port_intctx"))
        return (struct context_layout){NOT_SAVED, NOT_SAVED, .frame = 0};
    const uint32_t r4 = kernel_member(image, "r4").offset / 4, r8 = kernel_member(image, "r8").offset / 4;
    return (struct context_layout){r8 == r4 + 4 ? (uint8_t)r4 : NOT_SAVED, NOT_SAVED,
                                   (uint8_t)(kernel_member(image, "lr").offset / 4), .is_call = true};
}

static void find_heap(struct chibios *kernel, struct kernel_image *image)
{
    const uint32_t base = kernel_variable(image, "__heap_base__").address;
    kernel->heap.low = kernel_address(image, "ch_memcore", "basemem|nextmem");
    kernel->heap.top = kernel_address(image, "ch_memcore", "topmem|endmem");
    kernel->heap.first_free = kernel_address(image, "default_heap", "header.free.next");
    kernel->heap.size = kernel_variable(image, "static_heap|buffer").size;
    if (!kernel->heap.size && base)
        kernel->heap.size = kernel_variable(image, "__heap_end__").address - base;
    kernel_add_ram(image, base, kernel->heap.size);
}

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    static const char *const tags[] = {"ch_mutex", "ch_semaphore", "condition_variable", NULL};
    struct chibios *kernel = state;
    kernel_members(image, "ch_thread", task_paths, TASK_MEMBER_COUNT, kernel->task);
    kernel->link_offset = kernel_struct_member(image, "ch_thread", "rqueue").offset;
    kernel->owner = kernel_struct_member(image, "ch_mutex", "owner|m_owner");
    kernel->layout = find_layout(kernel, image);
    kernel->first_stack.low = kernel_variable(image, "__main_thread_stack_base__").address;
    kernel->first_stack.size =
        kernel_variable(image, "__main_thread_stack_end__").address - kernel->first_stack.low;
    find_registries(kernel, image);
    find_heap(kernel, image);
    *traits = (struct kernel_traits){.block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
                                     .heap_count = kernel->heap.low && kernel->heap.top,
                                     .fill_option = "CH_DBG_FILL_THREADS set to TRUE",
                                     .size_option = "CH_DBG_ENABLE_STACK_CHECK set to TRUE",
                                     .object_tags = tags};
    if (!kernel->head_count)
        traits->advice[0] = (struct kernel_advice){
            "no-task-list",
            "Threads that never run are not shown. Build with CH_CFG_USE_REGISTRY set to TRUE."};
    return kernel->task[STATE].kind && kernel->task[SAVED_SP].kind;
}

/* 0 for the registry's own link. */
static uint32_t thread_of_link(const struct chibios *kernel, uint32_t link)
{
    for (size_t i = 0; i < kernel->head_count; i++)
        if (link - kernel->link_offset == kernel->rings[i])
            return 0;
    return link ? link - kernel->link_offset : 0;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct chibios *kernel = state;
    for (size_t i = 0; i < kernel->head_count; i++)
        candidates_add(candidates, thread_of_link(kernel, view_word(view, kernel->first_links[i])));
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct chibios *kernel = state;
    const uint32_t next = block_get(task, kernel->task[NEXT]);
    reading->neighbours[0] = thread_of_link(kernel, next);
    reading->neighbours[1] = thread_of_link(kernel, block_get(task, kernel->task[PREVIOUS]));
    reading->stack.low = block_get(task, kernel->task[STACK]);
    return reading->status.priority > 0 && reading->status.priority <= HIGHEST_PRIORITY &&
                   (!kernel->head_count ||
                    view_member(task->view, next - kernel->link_offset, kernel->task[PREVIOUS]) ==
                        task->address + kernel->link_offset)
               ? VERDICT_READ
               : VERDICT_ABSENT;
}

/* A thread mostly lies at the top of its own working area. Before version 4 it lay at the bottom. */
static void find_stack(const struct chibios *kernel, const struct block *task, struct stack_area *stack)
{
    const uint32_t saved = block_get(task, kernel->task[SAVED_SP]);
    uint32_t end = block_get(task, kernel->task[STACK_END]), start;
    if ((stack->low ? stack->low : saved) - kernel->first_stack.low < kernel->first_stack.size) {
        stack->low = kernel->first_stack.low;
        end = stack->low + kernel->first_stack.size;
    } else if (stack->low && stack->low < task->address && (!end || task->address < end)) {
        end = task->address;
    } else if (!end && (end = kernel_image_array(task->view.image, task->address, &start))) {
        stack->low = stack->low ? stack->low : start;
        end = stack->low < task->address ? task->address : start + end;
    }
    stack->size = end > stack->low && stack->low ? end - stack->low : 0;
    stack->kind = FILL_VALUE;
    stack->fill = STACK_FILL;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    /* 3 is a wait for a driver or another thread, through a reference. */
    static const struct state_meaning meanings[] = {
        {TASK_READY, WAIT_UNKNOWN},        {TASK_READY, WAIT_UNKNOWN},     {TASK_SUSPENDED, WAIT_UNKNOWN},
        {TASK_BLOCKED, WAIT_NOTIFICATION}, {TASK_BLOCKED, WAIT_CONDITION}, {TASK_BLOCKED, WAIT_SEMAPHORE},
        {TASK_BLOCKED, WAIT_MUTEX},        {TASK_BLOCKED, WAIT_CONDITION}, {TASK_SLEEPING, WAIT_UNKNOWN},
        {TASK_BLOCKED, WAIT_JOIN},         {TASK_BLOCKED, WAIT_EVENTS},    {TASK_BLOCKED, WAIT_EVENTS},
        {TASK_BLOCKED, WAIT_SEND},         {TASK_BLOCKED, WAIT_SEND},      {TASK_BLOCKED, WAIT_RECEIVE},
        {TASK_ENDED, WAIT_UNKNOWN}};
    const struct chibios *kernel = state;
    struct task_status *status = &reading->status;
    const uint32_t code = block_get(task, kernel->task[STATE]),
                   next = block_get(task, kernel->task[QUEUE_NEXT]);
    if (!status_set_state(status, meanings, COUNT_OF(meanings), code))
        return VERDICT_UNSETTLED;
    /* A queue is known only by its only waiter, whose neighbour it is on both sides. */
    if (code == QUEUED)
        status->object = next == block_get(task, kernel->task[QUEUE_PREVIOUS]) ? next : 0;
    else if (status->wait == WAIT_NOTIFICATION || status->wait == WAIT_SEMAPHORE ||
             status->wait == WAIT_MUTEX || status->wait == WAIT_CONDITION)
        status->object = block_get(task, kernel->task[OBJECT]);
    if (status->wait == WAIT_MUTEX)
        status->owner = view_member(task->view, status->object, kernel->owner);
    else if (status->state == TASK_BLOCKED)
        status->flags |= STATUS_TIMEOUT_IS_UNKNOWN; /* it is a timer among the thread's locals */
    status_set_base_priority(status, task, kernel->task[BASE_PRIORITY]);
    find_stack(kernel, task, &reading->stack);
    *context = (struct saved_context){block_get(task, kernel->task[SAVED_SP]), &kernel->layout, 1,
                                      .exc_return = block_get(task, kernel->task[EXC_RETURN])};
    return VERDICT_READ;
}

/* Free are what the core allocator has left, and the blocks that the default heap has got back. */
static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct chibios *kernel = state;
    const uint32_t low = view_word(view, kernel->heap.low), top = view_word(view, kernel->heap.top);
    struct heap_status *status = &reading->status;
    (void)index;
    if (!low || top < low)
        return VERDICT_UNSETTLED;
    *status = (struct heap_status){
        .flags = kernel->heap.size ? HEAP_HAS_SIZE : 0, kernel->heap.size, top - low, .name = "ch_memcore"};
    uint32_t block = view_word(view, kernel->heap.first_free), header[2];
    for (size_t count = 0; block; count++, block = header[0]) {
        if (count == FREE_BLOCK_LIMIT || !view_words(view, block, header, 2) ||
            (header[0] && header[0] <= block))
            return VERDICT_UNSETTLED;
        status->free += (header[1] + 1) * HEAP_PAGE;
    }
    return VERDICT_READ;
}

const struct kernel_type chibios_kernel = {
    sizeof(struct chibios), open_kernel, list_tasks, identify, read_task, .read_heap = read_heap,
};
