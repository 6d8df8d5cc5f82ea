/* What the commands that write to standard output share. */
#ifndef ITMTOP_SRC_CLI_RUN_H
#define ITMTOP_SRC_CLI_RUN_H

#include "src/session/session.h"

/* Called for each snapshot. Returning false, with the error set, ends the run. */
typedef bool snapshot_handler(void *context, const struct snapshot *snapshot, struct image_store *store,
                              struct error *error);

/*
 * Reads the input flat out until it ends or a signal asks to stop. Why a live source gives no trace goes to
 * standard error meanwhile. If it never gives any, the handler does not see the last snapshot.
 */
bool run_session(struct session *session, snapshot_handler *handle, void *context, struct error *error);
/* The same, on a session of its own. */
bool run_to_end(struct session_options options, snapshot_handler *handle, void *context, struct error *error);

/* Flushes standard output, and tells whether all that was written got there. */
bool finish_output(struct error *error);
/* One line on standard error, after the program's name. */
void tell_user(const char *text);
/* The same, unless it is the trouble that was told last: what stalls a command often ends it too. */
void tell_trouble(const char *text);
/* Prints the warnings among the diagnostics in that way. */
void print_warnings(const struct figures *figures);
/* Only those of trace that itmtop itself let go. */
void print_drops(const struct figures *figures);

#endif
