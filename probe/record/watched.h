/* A variable whose writes a comparator traces. */
#ifndef ITMTOP_PROBE_RECORD_WATCHED_H
#define ITMTOP_PROBE_RECORD_WATCHED_H

#include "probe/record/record.h"

#define TRACING_COMPARATORS 4 /* a packet has two bits for the number */
#define WATCH_NAME_SIZE 128
#define ENUMERATOR_LIMIT 128
#define ENUMERATOR_NAME_SIZE 64

/* Recordings hold these numbers. An enumeration is an integer with enumerators. */
enum value_type {
    VALUE_UNSIGNED = 0,
    VALUE_SIGNED = 1,
    VALUE_BOOL = 2,
    VALUE_FLOAT = 3,
    VALUE_POINTER = 4,
    VALUE_CHAR = 5,
    VALUE_TYPE_COUNT
};

struct watched {
    char name[WATCH_NAME_SIZE];
    uint32_t address; /* the decoder is not told */
    enum value_type type;
    uint8_t size; /* 1, 2 or 4; 0 if there is no variable */
    uint8_t enumerator_count;
    struct enumerator {
        uint32_t bits; /* cut to the size */
        char name[ENUMERATOR_NAME_SIZE];
    } enumerators[ENUMERATOR_LIMIT];
};

/* What --watch asks for. */
struct watch_options {
    size_t count;
    struct watch_option {
        const char *name;
        bool has_comparator;
        uint8_t comparator;
    } items[TRACING_COMPARATORS];
};

#endif
