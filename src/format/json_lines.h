/* For listings in JSON, which have an object to a line and are written as they come. */
#ifndef ITMTOP_SRC_FORMAT_JSON_LINES_H
#define ITMTOP_SRC_FORMAT_JSON_LINES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Opens an object with its time: the cycle is null unless `timed`, and so are the seconds if negative. */
void json_line_begin(FILE *to, bool timed, uint64_t cycle, double seconds, bool exact);
/* These two add a member to an object that has one already. */
void json_line_text(FILE *to, const char *key, const char *raw);
void json_line_number(FILE *to, const char *key, bool known, uint64_t value);
void json_line_end(FILE *to);

#endif
