/* A TCP connection to a server that answers requests. The first failure sticks. */
#ifndef ITMTOP_PROBE_OS_CONNECTION_H
#define ITMTOP_PROBE_OS_CONNECTION_H

#include "probe/base/error.h"

#include <stddef.h>

#define CONNECTION_REPLY_LIMIT ((size_t)512 * 1024)

struct connection;

/* `server` is its name in messages, and outlives the connection. `cure` is as for dialer_create(). */
struct connection *connection_open(const char *address, const char *server, const char *cure,
                                   struct error *error);
void connection_close(struct connection *connection);

bool connection_send(struct connection *connection, const void *bytes, size_t size, struct error *error);
/* The next `size` bytes, until the next call; NULL after a failure. */
const void *connection_take(struct connection *connection, size_t size, struct error *error);
/* The same for the text before the next `end`, which is taken too. */
const char *connection_take_until(struct connection *connection, char end, struct error *error);

/* For a reply that the protocol does not allow. Always false. */
bool connection_reject(struct connection *connection, struct error *error);

#endif
