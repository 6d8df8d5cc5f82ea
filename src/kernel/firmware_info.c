#include "src/kernel/firmware_info.h"

#include "src/kernel/kernels.h"
#include "src/kernel/watches.h"

#include <string.h>

enum {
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

/* firmware/itmtop.h leaves a symbol for each port that is used. An offset of the file leaves its low bits
 * alone. */
static void find_hook(struct firmware_facts *facts, const struct firmware *firmware, const char *symbol,
                      enum setting key)
{
    uint32_t value;
    if (firmware_symbol(firmware, symbol, &value))
        settings_set(&facts->hooks, key, value % 32);
}

bool facts_gather(struct firmware_facts *facts, const struct firmware *firmware, struct facts_wish wish,
                  struct error *error)
{
    *facts = (struct firmware_facts){0};
    if (firmware) {
        facts->code_count = firmware_code(firmware, facts->code, CODE_RANGE_LIMIT);
        for (size_t i = 0; i < facts->code_count; i++)
            skip_header(&facts->code[i]);
        facts->waits = find_waits(firmware);
        firmware_symbol(firmware, "SystemCoreClock", &facts->clock_variable);
        facts->programs_flash = firmware_symbol(firmware, "flash_range_program", &(uint32_t){0}) ||
                                firmware_symbol(firmware, "flash_range_erase", &(uint32_t){0});
    }
    struct error ignored;
    for (size_t i = 0; i < wish.variables.count; i++)
        watches_find(firmware, wish.variables.items[i].name, &facts->variables[i], &ignored);
    facts->null_task = (uint8_t)kernels_null_task(firmware);
    const struct firmware *hooked = wish.no_hooks ? NULL : firmware;
    find_hook(facts, hooked, "itmtop_call_port", SETTING_CALL_PORT);
    find_hook(facts, hooked, "itmtop_span_port", SETTING_SPAN_PORT);
    if (wish.wanted && !wish.symbol)
        find_hook(facts, hooked, "itmtop_task_port", SETTING_TASK_INDEX);
    if (settings_has(&facts->hooks, SETTING_TASK_INDEX)) {
        settings_set(&facts->hooks, SETTING_TASK_SOURCE, TASKS_PORT);
        return true;
    }
    struct kernel_tasks found = {0};
    if (wish.wanted && !kernels_find_tasks(firmware, wish.symbol, &found) && wish.symbol)
        return error_usage(
            error,
            "--tasks wants auto, off, dwt:N, port:N or a variable in the ELF file, and there is no %s in %s.",
            wish.symbol, firmware ? "it" : "one, since none was given");
    facts->task_pointer = found.pointer;
    facts->is_smp = found.is_smp;
    memcpy(facts->task_pointers, found.pointers, sizeof found.pointers);
    facts->task_layout = found.layout;
    if (facts->task_pointer % 4)
        return error_usage(
            error,
            "the current task at 0x%08x is not an aligned word, so it cannot be traced. Give --tasks off.",
            (unsigned)facts->task_pointer);
    return true;
}
