/* SWD packets, for a probe that only clocks bits. The functions do what struct adi_wire says. */
#ifndef ITMTOP_PROBE_ADI_RAW_SWD_H
#define ITMTOP_PROBE_ADI_RAW_SWD_H

#include "probe/adi/adi.h"

enum {
    RAW_SWD_LEAST_BYTES = 48,
    RAW_SWD_MOST_BYTES = 512, /* a whole burst */
};

/* Set the first three members, and zero the rest. */
struct raw_swd {
    /*
     * Bits go least significant first, and the probe drives where `driven` has a 1. Each bit of `in` is what
     * the target sends in the clock after it.
     */
    bool (*clock)(void *probe, const uint8_t *driven, const uint8_t *out, uint8_t *in, size_t bits,
                  struct error *error);
    void *probe;
    size_t most_bytes; /* in each array of one call: within the two limits above */

    bool detects_overruns; /* ORUNDETECT is known to be set */
    uint32_t control;      /* CTRL/STAT as the caller wrote it, without ORUNDETECT */
    uint8_t bank;          /* DPBANKSEL, as last written */
};

bool raw_swd_sequence(struct raw_swd *swd, const uint8_t *bytes, size_t size, struct error *error);
enum adi_ack raw_swd_run(struct raw_swd *swd, const struct adi_transfer *transfers, size_t count,
                         struct error *error);
/* Turns ORUNDETECT off again: a probe that does not expect it would fall out of step at the first WAIT. */
void raw_swd_leave(struct raw_swd *swd);

#endif
