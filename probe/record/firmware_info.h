/* What the user and the ELF files say about a target. A zero means that itmtop finds the value itself. */
#ifndef ITMTOP_PROBE_RECORD_FIRMWARE_INFO_H
#define ITMTOP_PROBE_RECORD_FIRMWARE_INFO_H

#include "probe/base/error.h"
#include "probe/record/message.h"
#include "probe/record/settings.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLING_OFF UINT32_MAX

/* The way by which trace leaves the chip. */
enum via {
    VIA_AUTO,
    VIA_SWO,
    VIA_BUFFER,
};

enum monitor_option {
    MONITOR_AUTO,
    MONITOR_ON,
    MONITOR_OFF,
    MONITOR_IF_SAFE, /* at once, but only where auto would allow it */
};

enum stacks_option {
    STACKS_AUTO,
    STACKS_HALT,
    STACKS_OFF,
};

struct address_range {
    uint32_t address, size;
};

struct instruction_options {
    enum instructions_option {
        INSTRUCTIONS_AUTO, /* before a fault, and while the screen shows them */
        INSTRUCTIONS_ON,
        INSTRUCTIONS_OFF,
    } when;
    const char *function; /* the only one whose calls are traced, or NULL */
    struct address_range mtb;
    unsigned parallel_width; /* in bits; 0 for SWO */
    bool stalls;
    bool are_needed; /* capture is of no use without them */
};

struct target_options {
    const struct chip *chip;
    bool has_ap, has_core;
    uint8_t ap, core;
    uint32_t swd_hz, trace_clock;
    uint32_t sample_period; /* in cycles, or SAMPLING_OFF */
    uint32_t ports;         /* a bit for each stimulus port to turn on */
    bool no_hooks;          /* leave off the ports that the firmware uses through itmtop.h */
    bool poll, no_setup, no_verify, take_pin;
    bool sleep_debug, no_sleep_debug; /* with neither, the ELF files decide */
    bool stop_debug;
    bool counters;
    bool no_rtt;
    bool is_second;          /* it is polled beside another core */
    const char *rtt_channel; /* the name of one to read even if it holds no text, or NULL */
    enum monitor_option monitor;
    enum stacks_option stacks;
    bool stacks_are_unseen; /* the monitor samples none until a request says that the screen shows them */
    bool no_turns;          /* exception trace and timestamps stay on, however full the link is */
    bool has_encoding;
    enum swo_encoding encoding;
    enum via via;
    const char *uart;     /* a serial port that captures in the probe's place */
    const char *swo_port; /* HOST:PORT of a server's SWO port that does so, or NULL */
    struct watch_options variables;
    struct timing_options functions;
    struct instruction_options instructions;
    const char *waking_task; /* the name that --wakes gives, or NULL */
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

/* Where these members lie in a task's control block. */
struct task_layout {
    struct member name, priority, entry; /* the last points to the function in which the task began */
    struct member saved_sp;              /* its stack pointer, as of its last switch away */
};

/* The WFI and WFE instructions of a firmware. */
enum waits {
    WAITS_UNKNOWN,
    WAITS_NONE,
    WAITS_WITH_ISB, /* an ISB follows each */
    WAITS_WITHOUT_ISB,
};

/* The monitor of firmware/itmtop.h. Addresses are 0 for what the firmware lacks. */
struct monitor_info {
    uint32_t state, size;     /* of its RAM */
    uint32_t tick, any, fast; /* its routines, in this order */
    uint32_t sampler;         /* that for stacks, which lies between the first two */
    bool checks_vectors;      /* the firmware has the Pico SDK's functions to set handlers */
    enum handler_kind (*check)(const void *firmware, uint32_t handler);
    const void *firmware;
};

/* What the ELF files know of vectors. The functions take firmware_info.firmware, and may be NULL. */
struct handler_info {
    /* Replaces a kernel's vector by the handlers that it calls. False if its table cannot be read now. */
    bool (*follow)(const void *firmware, const struct word_reader *memory, uint16_t exception,
                   struct handlers *handlers);
    /* Whether the function only stands in for a missing handler. */
    bool (*is_default)(const void *firmware, uint32_t handler);
    bool has_two_states; /* one of the files is Secure firmware that starts Non-secure firmware */
};

/* The state of a core that has faulted, from which its exception frame is found. */
struct fault_scene {
    struct word_reader memory;
    uint32_t main_stack_top; /* from the vector table; 0 if it is unknown, as the next */
    uint32_t task_sp;        /* somewhere in the current task's stack */
    bool knows_active;       /* the next has a bit for each exception that is active beneath the fault */
    uint32_t active[EXCEPTION_COUNT / 32];
    bool has_tasks;     /* a kernel runs */
    bool may_take_long; /* all the RAM may be searched */
    /* As the monitor saved them at the fault's entry, if `exc_return` is not 0. */
    uint32_t exc_return, frame_address;
    bool has_stacked;
    uint32_t stacked[STACKED_COUNT];
};

/* Adds the frame and the backtrace to a reading, if they are found. It takes firmware_info.firmware. */
typedef void frame_finder(const void *firmware, const struct fault_scene *scene,
                          struct fault_reading *reading);

/* The monitor's routine for faults, and the RAM that it writes to. All are 0 if the firmware has none. */
struct fault_hook_info {
    uint32_t routine, settings, record;
    uint32_t ram_start, ram_end; /* of the ELF file's sections that adjoin the monitor's state */
    bool is_in_heap;             /* the linker has put the record where malloc() may go */
};

/* What the memory of an async task says. */
struct async_reading {
    struct task_status status;
    char name[OBJECT_NAME_SIZE]; /* of one of several instances; else empty, since the decoder knows it */
};

/* What it says of a task that the core is at some address. */
enum async_activity {
    ASYNC_DOES_NOT_RUN, /* unless it was preempted */
    ASYNC_MAY_RUN,
    ASYNC_RUNS,
};

/* The tasks of Embassy and RTIC. The functions take firmware_info.firmware, and are NULL if there are none.
 */
struct async_info {
    size_t slot_count; /* of the instances whose state can be read */
    /* False if what was read is no state. The task's id and name are set all the same. */
    bool (*read)(const void *firmware, size_t slot, const struct word_reader *memory,
                 struct async_reading *reading);
    enum async_activity (*runs_at)(const void *firmware, size_t slot, uint32_t address);
    /* The address of the flag that a wake of the task with that id sets, or 0. */
    uint32_t (*find_wake_flag)(const void *firmware, uint32_t task);
};

#define SMP_CORE_LIMIT 4

/* What the reader needs from the ELF files, which it never reads itself. The bytes outlive the reader. */
struct firmware_info {
    struct code_range code[CODE_RANGE_LIMIT]; /* what should be in flash */
    size_t code_count;
    bool has_hex_file;       /* an Intel HEX or S-record file gave those bytes */
    uint32_t clock_variable; /* the address of SystemCoreClock */
    uint32_t task_pointer;   /* the address of the kernel's current task */
    bool is_smp;             /* `task_pointer` is then core 0's, and `task_pointers` has each core's, or 0 */
    uint32_t task_pointers[SMP_CORE_LIMIT];
    struct task_layout task_layout;
    bool reads_tasks;          /* --tasks names no other source, and is not off */
    bool has_known_kernel;     /* the task pointer is one of those in src/kernel/kernels.c */
    bool has_kernel_elsewhere; /* it runs on the chip's other core */
    /* See kernel_reader.h. It may be NULL, and returns NULL if there is nothing to read. */
    struct kernel_reader *(*open_kernel)(const struct firmware_info *info);
    struct wake_rule wake_rule; /* for the member of a control block at `state_offset` */
    uint32_t state_offset;
    struct async_info async;
    /* The name of the function that starts at the address, or NULL. */
    const char *(*name_function)(const void *firmware, uint32_t address);
    /* `name` may be an address, as in 0x8001234. The error says why the function cannot be timed. */
    bool (*plan_timing)(const void *firmware, const char *name, enum plan_purpose purpose,
                        struct timing_plan *plan, struct error *error);
    /* `name` is as --watch takes it. The size is 0 if there is no such variable. */
    bool (*find_variable)(const void *firmware, const char *name, struct watched *found, struct error *error);
    const void *firmware;
    uint32_t rtt_block; /* 0 if there is none */
    bool is_threadx;
    enum waits waits;
    struct monitor_info monitor;
    struct handler_info handlers;
    frame_finder *find_frame; /* may be NULL */
    struct fault_hook_info fault_hook;
    struct stack_info stacks;
    struct address_range mtb_buffer; /* that the firmware has reserved */
    bool programs_flash;             /* the firmware has the Pico SDK's functions to program flash */
    bool is_stale;                   /* the target runs other code, so nothing in its RAM is known */
    /* enum null_task; set whenever the kernel is known, also if its pointer is not wanted */
    uint8_t null_task;
    struct settings hooks; /* the stimulus ports that the firmware uses through itmtop.h, and what for */
    struct watched variables[TRACING_COMPARATORS]; /* in the order of the --watch options */
};

/* ThreadX with no WFI lacks TX_ENABLE_WFI, so its idle loop writes the current task without end. */
static inline bool firmware_info_predicts_flood(const struct firmware_info *info)
{
    return info->is_threadx && info->waits == WAITS_NONE;
}

static inline void firmware_info_choose_core(struct firmware_info *info, unsigned core)
{
    if (info->is_smp)
        info->task_pointer = core < SMP_CORE_LIMIT ? info->task_pointers[core] : 0;
}

/* What the main thread gives the reader at its start. */
struct reader_options {
    const char *input;            /* as given to -i; NULL for the one probe on USB */
    bool follow;                  /* keep reading a file as it grows */
    bool loop;                    /* play a recording that has no host time over and over */
    bool patient;                 /* wait for a server that is not up yet, rather than fail */
    uint64_t duration_ns;         /* of host time, where the source has it; 0 for no limit */
    struct settings settings;     /* the user's; a serial port takes its baud rate from here */
    struct resumption resumption; /* in a recording */
    struct target_options target;
    struct firmware_info info;
    const struct reader_options *second_core; /* for one that is read beside this one, or NULL */
    const struct build_supply *builds;        /* NULL if no ELF files are watched */
};

/* Whether an option asks for SWO, for no trace, or for no writes. */
static inline bool reader_options_exclude_buffer(const struct reader_options *options)
{
    const struct target_options *given = &options->target;
    return given->poll || given->no_setup || given->uart || given->swo_port || given->has_encoding ||
           settings_has(&options->settings, SETTING_BAUD);
}

#endif
