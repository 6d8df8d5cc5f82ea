#include "src/kernel/kernels.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/variable_search.h"
#include "src/kernel/kernel_type.h"
#include "src/kernel/task_members.h"

#include <stdio.h>
#include <string.h>

enum {
    SPELLINGS = 3
};

/* A task's layout where there is no DWARF. */
struct defaults {
    bool has_pointer;
    uint32_t pointer_offset;
    struct task_layout layout;
};

static struct defaults freertos_defaults(const struct variables *variables)
{
    enum {
        PLAIN_LIST_SIZE = 20
    };
    /* Integrity checks and wide ticks show in the size of a list. They and the MPU move the members. */
    struct variable list;
    if ((variables_find(variables, "xPendingReadyList", &list) && list.size != PLAIN_LIST_SIZE) ||
        variables_find(variables, "__privileged_data_start__", NULL))
        return (struct defaults){.has_pointer = true};
    return (struct defaults){true, 0, {.name = {MEMBER_TEXT, 52, 16}, .priority = {MEMBER_UNSIGNED, 44, 4}}};
}

static struct member zephyr_member(const struct variable *table, size_t entry, enum member_kind kind,
                                   uint32_t size)
{
    const uint32_t offset = load_le32(table->initial + 4 * entry);
    return offset == UINT32_MAX ? (struct member){0} : (struct member){kind, offset, size};
}

static struct defaults zephyr_defaults(const struct variables *variables)
{
    enum {
        CURRENT = 1,
        ENTRY = 3,
        PRIORITY = 7,
        NAME = 9
    };
    struct variable table;
    if (!variables_find(variables, "_kernel_thread_info_offsets", &table) || !table.initial ||
        table.size / 4 <= NAME)
        return (struct defaults){.has_pointer = variables_find(variables, "z_main_thread", NULL),
                                 .pointer_offset = 8};
    return (struct defaults){true,
                             zephyr_member(&table, CURRENT, MEMBER_POINTER, 4).offset,
                             {.name = zephyr_member(&table, NAME, MEMBER_TEXT, 32),
                              zephyr_member(&table, PRIORITY, MEMBER_SIGNED, 1),
                              zephyr_member(&table, ENTRY, MEMBER_POINTER, 4)}};
}

/* ChibiOS's record for debuggers, ch_debug, changes its own layout from one version to the next. */
static struct defaults chibios_defaults(const struct variables *variables)
{
    return (struct defaults){.has_pointer = variables_find(variables, "ch_system", NULL),
                             .pointer_offset = 12};
}

static struct defaults nuttx_defaults(const struct variables *variables)
{
    enum {
        PRIORITY_AT = 4,
        NAME_AT = 6
    };
    struct defaults defaults = {.has_pointer = true};
    struct variable info;
    if (!variables_find(variables, "g_tcbinfo", &info) || !info.initial || info.size < NAME_AT + 2)
        return defaults;
    defaults.layout.priority = (struct member){MEMBER_UNSIGNED, load_le16(info.initial + PRIORITY_AT), 1};
    const uint32_t name = load_le16(info.initial + NAME_AT);
    if (name)
        defaults.layout.name = (struct member){MEMBER_TEXT, name, 32};
    return defaults;
}

/* The member of a control block whose writes show that the task was woken. */
struct waking {
    const char *members[SPELLINGS];
    struct wake_rule rule;    /* but for its size */
    const char *ready_values; /* a variable whose addresses are the values that mean ready, or NULL */
};

/* clang-format off */
/* The list that the task is in, which is none between two. */
static const struct waking freertos_waking = {
    {"xStateListItem.pxContainer", "xStateListItem.pvContainer"}, {.mask = UINT32_MAX}, "pxReadyTasksLists"};
/* Bits for pending, sleeping, dead and suspended. */
static const struct waking zephyr_waking = {{"base.thread_state"}, {.mask = 0x1e}, NULL};
/* It passes through TX_PRIORITY_CHANGE. */
static const struct waking threadx_waking = {{"tx_thread_state"}, {0, UINT32_MAX, 0, 0, 14}, NULL};
static const struct waking rtx5_waking = {{"state"}, {0, 0xf, 1, 2, 0}, NULL};
static const struct waking chibios_waking = {{"state", "p_state"}, {0, UINT32_MAX, 0, 1, 0}, NULL};
/* On one core: pending, ready to run and running. */
static const struct waking nuttx_waking = {{"task_state"}, {0, UINT32_MAX, 1, 3, 0}, NULL};

#define RT_THREAD_MEMBERS \
    {"name", "parent.name"}, {"current_priority", "sched_thread_ctx.sched_thread_priv.current_priority"}, {"entry"}
/* clang-format on */

/* Of several spellings, from different versions, the first that the DWARF has counts. */
static const struct kernel {
    const char *variable;
    const char *current[SPELLINGS]; /* the way from the variable to the pointer; none if it starts with it */
    const char *task;               /* the tag of the control block; NULL to go by the pointer's type */
    const char *name[SPELLINGS], *priority[SPELLINGS], *entry[SPELLINGS];
    const char *proof; /* another variable, which tells the kernel from a namesake; NULL for none */
    struct defaults (*find_defaults)(const struct variables *variables); /* NULL if `defaults` always hold */
    struct defaults defaults;
    enum null_task null_task;
    bool has_array; /* the pointer may be in an array with an element for each core */
    const struct kernel_type *type;
    const struct waking *waking; /* may be NULL */
} kernels[] = {
    /* clang-format off */
    {"pxCurrentTCB", {NULL}, "tskTaskControlBlock", {"pcTaskName"}, {"uxPriority"},
     .find_defaults = freertos_defaults,
     .type = &freertos_kernel, &freertos_waking},
    {"pxCurrentTCBs", {NULL}, "tskTaskControlBlock", {"pcTaskName"}, {"uxPriority"},
     .defaults = {.has_pointer = true}, .has_array = true,
     .type = &freertos_kernel},
    {"_kernel", {"cpus.current", "current"}, "k_thread", {"name"}, {"base.prio"}, {"entry.pEntry"},
     .find_defaults = zephyr_defaults, .has_array = true,
     .type = &zephyr_kernel, &zephyr_waking},
    {"_tx_thread_current_ptr", {NULL}, "TX_THREAD_STRUCT", {"tx_thread_name"}, {"tx_thread_priority"}, {"tx_thread_entry"},
     .defaults = {true, 0, {.name = {MEMBER_POINTER, 40, 4}, {MEMBER_UNSIGNED, 44, 4}, {MEMBER_POINTER, 68, 4}}},
     .null_task = NULL_TASK_IDLES_IN_PENDSV, .has_array = true,
     .type = &threadx_kernel, &threadx_waking},
    {"osRtxInfo", {"thread.run.curr"}, "osRtxThread_s", {"name"}, {"priority"}, {"thread_addr"},
     .defaults = {true, 20, {.name = {MEMBER_POINTER, 4, 4}, {MEMBER_SIGNED, 32, 1}, {MEMBER_POINTER, 60, 4}}},
     .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &rtx5_kernel, &rtx5_waking},
    {"g_running_tasks", {NULL}, "tcb_s", {"name"}, {"sched_priority"}, {"entry.main"},
     .find_defaults = nuttx_defaults, .null_task = NULL_TASK_MEANS_NOTHING, .has_array = true,
     .type = &nuttx_kernel, &nuttx_waking},
    {"g_readytorun", {NULL}, "tcb_s", {"name"}, {"sched_priority"}, {"entry.main"},
     .find_defaults = nuttx_defaults, .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &nuttx_kernel, &nuttx_waking},
    {"ch0", {"rlist.current"}, "ch_thread", {"name"}, {"hdr.pqueue.prio"},
     .find_defaults = chibios_defaults,
     .type = &chibios_kernel, &chibios_waking},
    {"ch", {"rlist.current", "rlist.r_current"}, "ch_thread", {"name", "p_name"},
     {"hdr.pqueue.prio", "prio", "p_prio"}, .defaults = {.has_pointer = false},
     .type = &chibios_kernel, &chibios_waking},
    /* embOS */
    {"OS_Global", {"pCurrentTask"}, NULL, {"sName", "Name"}, {"Priority"}, .null_task = NULL_TASK_IDLES_IN_PENDSV,
     .type = &small_kernel},
    /* uC/OS-II and III */
    {"OSTCBCur", {NULL}, NULL, {"OSTCBTaskName"}, {"OSTCBPrio"},
     .defaults = {.has_pointer = true}, .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &small_kernel},
    {"OSTCBCurPtr", {NULL}, NULL, {"NamePtr"}, {"Prio"}, {"TaskEntryAddr"},
     .defaults = {.has_pointer = true}, .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &small_kernel},
    /* RT-Thread, up to 5.1 and after it */
    {"rt_current_thread", {NULL}, NULL, RT_THREAD_MEMBERS,
     .defaults = {.has_pointer = true}, .null_task = NULL_TASK_SWITCHES_IN_PENDSV,
     .type = &small_kernel},
    {"_cpu", {"current_thread"}, NULL, RT_THREAD_MEMBERS, "rt_thread_priority_table",
     .null_task = NULL_TASK_SWITCHES_IN_PENDSV,
     .type = &small_kernel},
    /* RIOT */
    {"sched_active_thread", {NULL}, NULL, {"name"}, {"priority"},
     .defaults = {.has_pointer = true}, .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &small_kernel},
    /* RTX4 */
    {"os_tsk", {"run"}, NULL, {NULL}, {"prio"}, {"ptask"}, "os_idle_TCB",
     .defaults = {true, 0, {.priority = {MEMBER_UNSIGNED, 2, 1}}}, .null_task = NULL_TASK_MEANS_NOTHING,
     .type = &small_kernel},
    /* clang-format on */
};

static struct defaults defaults_of(const struct kernel *kernel, const struct variables *variables)
{
    return kernel->find_defaults ? kernel->find_defaults(variables) : kernel->defaults;
}

struct file {
    struct variables *variables;
    struct layout *layout;
    uint32_t offset;
};

static struct member first_member(const struct layout *layout, const char *const paths[SPELLINGS],
                                  enum member_kind one, enum member_kind other)
{
    for (size_t i = 0; i < SPELLINGS && paths[i]; i++) {
        const struct member member = layout_member(layout, paths[i]);
        if (member.kind == one || member.kind == other)
            return member;
    }
    return (struct member){0};
}

/* The address of the current task of a core other than the first, or 0. */
static uint32_t pointer_of_core(const struct file *file, const struct kernel *kernel,
                                struct variable variable, uint32_t offset, unsigned core)
{
    char name[32];
    if (!kernel->current[0])
        return variable.size / sizeof(uint32_t) > core && kernel->has_array ? variable.address + 4 * core : 0;
    if (strcmp(kernel->variable, "ch0") == 0) {
        snprintf(name, sizeof name, "ch%u", core);
        return variables_find(file->variables, name, &variable) ? variable.address + offset : 0;
    }
    struct watched found = {.address = variable.address};
    snprintf(name, sizeof name, ".cpus[%u].current", core);
    return kernel->has_array &&
                   layout_scalar(file->layout, kernel->variable, name, &found, &variable.size) == SCALAR_FOUND
               ? found.address
               : 0;
}

static bool has_symbols(const struct variables *variables, const struct kernel *kernel,
                        struct variable *variable)
{
    return variables_find(variables, kernel->variable, variable) &&
           (!kernel->proof || variables_find(variables, kernel->proof, NULL));
}

static bool select_block(struct layout *layout, const struct kernel *kernel)
{
    if (kernel->task)
        return layout_select(layout, LAYOUT_STRUCT, kernel->task);
    return layout_select(layout, LAYOUT_VARIABLE, kernel->variable) &&
           (!kernel->current[0] || layout_enter(layout, kernel->current[0])) && layout_follow(layout);
}

static struct member find_saved_sp(const struct layout *layout)
{
    /* FreeRTOS, Zephyr, ThreadX; NuttX, ChibiOS, embOS; uC/OS-II and III, and RTX5, RT-Thread and RIOT; RTX4.
     */
    static const char *const paths[][SPELLINGS] = {
        {"pxTopOfStack", "callee_saved.psp", "tx_thread_stack_ptr"},
        {"xcp.regs", "ctx.sp", "pStack"},
        {"OSTCBStkPtr", "StkPtr", "sp"},
        {"tsk_stack"}};
    struct member member = {0};
    for (size_t i = 0; i < COUNT_OF(paths) && !member.kind; i++)
        member = first_member(layout, paths[i], MEMBER_POINTER, MEMBER_UNSIGNED);
    return member;
}

/* The control block is selected. */
static void find_wake_rule(const struct file *file, const struct waking *waking, struct kernel_tasks *tasks)
{
    struct member member = {0};
    struct variable values = {0};
    for (size_t i = 0; i < SPELLINGS && waking->members[i] && !member.size; i++)
        layout_place(file->layout, waking->members[i], &member.offset, &member.size);
    if (!member.size || member.size == 3 || member.size > 4 || member.offset % member.size ||
        (waking->ready_values &&
         !(variables_find(file->variables, waking->ready_values, &values) && values.size)))
        return;
    tasks->state_offset = member.offset;
    tasks->wake_rule = waking->rule;
    tasks->wake_rule.size = member.size;
    if (values.size) {
        tasks->wake_rule.ready_low = values.address + file->offset;
        tasks->wake_rule.ready_high = tasks->wake_rule.ready_low + values.size - 1;
    }
}

static bool find_kernel(const struct file *file, const struct kernel *kernel, struct kernel_tasks *tasks)
{
    struct variable variable;
    if (!has_symbols(file->variables, kernel, &variable))
        return false;
    struct defaults found = defaults_of(kernel, file->variables);
    if (kernel->current[0] && layout_select(file->layout, LAYOUT_VARIABLE, kernel->variable)) {
        const struct member current =
            first_member(file->layout, kernel->current, MEMBER_POINTER, MEMBER_POINTER);
        found.has_pointer = current.kind != MEMBER_ABSENT;
        found.pointer_offset = current.offset;
    }
    if (!found.has_pointer)
        return false;
    const bool is_described = select_block(file->layout, kernel);
    if (is_described)
        found.layout =
            (struct task_layout){first_member(file->layout, kernel->name, MEMBER_TEXT, MEMBER_POINTER),
                                 first_member(file->layout, kernel->priority, MEMBER_SIGNED, MEMBER_UNSIGNED),
                                 first_member(file->layout, kernel->entry, MEMBER_POINTER, MEMBER_UNSIGNED),
                                 find_saved_sp(file->layout)};
    *tasks = (struct kernel_tasks){
        .pointer = variable.address + found.pointer_offset, .layout = found.layout, .is_known = true};
    if (is_described && kernel->waking)
        find_wake_rule(file, kernel->waking, tasks);
    tasks->pointers[0] = tasks->pointer;
    for (unsigned core = 1; core < SMP_CORE_LIMIT; core++)
        tasks->pointers[core] = pointer_of_core(file, kernel, variable, found.pointer_offset, core);
    /* Without DWARF, only this function shows that Zephyr has more cores. */
    tasks->is_smp = tasks->pointers[1] || variables_find(file->variables, "z_smp_init", NULL);
    return true;
}

static bool find_known(const struct file *file, const char *variable, struct kernel_tasks *tasks)
{
    for (const struct kernel *kernel = kernels; kernel < kernels + COUNT_OF(kernels); kernel++)
        if ((!variable || strcmp(variable, kernel->variable) == 0) && find_kernel(file, kernel, tasks))
            return true;
    return false;
}

static bool find_match(const struct file *file, const struct search_match *match, struct kernel_tasks *tasks)
{
    struct watched found = {.address = match->variable.address};
    uint32_t size = match->variable.size;
    const enum scalar_status status = layout_scalar(file->layout, match->symbol, match->path, &found, &size);
    const bool is_described = status == SCALAR_FOUND || status == SCALAR_ARRAY;
    if (*match->path && !is_described)
        return false;
    const struct task_layout members = is_described && layout_follow(file->layout)
                                           ? task_members_find(file->layout)
                                           : (struct task_layout){0};
    /* A known kernel's pointer that is spelled out still has its names. */
    if (!find_known(file, match->symbol, tasks) || tasks->pointer != found.address)
        *tasks = (struct kernel_tasks){.pointer = found.address, .layout = members};
    return true;
}

static enum search_result find_in(const struct file *file, const char *option, struct search_match *match,
                                  struct kernel_tasks *tasks)
{
    if (find_known(file, option, tasks))
        return SEARCH_FOUND;
    const enum search_result result =
        option ? variable_search(file->variables, file->layout, option, match) : SEARCH_ABSENT;
    return result == SEARCH_FOUND && !find_match(file, match, tasks) ? SEARCH_ABSENT : result;
}

bool kernels_find_tasks(const struct firmware *firmware, const char *option, struct kernel_tasks *tasks,
                        struct error *error)
{
    for (size_t rank = 0; rank < firmware_file_count(firmware); rank++) {
        const size_t i = firmware_file_by_rank(firmware, rank);
        struct file file = {variables_open(firmware_content(firmware, i)),
                            .offset = firmware_offset(firmware, i)};
        struct search_match match;
        file.layout = layout_open(variables_elf(file.variables));
        const enum search_result result = find_in(&file, option, &match, tasks);
        layout_close(file.layout);
        variables_close(file.variables);
        if (result == SEARCH_AMBIGUOUS)
            return error_usage(error, "--tasks %s fits several variables. Give %s.", option, match.choices);
        if (result == SEARCH_FOUND) {
            tasks->pointer += firmware_offset(firmware, i);
            for (unsigned core = 0; core < SMP_CORE_LIMIT; core++)
                tasks->pointers[core] += tasks->pointers[core] ? firmware_offset(firmware, i) : 0;
            return true;
        }
    }
    return !option || error_usage(error,
                                  "--tasks wants auto, off, dwt:N, port:N or a variable in the ELF file, and "
                                  "there is no %s in %s.",
                                  option, firmware ? "it" : "one, since none was given");
}

const struct kernel_type *kernels_next_type(const struct variables *variables, size_t *place)
{
    while (*place < COUNT_OF(kernels))
        if (has_symbols(variables, &kernels[(*place)++], NULL))
            return kernels[*place - 1].type;
    return NULL;
}

/* The first kernel whose variable is in the symbol table, or NULL. */
static const struct kernel *find_by_symbol(const struct firmware *firmware, bool needs_pointer)
{
    const struct kernel *found = NULL;
    for (size_t i = 0; !found && i < firmware_file_count(firmware); i++) {
        struct variables *variables =
            variables_open(firmware_content(firmware, firmware_file_by_rank(firmware, i)));
        for (const struct kernel *kernel = kernels; !found && kernel < kernels + COUNT_OF(kernels); kernel++)
            if (has_symbols(variables, kernel, NULL) &&
                (!needs_pointer || kernel->null_task || defaults_of(kernel, variables).has_pointer))
                found = kernel;
        variables_close(variables);
    }
    return found;
}

bool kernels_is_known(const struct firmware *firmware)
{
    return find_by_symbol(firmware, false);
}

/* RIOT with no idle thread waits in PendSV, and its last thread stays the current one. */
bool kernels_sleeps_in_handler(const struct firmware *firmware)
{
    uint32_t address;
    return firmware_symbol(firmware, "sched_active_thread", &address) &&
           !firmware_symbol(firmware, "idle_stack", &address);
}

enum null_task kernels_null_task(const struct firmware *firmware)
{
    const struct kernel *found = find_by_symbol(firmware, true);
    return found ? found->null_task : NULL_TASK_IS_A_TASK;
}
