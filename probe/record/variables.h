/* Watched variables: what is asked for, what each is, and the samples of one that is polled. */
#ifndef ITMTOP_PROBE_RECORD_VARIABLES_H
#define ITMTOP_PROBE_RECORD_VARIABLES_H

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

#define WATCHED_PORT_LIMIT 32
#define POLLED_VARIABLE_LIMIT 64
/* A slot is what traces a variable: a comparator or, after those, a stimulus port. */
#define WATCH_SLOT_COUNT (TRACING_COMPARATORS + WATCHED_PORT_LIMIT)

/* What --watch asks for. */
struct watch_options {
    size_t count;
    struct watch_option {
        const char *name;
        bool has_comparator;
        uint8_t comparator;
    } items[TRACING_COMPARATORS];
    size_t further_count;
    const char *further[POLLED_VARIABLE_LIMIT - TRACING_COMPARATORS]; /* these are only ever polled */
    struct watched_port {
        const char *name; /* NULL if it is not watched */
        enum value_type type;
        uint8_t size;
    } ports[WATCHED_PORT_LIMIT];
};

#define VARIABLE_SAMPLE_LIMIT 16

struct variable_samples {
    char name[WATCH_NAME_SIZE];
    enum value_type type;
    uint8_t size;
    bool is_enum;
    uint8_t count;
    struct enumerator
        values[VARIABLE_SAMPLE_LIMIT]; /* the oldest first; a name is empty if no enumerator fits */
};

struct record variable_samples_encode(uint8_t *payload, const struct variable_samples *samples);
bool variable_samples_decode(const struct record *record, struct variable_samples *samples);

#endif
