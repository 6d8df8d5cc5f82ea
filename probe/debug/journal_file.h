/*
 * A journal's copy on the host, which outlives an itmtop that is killed or crashes. The files are in
 * $XDG_RUNTIME_DIR/itmtop-journals, or else /tmp/itmtop-journals-UID, and each is locked for as long as its
 * itmtop runs.
 */
#ifndef ITMTOP_PROBE_DEBUG_JOURNAL_FILE_H
#define ITMTOP_PROBE_DEBUG_JOURNAL_FILE_H

#include "probe/debug/journal.h"

#define JOURNAL_PATH_SIZE 512
#define JOURNAL_INPUT_SIZE 320

/* Which core a journal is of, and the way to it. */
struct journal_owner {
    char input[JOURNAL_INPUT_SIZE]; /* as -i takes it */
    uint32_t dpidr, swd_hz;
    uint16_t part;
    uint8_t ap, core;
};

struct left_journal {
    char path[JOURNAL_PATH_SIZE];
    struct journal_owner owner;
    struct journal journal;
    size_t unsure; /* the entry whose last write may not have been made, or JOURNAL_LIMIT */
};

/* From now on the journal is copied. It replaces any file that the journal had. */
bool journal_file_open(struct journal *journal, const struct journal_owner *owner, struct error *error);
/* `next` is the entry whose write is about to be made, or NULL. It does nothing if there is no file. */
void journal_file_save(const struct journal *journal, const struct journal_entry *next);
/* With `keep`, the file stays for the next run to undo. */
void journal_file_close(struct journal *journal, bool keep);

/* The path of the file that is open, or NULL. Safe in a signal handler. */
const char *journal_file_in_use(void);

bool journal_file_read(const char *path, struct left_journal *left);
/* The newest that is of this core and whose itmtop has gone. `is_in_use` says whether another still runs. */
bool journal_file_find(const struct journal_owner *owner, struct left_journal *left, bool *is_in_use);

#endif
