/*
 * The monitor's routine for faults, in firmware/itmtop.h. It saves a record in RAM that start-up code leaves
 * alone, and goes on to the firmware's handler. itmtop never writes to that RAM.
 */
#ifndef ITMTOP_PROBE_MONITOR_FAULT_HOOK_H
#define ITMTOP_PROBE_MONITOR_FAULT_HOOK_H

#include "probe/setup/target.h"

#define FAULT_RECORD_CALLS 10

/* What itmtop tells the routine. */
struct fault_hook_settings {
    uint32_t ram_start, frame_range; /* a frame is read only if it starts within so many bytes of there */
    uint32_t code_start, code_size;
    uint32_t task_pointer; /* any readable word if there is no kernel */
    uint32_t serial;       /* of the last record */
};

struct saved_fault {
    uint32_t serial;     /* 0 while the rest is written */
    uint32_t exc_return; /* with the exception in place of its top byte */
    uint32_t sp, task;
    uint32_t cfsr, hfsr, mmfar, bfar;
    uint32_t stacked[STACKED_COUNT];
    /* Odd words in the KiB from `sp` that lie in the code: the offset in that, above bits 9 to 2 of the next
     * word's address. A 0 ends them. */
    uint32_t calls[FAULT_RECORD_CALLS];
};

/* A saved fault, with all that it takes to read it. */
struct fault_record {
    struct saved_fault saved;
    struct fault_hook_settings settings;
    uint32_t exception;
    bool has_status, has_task;
};

/* It starts as zeros, but for the target. */
struct fault_hook {
    struct target *target;
    struct fault_hook_settings settings; /* as written, but `serial` is that of the last record passed on */
    uint32_t address;                    /* of the record; 0 unless one may have been saved */
    uint32_t latest;                     /* the serial number that was read last */
    bool has_task;
};

/* Whether the firmware has the routine, and its record is where it does no harm. */
bool fault_hook_is_usable(const struct firmware_info *info);
/* Of the RAM that holds the monitor, as far as it is known to go. */
uint32_t fault_hook_ram_end(struct bus *bus, const struct fault_hook_info *where);
/* Before a vector leads to the routine. */
bool fault_hook_prepare(struct fault_hook *hook, bool dozes);
/* False unless there is a record that has not been forgotten. That mostly costs one read, or none. */
bool fault_hook_read(struct fault_hook *hook, struct fault_record *record);
/* Forgets the record that was read last. */
void fault_hook_forget(struct fault_hook *hook);
/* After a reset, no vector leads to the routine. */
void fault_hook_end(struct fault_hook *hook);

/* Fills in all that the record has. */
void fault_record_describe(const struct fault_record *record, struct fault_scene *scene,
                           struct fault_reading *reading);
/* A word_reader for the stack as it was, as far as the record has it. */
bool fault_record_read_stack(void *record, uint32_t address, uint32_t *words, size_t count);

#endif
