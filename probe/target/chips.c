#include "probe/target/chips.h"

#include "probe/base/memory.h"

#include <string.h>
#include <strings.h>

enum designer {
    DESIGNER_ST = 0x020,
    DESIGNER_NORDIC = 0x244,
    DESIGNER_RENESAS = 0x423,
};

/* SWO is PB3's alternate function 0, as after reset. A port whose clock is off reads as zero, and is still
 * so. */
static bool stm32_pin_is_free(struct bus *bus, uint32_t gpiob)
{
    uint32_t mode, function;
    if (!bus_try_words(bus, gpiob, &mode, 1) || !bus_try_words(bus, gpiob + 0x20, &function, 1) || !mode)
        return true;
    return (mode >> 6 & 3) == 2 && (function >> 12 & 0xf) == 0;
}

/* As after reset, or as the SWO set-up leaves it. */
static bool nrf52_pin_is_free(struct bus *bus, uint32_t pin_cnf)
{
    uint32_t configuration;
    return !bus_try_words(bus, pin_cnf, &configuration, 1) || configuration == 0x2 || configuration == 0x301;
}

static bool renesas_trace_clock_runs(struct bus *bus, uint32_t trckcr)
{
    uint8_t control;
    return bus_try_bytes(bus, trckcr, &control, 1) && control & 0x80;
}

#define STM32_PIN(gpiob)                                                                                     \
    {                                                                                                        \
        stm32_pin_is_free, gpiob,                                                                            \
            "The firmware uses PB3, the SWO pin, for something else. Leave it at alternate function 0; "     \
            "in CubeMX, set Debug to Trace Asynchronous Sw."                                                 \
    }
#define STM32(family, dbgmcu)                                                                                \
    .name = (family), .designer = DESIGNER_ST, .id_address = (dbgmcu), .id_mask = 0xfff, .priority_bits = 4
#define STM32_CLASSIC(family)                                                                                \
    STM32(family, 0xe0042000), .changes = stm32_classic,                                                     \
                               .sleep_debug = {"DBGMCU_CR", CHANGE_BITS, 0xe0042004, 1, 1, 0}
#define STM32_M0(family) STM32(family, 0x40015800), .lacks_swo = true

/* TRACE_IOEN on, and TRACE_MODE asynchronous. The later families have a bit for the trace clock too. */
static const struct change stm32_classic[] = {{"DBGMCU_CR", CHANGE_BITS, 0xe0042004, 0xe0, 0x20, 0}, {0}};
static const struct change stm32_l5[] = {{"DBGMCU_CR", CHANGE_BITS, 0xe0044004, 0xf0, 0x30, 0}, {0}};
static const struct change stm32_h5[] = {{"DBGMCU_CR", CHANGE_BITS, 0x44024004, 0xf0, 0x30, 0}, {0}};
static const struct change stm32_h7[] = {
    {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 0x700000, 0x700000, CHANGE_ON_SYSTEM_PORT},
    {"SWTF_LAR", CHANGE_UNLOCK, 0xe00e4000, 0, 0, CHANGE_ON_SYSTEM_PORT | CHANGE_OPTIONAL},
    {"SWTF_CTRL", CHANGE_BITS, 0xe00e4000, 1, 1, CHANGE_ON_SYSTEM_PORT | CHANGE_OPTIONAL},
    {0},
};

static const struct change stm32_h7_m4[] = {
    {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 0x700000, 0x700000, CHANGE_ON_SYSTEM_PORT},
    {"SWTF_LAR", CHANGE_UNLOCK, 0xe00e4000, 0, 0, CHANGE_ON_SYSTEM_PORT},
    {"SWTF_CTRL", CHANGE_FIELD, 0xe00e4000, 3, 2, CHANGE_ON_SYSTEM_PORT},
    {0},
};
static const struct chip stm32h7_m4 = {
    STM32("STM32H7", 0x5c001000),
    .changes = stm32_h7_m4,
    .pin_is_free = STM32_PIN(0x58020400),
    .sleep_debug = {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 8, 8, CHANGE_ON_SYSTEM_PORT},
    .swo_unit = 0xe00e3000,
    .system_ap = 2,
    .system_alias = 0x5c000000U - 0xe00e0000U,
    .trace_divisors = {1, 2, 4, 3},
    .core_ap = 3,
    .clock_factor = 2};

#define NRF52(family)                                                                                        \
    .name = (family), .designer = DESIGNER_NORDIC, .id_address = 0x10000100, .id_mask = UINT32_MAX,          \
    .core_clock = 64000000, .trace_clock = 32000000, .priority_bits = 3

static const struct change nrf52832[] = {
    {"TRACECONFIG", CHANGE_FIELD, 0x4000055c, 0x30003, 0x10000, 0},
    {"PIN_CNF of P0.18", CHANGE_FIELD, 0x50000748, 0x3070f, 0x301, 0},
    {0},
};
static const struct change nrf52840[] = {
    {"TRACECONFIG", CHANGE_FIELD, 0x4000055c, 0x30003, 0x10000, 0},
    {"PIN_CNF of P1.00", CHANGE_FIELD, 0x50000a00, 0x3070f, 0x301, 0},
    {0},
};

static const struct chip chips[] = {
    {STM32_CLASSIC("STM32F1"), .ids = {0x410, 0x412, 0x414, 0x418, 0x420, 0x428, 0x430}},
    /* Early F4 chips have this id too, and the same needs. */
    {STM32_CLASSIC("STM32F2"), .ids = {0x411}, .pin_is_free = STM32_PIN(0x40020400)},
    {STM32_CLASSIC("STM32F3"), .ids = {0x422, 0x432, 0x438, 0x439, 0x446},
     .pin_is_free = STM32_PIN(0x48000400)},
    {STM32_CLASSIC("STM32F4"), .ids = {0x413, 0x419, 0x421, 0x423, 0x431, 0x433, 0x434, 0x441, 0x458, 0x463},
     .pin_is_free = STM32_PIN(0x40020400)},
    {STM32_CLASSIC("STM32F7"), .ids = {0x449, 0x451, 0x452}, .pin_is_free = STM32_PIN(0x40020400)},
    {STM32_CLASSIC("STM32L1"), .ids = {0x416, 0x427, 0x429, 0x436, 0x437},
     .pin_is_free = STM32_PIN(0x40020400)},
    {STM32_CLASSIC("STM32L4"), .ids = {0x415, 0x435, 0x461, 0x462, 0x464, 0x470, 0x471},
     .pin_is_free = STM32_PIN(0x48000400)},
    {STM32_CLASSIC("STM32G4"), .ids = {0x468, 0x469, 0x479}, .pin_is_free = STM32_PIN(0x48000400)},
    {STM32_CLASSIC("STM32WB"), .ids = {0x494, 0x495, 0x496}, .pin_is_free = STM32_PIN(0x48000400)},
    {STM32_CLASSIC("STM32WL"), .ids = {0x497}, .pin_is_free = STM32_PIN(0x48000400)},
    {STM32("STM32L5", 0xe0044000), .ids = {0x472}, .changes = stm32_l5, .pin_is_free = STM32_PIN(0x42020400)},
    {STM32("STM32U5", 0xe0044000), .ids = {0x455, 0x476, 0x481, 0x482}, .changes = stm32_l5,
     .pin_is_free = STM32_PIN(0x42020400)},
    {STM32("STM32H5", 0x44024000), .ids = {0x474, 0x484}, .changes = stm32_h5,
     .pin_is_free = STM32_PIN(0x42020400)},
    /* Its trace clock may be an output of a PLL, so it is searched for. */
    {STM32("STM32H7", 0x5c001000), .ids = {0x450, 0x480, 0x483}, .changes = stm32_h7,
     .pin_is_free = STM32_PIN(0x58020400),
     .sleep_debug = {"DBGMCU_CR", CHANGE_BITS, 0xe00e1004, 1, 1, CHANGE_ON_SYSTEM_PORT},
     .swo_unit = 0xe00e3000, .system_ap = 2, .system_alias = 0x5c000000U - 0xe00e0000U,
     .trace_divisors = {1, 2, 4, 3}, .second_core = &stm32h7_m4},
    {STM32_M0("STM32F0"), .ids = {0x440, 0x442, 0x444, 0x445, 0x448}},
    {STM32_M0("STM32G0"), .ids = {0x456, 0x460, 0x466, 0x467}},
    {STM32_M0("STM32L0"), .ids = {0x417, 0x425, 0x447, 0x457}},

    {NRF52("nRF52832"), .ids = {0x52832}, .changes = nrf52832,
     .pin_is_free = {nrf52_pin_is_free, 0x50000748,
                     "The firmware uses P0.18, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF52833"), .ids = {0x52833}, .changes = nrf52840,
     .pin_is_free = {nrf52_pin_is_free, 0x50000a00,
                     "The firmware uses P1.00, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF52840"), .ids = {0x52840}, .changes = nrf52840,
     .pin_is_free = {nrf52_pin_is_free, 0x50000a00,
                     "The firmware uses P1.00, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF5281x"), .ids = {0x52805, 0x52810, 0x52811, 0x52820}, .lacks_swo = true},

    {.name = "RP2040",
     .designer = 0x913,
     .signed_part = 0x1002,
     .lacks_swo = true,
     .has_two_cores = true,
     .priority_bits = 2},
    {.name = "RP2350",
     .designer = 0x913,
     .signed_part = 0x0040,
     .lacks_swo = true,
     .has_two_cores = true,
     .priority_bits = 4},
    /* One access to the TPIU with its clock off hangs the debug port until the power is cut. */
    {.name = "Renesas-RA",
     .designer = DESIGNER_RENESAS,
     .trace_divisors = {1, 2, 4},
     .priority_bits = 4,
     .tpiu_is_safe =
         {renesas_trace_clock_runs, 0x4001e03f,
          "This chip's trace clock is off, and touching its TPIU then hangs the debug port. Have the "
          "firmware set TRCKCR.TRCKEN."}},
};

const struct chip chip_generic = {.name = "generic", .trace_divisors = {1, 2, 4}};

static bool has_id(const struct chip *chip, uint32_t id)
{
    for (size_t i = 0; i < CHIP_IDS && chip->ids[i]; i++)
        if (chip->ids[i] == (id & chip->id_mask))
            return true;
    return false;
}

const struct chip *chip_detect(struct bus *bus, const struct core *core)
{
    uint32_t address = 0, id = 0;
    for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
        if (chip->designer != core->designer || (chip->signed_part && chip->signed_part != core->signed_part))
            continue;
        if (chip->id_address && chip->id_address != address && !bus_try_words(bus, chip->id_address, &id, 1))
            id = 0;
        address = chip->id_address;
        if (!chip->id_address || has_id(chip, id))
            return chip;
    }
    return &chip_generic;
}

const struct chip *chip_at(size_t index)
{
    return index < COUNT_OF(chips) ? &chips[index] : index == COUNT_OF(chips) ? &chip_generic : NULL;
}

const struct chip *chip_named(const char *name)
{
    for (size_t i = 0; chip_at(i); i++)
        if (strncasecmp(chip_at(i)->name, name, strlen(chip_at(i)->name)) == 0)
            return chip_at(i);
    return NULL;
}
