/* nRF52 and nRF53. */
#include "probe/chips/vendors.h"

/* As after reset, or as the SWO set-up leaves it. */
static bool nrf52_pin_is_free(struct bus *bus, uint32_t pin_cnf)
{
    uint32_t configuration;
    return !bus_try_words(bus, pin_cnf, &configuration, 1) || configuration == 0x2 || configuration == 0x301;
}

/* Erratum 32, of the revision that the ROM table calls 3. */
static bool nrf52832_spares_pins(struct bus *bus, uint32_t pidr2)
{
    return !register_is(bus, pidr2, 0xf0, 0x30);
}

#define NRF52(family)                                                                                        \
    .name = (family), .designer = DESIGNER_NORDIC, .id_address = 0x10000100, .id_mask = UINT32_MAX,          \
    .core_clock = 64000000, .trace_clocks = {AT_MHZ(32)}, .cores = {PART_CORTEX_M4}, .priority_bits = 3

#define NRF52_STEPS(name, pin_cnf)                                                                           \
    {name, CHANGE_IF, pin_cnf, 0x3070f, 0x2, 0}, {name, CHANGE_FIELD, pin_cnf, 0x3070f, 0x301, CHANGE_THEN}, \
        {name, CHANGE_IF, pin_cnf, 0x3070f, 0x301, 0},                                                       \
    {                                                                                                        \
        "TRACECONFIG", CHANGE_FIELD, 0x4000055c, 0x30003, 0x10000, CHANGE_THEN                               \
    }
static const struct change nrf52832[] = {NRF52_STEPS("PIN_CNF of P0.18", 0x50000748), {0}};
static const struct change nrf52840[] = {NRF52_STEPS("PIN_CNF of P1.00", 0x50000a00), {0}};

#define NRF53_PIN_CNF 0x5084272c
#define NRF53_PIN_FIELDS 0x70030f0f
#define NRF53_PIN_IS_TRACE 0x70000000

/* The address is a Secure one, like those of the steps: where it cannot be read, they cannot be done. */
static bool nrf53_pin_is_free(struct bus *bus, uint32_t pin_cnf)
{
    uint32_t configuration;
    return bus_try_words(bus, pin_cnf, &configuration, 1) &&
           (configuration == 0x2 || (configuration & NRF53_PIN_IS_TRACE) == NRF53_PIN_IS_TRACE);
}

static const struct change nrf5340[] = {
    {"TAD_ENABLE", CHANGE_IF, 0xe0080500, 1, 0, 0},
    {"TAD_ENABLE", CHANGE_BITS, 0xe0080500, 1, 1, CHANGE_THEN},
    {"TAD_CLOCKSTOP", CHANGE_PARTING, 0xe0080008, 1, 1, CHANGE_THEN},
    {"TAD_CLOCKSTART", CHANGE_COMMAND, 0xe0080004, 1, 1, 0},
    {"PIN_CNF of P0.11", CHANGE_IF, NRF53_PIN_CNF, NRF53_PIN_FIELDS, 0x2, 0},
    {"SPU_GPIOPORT0_PERM", CHANGE_BITS, 0x500034c0, 1 << 11, 0, CHANGE_THEN},
    {"PIN_CNF of P0.11", CHANGE_FIELD, NRF53_PIN_CNF, NRF53_PIN_FIELDS, NRF53_PIN_IS_TRACE | 0x301,
     CHANGE_THEN},
    {"PIN_CNF of P0.11", CHANGE_IF, NRF53_PIN_CNF, NRF53_PIN_IS_TRACE, NRF53_PIN_IS_TRACE, 0},
    {"TAD_PSEL_TRACEDATA0", CHANGE_FIELD, 0xe0080508, 0x8000001f, 11, CHANGE_THEN},
    {"TAD_TRACEPORTSPEED", CHANGE_FIELD, 0xe0080518, 3, 0, 0},
    {0},
};

const struct chip chips_nordic[] = {
    {NRF52("nRF52832"), .ids = {0x52832},
     .may_be_touched = {nrf52832_spares_pins, 0xf0000fe8,
                        "this nRF52832 is an engineering sample, on which turning on the DWT takes five pins "
                        "from the firmware. Use a later chip."},
     .changes = nrf52832, .trace_takes_pin = true,
     .pin_is_free = {nrf52_pin_is_free, 0x50000748,
                     "The firmware uses P0.18, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF52833"), .ids = {0x52833}, .changes = nrf52840, .trace_takes_pin = true,
     .pin_is_free = {nrf52_pin_is_free, 0x50000a00,
                     "The firmware uses P1.00, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF52840"), .ids = {0x52840}, .changes = nrf52840, .trace_takes_pin = true,
     .pin_is_free = {nrf52_pin_is_free, 0x50000a00,
                     "The firmware uses P1.00, the SWO pin, for something else. Leave it unconfigured."}},
    {NRF52("nRF5281x"), .parts = "nRF52805 nRF52810 nRF52811 nRF52820",
     .ids = {0x52805, 0x52810, 0x52811, 0x52820}, .lacks_swo = true},
    /* The application core. The port's speed is named 64 MHz, but not as what ACPR divides. */
    {.name = "nRF5340",
     .designer = DESIGNER_NORDIC,
     .cores = {PART_CORTEX_M33},
     .id_address = 0x00ff020c,
     .id_mask = UINT32_MAX,
     .ids = {0x5340},
     .changes = nrf5340,
     .trace_clocks = {AT_MHZ(64), AT_MHZ(32), AT_MHZ(128)},
     .fastest_core = 128 * MHZ,
     .priority_bits = 3,
     .pin_is_free = {nrf53_pin_is_free, NRF53_PIN_CNF,
                     "The firmware uses P0.11, the SWO pin, for something else, or forbids Secure debug. "
                     "Leave the pin unconfigured, and SECUREAPPROTECT open."}},
    {0},
};
