/* Watched variables and event counters as people read them, for the reports and the screen. */
#ifndef ITMTOP_SRC_FORMAT_WATCH_WORDS_H
#define ITMTOP_SRC_FORMAT_WATCH_WORDS_H

#include "src/format/format.h"
#include "src/snapshot/measurements.h"

#define COUNTER_RESOLUTION_NOTE "The chip reports every 256th count, so each count is good to within 256."

struct value_text {
    char text[ENUMERATOR_NAME_SIZE + 8]; /* raw */
};

/* -12, true, 1.5, nan, RUNNING, 0x20000400, 'a'. The first has no mark, and ignores the certainty. */
struct value_text value_spelling(struct value_form form, const struct variable_value *value);
struct value_text format_value(struct value_form form, const struct variable_value *value);
/* "signed", "enum"; and with the bits, "int32". */
const char *value_type_name(struct value_form form);
struct formatted format_value_type(struct value_form form);

/* The height, from 0 to 1, of one of `width` columns; negative for a gap. */
double variable_plot_at(const struct variable_figures *row, size_t column, size_t width);
/* The character for such a height. */
const char *plot_symbol(double height, bool ascii);

const char *event_counter_meaning(enum event_counter counter);
struct formatted format_ratio(struct figure ratio); /* ~1.42 */

#endif
