/* One of defmt's frames, with any encoding taken off, as a line of text. */
#ifndef ITMTOP_SRC_LOG_DEFMT_FRAME_H
#define ITMTOP_SRC_LOG_DEFMT_FRAME_H

#include "src/log/defmt_values.h"

enum defmt_result {
    DEFMT_DONE,
    DEFMT_SHORT, /* more bytes may complete it */
    DEFMT_MALFORMED,
};

/* Adds the timestamp, level, message, file and line. `*size` becomes the number of bytes that the frame has.
 */
enum defmt_result defmt_frame_spell(const struct defmt_table *table, const uint8_t *bytes, size_t *size,
                                    bool has_colours, struct defmt_text *text);

#endif
