/* Writes recordings: of a session, record by record, or of one snapshot. Each holds its firmware. */
#ifndef ITMTOP_SRC_SESSION_RECORDER_H
#define ITMTOP_SRC_SESSION_RECORDER_H

#include "probe/recording/writer.h"
#include "probe/sources/reader.h"
#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

struct recorder_options {
    const char *path; /* NULL for no recording */
    bool force, no_elf;
};

struct recorder {
    struct writer *writer;
    struct settings overrides;
    struct image_store *store;
    uint8_t core; /* whose builds it writes */
    bool no_elf;
    bool written[UINT16_MAX + 1]; /* by build: the recording has all of its files that it will get */
};

/* The store has the command line's firmware, if any. Close the writer when done. */
bool recorder_open(struct recorder *recorder, const struct recorder_options *options,
                   const struct reader_options *reader, struct image_store *store, struct error *error);
/* Writes the ELF files that the store has of a build, and says that this build runs. */
void recorder_add_build(struct recorder *recorder, uint16_t build);
/* `message` is the record, decoded. */
void recorder_take(struct recorder *recorder, const struct record *record, const struct message *message);

/* It never replaces a file, and leaves none if it fails. */
bool snapshot_save(const struct snapshot *snapshot, struct image_store *store, const char *path, bool no_elf,
                   struct error *error);

/* A name in the current folder, by the time of day, that no file has. */
void snapshot_propose_name(char *name, size_t size);

#endif
