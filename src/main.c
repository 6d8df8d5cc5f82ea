#include "probe/base/signals.h"
#include "src/cli/crash.h"
#include "src/cli/messages.h"
#include "src/cmd/command.h"

#include <locale.h>
#include <stdio.h>

static bool run_command(const struct command *command, const struct options *options, struct error *error)
{
    if (options->help)
        options_print_help(command, all_commands);
    else if (options->version)
        puts(PACKAGE_STRING);
    else
        return signals_watch(error) && command->run(options, error);
    return finish_output(error);
}

static bool run(int argc, char **argv, struct error *error)
{
    const struct command *named = argc > 1 ? command_named(argv[1]) : NULL;
    const struct command *command = named ? named : &top_command;
    const int skipped = named != NULL;
    struct options options;
    const bool done = options_parse(&options, argc - skipped, argv + skipped, command, all_commands, error) &&
                      run_command(command, &options, error);
    options_free(&options);
    return done;
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers are read and written the same way everywhere. */
    setlocale(LC_CTYPE, "");
    struct error error = {0};
    if (crash_clean_up(argc, argv))
        return STATUS_FAILURE;
    crash_install_handlers();
    const bool succeeded = run(argc, argv, &error);
    crash_allow_exit();
    if (succeeded || error.kind == ERROR_CLOSED_PIPE)
        return STATUS_SUCCESS;
    if (error.kind == ERROR_LIMIT)
        return STATUS_LIMIT;
    tell_trouble(error.message);
    if (error.kind != ERROR_USAGE)
        return STATUS_FAILURE;
    fputs("Try 'itmtop --help'.\n", stderr);
    return STATUS_USAGE;
}
