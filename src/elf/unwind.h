/* Finds the calls that led to a place, from registers and a stack. An unwinder is for one thread at a time.
 */
#ifndef ITMTOP_SRC_ELF_UNWIND_H
#define ITMTOP_SRC_ELF_UNWIND_H

#include "probe/record/backtrace.h"
#include "src/elf/firmware.h"
#include "src/elf/thumb_decode.h"

struct core_registers {
    uint32_t values[THUMB_PC + 1];
    uint32_t known;         /* a bit for each of them. SP and PC are needed; LR is, in a leaf function. */
    uint32_t process_stack; /* PSP, to go on from a handler into the task that it preempted; 0 if unknown */
    bool ends_with_handler; /* what a handler preempted is not wanted */
};

/* A call instruction. */
struct call_site {
    uint32_t address;
    uint32_t rm;     /* the register that holds the target, or THUMB_NO_REGISTER */
    uint32_t target; /* with no such register */
};

struct unwinder;

/* It reads a file's frame information when it first needs it. `firmware` outlives it. */
struct unwinder *unwinder_open(const struct firmware *firmware);
/* NULL is allowed. */
void unwinder_close(struct unwinder *unwinder);

/*
 * PC is that of an instruction that has not run yet, and is the first place. Each further place is a call
 * instruction, or one that an exception preempted. If PC is in no function, as after a call through a bad
 * pointer, the second place is that call or jump, where the registers show which it was.
 *
 * `stacks` may be NULL. It gets SP at each place, and so has room for BACKTRACE_LIMIT.
 */
struct backtrace unwind(struct unwinder *unwinder, struct core_registers registers,
                        const struct word_reader *memory, uint32_t *stacks);

/*
 * Takes r0 to r3, r12, LR and PC from the exception frame at `address`, and sets SP to what it was before the
 * exception. EXC_RETURN tells whether the frame has FPU registers. False if it cannot be read.
 */
bool unwind_exception_frame(struct core_registers *registers, const struct word_reader *memory,
                            uint32_t address, uint32_t exc_return);

/* Whether the value is a return address: it has the Thumb bit, and a call ends there. */
bool unwind_call_before(const struct firmware *firmware, uint32_t return_address, struct call_site *call);

static inline bool is_exc_return(uint32_t value)
{
    return (value & 0xffffff82) == 0xffffff80;
}

#endif
