#include "src/symbols/facts.h"

#include "src/symbols/kernels.h"

bool facts_gather(struct firmware_facts *facts, const struct firmware *firmware, struct task_wish tasks,
                  struct error *error)
{
    *facts = (struct firmware_facts){0};
    if (firmware) {
        facts->code_count = firmware_code(firmware, facts->code, CODE_RANGE_LIMIT);
        firmware_symbol(firmware, "SystemCoreClock", &facts->clock_variable);
    }
    facts->null_task = (uint8_t)kernels_null_task(firmware);
    struct kernel_tasks found = {0};
    if (tasks.wanted && !kernels_find_tasks(firmware, tasks.symbol, &found) && tasks.symbol)
        return error_usage(
            error,
            "--tasks wants auto, off, dwt:N, port:N or a variable in the ELF file, and there is no %s in %s.",
            tasks.symbol, firmware ? "it" : "one, since none was given");
    facts->task_pointer = found.pointer;
    facts->task_layout = found.layout;
    if (facts->task_pointer % 4)
        return error_usage(
            error,
            "the current task at 0x%08x is not an aligned word, so it cannot be traced. Give --tasks off.",
            (unsigned)facts->task_pointer);
    return true;
}
