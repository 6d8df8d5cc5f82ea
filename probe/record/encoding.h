/* How bits travel on the SWO pin. A baud rate always counts bits of data, whatever the encoding. */
#ifndef ITMTOP_PROBE_RECORD_ENCODING_H
#define ITMTOP_PROBE_RECORD_ENCODING_H

#include <stdint.h>

enum swo_encoding {
    SWO_NRZ,
    SWO_MANCHESTER,
};

static inline const char *encoding_name(enum swo_encoding encoding)
{
    return encoding == SWO_MANCHESTER ? "Manchester" : "NRZ";
}

/* As --encoding and JSON spell it. */
static inline const char *encoding_word(enum swo_encoding encoding)
{
    return encoding == SWO_MANCHESTER ? "manchester" : "nrz";
}

/* What TPIU_ACPR + 1 divides into the baud rate: a Manchester bit takes two periods. */
static inline uint32_t encoding_bit_clock(enum swo_encoding encoding, uint32_t trace_clock)
{
    return encoding == SWO_MANCHESTER ? trace_clock / 2 : trace_clock;
}

#endif
