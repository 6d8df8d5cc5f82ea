#include "src/kernel/sampled_stack.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/abstract_core.h"
#include "src/elf/unmasking.h"
#include "src/elf/unwind.h"

#include <stdlib.h>
#include <string.h>

#define MONITOR_PREFIX "itmtop_monitor_"

enum {
    WAIT_TO_UNMASKING = 4, /* instructions, in an idle loop that sleeps with interrupts masked */
};

struct stack_unwinder {
    const struct firmware *firmware;
    struct unwinder *unwinder;
};

static struct stack_unwinder *open_unwinder(const void *firmware)
{
    return must_copy(&(struct stack_unwinder){firmware, unwinder_open(firmware)}, 1,
                     sizeof(struct stack_unwinder));
}

static void close_unwinder(struct stack_unwinder *unwinder)
{
    unwinder_close(unwinder->unwinder);
    free(unwinder);
}

static bool follows_wait(const struct firmware *firmware, uint32_t address, unsigned within)
{
    while (within-- && code_step_back(firmware, &address))
        if (firmware_waits_at(firmware, address))
            return true;
    return false;
}

static enum stack_sample_kind classify(const struct firmware *firmware, uint32_t pc, bool is_preempted)
{
    uint32_t address = pc;
    if (is_preempted && code_find_unmasking(firmware, &address, MASKS_OF_ALL_PRIORITIES))
        return follows_wait(firmware, address, WAIT_TO_UNMASKING) ? STACK_SLEEPS : STACK_MASKED;
    return follows_wait(firmware, pc, 1) ? STACK_SLEEPS : STACK_RUNS;
}

static bool is_of_monitor(const struct firmware *firmware, uint32_t address)
{
    const struct function *function = firmware_function_at(firmware, address);
    return function && strncmp(function->name, MONITOR_PREFIX, strlen(MONITOR_PREFIX)) == 0;
}

static void unwind_sample(struct stack_unwinder *unwinder, const struct stack_scene *scene,
                          struct stack_sample *sample)
{
    const struct firmware *firmware = unwinder->firmware;
    struct core_registers registers = {.known = scene->known, .ends_with_handler = true};
    struct backtrace *backtrace = &sample->backtrace;
    memcpy(registers.values, scene->registers, sizeof registers.values);
    *backtrace = unwind(unwinder->unwinder, registers, &scene->memory, NULL);
    sample->kind = classify(firmware, backtrace->places[0], scene->is_preempted);
    /* The routine that wraps a handler is no caller of the firmware's. */
    if (sample->exception && backtrace->count > 1 &&
        is_of_monitor(firmware, backtrace->places[backtrace->count - 1]) &&
        !is_of_monitor(firmware, backtrace->places[backtrace->count - 2])) {
        backtrace->places[--backtrace->count] = 0;
        backtrace->end = BACKTRACE_WHOLE;
    }
}

const struct stack_info sampled_stack_info = {open_unwinder, close_unwinder, unwind_sample};
