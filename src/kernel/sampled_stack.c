#include "src/kernel/sampled_stack.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/abstract_core.h"
#include "src/elf/unwind.h"

#include <stdlib.h>
#include <string.h>

#define MONITOR_PREFIX "itmtop_monitor_"

enum {
    /* A core may run so many more instructions before it takes an exception that was just unmasked. */
    UNMASKING_DELAY = 2,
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

/* Moves to the instruction before, unless control cannot have come from there without a jump. */
static bool step_back(const struct firmware *firmware, uint32_t *address)
{
    size_t file;
    const uint32_t size = firmware_spot(firmware, *address - 2, &file) == SPOT_INSTRUCTION ? 2 : 4;
    struct thumb_instruction instruction;
    *address -= size;
    return firmware_spot(firmware, *address, &file) == SPOT_INSTRUCTION &&
           decode_at(firmware, *address, &instruction) == size && instruction.kind != THUMB_CALL &&
           instruction.kind != THUMB_BRANCH_EXCHANGE &&
           !(instruction.kind == THUMB_BRANCH && !instruction.conditional) &&
           !(instruction.kind == THUMB_LOAD && instruction.transferred_count &&
             instruction.transferred[instruction.transferred_count - 1] == THUMB_PC);
}

/* CPSIE, or an MSR to PRIMASK or FAULTMASK. BASEPRI does not hold back priority 0. */
static bool unmasks(const struct firmware *firmware, uint32_t address)
{
    const struct stretch code = firmware_stretch_at(firmware, address);
    const uint16_t first = code.size >= 2 ? load_le16(code.bytes) : 0;
    const uint8_t special = code.size >= 4 ? code.bytes[2] : 0;
    return (first & 0xfffc) == 0xb660 || ((first & 0xfff0) == 0xf380 && (special == 16 || special == 19));
}

static bool follows_wait(const struct firmware *firmware, uint32_t address, unsigned within)
{
    while (within-- && step_back(firmware, &address))
        if (firmware_waits_at(firmware, address))
            return true;
    return false;
}

static enum stack_sample_kind classify(const struct firmware *firmware, uint32_t pc, bool is_preempted)
{
    uint32_t address = pc;
    for (unsigned back = 0; is_preempted && back <= UNMASKING_DELAY && step_back(firmware, &address); back++)
        if (unmasks(firmware, address))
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
