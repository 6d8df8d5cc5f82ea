/* A snapshot with the memory that it points to. Only code that makes snapshots needs this. */
#ifndef ITMTOP_SRC_SNAPSHOT_OWNED_SNAPSHOT_H
#define ITMTOP_SRC_SNAPSHOT_OWNED_SNAPSHOT_H

#include "src/snapshot/diagnostics.h"

#include <stdatomic.h>

/* The arrays that a struct figures points to, while they can still be written. */
struct figure_rows {
    struct interrupt_figures *interrupts;
    struct preemption *preemptions;
    struct task_figures *tasks;
    struct sample_count *samples;
};

void figure_rows_free(const struct figure_rows *rows);

/* snapshot_release() frees it and its lists when the count falls to 0. */
struct owned_snapshot {
    struct snapshot snapshot;
    atomic_size_t reference_count;
    struct figure_rows window_rows, total_rows;
    struct history_mark *marks;
    struct diagnostic_list window_diagnostics, total_diagnostics;
};

#endif
