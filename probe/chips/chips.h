/* What each family of chips needs before trace comes on SWO. A family is one row in its vendor's file. */
#ifndef ITMTOP_PROBE_CHIPS_CHIPS_H
#define ITMTOP_PROBE_CHIPS_CHIPS_H

#include "probe/debug/change.h"
#include "probe/debug/core.h"

#define CHIP_IDS 16
#define CHIP_CORES 2
#define CHIP_SIGNED_PARTS 5
#define CHIP_TRACE_CLOCKS 6

/* A precondition of set-up, which itmtop only reads. */
struct chip_condition {
    /* NULL if there is no condition. `address` is passed to the function, which may use it as any number. */
    bool (*holds)(struct bus *bus, uint32_t address);
    uint32_t address;
    const char *otherwise; /* cause and cure */
};

/* A fixed frequency, or else the core clock * times / over. */
struct chip_clock {
    uint32_t hertz;
    uint32_t times, over;
};

/* Bits of a register that have a value. There is no address if nothing is to be read. */
struct chip_bits {
    uint32_t address, mask, value;
};

/* How trace reaches an embedded trace FIFO. All of it is on the system port. */
struct chip_trace_buffer {
    struct change clocks;  /* lets the ROM tables, and all that they list up to the FIFO, be read */
    struct change swo_off; /* so that the pin does not hold the trace up */
    uint32_t rom_table;
    uint8_t funnel_port, etm_port; /* of the ITM, and of the ETM */
};

struct chip {
    const char *name; /* also for --chip, in either case */
    /* How its part numbers begin, if not with the name: words, in which # is any digit and ? any letter. */
    const char *parts;

    struct chip_condition may_be_touched; /* else not even DEMCR.TRCENA is written */
    struct chip_condition tpiu_is_safe, trace_clock_runs, is_unlocked, pin_is_free;
    /* Else the pin is not looked at, and counts as after reset. The text explains silence on it. */
    struct chip_condition port_is_clocked;
    struct chip_condition
        pin_is_unread; /* where an input looks free; the number is the ms that it may wait */
    /*
     * Tables of changes. `clock_for_itm` restarts the trace clock on a chip whose reset stops that clock but
     * leaves the ITM on, since firmware that prints would wait for ever.
     */
    const struct change *clock_for_itm, *changes;
    const struct change *pin_taking; /* after those, for --take-pin: it routes SWO to a pin that is in use */
    /* For a parallel port of 1, 2 or 4 bits, in place of `changes`. NULL if the firmware must route its pins.
     */
    void (*list_parallel_pins)(struct change_list *list, unsigned width);
    const struct change *stop_debug; /* keeps the debug port working in Stop mode */
    struct change sleep_debug;       /* keeps the clock and bus running in sleep; no name if there is none */
    const struct chip_trace_buffer *trace_buffer; /* NULL if none is known */
    const struct chip *second_core;               /* its row, if its trace can reach the pin too */
    /* Gives the trace clock as a multiple of the core's, or zeros. `address` is as in a condition. */
    struct chip_clock_reader {
        struct chip_clock (*read)(struct bus *bus, uint32_t address); /* NULL if it must be searched for */
        uint32_t address;
    } trace_clock_reader;

    /*
     * The chip is detected if all of these match. The first three are read in turn, each only if the
     * designer, the parts and those before it match.
     */
    bool (*has_id_address)(
        struct bus *bus); /* by Arm's own registers; NULL if the id is always safe to read */
    uint32_t id_address, id_mask, ids[CHIP_IDS]; /* no address if no id is needed */
    struct chip_bits second_id;
    uint16_t designer, other_designer;
    uint16_t signed_parts[CHIP_SIGNED_PARTS]; /* part numbers in TARGETID; none for any */
    uint16_t cores[CHIP_CORES];               /* CPUID part numbers; none for any */
    bool needs_name;                          /* it cannot be detected safely, so only --chip selects it */
    bool id_may_be_unclocked; /* if it reads as 0, the part numbers in the ROM table and TARGETID stand in */

    uint16_t imitates; /* a clone's: the designer whose steps suit it too */
    uint8_t core_ap;   /* in a second core's row, that core's access port */
    bool lacks_swo, has_two_cores;
    bool reads_disturb_flash; /* while the firmware programs the flash, over the same serial interface */
    bool trace_takes_pin;     /* `changes` override whatever the firmware makes of the pin, also later */
    bool pad_is_firmwares;    /* no step routes SWO, and `pin_is_free` says how the firmware does */
    uint8_t priority_bits;
    uint8_t system_ap;
    bool swo_unit_is_cores; /* `swo_unit` is on the core's port instead */
    uint32_t system_alias;  /* added to an address on the system port, it gives the one on the core's */
    uint32_t swo_unit;      /* the address on the system port of a unit in the TPIU's place, or 0 */

    uint32_t core_clock;   /* in Hz, if the chip has only one; else 0 */
    uint32_t fastest_core; /* in Hz, if the trace clock says nothing of the core clock; else 0 */
    struct chip_clock trace_clocks[CHIP_TRACE_CLOCKS]; /* the likeliest first; none for the core clock */
};

extern const struct chip chip_generic;

/*
 * Reads an id in a vendor's peripherals only if the ROM table or TARGETID names that vendor: in another chip
 * the address is unsafe.
 */
const struct chip *chip_detect(struct bus *bus, const struct core *core);
/* For a core in no known chip: whether that may be only because an id could not be read. */
bool chip_may_be_hidden(const struct core *core);
/* Whose peripherals the chip has, as a designer's code; 0 for the generic chip. */
uint16_t chip_vendor(const struct chip *chip);
/* By its name, or a part number that begins with it. NULL if there is none. */
const struct chip *chip_named(const char *name);
/* For listing the chips: NULL past the last. */
const struct chip *chip_at(size_t index);

/* How many trace clocks there are to try, and one of them in Hz: 0 if it follows an unknown core clock. */
unsigned chip_count_trace_clocks(const struct chip *chip);
uint32_t chip_trace_clock(const struct chip *chip, uint32_t core_clock, unsigned guess);
uint32_t chip_clock_hertz(struct chip_clock clock, uint32_t core_clock);
/* The fastest that the core may run beside this trace clock. */
uint32_t chip_fastest_core(const struct chip *chip, uint32_t trace_clock);

#endif
