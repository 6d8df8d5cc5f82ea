/* Undoes the set-up of an itmtop that could not do so itself, going by its journal's file. */
#ifndef ITMTOP_PROBE_SOURCES_LEFTOVERS_H
#define ITMTOP_PROBE_SOURCES_LEFTOVERS_H

#include "probe/debug/journal.h"
#include "probe/setup/target.h"

/*
 * Once a target is identified, and before its set-up: undoes what earlier runs left on it through `input`,
 * and gives the target's journal a file. False, with a warning in `why`, if there can be no file.
 */
bool leftovers_take_over(struct target *target, const char *input, struct error *why);

/* Undoes one journal on an identified target, and deletes its file if that worked. */
bool leftovers_undo(const struct target *target, const struct left_journal *left);

#endif
