#include "probe/base/path.h"
#include "src/cli/export_run.h"
#include "src/cmd/command.h"

static bool run_export(const struct options *options, struct error *error)
{
    const struct export_options *own = options->own;
    const struct export_format *format = own->format;
    if (!format)
        return error_usage(error, "export wants --format with " EXPORT_FORMAT_NAMES ".");
    if (!own->output)
        return error_usage(error, "export wants -o with a path to write, or with - for standard output.");
    if (own->table && format != &csv_format)
        return error_usage(error, "--table goes only with --format csv.");
    if (own->wants_waits && format != &folded_format && format != &flamegraph_format)
        return error_usage(error, "--waits goes only with --format folded or flamegraph.");
    if (options->selection.count && format->input == EXPORT_BYTES)
        return error_usage(
            error, "--only does not go with --format raw, whose bytes would not decode with some left out.");
    bool is_read = path_is_same_file(own->output, options->session.reader.input) ||
                   path_is_same_file(own->output, options->session.svd);
    for (size_t i = 0; i < options->session.firmware_count; i++)
        is_read |= path_is_same_file(own->output, options->firmware[i].path);
    if (is_read)
        return error_usage(error, "%s is read, so it cannot be the export too. Choose another name.",
                           own->output);
    return (!format->is_available || format->is_available(error)) && export_run(options, own, error);
}

static bool take_format(const struct argument *given)
{
    struct export_options *own = given->options->own;
    own->format = export_format_named(given->text);
    return own->format;
}

static bool take_table(const struct argument *given)
{
    struct export_options *own = given->options->own;
    own->table = csv_table_named(given->text);
    return own->table;
}

static const struct option_row rows[] = {
    {"format", 0, OPTIONS_OWN, "FORMAT", "ctf, perfetto, callgrind, folded, flamegraph, csv, raw",
     EXPORT_FORMAT_NAMES, .take = take_format},
    {"output", 'o', OPTIONS_OWN, "PATH", "where to write it; - for standard output", "a path, or -",
     STORED_IN(struct export_options, output)},
    {"force", 0, OPTIONS_OWN, NULL, "let the export replace another",
     STORED_IN(struct export_options, force)},
    {"table", 0, OPTIONS_OWN, "NAME", "for csv: only this table, such as interrupts", EXPORT_TABLE_NAMES,
     .take = take_table},
    {"samples", 0, OPTIONS_OWN, NULL, "make stacks of the PC samples, whatever else there is",
     STORED_IN(struct export_options, prefers_samples)},
    {"waits", 0, OPTIONS_OWN, NULL, "for folded and flamegraph: where tasks wait",
     STORED_IN(struct export_options, wants_waits)},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "Write the trace or its figures for another tool",
    .groups = OPTIONS_TRACE | OPTIONS_SELECTION,
    .rows = rows,
    .own_size = sizeof(struct export_options),
    .run = run_export,
};
