/* A command is one file, and one line in the table in command.c. */
#ifndef ITMTOP_SRC_CMD_COMMAND_H
#define ITMTOP_SRC_CMD_COMMAND_H

#include "src/cli/options.h"

enum exit_status {
    STATUS_SUCCESS = 0,
    STATUS_LIMIT = 1,
    STATUS_USAGE = 2,
    STATUS_FAILURE = 3,
};

struct command {
    const char *name; /* "" for the one that needs no name */
    const char *summary;
    const char *operands, *details; /* for --help; optional */
    unsigned option_groups;
    bool (*run)(const struct options *options, struct error *error);
};

extern const struct command top_command, report_command, decode_command, record_command;
extern const struct command doctor_command, setup_command;
extern const struct command probes_command;
extern const struct command export_command;
extern const struct command check_command, diff_command;
extern const struct command graph_command, samples_command, ports_command;

/* NULL if `name` is none. */
const struct command *command_named(const char *name);
/* Prints --help. */
void command_print_help(const struct command *command);

#endif
