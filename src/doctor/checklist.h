/* What `itmtop doctor` prints: a line for each step, as it is judged. */
#ifndef ITMTOP_SRC_DOCTOR_CHECKLIST_H
#define ITMTOP_SRC_DOCTOR_CHECKLIST_H

#include "probe/base/error.h"

enum doctor_step {
    CHECK_PROBE,
    CHECK_PERMISSION,
    CHECK_VOLTAGE,
    CHECK_DEBUG_PORT,
    CHECK_CORE,
    CHECK_TRACE_UNITS,
    CHECK_CLOCK,
    CHECK_PIN,
    CHECK_REGISTERS,
    CHECK_BYTES,
    CHECK_FRAMING,
    CHECK_TIMESTAMPS,
    CHECK_CLOCK_BY_TRACE,
    CHECK_TASKS,
    CHECK_OVERFLOW,
    CHECK_ELF,
};

/* All texts are raw. These two return true. */
bool checklist_pass(enum doctor_step step, const char *format, ...) PRINTF_LIKE(2, 3);
bool checklist_skip(enum doctor_step step, const char *why);
/* Returns false, with an error that names the step. */
bool checklist_fail(enum doctor_step step, const char *diagnosis, struct error *error);
/* More about the line before. */
void checklist_add(const char *format, ...) PRINTF_LIKE(1, 2);
void checklist_note(const char *code, const char *text);

/* False once a signal has asked to stop. */
bool checklist_goes_on(struct error *error);

#endif
