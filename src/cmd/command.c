#include "src/cmd/command.h"

#include "probe/base/memory.h"

#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &top_command,    &report_command, &decode_command, &record_command,  &export_command,
    &diff_command,   &check_command,  &graph_command,  &samples_command, &ports_command,
    &probes_command, &doctor_command, &setup_command,
};

const struct command *command_named(const char *name)
{
    for (size_t i = 0; *name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

void command_print_help(const struct command *command)
{
    if (*command->name) {
        printf("Usage: itmtop %s [OPTION...] %s\n\n%s.\n", command->name,
               command->operands ? command->operands : "[FILE...]", command->summary);
    } else {
        puts("Usage: itmtop [COMMAND] [OPTION...] [FILE...]\n\n"
             "A live profiler for Arm Cortex-M: time by interrupt, task, function and source line.\n\n"
             "Commands, each with its own --help:");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            printf("  %-10s%s\n", *commands[i]->name ? commands[i]->name : "(none)", commands[i]->summary);
    }
    if (command->option_groups & OPTIONS_TRACE)
        puts("\nA FILE is known by its content: an ELF file is the firmware, anything else the input.");
    if (command->details)
        printf("\n%s\n", command->details);
    puts("\nOptions:");
    options_print_help(command->option_groups);
    puts("\nThe manual is itmtop(1).");
}
