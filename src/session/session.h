/* A running capture, as the main thread sees it: the reader and decoder threads, and the snapshots they give.
 */
#ifndef ITMTOP_SRC_SESSION_SESSION_H
#define ITMTOP_SRC_SESSION_SESSION_H

#include "src/profile/snapshot.h"
#include "src/symbols/catalog.h"

struct session;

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
