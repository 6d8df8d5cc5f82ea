/* Saves a snapshot as a recording that holds it and its firmware, in place of trace. */
#ifndef ITMTOP_SRC_SESSION_SNAPSHOT_FILE_H
#define ITMTOP_SRC_SESSION_SNAPSHOT_FILE_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

/* It never replaces a file, and leaves none if it fails. */
bool snapshot_save(const struct snapshot *snapshot, struct image_store *store, const char *path, bool no_elf,
                   struct error *error);

/* A name in the current folder, by the time of day, that no file has. */
void snapshot_propose_name(char *name, size_t size);

#endif
