#include "src/snapshot/traced_steps.h"

struct gap_words trace_gap_words(unsigned gap)
{
    static const struct gap_words gaps[TRACE_GAP_COUNT] = {
        [TRACE_GAP_OFF] = {"off", "trace was off"},
        [TRACE_GAP_OVERFLOW] = {"overflow", "the ETM overflowed"},
        [TRACE_GAP_HALT] = {"halt", "the core was halted"},
        [TRACE_GAP_UNREAD] = {"unread", "the buffer holds only a part of what ran"},
        [TRACE_GAP_LINK] = {"link", "bytes were lost on the link"},
        [TRACE_GAP_BAD_PACKET] = {"bad-packet", "a packet is damaged"},
        [TRACE_GAP_UNDECODED] = {"undecoded",
                                 "a packet of speculation, conditions or cycle counts is not decoded"},
        [TRACE_GAP_NO_CODE] = {"no-code", "the code is in no ELF file"},
        [TRACE_GAP_MISFIT] = {"misfit", "the trace does not fit the code"},
    };
    return gaps[gap < TRACE_GAP_COUNT ? gap : TRACE_GAP_UNDECODED];
}
