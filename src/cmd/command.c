#include "src/cmd/command.h"

#include <string.h>

const struct command *const all_commands[] = {
    &top_command,   &report_command, &decode_command, &record_command,  &export_command,
    &diff_command,  &check_command,  &graph_command,  &samples_command, &instructions_command,
    &ports_command, &probes_command, &doctor_command, &setup_command,   NULL,
};

const struct command *command_named(const char *name)
{
    for (size_t i = 0; *name && all_commands[i]; i++)
        if (strcmp(all_commands[i]->name, name) == 0)
            return all_commands[i];
    return NULL;
}
