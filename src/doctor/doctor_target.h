/* The doctor's steps that need the debug port to themselves. */
#ifndef ITMTOP_SRC_DOCTOR_DOCTOR_TARGET_H
#define ITMTOP_SRC_DOCTOR_DOCTOR_TARGET_H

#include "probe/drivers/adapters.h"
#include "probe/inspect/flash_check.h"
#include "src/setup/setup_plan.h"

/* What the later steps need to know. */
struct target_findings {
    struct adapter_search search;
    bool sleep_debug_is_safe;
    bool trace_clock_is_given; /* so that a session has no other to try */
    bool only_captures;        /* the probe gives no access to the target, so nothing else here is known */
    struct flash_check flash;
};

extern const char doctor_halt_diagnosis[];

/* From the probe to the pin, and a first trial of the registers. The target is then as it was. */
bool doctor_examine_target(struct setup_plan *plan, struct target_findings *findings, struct error *error);

#endif
