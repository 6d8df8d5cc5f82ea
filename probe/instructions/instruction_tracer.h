/*
 * Chooses a source of instruction trace, keeps it set up, and reads it. Unasked, it only keeps an ETM running
 * into a circular buffer that stops at a fault, which costs the target nothing.
 */
#ifndef ITMTOP_PROBE_INSTRUCTIONS_INSTRUCTION_TRACER_H
#define ITMTOP_PROBE_INSTRUCTIONS_INSTRUCTION_TRACER_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* What the rest of the reader knows at a poll. */
struct instruction_occasion {
    uint64_t link_starts; /* how often capture has been started; 0 while it is off */
    bool itm_has_buffer;  /* the chip's buffer carries the ITM's trace */
    bool is_in_fault;
    bool checks_flash; /* so the ELF file may be found not to be that of the code */
    uint32_t timed;    /* the address of the first function that is to be timed, or 0 */
};

struct instruction_tracer;

struct instruction_tracer *instruction_tracer_new(struct target *target);
void instruction_tracer_free(struct instruction_tracer *tracer);

/* Before each set-up of trace. It sets the target's `etm_uses_link`, `etm_wants_buffer` and
 * `etm_times_calls`. */
void instruction_tracer_survey(struct instruction_tracer *tracer, struct feed *feed);
/* At each poll of a running core. Returns why instructions that are wanted cannot be traced, or NULL. */
const char *instruction_tracer_keep(struct instruction_tracer *tracer, struct instruction_occasion occasion,
                                    struct feed *feed);
/* Whether the screen shows instructions. */
void instruction_tracer_show(struct instruction_tracer *tracer, bool are_shown);
/* At a halt or a reset. A buffer that has stopped at a fault is read first. */
void instruction_tracer_disturb(struct instruction_tracer *tracer, bool is_reset, struct feed *feed);
/* Undoes its set-up, until the next instruction_tracer_keep(). NULL is allowed. */
void instruction_tracer_release(struct instruction_tracer *tracer);
bool instruction_tracer_has_buffer(const struct instruction_tracer *tracer);

/* The host time, in ns, from which a step is wanted, or UINT64_MAX; and a step, which reads until `deadline`.
 */
uint64_t instruction_tracer_due(const struct instruction_tracer *tracer);
void instruction_tracer_step(struct instruction_tracer *tracer, uint64_t deadline, struct feed *feed);

#endif
