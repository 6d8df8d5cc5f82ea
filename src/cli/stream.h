/* For the commands that print from the decoder thread, as the trace comes. */
#ifndef ITMTOP_SRC_CLI_STREAM_H
#define ITMTOP_SRC_CLI_STREAM_H

#include "src/cli/run.h"

#include <stdatomic.h>

/* All zeros is one that has not begun. */
struct stream {
    struct session *_Atomic session;
    atomic_bool stopped;
};

/*
 * Reads the input flat out. The options have the command's sink, which alone writes to standard output until
 * `finish` gets the last snapshot.
 */
bool stream_run(struct stream *stream, struct session_options options, snapshot_handler *finish,
                void *context, struct error *error);
/* For the sink: ends capture early. What has been read already may still come. */
void stream_stop(struct stream *stream);
/* For the sink, after each batch: flushes standard output, and ends capture if it takes no more. */
void stream_check_output(struct stream *stream);

#endif
