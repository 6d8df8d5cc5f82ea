/* Requests to pyOCD's probe server, which are lines of JSON. */
#ifndef ITMTOP_PROBE_DRIVERS_PYOCD_REMOTE_H
#define ITMTOP_PROBE_DRIVERS_PYOCD_REMOTE_H

#include "probe/adi/adi.h"
#include "probe/os/connection.h"

#include <jansson.h>

/* Set the first member, and zero the rest. */
struct remote {
    struct connection *connection;
    json_int_t id;
    json_t *reply;

    /* For remote_wire. */
    uint8_t memory_ports; /* a bit for each; 0 until they are known */
    uint8_t selected;     /* the one that pyOCD was last found to have selected */
};

/* The format gives the arguments, in JSON. */
enum adi_ack remote_call(struct remote *remote, struct error *error, const char *request, const char *format,
                         ...) PRINTF_LIKE(4, 5);
/* Of the last call; NULL if it gave none. */
const json_t *remote_result(const struct remote *remote);
/* Follows a call that ended in `ack`. Its result must be one word, or an array of `count`. */
enum adi_ack remote_words(struct remote *remote, enum adi_ack ack, uint32_t *words, size_t count,
                          struct error *error);

/* wire.c: for a probe of which pyOCD offers only the registers. Its `probe` is a struct remote. */
enum adi_ack remote_run(void *probe, const struct adi_transfer *transfers, size_t count, struct error *error);

#endif
