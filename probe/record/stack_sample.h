/* What the core was in at one moment, with the calls that led there. Recordings hold these numbers. */
#ifndef ITMTOP_PROBE_RECORD_STACK_SAMPLE_H
#define ITMTOP_PROBE_RECORD_STACK_SAMPLE_H

#include "probe/record/backtrace.h"
#include "probe/record/handlers.h"
#include "probe/record/record.h"

enum stack_sample_kind {
    STACK_RUNS = 0,
    STACK_SLEEPS = 1, /* the first place follows the WFI or the WFE */
    /* The sampler had to wait. A backtrace is of the place that unmasked it. With none, it waited for a
     * handler, or still does, and the exception and the task mean nothing. */
    STACK_MASKED = 2,
    STACK_SAMPLE_KIND_COUNT
};

struct stack_sample {
    uint32_t kind;      /* enum stack_sample_kind */
    uint32_t exception; /* that was running, or 0; the backtrace ends with its handler */
    uint32_t task;      /* the kernel's current one, or 0 */
    uint32_t pause_ns;  /* at most so long was the core halted for it; 0 if the monitor took it */
    struct backtrace backtrace;
};

/* What the core had when it was sampled. */
struct stack_scene {
    uint32_t registers[16];
    uint32_t known;    /* a bit for each of them */
    bool is_preempted; /* by the monitor's sampler, which may have had to wait; else it was halted */
    struct word_reader memory;
};

/* The ELF files' part in sampling stacks. The functions are NULL without any. */
struct stack_info {
    /* It takes firmware_info.firmware. The unwinder is for one thread. */
    struct stack_unwinder *(*open)(const void *firmware);
    void (*close)(struct stack_unwinder *unwinder);
    /* Sets the sample's kind and backtrace. */
    void (*unwind)(struct stack_unwinder *unwinder, const struct stack_scene *scene,
                   struct stack_sample *sample);
};

struct record stack_sample_encode(uint8_t *payload, const struct stack_sample *sample);
/* False if it is malformed, or of a later release's kind. */
bool stack_sample_decode(const struct record *record, struct stack_sample *sample);

#endif
