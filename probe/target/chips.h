/* What each family of chips needs before its SWO pin speaks. A family is one row in chips.c. */
#ifndef ITMTOP_PROBE_TARGET_CHIPS_H
#define ITMTOP_PROBE_TARGET_CHIPS_H

#include "probe/target/change.h"
#include "probe/target/core.h"

#define CHIP_IDS 11
#define CHIP_TRACE_DIVISORS 4

/* Something that must hold, and that itmtop only reads. */
struct chip_condition {
    /* NULL if there is none. `address` is passed on. */
    bool (*holds)(struct bus *bus, uint32_t address);
    uint32_t address;
    const char *otherwise; /* cause and cure */
};

struct chip {
    const char *name; /* also for --chip, in either case */

    struct chip_condition tpiu_is_safe, pin_is_free;
    const struct change *changes; /* ends with one that has no name */
    struct change sleep_debug;    /* keeps the clock and bus running in sleep; no name if there is none */

    uint32_t id_address, id_mask; /* with no address, the designer is enough */
    uint32_t ids[CHIP_IDS];
    uint16_t designer;
    uint16_t signed_part; /* if set, the core's must be the same */

    /* The row for the second core, if its trace can reach the pin too. */
    const struct chip *second_core;
    uint8_t core_ap;      /* in such a row, where that core is */
    uint8_t clock_factor; /* there, how many times faster the first core usually runs */

    bool lacks_swo, has_two_cores;
    uint8_t system_ap;
    uint32_t system_alias; /* added to an address on the system port, it gives the one on the core's */
    uint32_t swo_unit;     /* where one takes the TPIU's place: its address on the system port */

    /* The clocks where they are fixed; else the divisors of the core clock to try, by default 1. */
    uint32_t core_clock, trace_clock;
    uint8_t trace_divisors[CHIP_TRACE_DIVISORS];
    uint8_t priority_bits;
};

extern const struct chip chip_generic;

/* Reads a vendor's id register only when the designer is that vendor: elsewhere the address may be anything.
 */
const struct chip *chip_detect(struct bus *bus, const struct core *core);
/* By its name, or a part number that begins with it. NULL if there is none. */
const struct chip *chip_named(const char *name);
/* For listing them: NULL past the last. */
const struct chip *chip_at(size_t index);

#endif
