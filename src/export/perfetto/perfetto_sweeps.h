/* The monitor's sums in a Perfetto export: loads and spans as counters, and each sweep's worst runs. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_PERFETTO_SWEEPS_H
#define ITMTOP_SRC_EXPORT_PERFETTO_PERFETTO_SWEEPS_H

#include "src/export/export.h"
#include "src/export/perfetto/trace_events.h"

void perfetto_write_sweeps(struct export_job *job, struct trace_events *events);

#endif
