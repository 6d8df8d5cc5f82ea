/* A snapshot as bytes, which MESSAGE_SNAPSHOT_PIECE carries in pieces. man/itmtop-recording.5 has the
 * format. */
#ifndef ITMTOP_SRC_SAVED_SNAPSHOT_CODEC_H
#define ITMTOP_SRC_SAVED_SNAPSHOT_CODEC_H

#include "probe/record/message.h"
#include "src/saved/wire.h"
#include "src/snapshot/snapshot.h"

#define SNAPSHOT_SIZE_LIMIT ((size_t)256 << 20)

/* For the caller to free. */
struct wire_writer snapshot_encode(const struct snapshot *snapshot);
/* It is CAPTURE_ENDED and has MODE_SAVED. NULL if the bytes are damaged. */
const struct snapshot *snapshot_decode(struct wire_reader bytes);

/* The piece that starts at `at`. */
struct message snapshot_piece(const struct wire_writer *whole, size_t at);

/* Pieces as they come. All zeros is none; free `whole.bytes` when done. */
struct snapshot_pieces {
    bool any;
    size_t claimed;
    struct wire_writer whole;
};

void snapshot_pieces_add(struct snapshot_pieces *pieces, const struct snapshot_piece *piece);
/* NULL if some are missing, or damaged. */
const struct snapshot *snapshot_pieces_join(const struct snapshot_pieces *pieces);

#endif
