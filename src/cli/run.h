/* Runs a session at full speed, for the commands that have no screen. */
#ifndef ITMTOP_SRC_CLI_RUN_H
#define ITMTOP_SRC_CLI_RUN_H

#include "src/cli/messages.h"
#include "src/session/session.h"

#include <stdatomic.h>

/* Called for each snapshot. Returning false, with the error set, ends the run. */
typedef bool snapshot_handler(void *context, const struct snapshot *snapshot, struct image_store *store,
                              struct error *error);

/*
 * Reads until the input ends or a signal comes. Meanwhile standard error is told why a live source gives no
 * trace. If no trace ever comes, the handler does not see the last snapshot.
 */
bool run_session(struct session *session, snapshot_handler *handle, void *context, struct error *error);
/* The same, on a session of its own. */
bool run_to_end(struct session_options options, snapshot_handler *handle, void *context, struct error *error);
/* Writes the options' recording, with a line of progress and a summary at the end. */
bool run_recording(struct session_options options, struct error *error);
/* Reads a file before the screen opens, to refuse a trigger that cannot fire. It ignores other faults. */
bool run_trigger_preview(struct session_options options, struct error *error);

/* An input that has been read to its end. Its session stays open, for looking up names. */
struct whole_input {
    struct session *session;
    const struct snapshot *snapshot; /* the final one */
    struct image_store *store;
};

/* A signal ends a live source in good order, but fails a file. Close the input after a failure too. */
bool whole_input_read(struct whole_input *input, struct session_options options, struct error *error);
void whole_input_close(const struct whole_input *input);

/* For a command that prints from the decoder thread as the trace comes. It starts as zeros. */
struct stream {
    struct session *_Atomic session;
    atomic_bool stopped;
};

/*
 * Reads the whole input. The options have the command's sink, which alone writes to standard output until
 * `finish` gets the last snapshot.
 */
bool stream_run(struct stream *stream, struct session_options options, snapshot_handler *finish,
                void *context, struct error *error);
/* For the sink: ends capture early. Trace that was read already may still reach the sink. */
void stream_stop(struct stream *stream);
/* For the sink, after each batch: flushes standard output, and ends capture if that fails. */
void stream_check_output(struct stream *stream);

#endif
