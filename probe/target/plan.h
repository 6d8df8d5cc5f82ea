/* What the user and the ELF files say about a target. Zero everywhere means: work it out. */
#ifndef ITMTOP_PROBE_TARGET_PLAN_H
#define ITMTOP_PROBE_TARGET_PLAN_H

#include "probe/encoding.h"
#include "probe/settings.h"
#include "probe/watched.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLING_OFF UINT32_MAX

struct target_wishes {
    const struct chip *chip;
    bool has_ap, has_core;
    uint8_t ap, core;
    uint32_t swd_hz, trace_clock;
    uint32_t sample_period; /* in cycles, or SAMPLING_OFF */
    uint32_t ports;         /* a bit for each stimulus port to turn on */
    bool no_hooks;          /* leave off the ports that the firmware uses through itmtop.h */
    bool poll, no_setup, no_verify, no_sleep_debug;
    bool counters;
    bool has_encoding;
    enum swo_encoding encoding;
    const char *uart; /* a serial port that captures in the probe's place */
    struct watch_wishes variables;
};

struct code_range {
    uint32_t address, size;
    const uint8_t *bytes;
};

#define CODE_RANGE_LIMIT 32

enum member_kind {
    MEMBER_ABSENT,
    MEMBER_UNSIGNED, /* integers have 1 to 4 bytes */
    MEMBER_SIGNED,
    MEMBER_POINTER,
    MEMBER_TEXT, /* an array of characters */
};

struct member {
    enum member_kind kind;
    uint32_t offset, size;
};

/* Of a task's control block. */
struct task_layout {
    struct member name, priority;
};

/* probe/ reads no ELF file; it is told this much. The bytes outlive the reader. */
struct firmware_facts {
    struct code_range code[CODE_RANGE_LIMIT]; /* what should be in flash */
    size_t code_count;
    uint32_t clock_variable; /* the address of SystemCoreClock */
    uint32_t task_pointer;   /* the address of the kernel's current task */
    struct task_layout task_layout;
    /* enum null_task; set whenever the kernel is known, also if its pointer is not wanted */
    uint8_t null_task;
    struct settings hooks; /* the stimulus ports that the firmware uses through itmtop.h, and what for */
    struct watched variables[TRACING_COMPARATORS]; /* in the order of the wishes */
};

#endif
