/* The target's end of SWDIO, for a probe that only clocks bits: it finds the packets among them. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_SWD_LINE_H
#define ITMTOP_TESTS_BOARD_PROBES_SWD_LINE_H

#include "tests/board/probes/probe.h"

/* The board takes whole transfers, so overrun detection is modelled here. All zeros at first. */
struct swd_line {
    bool detects_overruns, overrun; /* ORUNDETECT and STICKYORUN */
    uint8_t bank;
};

/* The probe drives where `driven` has a 1. It samples `in` one clock early, as a J-Link does. */
struct swd_bits {
    const uint8_t *driven, *out;
    uint8_t *in;
    size_t count;
};

void swd_line_clock(struct swd_line *line, struct probe *probe, const struct swd_bits *bits);

#endif
