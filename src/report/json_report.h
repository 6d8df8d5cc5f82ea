/* The report for scripts. itmtop(1) describes its fields, whose names and meanings never change. */
#ifndef ITMTOP_SRC_REPORT_JSON_REPORT_H
#define ITMTOP_SRC_REPORT_JSON_REPORT_H

#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"

#include <stdio.h>

void json_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store, bool lines);

#endif
