/* What a core is, and where its trace units are. All of it only reads. */
#ifndef ITMTOP_PROBE_DEBUG_CORE_H
#define ITMTOP_PROBE_DEBUG_CORE_H

#include "probe/debug/bus.h"

#define DESIGNER_ARM 0x43b

enum architecture {
    ARMV6M,
    ARMV7M_EARLY, /* a Cortex-M3 before r2p0, whose DWT cannot trace writes without reads */
    ARMV7M,
    ARMV8M_BASELINE,
    ARMV8M_MAINLINE,
};

struct core {
    const char *name; /* "Cortex-M4" */
    uint16_t part;
    enum architecture architecture;
    uint32_t rom_table;   /* 0 if there is none */
    uint16_t designer;    /* of the ROM table, as a JEP106 bank and code */
    uint16_t signed_part; /* from TARGETID, if the designer is from there too */
    uint8_t number;       /* among the chip's Cortex-M cores, from 0 */
};

/* Of the core behind the bus's port, which is made to see its data cache. False for an unknown CPUID. */
bool core_identify(struct bus *bus, uint32_t cpuid, struct core *core);

static inline bool is_armv7m(enum architecture architecture)
{
    return architecture == ARMV7M || architecture == ARMV7M_EARLY;
}

static inline bool core_has_itm(const struct core *core)
{
    return is_armv7m(core->architecture) || core->architecture == ARMV8M_MAINLINE;
}

/* This reads the TPIU's identity, so its clock must run. */
uint32_t core_find_tpiu(struct bus *bus, const struct core *core);

#endif
