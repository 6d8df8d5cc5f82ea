/* Every write to the target goes through here, is read back, and is remembered so that it can be undone. */
#ifndef ITMTOP_PROBE_DEBUG_JOURNAL_H
#define ITMTOP_PROBE_DEBUG_JOURNAL_H

#include "probe/debug/bus.h"
#include "probe/debug/change.h"

#define JOURNAL_LIMIT 96

/* The changes so far, oldest first. It starts as zeros. */
struct journal {
    struct memory_port system_port;
    struct journal_file *file; /* NULL, or where a copy is kept before each write */
    size_t count;
    struct journal_entry {
        struct change change; /* its value is the last that we wrote */
        uint32_t before;
        uint32_t found; /* the register's value just before that write */
        bool stale;     /* from an earlier set-up: it is still to be undone, but need not hold */
    } entries[JOURNAL_LIMIT];
};

/* A write that does not hold fails the bus, unless it is optional. */
void journal_apply(struct journal *journal, struct bus *bus, const struct change *changes, size_t count);
/* Clears that failure, or one for a missing register, but no other. Returns whether there was one. */
bool journal_clear_not_kept(struct bus *bus);

void journal_begin_anew(struct journal *journal);
/* A change of ours to the register that no longer holds, or NULL. */
const struct change *journal_find_broken(const struct journal *journal, struct bus *bus, uint32_t address);
/* Whether we have set these bits, and they are still as we set them. */
bool journal_holds(struct journal *journal, struct bus *bus, uint32_t address, uint32_t mask);
/* Whether this change found the register otherwise, so that undoing it would write. */
bool journal_has_made(struct journal *journal, const struct change *change);
/* Drops the register's entries, so that undoing leaves it to whoever has taken it over. */
void journal_forget(struct journal *journal, uint32_t address);

/* Puts back what this one change did, and forgets it. */
void journal_undo_change(struct journal *journal, struct bus *bus, const struct change *change);
/* The same for all that is CHANGE_CLAIMED. If someone else has taken that over, it is only forgotten. */
void journal_undo_claim(struct journal *journal, struct bus *bus);
/* Puts back, newest first, what we changed and what still holds our value. */
void journal_undo(struct journal *journal, struct bus *bus);

/*
 * journal_file.c: a journal's copy on the host, which outlives an itmtop that is killed or crashes. The files
 * are in $XDG_RUNTIME_DIR/itmtop-journals, or else /tmp/itmtop-journals-UID, and each is locked for as long
 * as its itmtop runs.
 */

#define JOURNAL_PATH_SIZE 512
#define JOURNAL_INPUT_SIZE 320

/* Which core a journal belongs to, and how to reach that core. */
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

/* Names the function that starts a process which undoes the file's changes as soon as itmtop is killed. */
void journal_file_set_guard(void (*start)(const char *path));
/* Starts that process, once for each file. It is for a set-up that must not wait for the next run. */
void journal_file_guard(struct journal *journal);

/* The path of the file that is open, or NULL. Safe in a signal handler. */
const char *journal_file_in_use(void);

bool journal_file_read(const char *path, struct left_journal *left);
/* This core's newest journal whose itmtop has gone. `is_in_use` says whether another itmtop still runs. */
bool journal_file_find(const struct journal_owner *owner, struct left_journal *left, bool *is_in_use);

#endif
