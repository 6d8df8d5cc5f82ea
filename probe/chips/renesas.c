/* Renesas RA. */
#include "probe/chips/vendors.h"

static bool renesas_trace_clock_runs(struct bus *bus, uint32_t trckcr)
{
    uint8_t control;
    return bus_try_bytes(bus, trckcr, &control, 1) && control & 0x80;
}

const struct chip chips_renesas[] = {
    /* One access to the TPIU with its clock off hangs the debug port until the power is cut. That clock is
     * divided from the core's source, and so may be the faster. */
    {.name = "Renesas-RA",
     .designer = DESIGNER_RENESAS,
     .trace_clocks = {CORE_OVER(1), CORE_OVER(2), CORE_OVER(4), CORE_TIMES(2)},
     .priority_bits = 4,
     .tpiu_is_safe =
         {renesas_trace_clock_runs, 0x4001e03f,
          "This chip's trace clock is off, and touching its TPIU then hangs the debug port. Have the "
          "firmware set TRCKCR.TRCKEN, if the chip has it."}},
    {0},
};
