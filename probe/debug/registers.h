/* The debug and trace registers that every Cortex-M has at the same place. */
#ifndef ITMTOP_PROBE_DEBUG_REGISTERS_H
#define ITMTOP_PROBE_DEBUG_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

#define SYST_RVR 0xe000e014U
#define SYST_CVR 0xe000e018U
#define SYST_COUNT 0xffffffU
#define NVIC_ISER 0xe000e100U
#define NVIC_ICER 0xe000e180U
#define NVIC_ISPR 0xe000e200U
#define NVIC_ICPR 0xe000e280U
#define NVIC_ITNS 0xe000e380U /* a set bit gives the interrupt to the Non-secure state */
#define NVIC_IPR 0xe000e400U
#define ICTR 0xe000e004U
#define CPUID 0xe000ed00U
#define CPUID_EARLY_M3_MASK 0x00e0fff0U /* the part, and a variant of 0 or 1 */
#define CPUID_EARLY_M3 0x0000c230U
#define ICSR 0xe000ed04U
#define ICSR_VECTACTIVE 0x1ffU
#define ICSR_RETTOBASE (1U << 11) /* no other exception is active; Armv6-M lacks it */
#define VTOR 0xe000ed08U
#define SHPR 0xe000ed18U /* from exception 4 on */
#define SHPR3 0xe000ed20U

#define SHCSR 0xe000ed24U
#define MPU_CTRL 0xe000ed94U

/* A debugger reads in it why the core halted, so only the trace of a halt of our own is ever cleared. */
#define DFSR 0xe000ed30U
#define DFSR_HALTED (1U << 0) /* by a request or a step */
#define DFSR_HALT_CAUSES 0x1fU

/* Written only for --stacks halt. */
#define DHCSR 0xe000edf0U
#define DHCSR_KEY 0xa05f0000U
#define DHCSR_C_DEBUGEN (1U << 0)
#define DHCSR_C_HALT (1U << 1)
#define DHCSR_CONTROL 0x2fU
#define DHCSR_S_HALT (1U << 17)
#define DHCSR_S_SLEEP (1U << 18)
#define DHCSR_S_LOCKUP (1U << 19)
#define DHCSR_S_RESET_ST (1U << 25)

#define DCRSR 0xe000edf4U
#define DCRDR 0xe000edf8U

#define SAU_CTRL 0xe000edd0U
#define DSCSR 0xe000ee08U
#define DSCSR_SBRSELEN (1U << 0) /* SBRSEL, and not the core's state, says which bank a debugger sees */
#define DSCSR_SBRSEL (1U << 1)   /* the Secure one */
#define DSCSR_CDS (1U << 16)     /* the core is in the Secure state */
#define DAUTHSTATUS 0xe000efb8U
#define DAUTHSTATUS_SECURE_ALLOWED (1U << 4)
#define DAUTHSTATUS_HAS_SECURE (1U << 5)

#define DEMCR 0xe000edfcU
#define DEMCR_MON_EN (1U << 16)
#define DEMCR_TRCENA (1U << 24)

#define ITM_BASE 0xe0000000U
#define ITM_TER 0xe0000e00U
#define ITM_TPR 0xe0000e40U
#define ITM_TCR 0xe0000e80U
#define TCR_ITMENA (1U << 0)
#define TCR_TSENA (1U << 1)
#define TCR_SYNCENA (1U << 2)
#define TCR_TXENA (1U << 3)
#define TCR_SWOENA (1U << 4)
#define TCR_STALLENA (1U << 5)
#define TCR_PRESCALE (3U << 8)
#define TCR_GTSFREQ (3U << 10)
#define TCR_BUS_ID (0x7fU << 16)
#define ITM_BUS_ID 1U /* the one that itmtop gives it */
#define TCR_BUSY (1U << 23)

#define DWT_BASE 0xe0001000U
#define DWT_CTRL 0xe0001000U
#define DWT_CYCCNTENA (1U << 0)
#define DWT_PERIOD (0xfU << 1 | 1U << 9) /* POSTPRESET and CYCTAP */
#define DWT_CYCTAP (1U << 9)
#define DWT_SYNCTAP (3U << 10)
#define DWT_PCSAMPLENA (1U << 12)
#define DWT_EXCTRCENA (1U << 16)
#define DWT_EVENTS (0x3fU << 17)
#define DWT_FIRST_EVENT 17 /* the enables are in the order of enum event_counter */
#define DWT_NOPRFCNT (1U << 24)
#define DWT_NOTRCPKT (1U << 27)
#define DWT_CYCCNT 0xe0001004U /* never written: firmware times its delays by it */
#define DWT_PCSR 0xe000101cU
#define DWT_COMP(n) (0xe0001020U + 16 * (n))
#define DWT_MASK(n) (0xe0001024U + 16 * (n))
#define DWT_FUNCTION(n) (0xe0001028U + 16 * (n))
#define DWT_TRACES_INSTRUCTION                                                                               \
    0x422U /* on Armv8-M: a match packet for each run of the instruction at COMP                             \
            */
#define DWT_ID_MATCHES_INSTRUCTIONS (1U << 28)
#define DWT_DATAVSIZE_SHIFT 10
#define DWT_DATAVSIZE (3U << DWT_DATAVSIZE_SHIFT)

#define CORE_ROM_TABLE 0xe00ff000U /* a vendor may put a table of its own above this one */

/* Offsets in a TPIU, which may lie elsewhere. An SWO unit has the same ACPR and SPPR. */
#define TPIU_USUAL_BASE 0xe0040000U
#define TPIU_CSPSR 0x004U
#define TPIU_ACPR 0x010U
#define TPIU_ACPR_MOST 0x1fffU
#define TPIU_SPPR 0x0f0U
#define SPPR_MANCHESTER 1U
#define SPPR_NRZ 2U
#define TPIU_FFCR 0x304U
#define FFCR_FORMATTER (1U << 1)

/* Offsets in any CoreSight component. */
#define COMPONENT_CLAIMCLR 0xfa4U
#define COMPONENT_LAR 0xfb0U
#define COMPONENT_KEY 0xc5acce55U
#define COMPONENT_LSR 0xfb4U
#define LSR_LOCKED 3U
#define COMPONENT_DEVARCH 0xfbcU
#define COMPONENT_DEVID 0xfc8U
#define COMPONENT_CIDR1 0xff4U
#define CLASS_ROM_TABLE 1U /* in CIDR1 */
#define CLASS_CORESIGHT 9U
#define ARCHITECTURE_ROM_TABLE 0x0af7U /* in DEVARCH */
#define ROM_ENTRIES 32U                /* that are read of one table */

/* The TARGETID of the debug ports that need special care. */
#define TARGET_ID_RP2040 UINT32_C(0x01002927)
#define TARGET_ID_RP2350 UINT32_C(0x00040927)
#define TARGET_ID_S32K3 UINT32_C(0x0995c01d)

enum {
    RP2350_RISC_V_PORT = 2, /* after those of the two Arm cores */
};

/* Compares two TARGETIDs, or two DPIDRs, but for their revisions. */
static inline bool id_is_same_part(uint32_t id, uint32_t other)
{
    return !((id ^ other) << 4);
}

#endif
