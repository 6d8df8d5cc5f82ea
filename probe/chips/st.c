/* The STM32 but for the F1, and a clone of the F4. */
#include "probe/chips/st.h"

#include "probe/base/host.h"

#include <string.h>

#define GPIO_OTYPER 0x04
#define GPIO_OSPEEDR 0x08
#define GPIO_AFRL 0x20
#define SECURE_ALIAS 0x10000000

uint32_t stm32_read_awake(struct bus *bus, uint32_t address, uint32_t patience_ms)
{
    uint32_t word;
    const uint64_t deadline = host_now_ns() + patience_ms * NS_PER_MS;
    for (unsigned awake = 0;
         bus_try_words(bus, address, &word, 1) && !word && awake < 8 && host_now_ns() < deadline;)
        awake += !(bus_read_status(bus) & DHCSR_S_SLEEP);
    return word;
}

/* The pin. A port with no clock may read as anything, so its bit in RCC is looked at first. */

static bool port_is_clocked(struct bus *bus, uint32_t enables)
{
    return register_is(bus, enables, 2, 2);
}

static bool f3_port_is_clocked(struct bus *bus, uint32_t enables)
{
    return register_is(bus, enables, 1 << 18, 1 << 18);
}

/* What is Secure reads as zeros at its Non-secure address, and without TrustZone the other is empty. */
static bool secure_port_is_clocked(struct bus *bus, uint32_t enables)
{
    return port_is_clocked(bus, enables) ||
           (!bus->port.nonsecure && port_is_clocked(bus, enables | SECURE_ALIAS));
}

static uint32_t port_as_seen(struct bus *bus, uint32_t gpiob)
{
    uint32_t mode;
    return !bus->port.nonsecure && bus_try_words(bus, gpiob | SECURE_ALIAS, &mode, 1) && mode
               ? gpiob | SECURE_ALIAS
               : gpiob;
}

/* SWO is alternate function 0, as after reset. A chip that sleeps may read as zeros. */
static bool is_swo(struct bus *bus, uint32_t gpiob, unsigned pin)
{
    uint32_t mode, function;
    if (!bus_try_words(bus, gpiob, &mode, 1) || !bus_try_words(bus, gpiob + GPIO_AFRL, &function, 1) || !mode)
        return true;
    return (mode >> 2 * pin & 3) == 2 && (function >> 4 * pin & 0xf) == 0;
}

static bool pb3_is_free(struct bus *bus, uint32_t gpiob)
{
    return is_swo(bus, gpiob, 3);
}

static bool secure_pb3_is_free(struct bus *bus, uint32_t gpiob)
{
    return is_swo(bus, port_as_seen(bus, gpiob), 3);
}

static bool secure_pb5_is_free(struct bus *bus, uint32_t gpiob)
{
    return is_swo(bus, port_as_seen(bus, gpiob), 5);
}

/* clang-format off */
/* Optional, since a pin that is locked or Secure may be SWO already. The clock stays on for the other pins. */
#define TAKING(pin, gpiob, enables, clock) (const struct change[]){                                          \
    {"the clock of GPIOB", CHANGE_FOR_GOOD, enables, clock, clock, CHANGE_OPTIONAL},                         \
    {"GPIOB_OTYPER", CHANGE_BITS, (gpiob) + GPIO_OTYPER, 1 << (pin), 0, CHANGE_OPTIONAL},                    \
    {"GPIOB_OSPEEDR", CHANGE_FIELD, (gpiob) + GPIO_OSPEEDR, 3 << 2 * (pin), 3 << 2 * (pin), CHANGE_OPTIONAL},\
    {"GPIOB_AFRL", CHANGE_FIELD, (gpiob) + GPIO_AFRL, 0xf << 4 * (pin), 0, CHANGE_OPTIONAL},                 \
    {"GPIOB_MODER", CHANGE_FIELD, gpiob, 3 << 2 * (pin), 2 << 2 * (pin), CHANGE_OPTIONAL},                   \
    {0}}

#define PIN_CHECKS(pin, is_free, gpiob, is_clocked, enables)                                                 \
    .port_is_clocked = {is_clocked, enables,                                                                 \
        "No trace comes on SWO. Check that the pin is wired to the probe, solder bridges included; many "    \
        "cheap probes do not connect it. GPIOB has no clock, so the firmware's setting of PB" #pin " cannot "\
        "be seen. If it changed that before it stopped the clock, give --take-pin."},                        \
    .pin_is_free = {is_free, gpiob,                                                                          \
        "The firmware uses PB" #pin ", the SWO pin, for something else. Leave it at alternate function 0; "  \
        "in CubeMX, set Debug to Trace Asynchronous Sw." OR_TAKE_PIN}
/* clang-format on */

/* `enables` is the register of RCC that has GPIOB's clock. */
#define PB3(gpiob, enables)                                                                                  \
    PIN_CHECKS(3, pb3_is_free, gpiob, port_is_clocked, enables), .pin_taking = TAKING(3, gpiob, enables, 2)

/* The H7's trace clock. RCC switches it along with the system clock, but to PLL1's R output in place of P. */

enum h7_register {
    H7_CFGR,
    H7_D1CFGR,
    H7_PLLCFGR,
    H7_PLL1DIVR,
    H7_REGISTERS
};

#define H7_SWS 0x38
#define H7_SWS_PLL1 0x18
#define H7_DIVR1EN (1U << 18)

/* Two readings must agree, since one may fall in a sleep or in a change of clock. PLL1DIVR is never 0. */
static bool h7_read_rcc(struct bus *bus, uint32_t rcc[H7_REGISTERS])
{
    static const uint32_t addresses[H7_REGISTERS] = {0x58024410, 0x58024418, 0x5802442c, 0x58024430};
    uint32_t before[H7_REGISTERS] = {0};
    const uint64_t deadline = host_now_ns() + STM32_WAKING_MS * NS_PER_MS;
    for (unsigned readings = 0; readings < 2 || host_now_ns() < deadline; readings++) {
        for (size_t i = 0; i < H7_REGISTERS; i++)
            if (!bus_try_words(bus, addresses[i], &rcc[i], 1))
                return false;
        if (rcc[H7_PLL1DIVR] && memcmp(before, rcc, sizeof before) == 0)
            return true;
        memcpy(before, rcc, sizeof before);
    }
    return false;
}

static bool h7_trace_clock_runs(struct bus *bus, uint32_t unused)
{
    uint32_t rcc[H7_REGISTERS];
    (void)unused;
    return !h7_read_rcc(bus, rcc) || (rcc[H7_CFGR] & H7_SWS) != H7_SWS_PLL1 || rcc[H7_PLLCFGR] & H7_DIVR1EN;
}

/* The field of D1CPRE or HPRE. No value divides by 32. */
static uint32_t h7_prescaler(uint32_t field)
{
    static const uint16_t divisors[] = {2, 4, 8, 16, 64, 128, 256, 512};
    return field & 8 ? divisors[field & 7] : 1;
}

/* The Cortex-M7 runs at the system clock over D1CPRE, and the Cortex-M4 at that over HPRE. */
static struct chip_clock h7_trace_clock(struct bus *bus, uint32_t is_m4)
{
    uint32_t rcc[H7_REGISTERS];
    if (!h7_read_rcc(bus, rcc))
        return (struct chip_clock){0};
    const uint32_t divisor = h7_prescaler(rcc[H7_D1CFGR] >> 8) * (is_m4 ? h7_prescaler(rcc[H7_D1CFGR]) : 1);
    if ((rcc[H7_CFGR] & H7_SWS) != H7_SWS_PLL1)
        return (struct chip_clock){.times = divisor, .over = 1};
    const uint32_t p = (rcc[H7_PLL1DIVR] >> 9 & 0x7f) + 1, r = (rcc[H7_PLL1DIVR] >> 24 & 0x7f) + 1;
    return (struct chip_clock){.times = divisor * p, .over = r};
}

/* The rows. The core is named so that no chip has an id sought where another family keeps it. */

#define STM32(family, ...) .name = (family), .designer = DESIGNER_ST, .cores = {__VA_ARGS__}, .id_mask = 0xfff
#define CLASSIC(family, core)                                                                                \
    STM32(family, PART_CORTEX_##core), STM32_CLASSIC_DBGMCU, .changes = classic_steps
#define TRUSTZONE(family, dbgmcu, enables)                                                                   \
    STM32(family, PART_CORTEX_M33),                                                                          \
        .id_address = (dbgmcu), .priority_bits = 4, .stop_debug = STM32_STOP_DEBUG(dbgmcu, 0),               \
        .pin_taking = TAKING(3, 0x42020400, enables, 2),                                                     \
        PIN_CHECKS(3, secure_pb3_is_free, 0x42020400, secure_port_is_clocked, enables)

/* clang-format off */
/* Their DBG unit is a peripheral, whose clock is that bit of RCC. */
#define NO_SWO(family, enables, bit)                                                                         \
    STM32(family, PART_CORTEX_M0, PART_CORTEX_M0_PLUS), .id_address = 0x40015800, .id_may_be_unclocked = true,\
    .priority_bits = 2, .lacks_swo = true, .stop_debug = (const struct change[]){                            \
        {"the clock of DBG", CHANGE_FOR_GOOD, enables, 1U << (bit), 1U << (bit), 0},                         \
        {"DBG_CR", CHANGE_BITS, 0x40015804, 2, 2, 0},                                                        \
        {0}}

#define H7_CLOCKS {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 0x700000, 0x700000, CHANGE_ON_SYSTEM_PORT}
/* SWO's funnel has a port for each core. Only one may be open, since SWO has no frames to tell them apart. */
#define H7_SWO_PORTS(open, flags) {"SWTF_CTRL", CHANGE_BITS, 0xe00e4000, 3, (open), CHANGE_ON_SYSTEM_PORT | (flags)}
#define H7_STEPS(port, flags)                                                                                \
    H7_CLOCKS, {"SWTF_LAR", CHANGE_UNLOCK, 0xe00e4000, 0, 0, CHANGE_ON_SYSTEM_PORT | CHANGE_OPTIONAL},       \
    H7_SWO_PORTS(1 << (port), flags)
/* The bit of the core's domain, and that of the system's, which some chips lack. */
#define H7_STOP_DEBUG(bit) (const struct change[]){                                                          \
    {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, bit, bit, CHANGE_ON_SYSTEM_PORT},                                 \
    {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 0x80, 0x80, CHANGE_ON_SYSTEM_PORT | CHANGE_OPTIONAL},             \
    {0}}
/* clang-format on */

/* TRACE_IOEN on, and TRACE_MODE asynchronous. The later families have a bit for the trace clock too. */
static const struct change classic_steps[] = {{"DBGMCU_CR", CHANGE_BITS, 0xe0042004, 0xe0, 0x20, 0}, {0}};
static const struct change l5_steps[] = {{"DBGMCU_CR", CHANGE_BITS, 0xe0044004, 0xf0, 0x30, 0}, {0}};
static const struct change h5_steps[] = {{"DBGMCU_CR", CHANGE_BITS, 0x44024004, 0xf0, 0x30, 0}, {0}};
static const struct change h7_steps[] = {H7_STEPS(0, CHANGE_OPTIONAL), {0}};
static const struct change h7_m4_steps[] = {H7_STEPS(1, 0), {0}};
/* The clocks of debug and of trace. Neither chip has a funnel before its SWO unit. */
static const struct change h7rs_steps[] = {
    {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 0x300000, 0x300000, CHANGE_ON_SYSTEM_PORT}, {0}};
static const struct change n6_steps[] = {
    {"DBGMCU_CR", CHANGE_BITS, 0x80001004, 0x300000, 0x300000, CHANGE_ON_SYSTEM_PORT}, {0}};
/* Port 0 of the ETF's funnel is the Cortex-M7's ETM, and port 1 its ITM. */
static const struct chip_trace_buffer h7_etf = {H7_CLOCKS, H7_SWO_PORTS(0, CHANGE_OPTIONAL), 0xe00e0000, 1,
                                                0};

/* TRACECLK is PE2, and the data are on PE3 and up, each with function 0 and the highest speed. */
static void list_port_e(struct change_list *list, unsigned width)
{
    const uint32_t mode = width == 4 ? 3 : width, pairs = ((4U << 2 * width) - 1) << 4;
    const uint32_t functions = ((16U << 4 * width) - 1) << 8;
    change_add(list, (struct change){"DBGMCU_CR", CHANGE_BITS, 0xe0042004, 0xe0, 0x20 | mode << 6, 0});
    change_add(list, (struct change){"RCC_AHB1ENR", CHANGE_FOR_GOOD, 0x40023830, 1 << 4, 1 << 4, 0});
    change_add(list, (struct change){"GPIOE_AFRL", CHANGE_FIELD, 0x40021020, functions, 0, 0});
    change_add(list, (struct change){"GPIOE_OSPEEDR", CHANGE_FIELD, 0x40021008, pairs, pairs, 0});
    change_add(list, (struct change){"GPIOE_MODER", CHANGE_FIELD, 0x40021000, pairs, pairs & 0xaaaaaaaa, 0});
}

static const char h7_pll_output_is_off[] =
    "This chip's trace clock is PLL1's R output, which the firmware has left off. Have it set "
    "RCC_PLLCFGR.DIVR1EN before it starts PLL1; in Embassy, give pll1 a divr.";

#define H7_DEBUG(sleep_bit)                                                                                  \
    .id_address = 0x5c001000, .priority_bits = 4,                                                            \
    .sleep_debug = STM32_SLEEP_DEBUG(0xe00e1000, sleep_bit, CHANGE_ON_SYSTEM_PORT), .swo_unit = 0xe00e3000,  \
    .system_alias = 0x5c000000U - 0xe00e0000U
/* The listed trace clocks are for a script, which cannot read RCC. */
#define H7(sleep_bit)                                                                                        \
    STM32("STM32H7", PART_CORTEX_M7, PART_CORTEX_M4),                                                        \
        .parts = "STM32H7# STM32H7A STM32H7B", H7_DEBUG(sleep_bit), .system_ap = 2,                          \
        .stop_debug = H7_STOP_DEBUG(2 * (sleep_bit)), PB3(0x58020400, 0x580244e0),                           \
        .trace_clock_runs = {h7_trace_clock_runs, 0, h7_pll_output_is_off}

static const struct chip h7_second_core = {H7(8), .changes = h7_m4_steps, .core_ap = 3,
                                           .trace_clock_reader = {h7_trace_clock, true},
                                           .trace_clocks = {CORE_TIMES(2), CORE_OVER(1), CORE_OVER(2)}};

const struct chip chips_st[] = {
    {CLASSIC("STM32F2", M3), .ids = {0x411}, PB3(0x40020400, 0x40023830)},
    {CLASSIC("STM32F3", M4), .ids = {0x422, 0x432, 0x438, 0x439, 0x446},
     PIN_CHECKS(3, pb3_is_free, 0x48000400, f3_port_is_clocked, 0x40021014),
     .pin_taking = TAKING(3, 0x48000400, 0x40021014, 1 << 18)},
    /* Early ones have the F2's id. */
    {CLASSIC("STM32F4", M4),
     .ids = {0x411, 0x413, 0x419, 0x421, 0x423, 0x431, 0x433, 0x434, 0x441, 0x458, 0x463},
     PB3(0x40020400, 0x40023830), .list_parallel_pins = list_port_e},
    {CLASSIC("STM32F7", M7), .ids = {0x449, 0x451, 0x452}, PB3(0x40020400, 0x40023830),
     .list_parallel_pins = list_port_e},
    {CLASSIC("STM32L1", M3), .ids = {0x416, 0x427, 0x429, 0x436, 0x437}, PB3(0x40020400, 0x4002381c)},
    {CLASSIC("STM32L4", M4), .ids = {0x415, 0x435, 0x461, 0x462, 0x464, 0x470, 0x471},
     PB3(0x48000400, 0x4002104c)},
    {CLASSIC("STM32G4", M4), .ids = {0x468, 0x469, 0x479}, PB3(0x48000400, 0x4002104c)},
    /* The WB0 and WL3 are other chips. */
    {CLASSIC("STM32WB", M4), .parts = "STM32WB1 STM32WB3 STM32WB5", .ids = {0x494, 0x495, 0x496},
     PB3(0x48000400, 0x5800004c)},
    {CLASSIC("STM32WL", M4), .parts = "STM32WL5 STM32WLE", .ids = {0x497}, PB3(0x48000400, 0x5800004c)},
    {TRUSTZONE("STM32L5", 0xe0044000, 0x4002104c), .ids = {0x472}, .changes = l5_steps},
    {TRUSTZONE("STM32U3", 0xe0044000, 0x40030c8c), .ids = {0x42a, 0x454}, .changes = l5_steps},
    {TRUSTZONE("STM32U5", 0xe0044000, 0x46020c8c), .ids = {0x455, 0x476, 0x481, 0x482}, .changes = l5_steps},
    /* Of the WBAs, only the WBA6 has bits for trace, and only the WBA2 one for sleep. */
    {TRUSTZONE("STM32WBA2", 0xe0044000, 0x46020c8c), .ids = {0x4b2},
     .sleep_debug = STM32_SLEEP_DEBUG(0xe0044000, 1, 0)},
    {TRUSTZONE("STM32WBA5", 0xe0044000, 0x46020c8c), .ids = {0x492}},
    {TRUSTZONE("STM32WBA6", 0xe0044000, 0x46020c8c), .ids = {0x4b0}, .changes = l5_steps},
    {TRUSTZONE("STM32H5", 0x44024000, 0x44020c8c), .ids = {0x474, 0x478, 0x484}, .changes = h5_steps},
    {H7(1), .ids = {0x450, 0x480, 0x483}, .changes = h7_steps, .second_core = &h7_second_core,
     .trace_buffer = &h7_etf, .trace_clock_reader = {h7_trace_clock, false},
     .trace_clocks = {CORE_OVER(1), CORE_OVER(2), CORE_OVER(4), CORE_OVER(3)}},
    /* These two have the core on access port 1, and the system on port 0. */
    {STM32("STM32H7R/S", PART_CORTEX_M7), .parts = "STM32H7R STM32H7S", .ids = {0x485}, H7_DEBUG(1),
     .changes = h7rs_steps, .stop_debug = STM32_STOP_DEBUG(0xe00e1000, CHANGE_ON_SYSTEM_PORT),
     PB3(0x58020400, 0x58024540), .trace_clocks = {CORE_OVER(3), CORE_OVER(1), CORE_OVER(2), CORE_OVER(4)}},
    /* ST's only Cortex-M55, so no id is read. Its firmware starts Secure, and mostly stays so. */
    {STM32("STM32N6", PART_CORTEX_M55), .priority_bits = 4, .changes = n6_steps,
     .sleep_debug = STM32_SLEEP_DEBUG(0x80001000, 1, CHANGE_ON_SYSTEM_PORT),
     .stop_debug = STM32_STOP_DEBUG(0x80001000, CHANGE_ON_SYSTEM_PORT),
     .system_alias = 0x44000000U - 0x80000000U, .swo_unit = 0xe008a000, .swo_unit_is_cores = true,
     PIN_CHECKS(5, secure_pb5_is_free, 0x46020400, secure_port_is_clocked, 0x4602825c),
     .pin_taking = TAKING(5, 0x56020400, 0x5602825c, 2),
     .trace_clocks = {CORE_OVER(8), CORE_OVER(4), CORE_OVER(2), CORE_OVER(1)}},
    {NO_SWO("STM32C0", 0x4002103c, 27), .ids = {0x443, 0x44c, 0x44d, 0x453, 0x493}},
    {NO_SWO("STM32F0", 0x40021018, 22), .ids = {0x440, 0x442, 0x444, 0x445, 0x448}},
    {NO_SWO("STM32G0", 0x4002103c, 27), .ids = {0x456, 0x460, 0x466, 0x467}},
    {NO_SWO("STM32L0", 0x40021034, 22), .ids = {0x417, 0x425, 0x447, 0x457}},
    {NO_SWO("STM32U0", 0x40021050, 0), .ids = {0x459, 0x489}},
    /* It has the F4's pins, and no bit for trace. */
    {.name = "AT32F435/F437",
     .parts = "AT32F435 AT32F437",
     .cores = {PART_CORTEX_M4},
     ARMS_ROM_TABLE,
     STM32_CLASSIC_DBGMCU,
     .id_mask = 0xfffff000,
     .ids = {0x70083000, 0x70084000},
     .imitates = DESIGNER_ST,
     PB3(0x40020400, 0x40023830)},
    {0},
};
