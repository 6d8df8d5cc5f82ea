#include "src/kernel/kernels.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/layout.h"
#include "src/elf/variables.h"

#include <stdio.h>
#include <stdlib.h>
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
    return (struct defaults){true, 0, {{MEMBER_TEXT, 52, 16}, {MEMBER_UNSIGNED, 44, 4}}};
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
        PRIORITY = 7,
        NAME = 9
    };
    struct variable table;
    if (!variables_find(variables, "_kernel_thread_info_offsets", &table) || !table.initial ||
        table.size / 4 <= NAME)
        return (struct defaults){.has_pointer = variables_find(variables, "z_main_thread", NULL),
                                 .pointer_offset = 8};
    return (struct defaults){
        true,
        zephyr_member(&table, CURRENT, MEMBER_POINTER, 4).offset,
        {zephyr_member(&table, NAME, MEMBER_TEXT, 32), zephyr_member(&table, PRIORITY, MEMBER_SIGNED, 1)}};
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

/* Of several spellings, from different versions, the first that the DWARF has counts. */
static const struct kernel {
    const char *variable;
    const char *current[SPELLINGS]; /* the way from the variable to the pointer; none if it starts with it */
    const char *task;               /* the tag of the control block */
    const char *name[SPELLINGS], *priority[SPELLINGS];
    struct defaults (*find_defaults)(const struct variables *variables); /* NULL if `defaults` always hold */
    struct defaults defaults;
    enum null_task null_task;
    bool has_array; /* the pointer may be in an array with an element for each core */
} kernels[] = {
    /* clang-format off */
    {"pxCurrentTCB", {NULL}, "tskTaskControlBlock", {"pcTaskName"}, {"uxPriority"},
     .find_defaults = freertos_defaults},
    {"pxCurrentTCBs", {NULL}, "tskTaskControlBlock", {"pcTaskName"}, {"uxPriority"},
     .defaults = {.has_pointer = true}, .has_array = true},
    {"_kernel", {"cpus.current", "current"}, "k_thread", {"name"}, {"base.prio"},
     .find_defaults = zephyr_defaults, .has_array = true},
    {"_tx_thread_current_ptr", {NULL}, "TX_THREAD_STRUCT", {"tx_thread_name"}, {"tx_thread_priority"},
     .defaults = {true, 0, {{MEMBER_POINTER, 40, 4}, {MEMBER_UNSIGNED, 44, 4}}},
     .null_task = NULL_TASK_IDLES_IN_PENDSV, .has_array = true},
    {"osRtxInfo", {"thread.run.curr"}, "osRtxThread_s", {"name"}, {"priority"},
     .defaults = {true, 20, {{MEMBER_POINTER, 4, 4}, {MEMBER_SIGNED, 32, 1}}},
     .null_task = NULL_TASK_MEANS_NOTHING},
    {"g_running_tasks", {NULL}, "tcb_s", {"name"}, {"sched_priority"},
     .find_defaults = nuttx_defaults, .null_task = NULL_TASK_MEANS_NOTHING, .has_array = true},
    {"g_readytorun", {NULL}, "tcb_s", {"name"}, {"sched_priority"},
     .find_defaults = nuttx_defaults, .null_task = NULL_TASK_MEANS_NOTHING},
    {"ch0", {"rlist.current"}, "ch_thread", {"name"}, {"hdr.pqueue.prio"},
     .find_defaults = chibios_defaults},
    {"ch", {"rlist.current", "rlist.r_current"}, "ch_thread", {"name", "p_name"},
     {"hdr.pqueue.prio", "prio", "p_prio"}, .defaults = {.has_pointer = false}},
    /* clang-format on */
};

static struct defaults defaults_of(const struct kernel *kernel, const struct variables *variables)
{
    return kernel->find_defaults ? kernel->find_defaults(variables) : kernel->defaults;
}

struct file {
    struct variables *variables;
    struct layout *layout;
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

static bool find_kernel(const struct file *file, const struct kernel *kernel, struct kernel_tasks *tasks)
{
    struct variable variable;
    if (!variables_find(file->variables, kernel->variable, &variable))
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
    if (layout_select(file->layout, LAYOUT_STRUCT, kernel->task)) {
        found.layout.name = first_member(file->layout, kernel->name, MEMBER_TEXT, MEMBER_POINTER);
        found.layout.priority = first_member(file->layout, kernel->priority, MEMBER_SIGNED, MEMBER_UNSIGNED);
    }
    *tasks =
        (struct kernel_tasks){.pointer = variable.address + found.pointer_offset, .layout = found.layout};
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

static bool find_member(const struct file *file, const char *name, const char *path,
                        struct kernel_tasks *tasks)
{
    struct variable variable;
    if (!variables_find(file->variables, name, &variable) ||
        !layout_select(file->layout, LAYOUT_VARIABLE, name))
        return false;
    const struct member member = layout_member(file->layout, path);
    if (member.kind == MEMBER_ABSENT || member.kind == MEMBER_TEXT)
        return false;
    /* A known kernel's pointer that is spelled out still has its names. */
    if (!find_known(file, name, tasks) || tasks->pointer != variable.address + member.offset)
        *tasks = (struct kernel_tasks){.pointer = variable.address + member.offset};
    return true;
}

static bool find_named(const struct file *file, const char *option, struct kernel_tasks *tasks)
{
    struct variable variable;
    if (variables_find(file->variables, option, &variable)) {
        *tasks = (struct kernel_tasks){.pointer = variable.address};
        return true;
    }
    const size_t length = strcspn(option, ".");
    char *name = memcpy(must_calloc(length + 1, 1), option, length);
    const bool found = option[length] && find_member(file, name, option + length + 1, tasks);
    free(name);
    return found;
}

bool kernels_find_tasks(const struct firmware *firmware, const char *option, struct kernel_tasks *tasks)
{
    for (size_t i = 0; i < firmware_file_count(firmware); i++) {
        struct file file = {.variables = variables_open(firmware_content(firmware, i))};
        file.layout = layout_open(variables_elf(file.variables));
        const bool found = find_known(&file, option, tasks) || (option && find_named(&file, option, tasks));
        layout_close(file.layout);
        variables_close(file.variables);
        if (found) {
            tasks->pointer += firmware_offset(firmware, i);
            for (unsigned core = 0; core < SMP_CORE_LIMIT; core++)
                tasks->pointers[core] += tasks->pointers[core] ? firmware_offset(firmware, i) : 0;
            return true;
        }
    }
    return false;
}

/* The first kernel whose variable is in the symbol table, or NULL. */
static const struct kernel *find_by_symbol(const struct firmware *firmware, bool needs_pointer)
{
    const struct kernel *found = NULL;
    for (size_t i = 0; !found && i < firmware_file_count(firmware); i++) {
        struct variables *variables = variables_open(firmware_content(firmware, i));
        for (const struct kernel *kernel = kernels; !found && kernel < kernels + COUNT_OF(kernels); kernel++)
            if (variables_find(variables, kernel->variable, NULL) &&
                (!needs_pointer || defaults_of(kernel, variables).has_pointer))
                found = kernel;
        variables_close(variables);
    }
    return found;
}

bool kernels_is_known(const struct firmware *firmware)
{
    return find_by_symbol(firmware, false);
}

enum null_task kernels_null_task(const struct firmware *firmware)
{
    const struct kernel *found = find_by_symbol(firmware, true);
    return found ? found->null_task : NULL_TASK_IS_A_TASK;
}
