/* Private to export.c, and to export_raw.c, which has the one format that needs no figures. */
#ifndef ITMTOP_SRC_CMD_EXPORT_STATE_H
#define ITMTOP_SRC_CMD_EXPORT_STATE_H

#include "src/cli/options.h"
#include "src/cli/run.h"
#include "src/export/destination.h"
#include "src/export/export.h"

struct export_options {
    const struct export_format *format;
    const char *output, *table;
    bool force, prefers_samples;
};

struct exporting {
    const struct options *options;
    const struct export_options *own;
    struct destination destination;
    struct export_job job;
    struct progress progress;
};

struct export_pass {
    struct session *session;
    const struct snapshot *last; /* for the caller to release; NULL if there was no trace */
};

/* Reads the input to its end, or until `is_sound` fails. Close the session, if there is one, either way. */
bool export_read(struct exporting *exporting, struct session_options options, struct export_pass *reading,
                 bool (*is_sound)(const void *context, struct error *error), const void *context,
                 struct error *error);

bool export_raw(struct exporting *exporting, struct error *error);

#endif
