/* Runs a session at full speed, for the commands that have no screen. */
#ifndef ITMTOP_SRC_CLI_RUN_H
#define ITMTOP_SRC_CLI_RUN_H

#include "src/cli/messages.h"
#include "src/report/report.h"
#include "src/session/session.h"

#include <stdatomic.h>

/* Starts as zeros. Open it, take snapshots with run_next() or run_to_end(), and finish it. */
struct run {
    const struct snapshot *snapshot; /* the last one taken */
    struct image_store *store;
    struct session *_Atomic session; /* atomic, since a sink on the decoder thread may stop the run */
    atomic_bool stopped;
};

bool run_open(struct run *run, struct session_options options, struct error *error);
/* For a command that lists the trace, and has no use for sums: only --monitor on then wakes the monitor. */
void run_keep_exception_trace(struct session_options *options);
/* Tells the user of such a command if the monitor was awake all the same, as in a recording. */
void tell_of_monitor(const struct figures *total);
/*
 * Waits for the next snapshot, and meanwhile tells the user why a live source gives no trace. A signal ends
 * the input. False after the final snapshot, or in its place if no trace ever came.
 */
bool run_next(struct run *run);
/* Takes the final snapshot. False if no trace came. */
bool run_to_end(struct run *run);
/* The last snapshot as text, core by core: its window or its total. */
void run_print_report(const struct run *run, bool of_window, struct text_report_options options);
/* Ends capture, also of a run that failed to open. Returns `fine`, unless capture or recording failed. */
bool run_end(struct run *run, bool fine, struct error *error);
/* run_end(), and then run_close(). */
bool run_finish(struct run *run, bool fine, struct error *error);

/* Opens the run and takes its final snapshot. No trace is a failure, and so is a signal within a file. */
bool run_read_whole(struct run *run, struct session_options options, struct error *error);
/* Closes the run without asking whether it failed. */
void run_close(struct run *run);

/* For a sink, which alone may write to standard output until the final snapshot: ends capture early. */
void run_stop(struct run *run);
/* For a sink, after each batch: flushes standard output, and ends capture if that fails. */
void run_check_output(struct run *run);

/* Writes the options' recording, with a line of progress and a summary at the end. */
bool run_recording(struct session_options options, struct error *error);
/* Reads a file before the screen opens, to refuse a trigger that cannot fire. It ignores other faults. */
bool run_trigger_preview(struct session_options options, struct error *error);

#endif
