#include "src/elf/unwind.h"

#include "probe/base/memory.h"
#include "src/elf/abstract_core.h"
#include "src/elf/frame_analysis.h"
#include "src/elf/frame_table.h"

#include <stdlib.h>

#define LR_AT_RESET UINT32_MAX

/* Bits of EXC_RETURN. Before Armv8-M, those for security are all set. */
#define EXC_RETURN_TO_SECURE_HANDLER (1U << 0)
#define EXC_RETURN_PROCESS_STACK (1U << 2)
#define EXC_RETURN_NO_FPU (1U << 4)
#define EXC_RETURN_NO_CALLEE_SAVED (1U << 5)
#define EXC_RETURN_SECURE_STACK (1U << 6)
#define XPSR_PADDED (1U << 9)

/* The parts of an exception frame, in words. */
#define CALLEE_SAVED_WORDS 10U
#define BASIC_WORDS 8U
#define FPU_WORDS 18U

struct unwinder {
    const struct firmware *firmware;
    struct frame_table *tables[]; /* for each file, or NULL */
};

/* One step outwards, or why there is none. */
struct step {
    bool is_made, is_exception;
    enum backtrace_end end;
    uint32_t place;
    struct core_registers registers;
};

struct unwinder *unwinder_open(const struct firmware *firmware)
{
    struct unwinder *unwinder =
        must_calloc(1, sizeof *unwinder + firmware_file_count(firmware) * sizeof(struct frame_table *));
    unwinder->firmware = firmware;
    return unwinder;
}

void unwinder_close(struct unwinder *unwinder)
{
    for (size_t file = 0; unwinder && file < firmware_file_count(unwinder->firmware); file++)
        frame_table_close(unwinder->tables[file]);
    free(unwinder);
}

static bool knows(const struct core_registers *registers, uint32_t number)
{
    return registers->known >> number & 1;
}

static void learn(struct core_registers *registers, uint32_t number, uint32_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

static struct step ended(enum backtrace_end end)
{
    return (struct step){.end = end};
}

bool unwind_exception_frame(struct core_registers *registers, const struct word_reader *memory,
                            uint32_t address, uint32_t exc_return)
{
    static const uint8_t order[] = {0, 1, 2, 3, THUMB_IP, THUMB_LR, THUMB_PC};
    uint32_t words[BASIC_WORDS];
    address += exc_return & EXC_RETURN_NO_CALLEE_SAVED ? 0 : 4 * CALLEE_SAVED_WORDS;
    if (!memory->read(memory->context, address, words, BASIC_WORDS))
        return false;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        learn(registers, order[i], words[i]);
    const uint32_t count = BASIC_WORDS + (exc_return & EXC_RETURN_NO_FPU ? 0 : FPU_WORDS) +
                           (words[BASIC_WORDS - 1] & XPSR_PADDED ? 1 : 0);
    learn(registers, THUMB_SP, address + 4 * count);
    return true;
}

bool unwind_call_before(const struct firmware *firmware, uint32_t return_address, struct call_site *call)
{
    for (uint32_t size = 4; return_address % 2 && size; size -= 2) {
        const uint32_t address = return_address - 1 - size;
        struct thumb_instruction instruction;
        size_t file;
        if (decode_at(firmware, address, &instruction) == size && instruction.kind == THUMB_CALL &&
            firmware_spot(firmware, address, &file) == SPOT_INSTRUCTION) {
            *call = (struct call_site){address, instruction.rm, instruction.immediate};
            return true;
        }
    }
    return false;
}

static struct step leave_handler(const struct unwinder *unwinder, struct core_registers registers,
                                 const struct word_reader *memory, uint32_t exc_return)
{
    const bool on_process_stack = exc_return & EXC_RETURN_PROCESS_STACK;
    if (registers.ends_with_handler)
        return ended(BACKTRACE_WHOLE);
    if (!(exc_return & EXC_RETURN_TO_SECURE_HANDLER) != !(exc_return & EXC_RETURN_SECURE_STACK) ||
        (on_process_stack && !registers.process_stack))
        return ended(BACKTRACE_OTHER_STACK);
    const uint32_t frame = on_process_stack ? registers.process_stack : registers.values[THUMB_SP];
    if (on_process_stack)
        registers.process_stack = 0;
    if (!unwind_exception_frame(&registers, memory, frame, exc_return))
        return ended(BACKTRACE_UNREADABLE);
    /* A fault's PC may be anything. Then LR vouches for the frame. */
    struct call_site call;
    size_t file;
    if (firmware_spot(unwinder->firmware, registers.values[THUMB_PC], &file) != SPOT_INSTRUCTION &&
        !unwind_call_before(unwinder->firmware, registers.values[THUMB_LR], &call))
        return ended(BACKTRACE_BROKEN);
    return (struct step){true, true, .place = registers.values[THUMB_PC], .registers = registers};
}

static struct step apply(const struct unwinder *unwinder, const struct frame_rules *rules,
                         const struct core_registers *registers, const struct word_reader *memory)
{
    const struct register_rule *link = &rules->callers[THUMB_LR];
    if (!knows(registers, rules->base) || link->kind == REGISTER_LOST ||
        (link->kind == REGISTER_IN_REGISTER && !knows(registers, link->number)))
        return ended(BACKTRACE_NO_INFORMATION);
    const uint32_t cfa = registers->values[rules->base] + rules->offset;
    if (cfa < registers->values[THUMB_SP] || cfa % 4)
        return ended(BACKTRACE_BROKEN);
    struct core_registers callers = {.process_stack = registers->process_stack,
                                     .ends_with_handler = registers->ends_with_handler};
    learn(&callers, THUMB_SP, cfa);
    for (uint32_t number = 0; number < THUMB_PC; number++) {
        const struct register_rule *rule = &rules->callers[number];
        uint32_t word;
        if (rule->kind == REGISTER_IN_REGISTER && knows(registers, rule->number))
            learn(&callers, number, registers->values[rule->number]);
        else if (rule->kind == REGISTER_ON_STACK &&
                 memory->read(memory->context, cfa + rule->number, &word, 1))
            learn(&callers, number, word);
    }
    if (!knows(&callers, THUMB_LR))
        return ended(BACKTRACE_UNREADABLE);
    const uint32_t return_address = callers.values[THUMB_LR];
    callers.known &= ~(1U << THUMB_LR);
    if (is_exc_return(return_address))
        return leave_handler(unwinder, callers, memory, return_address);
    /* A kernel lets a task's entry return to the start of a function that ends the task. */
    const struct function *at = firmware_function_at(unwinder->firmware, return_address & ~1U);
    const struct function *left = firmware_function_at(unwinder->firmware, registers->values[THUMB_PC]);
    struct call_site call;
    const bool is_call = unwind_call_before(unwinder->firmware, return_address, &call);
    const bool calls_this = is_call && left && call.rm == THUMB_NO_REGISTER && call.target == left->address;
    if (return_address == LR_AT_RESET || (at && at->address + 1 == return_address && !calls_this))
        return ended(BACKTRACE_WHOLE);
    if (!is_call)
        return ended(BACKTRACE_BROKEN);
    learn(&callers, THUMB_PC, call.address);
    return (struct step){true, .place = call.address, .registers = callers};
}

static struct step by_table(struct unwinder *unwinder, const struct core_registers *registers,
                            const struct word_reader *memory)
{
    const uint32_t address = registers->values[THUMB_PC];
    size_t file;
    struct frame_rules rules;
    if (!firmware_file_at(unwinder->firmware, address, &file) ||
        firmware_is_withheld(unwinder->firmware, file))
        return ended(BACKTRACE_NO_INFORMATION);
    if (!unwinder->tables[file])
        unwinder->tables[file] = frame_table_open(unwinder->firmware, file);
    return frame_table_rules(unwinder->tables[file], address, &rules)
               ? apply(unwinder, &rules, registers, memory)
               : ended(BACKTRACE_NO_INFORMATION);
}

/* Frame information is always right at a call. Elsewhere the instructions are surer. */
static struct step leave_function(struct unwinder *unwinder, const struct core_registers *registers,
                                  const struct word_reader *memory, bool at_call)
{
    struct step step = at_call ? by_table(unwinder, registers, memory) : ended(BACKTRACE_NO_INFORMATION);
    if (step.is_made || step.end == BACKTRACE_WHOLE || step.end == BACKTRACE_OTHER_STACK)
        return step;
    const struct frame_analysis analysis = frame_analyse(unwinder->firmware, registers->values[THUMB_PC]);
    if (step.end == BACKTRACE_NO_INFORMATION && analysis.has_rules)
        step = apply(unwinder, &analysis.rules, registers, memory);
    if (!step.is_made && step.end == BACKTRACE_NO_INFORMATION && !at_call)
        step = by_table(unwinder, registers, memory);
    /* The first function of a stack has no return address, or whatever LR held. It may call without saving
     * that. */
    const struct register_rule link = analysis.rules.callers[THUMB_LR];
    const bool has_no_link =
        analysis.has_rules && (link.kind == REGISTER_LOST ||
                               (at_call && link.kind == REGISTER_IN_REGISTER && link.number == THUMB_LR));
    if (!step.is_made && (has_no_link || (analysis.never_returns && step.end == BACKTRACE_BROKEN)))
        step.end = BACKTRACE_WHOLE;
    return step;
}

static bool may_lead_to_pc(const struct core_registers *registers, uint32_t rm)
{
    return !knows(registers, rm) || (registers->values[rm] | 1) == (registers->values[THUMB_PC] | 1);
}

/* The one jump through a register, in the function at `entry`, that can have led to PC. */
static bool find_tail_jump(const struct firmware *firmware, const struct core_registers *registers,
                           uint32_t entry, uint32_t *found)
{
    const struct function *function = firmware_function_at(firmware, entry);
    size_t count = 0;
    for (uint32_t into = 0, size; function && into < function->size; into += size ? size : 2) {
        struct thumb_instruction instruction;
        size = decode_at(firmware, function->address + into, &instruction);
        if (size && instruction.kind == THUMB_BRANCH_EXCHANGE && instruction.rm != THUMB_LR &&
            may_lead_to_pc(registers, instruction.rm)) {
            *found = function->address + into;
            count++;
        }
    }
    return count == 1;
}

/* After a return to a bad address, LR is left over from an earlier call, and this finds nothing. */
static struct step leave_bad_address(const struct unwinder *unwinder, struct core_registers registers)
{
    struct call_site call;
    if (!knows(&registers, THUMB_LR) ||
        !unwind_call_before(unwinder->firmware, registers.values[THUMB_LR], &call))
        return ended(BACKTRACE_NO_INFORMATION);
    uint32_t place = call.address;
    const bool is_direct = call.rm == THUMB_NO_REGISTER;
    if (is_direct ? call.target == registers.values[THUMB_PC] : may_lead_to_pc(&registers, call.rm))
        registers.known &= ~(1U << THUMB_LR);
    else if (!is_direct || !find_tail_jump(unwinder->firmware, &registers, call.target, &place))
        return ended(BACKTRACE_NO_INFORMATION);
    learn(&registers, THUMB_PC, place);
    return (struct step){true, .place = place, .registers = registers};
}

struct backtrace unwind(struct unwinder *unwinder, struct core_registers registers,
                        const struct word_reader *memory, uint32_t *stacks)
{
    struct backtrace backtrace = {0};
    registers.values[THUMB_PC] &= ~1U;
    struct step step = {true, true, .place = registers.values[THUMB_PC], .registers = registers};
    while (step.is_made && backtrace.count < BACKTRACE_LIMIT) {
        registers = step.registers;
        if (stacks)
            stacks[backtrace.count] = registers.values[THUMB_SP];
        backtrace.interrupted |= (uint32_t)step.is_exception << backtrace.count;
        backtrace.places[backtrace.count++] = step.place;
        size_t file;
        const bool is_code = firmware_spot(unwinder->firmware, step.place, &file) == SPOT_INSTRUCTION;
        step = is_code ? leave_function(unwinder, &registers, memory, !knows(&registers, THUMB_LR))
                       : leave_bad_address(unwinder, registers);
    }
    backtrace.end = step.is_made ? BACKTRACE_TOO_LONG : step.end;
    return backtrace;
}
