/* The debug ports that need special care, by their TARGETID. */
#ifndef ITMTOP_PROBE_DEBUG_TARGET_ID_H
#define ITMTOP_PROBE_DEBUG_TARGET_ID_H

#include <stdbool.h>
#include <stdint.h>

#define TARGET_ID_RP2040 UINT32_C(0x01002927)
#define TARGET_ID_RP2350 UINT32_C(0x00040927)
#define TARGET_ID_S32K3 UINT32_C(0x0995c01d)

enum {
    RP2350_RISC_V_PORT = 2, /* after those of the two Arm cores */
};

/* Whatever their revisions. It also holds for a DPIDR. */
static inline bool id_is_same_part(uint32_t id, uint32_t other)
{
    return !((id ^ other) << 4);
}

#endif
