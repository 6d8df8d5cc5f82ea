/* NuttX, from 11. Its tasks are in a table by their numbers, and that and they lie in its heap. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/kernel/kernel_type.h"

#define STACK_FILL 0xdeadbeefU
#define HOLDER_BITS 0x7fffffffU

enum {
    IS_MUTEX = 4, /* in a semaphore's flags */
    STATE_LIMIT = 32,
    REGION_LIMIT = 8,
    NODE_SIZE = 8, /* bytes of the node that ends a region, at the least */
};

enum task_member {
    PID,
    STATE,
    BASE_PRIORITY,
    TIMER,
    STACK,
    STACK_SIZE,
    OBJECT,
    SIGNALS,
    SAVED_SP,
    TASK_MEMBER_COUNT
};

static const char *const task_paths[TASK_MEMBER_COUNT] = {"pid",
                                                          "task_state",
                                                          "base_priority",
                                                          "waitdog.func",
                                                          "stack_base_ptr",
                                                          "adj_stack_size",
                                                          "waitobj|waitsem",
                                                          "sigwaitmask",
                                                          "xcp.regs"};

enum heap_member {
    HEAP_SIZE,
    HEAP_USED,
    HEAP_MOST_USED,
    HEAP_STARTS,
    HEAP_ENDS,
    HEAP_MEMBER_COUNT
};

static const char *const heap_paths[HEAP_MEMBER_COUNT] = {"mm_heapsize", "mm_curused", "mm_maxused",
                                                          "mm_heapstart", "mm_heapend"};

/* The numbers of the states shift with the options. */
static const struct {
    const char *name;
    struct state_meaning meaning;
} states[] = {{"TSTATE_TASK_PENDING", {TASK_READY, WAIT_UNKNOWN}},
              {"TSTATE_TASK_READYTORUN", {TASK_READY, WAIT_UNKNOWN}},
              {"TSTATE_TASK_ASSIGNED", {TASK_READY, WAIT_UNKNOWN}},
              {"TSTATE_TASK_RUNNING", {TASK_READY, WAIT_UNKNOWN}},
              {"TSTATE_TASK_INACTIVE", {TASK_SUSPENDED, WAIT_UNKNOWN}},
              {"TSTATE_TASK_STOPPED", {TASK_SUSPENDED, WAIT_UNKNOWN}},
              {"TSTATE_WAIT_SEM", {TASK_BLOCKED, WAIT_SEMAPHORE}},
              {"TSTATE_WAIT_SIG", {TASK_BLOCKED, WAIT_NOTIFICATION}},
              {"TSTATE_WAIT_EVENT", {TASK_BLOCKED, WAIT_EVENTS}},
              {"TSTATE_WAIT_MQNOTEMPTY", {TASK_BLOCKED, WAIT_RECEIVE}},
              {"TSTATE_WAIT_MQNOTFULL", {TASK_BLOCKED, WAIT_SEND}}};

static const struct {
    const char *variable, *name;
} heaps[] = {{"g_mmheap", "Umem"}, {"g_kmmheap", "Kmem"}};

struct nuttx {
    struct member task[TASK_MEMBER_COUNT], heap[HEAP_MEMBER_COUNT], flags, holder;
    struct state_meaning meanings[STATE_LIMIT];
    uint32_t table_pointer, table_length, heap_pointers[COUNT_OF(heaps)];
};

static bool find_states(struct nuttx *kernel, const struct kernel_image *image)
{
    uint32_t code;
    if (!layout_select_enum(image->layout, "TSTATE_WAIT_SEM"))
        return false;
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (layout_enumerator(image->layout, states[i].name, &code) && code < STATE_LIMIT)
            kernel->meanings[code] = states[i].meaning;
    return true;
}

static bool open_kernel(void *state, struct kernel_image *image, struct kernel_traits *traits)
{
    static const char *const tags[] = {"pthread_mutex_s", "pthread_cond_s", "nxevent_s", NULL};
    struct nuttx *kernel = state;
    const struct variable table = kernel_variable(image, "g_pidhash");
    const uint32_t stack = kernel_variable(image, "g_intstackalloc").address;
    kernel_members(image, "tcb_s", task_paths, TASK_MEMBER_COUNT, kernel->task);
    kernel_members(image, "mm_heap_s", heap_paths, HEAP_MEMBER_COUNT, kernel->heap);
    kernel->flags = kernel_struct_member(image, "sem_s", "flags");
    /* A mutex starts with its semaphore. */
    kernel->holder = kernel_struct_member(image, "sem_s", "val.mholder");
    if (!kernel->holder.kind)
        kernel->holder = kernel_struct_member(image, "mutex_s", "holder");
    kernel->table_pointer = table.address;
    kernel->table_length = kernel_variable(image, "g_npidhash").address;
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        kernel->heap_pointers[i] = kernel_variable(image, heaps[i].variable).address;
    *traits = (struct kernel_traits){
        .block_size = members_end(kernel->task, TASK_MEMBER_COUNT),
        .heap_count = kernel->heap[HEAP_USED].kind ? COUNT_OF(heaps) : 0,
        .main_stack = {stack, stack ? kernel_variable(image, "g_intstacktop").address - stack : 0,
                       .kind = FILL_VALUE, .fill = STACK_FILL},
        .fills_each_or_none = true,
        .fill_option = "CONFIG_STACK_COLORATION",
        .object_tags = tags};
    return table.size == sizeof(uint32_t) && kernel->table_length && kernel->task[STATE].kind &&
           find_states(kernel, image);
}

/* A heap has no section. It is described at its own start, and its regions must add up to its size. */
static bool read_heap_block(const struct nuttx *kernel, struct kernel_view view, size_t index,
                            struct block *heap)
{
    const uint32_t address = view_word(view, kernel->heap_pointers[index]);
    const uint32_t size = members_end(kernel->heap, HEAP_MEMBER_COUNT);
    struct ram_range regions[REGION_LIMIT];
    const uint32_t count = MIN_OF(kernel->heap[HEAP_STARTS].size / 4, REGION_LIMIT);
    uint64_t sum = 0;
    kernel_add_ram(view.image, address, size);
    if (!size || !block_read(heap, view, address, size))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        regions[i].start = block_get(heap, element_of(kernel->heap[HEAP_STARTS], i));
        regions[i].end = block_get(heap, element_of(kernel->heap[HEAP_ENDS], i));
        sum += regions[i].end - regions[i].start;
    }
    for (uint32_t i = 0; i < count && sum <= block_get(heap, kernel->heap[HEAP_SIZE]); i++)
        kernel_add_ram(view.image, regions[i].start, regions[i].end + NODE_SIZE - regions[i].start);
    return true;
}

static void list_tasks(void *state, struct kernel_view view, struct task_candidates *candidates)
{
    const struct nuttx *kernel = state;
    uint32_t table[KERNEL_TASK_LIMIT];
    struct block heap;
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        read_heap_block(kernel, view, i, &heap);
    const uint32_t length = view_word(view, kernel->table_length);
    view_words(view, view_word(view, kernel->table_pointer), table, MIN_OF(length, KERNEL_TASK_LIMIT));
    for (uint32_t i = 0; i < MIN_OF(length, KERNEL_TASK_LIMIT); i++)
        candidates_add(candidates, table[i]);
    candidates->expected = (uint32_t)candidates->count;
}

/* The task whose number may be this, or 0. */
static uint32_t look_up(const struct nuttx *kernel, struct kernel_view view, uint32_t pid)
{
    const uint32_t length = view_word(view, kernel->table_length);
    return length ? view_word(view, view_word(view, kernel->table_pointer) + 4 * (pid & (length - 1))) : 0;
}

static enum verdict identify(void *state, const struct block *task, struct task_reading *reading)
{
    const struct nuttx *kernel = state;
    reading->stack.low = block_get(task, kernel->task[STACK]);
    return look_up(kernel, task->view, block_get(task, kernel->task[PID])) == task->address ? VERDICT_READ
                                                                                            : VERDICT_ABSENT;
}

static void read_mutex(const struct nuttx *kernel, struct kernel_view view, struct task_status *status)
{
    if (!(view_member(view, status->object, kernel->flags) & IS_MUTEX))
        return;
    const uint32_t pid = view_member(view, status->object, kernel->holder) & HOLDER_BITS;
    const uint32_t owner = kernel->holder.kind ? look_up(kernel, view, pid) : 0;
    status->wait = WAIT_MUTEX;
    status->owner = view_member(view, owner, kernel->task[PID]) == pid ? owner : 0;
}

/* A sleep is a wait for no signal at all. */
static bool awaits_signals(const struct nuttx *kernel, const struct block *task)
{
    uint32_t signals = 0;
    for (uint32_t i = 0; i < MIN_OF(kernel->task[SIGNALS].size / 4, 4); i++)
        signals |= block_get(task, element_of(kernel->task[SIGNALS], i));
    return signals;
}

static enum verdict read_task(void *state, const struct block *task, struct task_reading *reading,
                              struct saved_context *context)
{
    /* After r11 come up to three words, by version and core; and 16 more in a build for the FPU. */
#define FRAME_AT(word)                                                                                       \
    {                                                                                                        \
        2, NOT_SAVED, word, .starts_with_sp = true                                                           \
    }
    static const struct context_layout layouts[] = {FRAME_AT(12), FRAME_AT(28), FRAME_AT(11), FRAME_AT(27),
                                                    FRAME_AT(13), FRAME_AT(29), FRAME_AT(10), FRAME_AT(26)};
#undef FRAME_AT
    const struct nuttx *kernel = state;
    struct task_status *status = &reading->status;
    const bool has_timeout = block_get(task, kernel->task[TIMER]);
    if (!status_set_state(status, kernel->meanings, STATE_LIMIT, block_get(task, kernel->task[STATE])))
        return VERDICT_UNSETTLED;
    if (status->wait == WAIT_NOTIFICATION && has_timeout && !awaits_signals(kernel, task)) {
        status->state = TASK_SLEEPING;
        status->wait = WAIT_UNKNOWN;
    } else if (status->state == TASK_BLOCKED) {
        status_set_wait(status, status->wait,
                        status->wait == WAIT_NOTIFICATION ? 0 : block_get(task, kernel->task[OBJECT]),
                        has_timeout);
    }
    if (status->wait == WAIT_SEMAPHORE)
        read_mutex(kernel, task->view, status);
    status_set_base_priority(status, task, kernel->task[BASE_PRIORITY]);
    reading->stack = (struct stack_area){reading->stack.low, block_get(task, kernel->task[STACK_SIZE]),
                                         .kind = FILL_VALUE, .fill = STACK_FILL};
    *context = (struct saved_context){block_get(task, kernel->task[SAVED_SP]), layouts,
                                      .layout_count = COUNT_OF(layouts)};
    return VERDICT_READ;
}

static enum verdict read_heap(void *state, struct kernel_view view, size_t index,
                              struct heap_reading *reading)
{
    const struct nuttx *kernel = state;
    struct block heap;
    if (!read_heap_block(kernel, view, index, &heap) || !block_get(&heap, kernel->heap[HEAP_SIZE]))
        return VERDICT_ABSENT;
    heap_set_use(reading, block_get(&heap, kernel->heap[HEAP_SIZE]),
                 block_get(&heap, kernel->heap[HEAP_USED]), block_get(&heap, kernel->heap[HEAP_MOST_USED]));
    text_copy(reading->status.name, sizeof reading->status.name, heaps[index].name);
    return VERDICT_READ;
}

const struct kernel_type nuttx_kernel = {
    sizeof(struct nuttx), open_kernel, list_tasks, identify, read_task, .read_heap = read_heap,
};
