/* The table of commands. Each is a `struct command` in a file of its own. */
#ifndef ITMTOP_SRC_CMD_COMMAND_H
#define ITMTOP_SRC_CMD_COMMAND_H

#include "src/cli/options.h"

extern const struct command top_command, report_command, decode_command, record_command, export_command;
extern const struct command diff_command, check_command, graph_command, samples_command, ports_command,
    instructions_command;
extern const struct command probes_command, doctor_command, setup_command;

/* In the order of --help, and ended by NULL. */
extern const struct command *const all_commands[];

/* NULL if `name` is no command. */
const struct command *command_named(const char *name);

#endif
