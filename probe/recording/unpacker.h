/*
 * From the bytes of a recording to its records, with no I/O. Where the file is damaged or cut short, it puts
 * in a gap and a notice of its own.
 */
#ifndef ITMTOP_PROBE_RECORDING_UNPACKER_H
#define ITMTOP_PROBE_RECORDING_UNPACKER_H

#include "probe/base/error.h"
#include "probe/record/message.h"

struct unpacker;

/* `name` is for messages, and must outlast the unpacker. */
struct unpacker *unpacker_new(const char *name, struct error *error);
void unpacker_free(struct unpacker *unpacker);

/* The records do not depend on how the bytes are cut into calls. */
void unpacker_feed(struct unpacker *unpacker, const uint8_t *bytes, size_t size);
/* The next bytes are those of a later chunk. Its recap is given, and what was passed over is no loss. */
void unpacker_skip(struct unpacker *unpacker);
/* No more bytes will come. */
void unpacker_end(struct unpacker *unpacker);

enum unpacked {
    UNPACKED_RECORD, /* valid until the next call; never RECORD_END */
    UNPACKED_NEEDS_INPUT,
    UNPACKED_ALL,
    UNPACKED_REFUSED,
};

enum unpacked unpacker_next(struct unpacker *unpacker, struct record *record, struct error *error);

#endif
