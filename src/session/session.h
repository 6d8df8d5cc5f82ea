/* A running capture, as the main thread sees it: the reader and decoder threads, and the snapshots they give.
 */
#ifndef ITMTOP_SRC_SESSION_SESSION_H
#define ITMTOP_SRC_SESSION_SESSION_H

#include "probe/reader.h"
#include "src/session/pipeline.h"
#include "src/symbols/catalog.h"

enum session_pace {
    PACE_SCREEN, /* a file plays at the target's speed, and a snapshot that is not taken gives way to the next
                  */
    PACE_COMMAND, /* flat out, but each snapshot waits to be taken */
};

struct session_options {
    struct reader_options reader;
    struct pipeline_options pipeline;
    const struct firmware_file *firmware;
    size_t firmware_count;
    enum session_pace pace;
};

struct session;

struct session *session_open(const struct session_options *options, struct error *error);
/* From any thread: ends capture early. The last snapshot still comes. */
void session_stop(struct session *session);
void session_close(struct session *session);

/* Readable while a snapshot waits to be taken. */
int session_fd(const struct session *session);

/*
 * The waiting snapshot, for the caller to release, or NULL. One comes at the start, as each window closes and
 * when the state changes; the last one is CAPTURE_ENDED.
 */
const struct snapshot *session_take(struct session *session);

struct catalog *session_catalog(const struct session *session);

/* Once the last snapshot is taken: false if capture failed, or the input held no trace. */
bool session_succeeded(const struct session *session, struct error *error);

#endif
