/* A difference, for people and for scripts. itmtop(1) describes the JSON, whose fields never change. */
#ifndef ITMTOP_SRC_DIFF_OUTPUT_H
#define ITMTOP_SRC_DIFF_OUTPUT_H

#include "src/diff/difference.h"

#include <stdio.h>

void diff_print_text(FILE *to, const struct difference *difference);
void diff_print_json(FILE *to, const struct difference *difference);

#endif
