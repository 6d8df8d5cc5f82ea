#include "src/symbols/facts.h"

#include "probe/base/memory.h"

#include <string.h>

static const struct kernel {
    const char *pointer;
    uint32_t name_offset, name_size; /* in the default build */
} kernels[] = {
    {"pxCurrentTCB", 52, 16},
};

static bool find_tasks(struct firmware_facts *facts, const struct firmware *firmware, const char *symbol)
{
    for (const struct kernel *kernel = kernels; firmware && kernel < kernels + COUNT_OF(kernels); kernel++) {
        if ((!symbol || strcmp(symbol, kernel->pointer) == 0) &&
            firmware_symbol(firmware, kernel->pointer, &facts->task_pointer)) {
            facts->task_name_offset = kernel->name_offset;
            facts->task_name_size = kernel->name_size;
            return true;
        }
    }
    return !symbol || (firmware && firmware_symbol(firmware, symbol, &facts->task_pointer));
}

bool facts_gather(struct firmware_facts *facts, const struct firmware *firmware, struct task_wish tasks,
                  struct error *error)
{
    *facts = (struct firmware_facts){0};
    if (firmware) {
        facts->code_count = firmware_code(firmware, facts->code, CODE_RANGE_LIMIT);
        firmware_symbol(firmware, "SystemCoreClock", &facts->clock_variable);
    }
    if (tasks.wanted && !find_tasks(facts, firmware, tasks.symbol))
        return error_usage(
            error,
            "--tasks wants auto, off, dwt:N, port:N or a variable in the ELF file, and there is no %s in %s.",
            tasks.symbol, firmware ? "it" : "one, since none was given");
    if (facts->task_pointer % 4)
        return error_usage(
            error,
            "the current task at 0x%08x is not an aligned word, so it cannot be traced. Give --tasks off.",
            (unsigned)facts->task_pointer);
    return true;
}
