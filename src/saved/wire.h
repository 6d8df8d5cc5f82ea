/* The wire format of Protocol Buffers, with no schema: numbered fields that a reader can skip. */
#ifndef ITMTOP_SRC_SAVED_WIRE_H
#define ITMTOP_SRC_SAVED_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty one; free `bytes` when done. */
struct wire_writer {
    uint8_t *bytes;
    size_t size, capacity;
};

void wire_put_number(struct wire_writer *writer, uint32_t tag, uint64_t value);
void wire_put_real(struct wire_writer *writer, uint32_t tag, double value);
void wire_put_bytes(struct wire_writer *writer, uint32_t tag, const void *bytes, size_t size);
/* The fields that are put between these two make up one field. */
size_t wire_begin(struct wire_writer *writer, uint32_t tag);
void wire_end(struct wire_writer *writer, size_t begun);

enum wire_type {
    WIRE_NUMBER = 0,
    WIRE_REAL = 1,
    WIRE_BYTES = 2,
    WIRE_SHORT = 5, /* four bytes; only ever skipped */
};

struct wire_reader {
    const uint8_t *at, *end;
};

struct wire_field {
    uint64_t tag;
    enum wire_type type;
    uint64_t number;
    double real;
    struct wire_reader bytes;
};

/* False at the end, and at damage, where `at` stops short of `end`. */
bool wire_next(struct wire_reader *reader, struct wire_field *field);

#endif
