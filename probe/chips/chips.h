/* What each family of chips needs before its SWO pin speaks. A family is one row in its vendor's chips_*.c.
 */
#ifndef ITMTOP_PROBE_CHIPS_CHIPS_H
#define ITMTOP_PROBE_CHIPS_CHIPS_H

#include "probe/debug/change.h"
#include "probe/debug/core.h"

#define CHIP_IDS 12
#define CHIP_CORES 2
#define CHIP_TRACE_CLOCKS 6

/* Something that must hold, and that itmtop only reads. */
struct chip_condition {
    /* NULL if there is none. `address` is passed on, and need not be one. */
    bool (*holds)(struct bus *bus, uint32_t address);
    uint32_t address;
    const char *otherwise; /* cause and cure */
};

/* A fixed frequency, or else the core clock * times / over. */
struct chip_clock {
    uint32_t hertz;
    uint8_t times, over;
};

struct chip {
    const char *name; /* also for --chip, in either case */
    /* How its part numbers begin, if not with the name: words, in which # is any digit. */
    const char *parts;

    struct chip_condition may_be_touched; /* else not even DEMCR.TRCENA is written */
    struct chip_condition tpiu_is_safe, is_unlocked, pin_is_free;
    /* Tables of steps. The first starts the trace clock if it is stopped, on a chip where a reset stops it
     * and leaves the ITM on: firmware that prints would wait for ever. */
    const struct change *clock_for_itm, *changes;
    struct change sleep_debug; /* keeps the clock and bus running in sleep; no name if there is none */

    /* It is detected if all of these match. Each is looked at only if those before it do. */
    uint16_t designer;
    uint16_t signed_part;         /* the part number in TARGETID; 0 for any */
    uint16_t cores[CHIP_CORES];   /* CPUID part numbers; none for any */
    uint8_t most_interrupts;      /* where only their number tells it from a relative; else 0 */
    bool needs_name;              /* nothing more tells it apart safely, so it never matches */
    uint32_t id_address, id_mask; /* with no address, the designer is enough */
    uint32_t ids[CHIP_IDS];
    struct chip_second_id {
        uint32_t address, mask, value;
    } second_id; /* no address if there is none */

    /* The row for the second core, if its trace can reach the pin too. */
    const struct chip *second_core;
    uint8_t core_ap; /* in such a row, where that core is */

    bool lacks_swo, has_two_cores;
    bool reads_disturb_flash; /* while the firmware programs it, as they share a serial interface */
    bool trace_takes_pin;     /* `changes` override whatever the firmware makes of the pin, also later */
    bool pad_is_firmwares;    /* no step routes SWO, and `pin_is_free` says how the firmware does */
    uint8_t priority_bits;
    uint8_t system_ap;
    uint32_t system_alias; /* added to an address on the system port, it gives the one on the core's */
    uint32_t swo_unit;     /* where one takes the TPIU's place: its address on the system port */

    uint32_t core_clock;   /* where it is fixed */
    uint32_t fastest_core; /* where the trace clock says nothing of the core's */
    struct chip_clock
        trace_clocks[CHIP_TRACE_CLOCKS]; /* to try, the likeliest first; by default the core's */
};

extern const struct chip chip_generic;

/* Reads a vendor's id register only when the designer is that vendor: elsewhere the address may be anything.
 */
const struct chip *chip_detect(struct bus *bus, const struct core *core);
/* For a core in no known chip: whether that may be only because an id could not be read. */
bool chip_may_be_hidden(const struct core *core);
/* By its name, or a part number that begins with it. NULL if there is none. */
const struct chip *chip_named(const char *name);
/* For listing them: NULL past the last. */
const struct chip *chip_at(size_t index);

/* How many trace clocks there are to try, and one of them: 0 if it hangs on a core clock that is 0. */
unsigned chip_count_trace_clocks(const struct chip *chip);
uint32_t chip_trace_clock(const struct chip *chip, uint32_t core_clock, unsigned guess);
/* The fastest that the core may run beside this trace clock. */
uint32_t chip_fastest_core(const struct chip *chip, uint32_t trace_clock);

#endif
