/* Short traces, written out in words. */
#ifndef ITMTOP_TESTS_SUPPORT_SCRIPT_H
#define ITMTOP_TESTS_SUPPORT_SCRIPT_H

#include "tests/support/replay.h"
#include "tests/support/scenario.h"

/*
 * >N entry, <N exit, =N return, +N a timestamp N cycles on, ~N a late one, tN a task, pN a sample, !
 * overflow, cN a byte to the stimulus port that lies above it in N.
 */
struct bytes assemble(const char *script);
void feed_script(struct replay *replay, const char *script);

/* These run a replay from its start to its end. */
void run_script(struct replay *replay, const char *script, struct pipeline_options options);
void run_scenario(struct replay *replay, struct scenario scenario, struct pipeline_options options,
                  struct truth *truth);

#endif
