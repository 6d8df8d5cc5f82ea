#include "src/kernel/saved_context.h"

#include "probe/base/memory.h"

#include <string.h>

#define EXC_RETURN_BASIC 0xfffffffdU
#define EXC_RETURN_NO_FPU (1U << 4)
#define XPSR_THUMB (1U << 24)
#define XPSR_NEVER_IN_THREADS 0x00f001ffU /* reserved bits, and the number of an exception */

#define FPU_WORDS 16U

/* In words. */
enum {
    FRAME_WORDS = 8,
    PAGE = 40,
    PAGE_LIMIT = 64,
};

/* A task's stack from its saved pointer up, of which each word is read once. */
struct stack {
    struct kernel_view view;
    uint32_t start, end;
    bool is_read[PAGE_LIMIT];
    uint32_t words[PAGE_LIMIT * PAGE];
};

static bool read_stack(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct stack *stack = context;
    if (address % 4 || address < stack->start || address > stack->end || count > (stack->end - address) / 4)
        return false;
    for (size_t i = 0, place = (address - stack->start) / 4; i < count; i++, place++) {
        const uint32_t page = (uint32_t)place / PAGE, first = stack->start + 4 * PAGE * page;
        if (!stack->is_read[page] && !view_words(stack->view, first, stack->words + (size_t)PAGE * page,
                                                 MIN_OF((stack->end - first) / 4, PAGE)))
            return false;
        stack->is_read[page] = true;
        words[i] = stack->words[place];
    }
    return true;
}

static bool take_call(struct core_registers *registers, struct stack *stack, uint32_t address)
{
    uint32_t return_address;
    struct call_site call;
    if (!read_stack(stack, address, &return_address, 1) ||
        !unwind_call_before(stack->view.image->firmware, return_address, &call))
        return false;
    registers->values[THUMB_PC] = call.address;
    registers->values[THUMB_SP] = address + 4;
    registers->known |= 1U << THUMB_PC | 1U << THUMB_SP;
    return true;
}

static bool take_frame(struct core_registers *registers, struct stack *stack, uint32_t address, bool has_fpu)
{
    uint32_t frame[FRAME_WORDS];
    size_t file;
    return read_stack(stack, address, frame, FRAME_WORDS) &&
           (frame[FRAME_WORDS - 1] & (XPSR_THUMB | XPSR_NEVER_IN_THREADS)) == XPSR_THUMB &&
           unwind_exception_frame(registers, &(struct word_reader){read_stack, stack}, address,
                                  EXC_RETURN_BASIC & ~(has_fpu ? EXC_RETURN_NO_FPU : 0)) &&
           firmware_spot(stack->view.image->firmware, registers->values[THUMB_PC] & ~1U, &file) ==
               SPOT_INSTRUCTION;
}

static bool restore(struct core_registers *registers, const struct saved_context *context,
                    const struct context_layout *layout, struct stack *stack)
{
    const uint32_t start = context->pointer;
    uint32_t exc_return = context->exc_return ? context->exc_return : EXC_RETURN_BASIC;
    if (layout->exc_return != NOT_SAVED &&
        (!read_stack(stack, start + 4U * layout->exc_return, &exc_return, 1) || !is_exc_return(exc_return)))
        return false;
    const bool has_fpu = !(exc_return & EXC_RETURN_NO_FPU);
    const uint32_t r4 = start + 4U * layout->r4;
    const uint32_t frame = start + 4U * (layout->frame + (has_fpu && layout->fpu ? FPU_WORDS : 0));
    *registers = (struct core_registers){0};
    memcpy(registers->values + 4, context->registers, sizeof context->registers);
    if (context->has_registers ||
        (layout->r4 != NOT_SAVED && read_stack(stack, r4, registers->values + 4, CALLEE_SAVED_COUNT)))
        registers->known = 0xff << 4;
    return (layout->is_call ? take_call(registers, stack, frame)
                            : take_frame(registers, stack, frame, has_fpu)) &&
           (!layout->starts_with_sp || read_stack(stack, start, &registers->values[THUMB_SP], 1));
}

void saved_context_unwind(const struct saved_context *context, struct unwinder *unwinder,
                          struct kernel_view view, struct task_reading *reading)
{
    const struct stack_area *area = &reading->stack;
    struct stack stack = {view, .start = context->pointer};
    uint32_t size = sizeof stack.words;
    if (area->size && context->pointer - area->low < area->size)
        size = MIN_OF(size, area->low + area->size - context->pointer);
    while (size >= 4 && !kernel_is_ram(view.image, stack.start, size))
        size -= 4;
    stack.end = stack.start + size;
    struct core_registers registers;
    size_t tried = 0;
    while (tried < context->layout_count && !restore(&registers, context, &context->layouts[tried], &stack))
        tried++;
    if (tried == context->layout_count)
        return;
    /* A kernel may put a call's result into the saved r0 to r3 of a task that has not run. */
    for (size_t i = 4; i <= THUMB_PC; i++)
        reading->register_sum = (reading->register_sum * 1000003 + registers.values[i]) | 1;
    reading->status.backtrace = unwind(unwinder, registers, &(struct word_reader){read_stack, &stack}, NULL);
    /* The first place is where the kernel's own exception came, which tells the user nothing. */
    reading->status.backtrace.interrupted &= ~1U;
}
