/* What a core is, where its trace units are, and how it is found. All of it only reads the target. */
#ifndef ITMTOP_PROBE_DEBUG_CORE_H
#define ITMTOP_PROBE_DEBUG_CORE_H

#include "probe/debug/bus.h"

#define DESIGNER_ARM 0x43b
#define DESIGNER_CKS 0x555 /* no JEP106 code, but that of some STM32F103 clones */

/* As in CPUID. */
enum core_part {
    PART_CORTEX_M0 = 0xc20,
    PART_CORTEX_M0_PLUS = 0xc60,
    PART_CORTEX_M3 = 0xc23,
    PART_CORTEX_M4 = 0xc24,
    PART_CORTEX_M7 = 0xc27,
    PART_CORTEX_M33 = 0xd21,
    PART_CORTEX_M55 = 0xd22,
};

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
    uint16_t rom_part;    /* the ROM table's part number */
    uint16_t signed_part; /* from TARGETID, if the designer is from there too */
    uint8_t number;       /* among the chip's Cortex-M cores, from 0 */
};

/* Identifies the core behind the bus's port, and makes reads see its cache. False if CPUID is unknown. */
bool core_identify(struct bus *bus, uint32_t cpuid, struct core *core);

static inline bool is_armv7m(enum architecture architecture)
{
    return architecture == ARMV7M || architecture == ARMV7M_EARLY;
}

static inline bool core_has_itm(const struct core *core)
{
    return is_armv7m(core->architecture) || core->architecture == ARMV8M_MAINLINE;
}

enum security {
    SECURITY_NONE,       /* the core has no Security Extension */
    SECURITY_HIDDEN,     /* Secure debug is not allowed, so only the Non-secure banks of registers show */
    SECURITY_ONE_STATE,  /* the firmware seems to stay Secure, as most does */
    SECURITY_TWO_STATES, /* the bank that a debugger sees follows the core's state, unless DSCSR selects one
                          */
};

enum security core_security(struct bus *bus, const struct core *core);

/* Returns the TPIU's base address. It reads the TPIU's id registers, so the trace clock must run. */
uint32_t core_find_tpiu(struct bus *bus, const struct core *core);

/* A CoreSight component's DEVTYPE. */
enum {
    DEVTYPE_TRACE_PORT = 0x11,
    DEVTYPE_FUNNEL = 0x12,
    DEVTYPE_TRACE_BUFFER = 0x21, /* an ETB, or a TMC that is one or an ETR */
    DEVTYPE_MTB = 0x31,
    DEVTYPE_TRACE_FIFO = 0x32,
};

/*
 * The first component of that type below the ROM table, or 0. Nothing that is listed after it is touched, but
 * the debug clocks must run. `funnel` gets the last funnel before it in its table, or 0.
 */
uint32_t core_find_component(struct bus *bus, uint32_t rom_table, uint8_t type, uint32_t *funnel);
uint16_t core_part_at(struct bus *bus, uint32_t base);
/* Whether the core's own ROM table has a component there. It touches no component. */
bool core_lists(struct bus *bus, uint32_t base);

/* core_search.c: finding a core among the access ports, or else the reason why there is none. */

#define CORE_ANY_AP (-1)

/* Whether that access port is the debug mailbox of an NXP chip. */
bool core_has_nxp_mailbox(struct bus *bus, uint8_t ap);

/*
 * Each sets the bus's port to the core's, or fails the bus. The error's kind is ERROR_BUSY if the core may
 * only be asleep. With `waits`, an earlier core that may be asleep gives that error too, and is not passed
 * over.
 */

/* The core that the adapter's path leads to, or the one on port `ap`, or else the first that answers. */
bool core_find(struct bus *bus, int ap, bool waits, struct core *core);
/* Goes on from that first core to `path.wanted`. Cores count in the order of their access ports. */
bool core_find_later(struct bus *bus, bool waits, struct core *core);
/* The same where the core's access port is known, so that the others need not answer. */
bool core_find_on(struct bus *bus, int ap, struct core *core);

#endif
