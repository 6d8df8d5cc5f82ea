/*
 * Undoes the target's set-up when a fatal signal comes or memory runs out. Nothing in the process can be
 * trusted then, so it is replaced by a fresh itmtop, which works from the journal's file and then ends in the
 * same way. A child is left to dump the core.
 */
#ifndef ITMTOP_SRC_CLI_CRASH_H
#define ITMTOP_SRC_CLI_CRASH_H

#include <stdbool.h>

/* Before there are threads. Until it is lifted, a library that exits, as some do for want of memory, counts
 * too. */
void crash_guard(void);
void crash_lift_guard(void);

/* Whether this is that fresh itmtop. If so, it has done its work, and is to exit with a failure. */
bool crash_clean_up(int argc, char **argv);

#endif
