#include "src/kernel/wake_rules.h"

#include "probe/base/memory.h"
#include "src/elf/layout.h"
#include "src/elf/variables.h"

#define ALL UINT32_MAX

static const struct kernel_rule {
    const char *variable;     /* the current task is in it */
    const char *block;        /* the tag of the control block */
    const char *members[2];   /* as versions spell it */
    struct wake_rule rule;    /* but for its size */
    const char *ready_values; /* a variable whose addresses are those values, or NULL */
} kernel_rules[] = {
    /* clang-format off */
    /* FreeRTOS: the list that the task is in, which is none between two. */
    {"pxCurrentTCB", "tskTaskControlBlock", {"xStateListItem.pxContainer", "xStateListItem.pvContainer"},
     {0, ALL, 0, 0, 0}, "pxReadyTasksLists"},
    /* Zephyr: bits for pending, sleeping, dead and suspended. */
    {"_kernel", "k_thread", {"base.thread_state"}, {0, 0x1e, 0, 0, 0}, NULL},
    /* ThreadX passes through TX_PRIORITY_CHANGE. */
    {"_tx_thread_current_ptr", "TX_THREAD_STRUCT", {"tx_thread_state"}, {0, ALL, 0, 0, 14}, NULL},
    {"osRtxInfo", "osRtxThread_s", {"state"}, {0, 0xf, 1, 2, 0}, NULL},
    {"ch0", "ch_thread", {"state"}, {0, ALL, 0, 1, 0}, NULL},
    {"ch", "ch_thread", {"state", "p_state"}, {0, ALL, 0, 1, 0}, NULL},
    /* NuttX, on one core: pending, ready to run and running. */
    {"g_running_tasks", "tcb_s", {"task_state"}, {0, ALL, 1, 3, 0}, NULL},
    /* clang-format on */
};

static void apply(const struct kernel_rule *kernel, const struct variables *variables, uint32_t offset,
                  struct firmware_info *info)
{
    struct variable found;
    struct wake_rule rule = kernel->rule;
    if (!variables_find(variables, kernel->variable, &found) ||
        info->task_pointer - offset - found.address >= found.size)
        return;
    if (kernel->ready_values) {
        if (!variables_find(variables, kernel->ready_values, &found) || !found.size)
            return;
        rule.ready_low = found.address + offset;
        rule.ready_high = rule.ready_low + found.size - 1;
    }
    struct layout *layout = layout_open(variables_elf(variables));
    const bool is_described = layout_select(layout, LAYOUT_STRUCT, kernel->block);
    for (size_t i = 0; is_described && i < COUNT_OF(kernel->members) && kernel->members[i]; i++) {
        const struct member member = layout_member(layout, kernel->members[i]);
        if (!member.kind || member.kind == MEMBER_TEXT || member.size == 3 || member.offset % member.size)
            continue;
        rule.size = member.size;
        info->wake_rule = rule;
        info->state_offset = member.offset;
    }
    layout_close(layout);
}

void wake_rules_find(const struct firmware *firmware, struct firmware_info *info)
{
    for (size_t file = 0; info->task_pointer && file < firmware_file_count(firmware); file++) {
        struct variables *variables = variables_open(firmware_content(firmware, file));
        for (size_t i = 0; i < COUNT_OF(kernel_rules); i++)
            apply(&kernel_rules[i], variables, firmware_offset(firmware, file), info);
        variables_close(variables);
    }
}
