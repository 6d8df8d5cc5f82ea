/* Numbers as people type them. Each function returns false unless the whole text is such a number. */
#ifndef ITMTOP_PROBE_BASE_UNITS_H
#define ITMTOP_PROBE_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* A length of time, in seconds or in core cycles. */
struct time_span {
    double amount;
    bool in_cycles;
};

/* 72MHz, 72M, 72e6, 72000000, 72 MHz, 2Mbaud, 115.2k. */
bool parse_frequency(const char *text, uint64_t *hertz);
/* 10, 10s, 1.5ms, 50us, 50µs, 2min, 1h, 300cycles. A bare number is seconds. */
bool parse_time_span(const char *text, struct time_span *span);
#define INTERVAL_RANGE "a time from 10ms to 1h"
/* The length of a window, in seconds, within INTERVAL_RANGE. */
bool parse_interval(const char *text, double *seconds);
/* The most cycles that are no longer than the span. */
uint64_t time_span_whole_cycles(struct time_span span, uint64_t clock_hz);
/* 5, 0.5%, 5 %; as a share from 0 to 1. */
bool parse_percentage(const char *text, double *share);
/* Decimal, or hexadecimal after 0x. */
bool parse_unsigned(const char *text, uint64_t most, uint64_t *value);

#endif
