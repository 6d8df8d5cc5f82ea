/* An export format is one file here, and one line in the table in formats.c. */
#ifndef ITMTOP_SRC_EXPORT_EXPORT_H
#define ITMTOP_SRC_EXPORT_EXPORT_H

#include "src/export/step_spool.h"
#include "src/export/sweep_spool.h"
#include "src/query/selection.h"

/* What one core's trace came to. */
struct export_core {
    const struct snapshot *snapshot; /* the last one; exports go by its total */
    struct image_store *store;       /* empty for a further core, since the ELF files are the first's */
    const struct firmware *names;    /* for interrupts and tasks; may be NULL */
    struct step_spool *spool;        /* if the format wants steps; rewound */
    struct selected selected;
};

struct export_job {
    struct export_core cores[1 + OTHER_CORE_LIMIT];
    size_t core_count;
    struct sweep_spool *sweeps;    /* the first core's, if the format wants steps */
    bool prefers_samples;          /* PC samples, although there are calls or sampled stacks */
    bool wants_waits;              /* the stacks in which tasks wait */
    bool wants_protobuf;           /* Perfetto's own format, in place of JSON */
    const struct csv_table *table; /* the one that --table names, or NULL */

    FILE *to;           /* whoever opened it looks for write errors */
    const char *folder; /* in its place, an empty one, if the format wants a folder */

    /* For the format to count. Those are skipped that --only leaves out, or that the format has no place for.
     */
    uint64_t written, skipped;
    const char *unit;   /* the format's, unless it changes that */
    const char *remark; /* something to tell the user afterwards, or NULL */
};

enum export_input {
    EXPORT_FIGURES,
    EXPORT_STEPS,
    EXPORT_BYTES, /* the command copies them itself */
};

struct export_format {
    const char *name;
    enum export_input input;
    const char *unit; /* what it counts, in the plural */
    bool wants_folder, wants_every_core;
    /* Optional. Before any trace is read. */
    bool (*is_available)(struct error *error);
    bool (*write)(struct export_job *job, struct error *error);
};

extern const struct export_format ctf_format, perfetto_format, callgrind_format, folded_format,
    flamegraph_format, csv_format;

#define EXPORT_FORMAT_NAMES "ctf, perfetto, callgrind, folded, flamegraph, csv or raw"
#define EXPORT_TABLE_NAMES                                                                                   \
    "interrupts, tasks, functions, lines, calls, spans, counters, variables, events or monitor"

/* These return NULL if there is none. */
const struct export_format *export_format_named(const char *name);
const struct csv_table *csv_table_named(const char *name);

#endif
