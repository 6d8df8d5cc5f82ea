/* Where control can leave a function, and who else can reach it, as its instructions show. */
#ifndef ITMTOP_SRC_ELF_FUNCTION_FLOW_H
#define ITMTOP_SRC_ELF_FUNCTION_FLOW_H

#include "src/elf/firmware.h"

enum departure_kind {
    DEPARTURE_RETURN,
    DEPARTURE_JUMP, /* to another function, or to this one's first instruction */
    DEPARTURE_FALL, /* past its end, into the next function */
    DEPARTURE_CALL,
    DEPARTURE_POINTER_JUMP,
    DEPARTURE_POINTER_CALL,
    DEPARTURE_SLEEP,   /* a WFI or a WFE */
    DEPARTURE_UNKNOWN, /* an instruction that cannot be decoded, or bytes that may be code or data */
};

struct departure {
    enum departure_kind kind;
    uint32_t address, target; /* the second is of a jump, a fall or a call */
    bool is_conditional;
};

struct departures {
    struct departure *items; /* in order of address; for the caller to free */
    size_t count, capacity;
};

struct departures function_departures(const struct firmware *firmware, const struct function *function);

/* The function before, if that may run on into this one, as routines in assembly do; else NULL. */
const struct function *function_before_falls_into(const struct firmware *firmware,
                                                  const struct function *function);
/* Whether one has a tail call of the other. */
bool function_jumps_to(const struct firmware *firmware, const struct function *from,
                       const struct function *to);

struct function_uses {
    bool is_called; /* or branched to, from outside the functions that were named */
    bool is_stored; /* its address is a word in the ELF files, or half of it an operand */
};

/* It reads all of the firmware, and errs towards finding a use. Branches within `own` are no use. */
struct function_uses function_find_uses(const struct firmware *firmware, const struct function *function,
                                        const struct function *const *own, size_t own_count);

#endif
