/* The findings, for people and for scripts. itmtop(1) describes the JSON, whose fields never change. */
#ifndef ITMTOP_SRC_CHECK_OUTPUT_H
#define ITMTOP_SRC_CHECK_OUTPUT_H

#include "src/check/finding.h"

#include <stdio.h>

void check_print_text(FILE *to, const struct finding *findings, size_t count, bool ascii);
void check_print_json(FILE *to, const struct finding *findings, size_t count,
                      const struct check_input *checked);

#endif
