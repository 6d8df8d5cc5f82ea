#include "src/cli/output_options.h"

#include "src/export/export.h"
#include "src/setup/setup_script.h"

#include <string.h>

bool take_interval(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_interval(argument, &options->interval);
}

bool take_output(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->session.recording.path = argument;
    return *argument && strcmp(argument, "-") != 0;
}

bool take_print(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->print = dialect_named(argument);
    return options->print;
}

bool take_trigger(struct options *options, char *argument, struct error *error)
{
    return trigger_options_add(&options->session.pipeline.triggers, argument, error);
}

bool take_only(struct options *options, char *argument, struct error *error)
{
    if (options->selection.count == SELECTION_LIMIT)
        return error_usage(error, "--only can be given at most %d times.", SELECTION_LIMIT);
    options->selection.names[options->selection.count++] = argument;
    return *argument;
}

bool take_format(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->format = export_format_named(argument);
    return options->format;
}

bool take_table(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->table = csv_table_named(argument);
    return options->table;
}

bool take_destination(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->output = argument;
    return *argument;
}
