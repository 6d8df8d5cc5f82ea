/* The doctor's steps that go by a short session, so that the tuning and the diagnoses are the screen's. */
#ifndef ITMTOP_SRC_DOCTOR_DOCTOR_TRACE_H
#define ITMTOP_SRC_DOCTOR_DOCTOR_TRACE_H

#include "src/doctor/doctor_target.h"

/* All steps after the pin's. `target` is NULL for a source that gives no access to it. */
bool doctor_examine_trace(const struct options *options, const struct target_findings *target,
                          struct error *error);

#endif
