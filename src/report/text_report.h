/* The report for people. */
#ifndef ITMTOP_SRC_REPORT_TEXT_REPORT_H
#define ITMTOP_SRC_REPORT_TEXT_REPORT_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

#include <stdio.h>

struct text_report_options {
    bool lines;
    size_t most_rows; /* of functions and of lines; the rest are summed in one */
};

/* `figures` is the snapshot's window or its total. */
void text_report_print(FILE *to, const struct snapshot *snapshot, const struct figures *figures,
                       struct image_store *store, struct text_report_options options);

#endif
