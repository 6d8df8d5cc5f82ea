/* Runs an export: reads the input once, and has the format write what came of it. */
#ifndef ITMTOP_SRC_CLI_EXPORT_RUN_H
#define ITMTOP_SRC_CLI_EXPORT_RUN_H

#include "src/cli/options.h"
#include "src/export/export.h"

struct export_options {
    const struct export_format *format;
    const char *output;
    const struct csv_table *table;
    bool force, prefers_samples, wants_waits;
};

/* A failed or interrupted export leaves no file. */
bool export_run(const struct options *options, const struct export_options *own, struct error *error);

#endif
