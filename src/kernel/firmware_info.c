#include "src/kernel/firmware_info.h"

#include "src/elf/handler_check.h"
#include "src/kernel/async_rust.h"
#include "src/kernel/fault_frame.h"
#include "src/kernel/kernels.h"
#include "src/kernel/live_kernel.h"
#include "src/kernel/sampled_stack.h"
#include "src/kernel/timing_plan.h"
#include "src/kernel/watches.h"

#include <string.h>

enum {
    LEAST_MONITOR_BYTES = 1024,
    LEAST_HEADER = 32 /* bytes, of an image's header */
};

static enum waits find_waits(const struct firmware *firmware)
{
    if (!firmware_waits_are_followed_by_isb(firmware))
        return WAITS_WITHOUT_ISB;
    return firmware_has_wait(firmware) ? WAITS_WITH_ISB : WAITS_NONE;
}

/* Zeros before the code keep room for a header, as MCUboot's, which is filled in after linking. */
static void skip_header(struct code_range *range)
{
    uint32_t zeros = 0;
    while (zeros < range->size && !range->bytes[zeros])
        zeros++;
    zeros &= ~3U;
    if (zeros >= LEAST_HEADER)
        *range = (struct code_range){range->address + zeros, range->size - zeros, range->bytes + zeros};
}

/* firmware/itmtop.h defines a symbol for each port in use. A file's offset leaves its low 5 bits alone. */
static void find_hook(struct firmware_info *info, const struct firmware *firmware, const char *symbol,
                      enum setting key)
{
    uint32_t value;
    if (firmware_symbol(firmware, symbol, &value))
        settings_set(&info->hooks, key, value % 32);
}

static enum handler_kind check_handler(const void *firmware, uint32_t handler)
{
    return handler_check(firmware, handler);
}

static const char *name_function(const void *firmware, uint32_t address)
{
    const struct function *function = firmware_function_at(firmware, address);
    return function && function->address == address ? function->name : NULL;
}

static bool plan_timing(const void *firmware, const char *name, enum plan_purpose purpose,
                        struct timing_plan *plan, struct error *error)
{
    return timing_plan_make(firmware, name, purpose, plan, error);
}

static bool find_variable(const void *firmware, const char *name, struct watched *found, struct error *error)
{
    return watches_find(firmware, name, found, error);
}

static bool follow_vector(const void *firmware, const struct word_reader *memory, uint16_t exception,
                          struct handlers *handlers)
{
    return firmware_follow_vector(firmware, memory, exception, handlers);
}

static bool is_default(const void *firmware, uint32_t handler)
{
    return firmware_is_default_handler(firmware, handler);
}

static struct monitor_info find_monitor(const struct firmware *firmware)
{
    struct monitor_info monitor = {.check = check_handler, .firmware = firmware};
    uint32_t end;
    if (!firmware_symbol(firmware, "itmtop_monitor_state", &monitor.state) ||
        !firmware_symbol(firmware, "itmtop_monitor_end", &end) ||
        !firmware_symbol(firmware, "itmtop_monitor_tick", &monitor.tick) ||
        !firmware_symbol(firmware, "itmtop_monitor_any", &monitor.any) || monitor.state % 4 ||
        end < monitor.state || end - monitor.state < LEAST_MONITOR_BYTES)
        return (struct monitor_info){0};
    monitor.size = end - monitor.state;
    firmware_symbol(firmware, "itmtop_monitor_fast", &monitor.fast);
    firmware_symbol(firmware, "itmtop_monitor_stack", &monitor.sampler);
    monitor.checks_vectors = firmware_symbol(firmware, "irq_set_exclusive_handler", &end);
    return monitor;
}

static bool has_any(const struct firmware *firmware, const char *const *names, uint32_t from, uint32_t to)
{
    uint32_t address;
    while (*names && !(firmware_symbol(firmware, *names, &address) && address >= from && address <= to))
        names++;
    return *names;
}

/* A linker puts a section that its script does not name after .bss, and a heap may begin there too. */
static bool is_in_heap(const struct firmware *firmware, uint32_t state, uint32_t record)
{
    static const char *const heaps[] = {"__sheap",        "_sheap",       "__heap_start",
                                        "__heap_start__", "_heap_start",  "__heap_base__",
                                        "__HeapBase",     "_pvHeapStart", NULL};
    static const char *const ends[] = {"end", "_end", "__end", "__end__", "_ebss", NULL};
    static const char *const allocators[] = {"_sbrk", "sbrk", "_sbrk_r", NULL};
    const bool is_named =
        has_any(firmware, heaps, 0, UINT32_MAX) || has_any(firmware, ends, record + 1, UINT32_MAX);
    /* NuttX's idle stack and heap follow .bss. */
    return has_any(firmware, heaps, state, record) ||
           (has_any(firmware, ends, state, record) &&
            ((has_any(firmware, allocators, 0, UINT32_MAX) && !is_named) ||
             firmware_symbol(firmware, "g_idle_topstack", &(uint32_t){0})));
}

static struct fault_hook_info find_fault_hook(const struct firmware *firmware,
                                              const struct monitor_info *monitor)
{
    struct fault_hook_info hook = {0};
    if (!monitor->state || !firmware_symbol(firmware, "itmtop_monitor_fault", &hook.routine) ||
        !firmware_symbol(firmware, "itmtop_fault_settings", &hook.settings) ||
        !firmware_symbol(firmware, "itmtop_fault_record", &hook.record) || (hook.settings | hook.record) % 4)
        return (struct fault_hook_info){0};
    firmware_ram_around(firmware, monitor->state, &hook.ram_start, &hook.ram_end);
    hook.is_in_heap = is_in_heap(firmware, monitor->state, hook.record);
    return hook.ram_end ? hook : (struct fault_hook_info){0};
}

bool firmware_info_gather(struct firmware_info *info, const struct firmware *firmware,
                          struct firmware_info_options option, struct error *error)
{
    *info = (struct firmware_info){.name_function = name_function,
                                   .plan_timing = plan_timing,
                                   .find_variable = find_variable,
                                   .firmware = firmware};
    if (firmware) {
        firmware_expect_in_flash(firmware, info);
        for (size_t i = 0; i < info->code_count; i++)
            skip_header(&info->code[i]);
        info->waits = find_waits(firmware);
        info->monitor = find_monitor(firmware);
        info->fault_hook = find_fault_hook(firmware, &info->monitor);
        firmware_symbol_range(firmware, "__mtb_buffer__", &info->mtb_buffer);
        info->find_frame = fault_frame_find;
        info->stacks = sampled_stack_info;
        info->open_kernel = live_kernel_open;
        info->handlers = (struct handler_info){follow_vector, is_default, firmware_has_secure_file(firmware)};
        firmware_symbol(firmware, "_SEGGER_RTT", &info->rtt_block);
        firmware_symbol(firmware, "SystemCoreClock", &info->clock_variable);
        info->programs_flash = firmware_symbol(firmware, "flash_range_program", &(uint32_t){0}) ||
                               firmware_symbol(firmware, "flash_range_erase", &(uint32_t){0});
    }
    struct error ignored;
    for (size_t i = 0; i < option.variables.count; i++)
        watches_find(firmware, option.variables.items[i].name, &info->variables[i], &ignored);
    info->null_task = (uint8_t)kernels_null_task(firmware);
    info->is_threadx = firmware_symbol(firmware, "_tx_thread_current_ptr", &(uint32_t){0});
    const struct firmware *hooked = option.no_hooks ? NULL : firmware;
    find_hook(info, hooked, "itmtop_call_port", SETTING_CALL_PORT);
    find_hook(info, hooked, "itmtop_span_port", SETTING_SPAN_PORT);
    if (option.wanted && !option.symbol)
        find_hook(info, hooked, "itmtop_task_port", SETTING_TASK_INDEX);
    if (settings_has(&info->hooks, SETTING_TASK_INDEX)) {
        settings_set(&info->hooks, SETTING_TASK_SOURCE, TASKS_PORT);
        return true;
    }
    if (option.wanted)
        info->async = async_rust_find(firmware);
    struct kernel_tasks found = {0};
    if (option.wanted && !kernels_find_tasks(firmware, option.symbol, &found, error))
        return false;
    info->task_pointer = found.pointer;
    info->reads_tasks = option.wanted;
    info->has_known_kernel = found.is_known;
    info->is_smp = found.is_smp;
    memcpy(info->task_pointers, found.pointers, sizeof found.pointers);
    info->task_layout = found.layout;
    info->wake_rule = found.wake_rule;
    info->state_offset = found.state_offset;
    if (info->task_pointer % 4)
        return error_usage(
            error,
            "the current task at 0x%08x is not an aligned word, so it cannot be traced. Give --tasks off.",
            (unsigned)info->task_pointer);
    return true;
}
