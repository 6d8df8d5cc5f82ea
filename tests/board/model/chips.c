#include "tests/board/model/model.h"

#include <string.h>

#define MHZ UINT32_C(1000000)
#define ALL UINT32_MAX

#define CPUID_M0 0x410cc200
#define CPUID_M0PLUS 0x410cc601
#define CPUID_M3_R1P1 0x411fc231
#define CPUID_M3 0x412fc231
#define CPUID_M4 0x410fc241
#define CPUID_M7 0x411fc271
#define CPUID_M33 0x410fd214

#define CORTEX_M4                                                                                            \
    .architecture = ARMV7_M, .cpuid = CPUID_M4, .dpidr = 0x2ba01477, .ap_idr = 0x24770011, .tpiu_part = 0x9a1
#define CORTEX_M33                                                                                           \
    .architecture = ARMV8_M, .cpuid = CPUID_M33, .dpidr = 0x0be12477, .ap_idr = 0x14770015, .tpiu_part = 0xd21

#define DESIGNER_FREESCALE 0x00e
#define DESIGNER_NXP 0x015
#define DESIGNER_ST 0x020
#define DESIGNER_NORDIC 0x244
#define DESIGNER_RENESAS 0x423
#define DESIGNER_ARM 0x43b
#define DESIGNER_ENERGY_MICRO 0x673

/* Every STM32's table starts with these rows, so that the same code serves them all. The F1 has the first. */
enum stm32_row {
    DBGMCU_CR,
    GPIOB_MODER,
    GPIOB_AFRL,
    SWTF_CTRL, /* the rest only on the H7 */
    SWTF_LAR,
    RCC_CFGR,
    RCC_D1CFGR,
    RCC_PLLCFGR,
    RCC_PLL1DIVR,
};

#define STM32_PINS(gpiob, moder)                                                                             \
    {"GPIOB_MODER", (gpiob), (moder), ALL, false},                                                           \
    {                                                                                                        \
        "GPIOB_AFRL", (gpiob) + 0x20, 0, ALL, false                                                          \
    }

static bool pb3_is_swo(const struct board *board)
{
    return (board->vendor[GPIOB_MODER] >> 6 & 3) == 2 && (board->vendor[GPIOB_AFRL] >> 12 & 0xf) == 0;
}

static const struct vendor_register stm32f407_registers[] = {
    {"DBGMCU_CR", 0xe0042004, 0, 0xe7, true},         STM32_PINS(0x40020400, 0x280),
    {"GPIOB_OSPEEDR", 0x40020408, 0xc0, ALL, false},  {"DBGMCU_IDCODE", 0xe0042000, 0x10076413, 0, true},
    {"DBGMCU_APB1_FZ", 0xe0042008, 0, ALL, true},     {"DBGMCU_APB2_FZ", 0xe004200c, 0, ALL, true},
    {"RCC_CR", 0x40023800, 0x83, 0x050d00f9, false},  {"RCC_PLLCFGR", 0x40023804, 0x24003010, ALL, false},
    {"RCC_CFGR", 0x40023808, 0, 0xfffffcf3, false},   {"RCC_AHB1ENR", 0x40023830, 0x00100000, ALL, false},
    {"GPIOE_MODER", 0x40021000, 0, ALL, false},       {"GPIOE_OSPEEDR", 0x40021008, 0, ALL, false},
    {"GPIOE_AFRL", 0x40021020, 0, ALL, false},        {"FLASH_ACR", 0x40023c00, 0, ALL, false},
    {"FLASH_CR", 0x40023c10, 0x80000000, 0, false},   {"FLASH_OPTCR", 0x40023c14, 0x0fffaaed, 0, false},
    {"FLASH_SIZE", 0x1fff7a20, 0x0400ffff, 0, false}, {0},
};

static bool stm32f4_pin(const struct board *board)
{
    return (board->vendor[DBGMCU_CR] & 0xe0) == BIT(5) && pb3_is_swo(board);
}

static const struct vendor_register stm32f103_registers[] = {
    {"DBGMCU_CR", 0xe0042004, 0, 0x3fffe7, true},     {"GPIOB_CRL", 0x40010c00, 0x44484444, ALL, false},
    {"AFIO_MAPR", 0x40010004, 0, 0x1fffff, false},    {"AFIO_EXTICR1", 0x40010008, 0, 0xffff, false},
    {"RCC_APB2ENR", 0x40021018, 0, ALL, false},       {"DBGMCU_IDCODE", 0xe0042000, 0x20036410, 0, true},
    {"FLASH_SIZE", 0x1ffff7e0, 0xffff0040, 0, false}, {0},
};

/* Trace takes PB3, whatever the firmware has made of it. */
static bool stm32f1_pin(const struct board *board)
{
    return (board->vendor[DBGMCU_CR] & 0xe0) == BIT(5);
}

#define H7_DEBUG_CLOCKS UINT32_C(0x00700000)
#define H7_FUNNEL UINT32_C(0x5c004000)

/* RCC is as firmware might leave it: the system clock from PLL1, whose P divides by 2 and R by 4. */
static const struct vendor_register stm32h743_registers[] = {
    {"DBGMCU_CR", 0x5c001004, 0, 0x107001bf, true},
    STM32_PINS(0x58020400, 0xfffffebf),
    {"SWTF_CTRL", H7_FUNNEL, 0x300, 0xf03, true},
    {"SWTF_LAR", H7_FUNNEL + LOCK_ACCESS, 0, ALL, true},
    {"RCC_CFGR", 0x58024410, 0x1b, ALL, false},
    {"RCC_D1CFGR", 0x58024418, 0, 0xf7f, false},
    {"RCC_PLLCFGR", 0x5802442c, 0x01ff0000, 0x01ff0fff, false},
    {"RCC_PLL1DIVR", 0x58024430, 0x03010280, 0x7f7fffff, false},
    {"GPIOB_OSPEEDR", 0x58020408, 0xc0, ALL, false},
    {"DBGMCU_IDCODE", 0x5c001000, 0x20036450, 0, true},
    {"RCC_AHB4ENR", 0x580244e0, 0, ALL, false},
    {"FLASH_SIZE", 0x1ff1e880, 0x400, 0, false},
    {0},
};

static bool stm32h7_debug_is_clocked(const struct board *board)
{
    return (board->vendor[DBGMCU_CR] & H7_DEBUG_CLOCKS) == H7_DEBUG_CLOCKS;
}

static double stm32h7_prescaler(uint32_t field)
{
    return field & 8 ? 2U << ((field & 7) + ((field & 7) > 3)) : 1;
}

/* The core's clock is given, so the system clock and PLL1's oscillator are worked out backwards from it. */
static double stm32h7_trace_hz(const struct board *board)
{
    const uint32_t prescalers = board->vendor[RCC_D1CFGR], dividers = board->vendor[RCC_PLL1DIVR];
    const double system = board->clock.hz * stm32h7_prescaler(prescalers >> 8) *
                          (board->is_second ? stm32h7_prescaler(prescalers) : 1);

    if (!stm32h7_debug_is_clocked(board))
        return 0;
    if ((board->vendor[RCC_CFGR] >> 3 & 7) != 3)
        return system;
    if (!(board->vendor[RCC_PLLCFGR] & BIT(18)))
        return 0;
    return system * ((dividers >> 9 & 0x7f) + 1) / ((dividers >> 24) + 1);
}

bool chip_swo_funnel_is_open(const struct board *board)
{
    return board->vendor[SWTF_CTRL] & BIT(board->is_second);
}

static bool stm32h7_pin(const struct board *board)
{
    return chip_swo_funnel_is_open(board) && pb3_is_swo(board);
}

static bool stm32h7_accepts(const struct board *board, uint32_t address, uint32_t value)
{
    (void)value;
    if (address - H7_FUNNEL >= BLOCK_SIZE)
        return true;
    return stm32h7_debug_is_clocked(board) && (address != H7_FUNNEL || board->vendor[SWTF_LAR] == UNLOCK_KEY);
}

static const struct vendor_register stm32u5_registers[] = {
    {"DBGMCU_CR", 0xe0044004, 0, 0xf6, true},           STM32_PINS(0x42020400, 0xfffffebf),
    {"GPIOB_OSPEEDR", 0x42020408, 0xc0, ALL, false},    {"RCC_AHB2ENR1", 0x46020c8c, 0xc0000000, ALL, false},
    {"DBGMCU_IDCODE", 0xe0044000, 0x20016482, 0, true}, {0},
};

static const struct vendor_register stm32h5_registers[] = {
    {"DBGMCU_CR", 0x44024004, 0, 0x100f6, true},        STM32_PINS(0x42020400, 0xfffffebf),
    {"GPIOB_OSPEEDR", 0x42020408, 0xc0, ALL, false},    {"RCC_AHB2ENR", 0x44020c8c, 0xc0000000, ALL, false},
    {"DBGMCU_IDCODE", 0x44024000, 0x10016484, 0, true}, {0},
};

static double stm32u5_trace_hz(const struct board *board)
{
    return board->vendor[DBGMCU_CR] & BIT(5) ? board->clock.hz : 0;
}

static bool stm32u5_pin(const struct board *board)
{
    return (board->vendor[DBGMCU_CR] & 0xd0) == BIT(4) && pb3_is_swo(board);
}

enum nrf52_row {
    TRACECONFIG,
    SWO_PIN_CNF,
};

static const struct vendor_register nrf52840_registers[] = {
    {"TRACECONFIG", 0x4000055c, 0, 0x30003, false},
    {"P1_PIN_CNF0", 0x50000a00, 2, 0x3070f, false},
    {"P0_PIN_CNF18", 0x50000748, 2, 0x3070f, false},
    {"FICR_CODEPAGESIZE", 0x10000010, 0x1000, 0, true},
    {"FICR_CODESIZE", 0x10000014, 0x100, 0, true},
    {"FICR_PART", 0x10000100, 0x52840, 0, true},
    {"FICR_VARIANT", 0x10000104, 0x41414430, 0, true},
    {"FICR_PACKAGE", 0x10000108, 0x2004, 0, true},
    {0},
};

static double nrf52_trace_hz(const struct board *board)
{
    return 32 * MHZ >> (board->vendor[TRACECONFIG] & 3);
}

static bool nrf52_pin(const struct board *board)
{
    return board->vendor[TRACECONFIG] >> 16 == 1 && (board->vendor[SWO_PIN_CNF] & 1);
}

enum ra_row {
    TRCKCR,
    PRCR,
};

#define RA_TRCKCR_WORD UINT32_C(0x4001e03c)

/* Both are narrower than a word, and lie at the top of theirs. */
static const struct vendor_register ra6m5_registers[] = {
    {"TRCKCR", RA_TRCKCR_WORD, 0x01000000, 0x8f000000, true},
    {"PRCR", 0x4001e3fc, 0, 0x001b0000, false},
    {0},
};

static double ra_trace_hz(const struct board *board)
{
    return board->vendor[TRCKCR] & BIT(31) ? board->clock.hz >> (board->vendor[TRCKCR] >> 24 & 3) : 0;
}

static bool ra_accepts(const struct board *board, uint32_t address, uint32_t value)
{
    return address == RA_TRCKCR_WORD ? board->vendor[PRCR] & BIT(16) : value >> 24 == 0xa5;
}

enum lpc55_row {
    AHBCLKCTRL0,
    TRACECLKSEL,
    TRACECLKDIV,
    PIO0_10,
};

#define LPC55_IOCON UINT32_C(0x40001000)

static const struct vendor_register lpc55s69_registers[] = {
    {"AHBCLKCTRL0", 0x40000200, 0x180, ALL, false},
    {"TRACECLKSEL", 0x40000268, 7, 7, false},
    {"TRACECLKDIV", 0x40000308, 0x40000000, 0x400000ff, false},
    {"PIO0_10", LPC55_IOCON + 0x28, 0, 0x77f, false},
    {"GPIO_DIR0", 0x4008e000, 0, ALL, false},
    {"DIEID", 0x40000ffc, 0x426b1, 0, true},
    {0},
};

static double lpc55_trace_hz(const struct board *board)
{
    const uint32_t divider = board->vendor[TRACECLKDIV];

    return board->vendor[TRACECLKSEL] || divider & BIT(30) ? 0 : board->clock.hz / (divider + 1.0);
}

static bool lpc55_pin(const struct board *board)
{
    return (board->vendor[PIO0_10] & 0xf) == 6;
}

static bool lpc55_accepts(const struct board *board, uint32_t address, uint32_t value)
{
    (void)value;
    return address - LPC55_IOCON >= BLOCK_SIZE || board->vendor[AHBCLKCTRL0] & BIT(13);
}

static void lpc55_obey(struct board *board, uint32_t address, uint32_t value)
{
    if (address == 0x40000220)
        board->vendor[AHBCLKCTRL0] |= value;
}

enum rt1062_row {
    CCM_CCGR0,
    CCM_CBCMR,
    CCM_CSCDR1,
    MUX_AD_B0_10,
    MUX_B0_13,
};

/* As firmware might leave them: the trace clock running, from a PFD. */
static const struct vendor_register mimxrt1062_registers[] = {
    {"CCM_CCGR0", 0x400fc068, ALL, ALL, false},
    {"CCM_CBCMR", 0x400fc018, 0x2dae8324, ALL, false},
    {"CCM_CSCDR1", 0x400fc024, 0x04490b00, ALL, false},
    {"MUX_AD_B0_10", 0x401f80e4, 0, 0x1f, false},
    {"MUX_B0_13", 0x401f8170, 5, 0x1f, false},
    {"CCM_CCGR4", 0x400fc078, ALL, ALL, false},
    {"DIGPROG", 0x400d8260, 0x6c0000, 0, true},
    {"BOOT_ROM", 0x0020a000, 0x80dbf000, 0, true},
    {0},
};

static double rt1062_trace_hz(const struct board *board)
{
    static const double sources[] = {528e6, 396e6, 352e6, 594e6};

    if (!(board->vendor[CCM_CCGR0] >> 22 & 3))
        return 0;
    return sources[board->vendor[CCM_CBCMR] >> 14 & 3] / ((board->vendor[CCM_CSCDR1] >> 25 & 3) + 1);
}

static bool rt1062_pin(const struct board *board)
{
    return (board->vendor[MUX_AD_B0_10] & 0xf) == 9 || (board->vendor[MUX_B0_13] & 0xf) == 2;
}

/* The real chip would take the write, and glitch. */
static bool rt1062_accepts(const struct board *board, uint32_t address, uint32_t value)
{
    (void)value;
    return (address != 0x400fc018 && address != 0x400fc024) || rt1062_trace_hz(board) <= 0;
}

enum efm32_row {
    CMU_HFPERCLKEN0,
    CMU_STATUS,
    CMU_AUXHFRCOCTRL,
    GPIO_ROUTE,
    GPIO_PF_MODEL,
};

#define EFM32_GPIO UINT32_C(0x40006000)

static const struct vendor_register efm32gg_registers[] = {
    {"CMU_HFPERCLKEN0", 0x400c8044, 0, 0x3ffff, false},
    {"CMU_STATUS", 0x400c802c, 0x403, 0, false},
    {"CMU_AUXHFRCOCTRL", 0x400c8014, 0x80, 0x7ff, false},
    {"GPIO_ROUTE", EFM32_GPIO + 0x120, 3, 0x307, false},
    {"GPIO_PF_MODEL", EFM32_GPIO + 0xb8, 0, ALL, false},
    {"DEVINFO_PART", 0x0fe081fc, 0x144803de, 0, true},
    {0},
};

static double efm32_trace_hz(const struct board *board)
{
    static const double bands[] = {14e6, 11e6, 6.6e6, 1.2e6, 0, 0, 28e6, 21e6};

    return board->vendor[CMU_STATUS] & BIT(5) ? bands[board->vendor[CMU_AUXHFRCOCTRL] >> 8 & 7] : 0;
}

static bool efm32_pin(const struct board *board)
{
    return (board->vendor[GPIO_ROUTE] & 0x304) == 4 && (board->vendor[GPIO_PF_MODEL] >> 8 & 0xf) == 4;
}

static bool efm32_accepts(const struct board *board, uint32_t address, uint32_t value)
{
    (void)value;
    return address - EFM32_GPIO >= BLOCK_SIZE || board->vendor[CMU_HFPERCLKEN0] & BIT(13);
}

static void efm32_obey(struct board *board, uint32_t address, uint32_t value)
{
    if (address == 0x400c8020 && value & (BIT(4) | BIT(5)))
        board->vendor[CMU_STATUS] = merge_bits(board->vendor[CMU_STATUS], value & BIT(5) ? 0 : ALL, 0x30);
}

static const struct vendor_register no_registers[] = {{0}};

#define F103                                                                                                 \
    .architecture = ARMV7_M, .tpiu_part = 0x923, .hz = 16 * MHZ, .registers = stm32f103_registers,           \
    .gpiob = {0x40010c00, 0x40021018, BIT(3), ALL}, .pin_routed = stm32f1_pin, .sleep_stops_clock = true,    \
    .has_dbg_sleep = true

static const struct chip chips[] = {
    {.name = "stm32f407",
     CORTEX_M4,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ST,
     .part = 0x411,
     .registers = stm32f407_registers,
     .gpiob = {0x40020400, 0x40023830, BIT(1), 0x280},
     .pin_routed = stm32f4_pin,
     .sleep_stops_clock = true,
     .has_dbg_sleep = true},
    {.name = "stm32f103",
     F103,
     .cpuid = CPUID_M3_R1P1,
     .dpidr = 0x1ba01477,
     .ap_idr = 0x14770011,
     .designer = DESIGNER_ST,
     .part = 0x410,
     .dwt_lacks_one_way_trace = true},
    {.name = "apm32f103",
     F103,
     .cpuid = CPUID_M3,
     .dpidr = 0x2ba01477,
     .ap_idr = 0x24770011,
     .designer = DESIGNER_ARM,
     .part = 0x4c3},
    {.name = "stm32h743",
     .architecture = ARMV7_M,
     .cpuid = CPUID_M7,
     .dpidr = 0x6ba02477,
     .ap_idr = 0x84770001,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ST,
     .part = 0x450,
     .registers = stm32h743_registers,
     .gpiob = {0x58020400, 0x580244e0, BIT(1), ALL},
     .trace_hz = stm32h7_trace_hz,
     .pin_routed = stm32h7_pin,
     .accepts_write = stm32h7_accepts,
     .sleep_stops_clock = true,
     .has_dbg_sleep = true,
     .dwt_has_lock = true,
     .swo_unit = 0x5c003000,
     .has_etf = true,
     .system_ap = 2,
     .second_ap = 3,
     .window_from = 0xe00e0000,
     .window_to = 0x5c000000,
     .window_size = 0x20000},
    {.name = "stm32u5",
     CORTEX_M33,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ST,
     .part = 0x482,
     .registers = stm32u5_registers,
     .gpiob = {0x42020400, 0x46020c8c, BIT(1), 0xfffffebf},
     .trace_hz = stm32u5_trace_hz,
     .pin_routed = stm32u5_pin},
    {.name = "stm32h5",
     CORTEX_M33,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ST,
     .part = 0x484,
     .registers = stm32h5_registers,
     .gpiob = {0x42020400, 0x44020c8c, BIT(1), 0xfffffebf},
     .trace_hz = stm32u5_trace_hz,
     .pin_routed = stm32u5_pin,
     .core_ap = 1,
     .system_ap = 0,
     .window_from = 0xe0044000,
     .window_to = 0x44024000,
     .window_size = BLOCK_SIZE},
    {.name = "nrf52840",
     CORTEX_M4,
     .hz = 64 * MHZ,
     .designer = DESIGNER_NORDIC,
     .part = 0x008,
     .registers = nrf52840_registers,
     .trace_hz = nrf52_trace_hz,
     .pin_routed = nrf52_pin,
     .has_ctrl_ap = true,
     .sleep_stops_clock = true},
    {.name = "lpc55s69",
     CORTEX_M33,
     .hz = 16 * MHZ,
     .designer = DESIGNER_NXP,
     .registers = lpc55s69_registers,
     .trace_hz = lpc55_trace_hz,
     .pin_routed = lpc55_pin,
     .accepts_write = lpc55_accepts,
     .obey = lpc55_obey},
    {.name = "mimxrt1062",
     .architecture = ARMV7_M,
     .cpuid = CPUID_M7,
     .dpidr = 0x0bd11477,
     .ap_idr = 0x04770041,
     .tpiu_part = 0x9a9,
     .hz = 16 * MHZ,
     .designer = DESIGNER_FREESCALE,
     .part = 0x88c,
     .registers = mimxrt1062_registers,
     .trace_hz = rt1062_trace_hz,
     .pin_routed = rt1062_pin,
     .accepts_write = rt1062_accepts,
     .dwt_has_lock = true},
    {.name = "efm32gg",
     .architecture = ARMV7_M,
     .cpuid = CPUID_M3,
     .dpidr = 0x2ba01477,
     .ap_idr = 0x24770011,
     .tpiu_part = 0x923,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ENERGY_MICRO,
     .registers = efm32gg_registers,
     .trace_hz = efm32_trace_hz,
     .pin_routed = efm32_pin,
     .accepts_write = efm32_accepts,
     .obey = efm32_obey},
    {.name = "unknown",
     CORTEX_M4,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ARM,
     .part = 0x4c4,
     .registers = no_registers},
    {.name = "ra6m5",
     CORTEX_M33,
     .hz = 16 * MHZ,
     .designer = DESIGNER_RENESAS,
     .part = 0x030,
     .registers = ra6m5_registers,
     .trace_hz = ra_trace_hz,
     .accepts_write = ra_accepts,
     .unclocked_tpiu_hangs = true},
    {.name = "m0",
     .architecture = ARMV6_M,
     .cpuid = CPUID_M0,
     .dpidr = 0x0bb11477,
     .ap_idr = 0x04770021,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ARM,
     .part = 0x471,
     .lacks_vtor = true,
     .registers = no_registers},
    {.name = "m0plus",
     .architecture = ARMV6_M,
     .cpuid = CPUID_M0PLUS,
     .dpidr = 0x0bc11477,
     .ap_idr = 0x04770031,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ARM,
     .part = 0x4c0,
     .registers = no_registers},
    {.name = "rp2040",
     .architecture = ARMV6_M,
     .cpuid = CPUID_M0PLUS,
     .dpidr = 0x0bc12477,
     .ap_idr = 0x04770031,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ARM,
     .part = 0x4c0,
     .target_id = 0x01002927,
     .starts_dormant = true,
     .multidrop = true,
     .registers = no_registers},
    {.name = "rp2350",
     .architecture = ARMV8_M,
     .cpuid = CPUID_M33,
     .dpidr = 0x4c013477,
     .ap_idr = 0x34770008,
     .hz = 16 * MHZ,
     .designer = DESIGNER_ARM,
     .part = 0x4c9,
     .second_ap = 1,
     .target_id = 0x00040927,
     .starts_dormant = true,
     .registers = no_registers},
};

const struct chip *chip_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (!name || strcmp(name, chips[i].name) == 0)
            return &chips[i];
    fputs("board: no such chip; there are", stderr);
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        fprintf(stderr, " %s", chips[i].name);
    fputc('\n', stderr);
    return NULL;
}

void chip_reset(struct board *board, bool power_on)
{
    const struct vendor_register *registers = board->chip->registers;

    for (size_t i = 0; registers[i].name; i++)
        if (power_on || !registers[i].survives_reset)
            board->vendor[i] = registers[i].initial;
}

/* The rest of a block that has a register in the table reads as 0, and ignores writes. */
static bool read_table(const struct board *board, uint32_t address, uint32_t *value)
{
    const struct vendor_register *registers = board->chip->registers;
    bool mapped = false;

    *value = 0;
    for (size_t i = 0; registers[i].name; i++) {
        mapped |= registers[i].address / BLOCK_SIZE == address / BLOCK_SIZE;
        if (registers[i].address == address)
            *value = board->vendor[i];
    }
    return mapped;
}

static bool is_unclocked(const struct board *board, uint32_t address)
{
    const struct gated_port *port = &board->chip->gpiob;
    uint32_t enables;

    return port->base && address - port->base < 0x400 && read_table(board, port->enables, &enables) &&
           !(enables & port->clock);
}

bool chip_read(const struct board *board, uint32_t address, uint32_t *value)
{
    if (!is_unclocked(board, address))
        return read_table(board, address, value);
    *value = board->chip->gpiob.unclocked;
    return true;
}

bool chip_write(struct board *board, uint32_t address, uint32_t value, uint32_t lanes)
{
    const struct chip *chip = board->chip;
    const bool accepted =
        !is_unclocked(board, address) && (!chip->accepts_write || chip->accepts_write(board, address, value));
    uint32_t old;

    if (!chip_read(board, address, &old))
        return false;
    tpiu_drain(board);
    for (size_t i = 0; accepted && chip->registers[i].name; i++)
        if (chip->registers[i].address == address)
            board->vendor[i] = merge_bits(old, value, lanes & chip->registers[i].writable);
    if (accepted && chip->obey)
        chip->obey(board, address, value & lanes);
    return true;
}

double chip_trace_hz(const struct board *board)
{
    return board->chip->trace_hz ? board->chip->trace_hz(board) : board->clock.hz;
}

bool chip_pin_routed(const struct board *board)
{
    return !board->chip->pin_routed || board->chip->pin_routed(board);
}

unsigned chip_parallel_width(const struct board *board)
{
    static const unsigned widths[] = {0, 1, 2, 4};
    const unsigned width = widths[board->vendor[DBGMCU_CR] >> 6 & 3];
    uint32_t modes, functions, clocks;

    if (board->chip->registers != stm32f407_registers || !(board->vendor[DBGMCU_CR] & BIT(5)) ||
        !chip_read(board, 0x40021000, &modes) || !chip_read(board, 0x40021020, &functions) ||
        !chip_read(board, 0x40023830, &clocks) || !(clocks & BIT(4)))
        return 0;
    for (unsigned pin = 2; pin <= 2 + width; pin++)
        if ((modes >> 2 * pin & 3) != 2 || functions >> 4 * pin & 0xf)
            return 0;
    return width;
}

static bool sleeps_deeply(const struct board *board)
{
    return board->chip->has_dbg_sleep && board->nvic.scr & BIT(2);
}

bool chip_debug_is_stopped(const struct board *board)
{
    return board->clock.stopped && sleeps_deeply(board);
}

bool chip_stops_clock_in_sleep(const struct board *board)
{
    const unsigned debug_bit = (board->is_second ? 3U : 0U) + sleeps_deeply(board);

    if (board->clock.gating != GATING_AS_CHIP)
        return board->clock.gating == GATING_ALWAYS;
    return board->chip->sleep_stops_clock &&
           !(board->chip->has_dbg_sleep && (board->vendor[DBGMCU_CR] & BIT(debug_bit)));
}
