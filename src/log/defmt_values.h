/* Numbers, bytes and strings as defmt spells them, by a parameter's display hint. */
#ifndef ITMTOP_SRC_LOG_DEFMT_VALUES_H
#define ITMTOP_SRC_LOG_DEFMT_VALUES_H

#include "probe/base/error.h"
#include "src/log/defmt_table.h"

#define DEFMT_TEXT_LIMIT 8192

/* What does not fit is cut. */
struct defmt_text {
    size_t size;
    char bytes[DEFMT_TEXT_LIMIT];
};

/* A part of a format string. */
struct slice {
    const char *start;
    size_t size;
};

/* 128 bits, little-endian. */
struct wide {
    uint8_t bytes[16];
};

bool slice_is(struct slice slice, const char *text);

void defmt_put(struct defmt_text *text, const void *bytes, size_t size);
void defmt_print(struct defmt_text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* A hint is what follows the colon, and is empty if there is none. One that is unknown is ignored. */
void defmt_put_unsigned(struct defmt_text *text, struct wide number, struct slice hint,
                        const struct defmt_table *table);
void defmt_put_signed(struct defmt_text *text, struct wide number, size_t size, struct slice hint);
void defmt_put_float(struct defmt_text *text, double number, bool is_single);
void defmt_put_bytes(struct defmt_text *text, const uint8_t *bytes, size_t size, struct slice hint);
void defmt_put_string(struct defmt_text *text, const void *string, size_t size, struct slice hint);

#endif
