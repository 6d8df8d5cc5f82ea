/* The report: as text for people, and as JSON, whose fields never change their names or meanings. */
#ifndef ITMTOP_SRC_REPORT_REPORT_H
#define ITMTOP_SRC_REPORT_REPORT_H

#include "src/query/call_summary.h"
#include "src/symbols/source_search.h"

#include <stdio.h>

struct text_report_options {
    bool lines;
    size_t most_rows;                   /* of functions and of lines; the rest are summed in one */
    const struct source_hints *sources; /* may be NULL */
    uint64_t faults_told;               /* by earlier reports; those are left out */
};

/* `figures` is the snapshot's window or its total. */
void text_report_print(FILE *to, const struct snapshot *snapshot, const struct figures *figures,
                       struct image_store *store, struct text_report_options options);
/* Only the report's table of calls, with every row. */
void text_report_print_calls(FILE *to, const struct call_summary *calls);
/* The faults from that number on. `sources` may be NULL. */
void fault_report_print(FILE *to, const struct snapshot *snapshot, uint64_t first_number,
                        struct image_store *store, const struct source_hints *sources);
void kernel_report_print_findings(FILE *to, const struct snapshot *snapshot, struct image_store *store);
/* The tasks' states, stacks and backtraces, and the heaps. */
void kernel_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store);
void json_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store,
                       struct image_store *second_store, bool lines);

#endif
