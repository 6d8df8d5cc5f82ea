/* Runs a command, and serves it and its children until it ends. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_SERVER_H
#define ITMTOP_TESTS_BOARD_PROBES_SERVER_H

#include "tests/board/probes/rig.h"

#include <signal.h>

/* As for env and timeout: the command did not get to run. */
#define EXIT_RIG_FAILED 125

/* Holds back the signals that are passed on. Call it before any thread starts. */
void server_block_signals(sigset_t *original);
/* Returns the command's status, as a shell would give it. */
int server_run(struct rig *rig, char **command, const char *preload, const sigset_t *original);

#endif
