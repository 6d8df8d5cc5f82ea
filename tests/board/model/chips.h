/* What differs between chips: identity, access ports, and the steps that let trace out. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_CHIPS_H
#define ITMTOP_TESTS_BOARD_MODEL_CHIPS_H

#include "tests/board/board.h"

#define VENDOR_REGISTER_LIMIT 32

enum architecture {
    ARMV6_M,
    ARMV7_M,
    ARMV8_M,
};

struct vendor_register {
    const char *name; /* NULL ends a table */
    uint32_t address;
    uint32_t initial;
    uint32_t writable;
    bool survives_reset;
};

/* An STM32's port B. Without its clock it ignores writes, and its pins stay as they are. */
struct gated_port {
    uint32_t base;
    uint32_t enables, clock; /* the register of RCC, and the bit */
    uint32_t unclocked;      /* what each of its registers then reads as */
};

struct chip {
    const char *name;
    const struct vendor_register *registers;
    struct gated_port gpiob;

    /* Each of these may be NULL. */
    double (*trace_hz)(const struct board *board); /* 0 while it is off; by default the core's */
    bool (*pin_routed)(const struct board *board);
    bool (*accepts_write)(const struct board *board, uint32_t address, uint32_t value);
    void (*obey)(struct board *board, uint32_t address, uint32_t value); /* for set and command registers */

    enum architecture architecture;
    uint32_t cpuid, dpidr, ap_idr;
    uint32_t hz;
    uint32_t swo_unit; /* the address of an SWO unit that stands in for the TPIU */
    uint16_t designer, part, tpiu_part;
    uint8_t core_ap, second_ap;

    uint32_t target_id; /* by default from the designer and the part */

    /* A second access port, which sees a window of the system bus at another address. */
    uint32_t window_from, window_to, window_size;
    uint8_t system_ap;

    bool lacks_vtor;
    bool starts_dormant;
    bool multidrop; /* each core has a debug port of its own */
    bool sleep_stops_clock;
    bool has_dbg_sleep; /* an STM32 whose DBGMCU_CR can keep the clock running in sleep */
    bool dwt_has_lock;
    bool dwt_lacks_one_way_trace; /* FUNCTION 0xC to 0xF, for reads or writes alone, do nothing */
    bool unclocked_tpiu_hangs;
    bool has_etf;
    bool has_ctrl_ap; /* Nordic's, as access port 1 */
};

/* NULL gives the first. For an unknown name it lists the chips on standard error, and returns NULL. */
const struct chip *chip_find(const char *name);

void chip_reset(struct board *board, bool power_on);
bool chip_read(const struct board *board, uint32_t address, uint32_t *value);
bool chip_write(struct board *board, uint32_t address, uint32_t value, uint32_t lanes);

double chip_trace_hz(const struct board *board);
bool chip_pin_routed(const struct board *board);
/* How many data pins of the parallel port are routed. Only the STM32F407 has any. */
unsigned chip_parallel_width(const struct board *board);
/* On the H7: whether the SWO funnel passes this core's trace on. */
bool chip_swo_funnel_is_open(const struct board *board);
bool chip_stops_clock_in_sleep(const struct board *board);
/* An STM32 in Stop mode, with DBG_STOP clear. */
bool chip_debug_is_stopped(const struct board *board);

#endif
