/* The text report's tables of watched variables and event counters. */
#ifndef ITMTOP_SRC_REPORT_TEXT_WATCH_H
#define ITMTOP_SRC_REPORT_TEXT_WATCH_H

#include "src/format/format.h"
#include "src/snapshot/measurements.h"

#include <stdio.h>

/* Prints nothing if there is nothing. */
void text_print_watch(FILE *to, const struct measurements *measured, struct format_style style);

#endif
