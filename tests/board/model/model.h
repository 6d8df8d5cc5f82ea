/* The state of the whole board. Its parts are wired to each other, as on a chip, so all of them see it. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_MODEL_H
#define ITMTOP_TESTS_BOARD_MODEL_MODEL_H

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "tests/board/board.h"
#include "tests/board/model/bus.h"
#include "tests/board/model/call_ledger.h"
#include "tests/board/model/caller_ledger.h"
#include "tests/board/model/chips.h"
#include "tests/board/model/clock.h"
#include "tests/board/model/core.h"
#include "tests/board/model/debug.h"
#include "tests/board/model/debug_port.h"
#include "tests/board/model/dwt.h"
#include "tests/board/model/etf.h"
#include "tests/board/model/etm.h"
#include "tests/board/model/etm_unit.h"
#include "tests/board/model/history.h"
#include "tests/board/model/image.h"
#include "tests/board/model/itm.h"
#include "tests/board/model/ledger.h"
#include "tests/board/model/log.h"
#include "tests/board/model/mark.h"
#include "tests/board/model/mtb.h"
#include "tests/board/model/nvic.h"
#include "tests/board/model/pause.h"
#include "tests/board/model/timers.h"
#include "tests/board/model/tpiu.h"
#include "tests/board/model/wire.h"

#define BIT(n) (UINT32_C(1) << (n))
#define UNLOCK_KEY UINT32_C(0xc5acce55)
#define LOCK_ACCESS 0xfb0
#define LOCK_STATUS 0xfb4

struct board {
    const struct chip *chip;
    struct clock clock;
    struct core core;
    struct debug debug;
    struct dwt dwt;
    struct image image;
    struct ledger ledger;
    struct call_ledger *calls;     /* NULL until it is asked for */
    struct history *history;       /* likewise */
    struct caller_ledger *callers; /* likewise */
    struct etm *etm;               /* likewise */
    struct mark_search mark;
    struct pause pause;
    struct nvic nvic;
    struct timers timers;
    struct itm itm;
    struct tpiu tpiu;
    struct etf etf;
    struct etm_unit etm_unit;
    struct mtb mtb;
    struct wire wire;
    struct debug_port port;
    struct log log;
    uint32_t vendor[VENDOR_REGISTER_LIMIT]; /* in the order of the chip's table */
    uint8_t *ram;
    double voltage;
    struct board *other; /* the second core, once it is started: a board of its own behind this one's pins */
    bool is_second;
};

/* Zeroed memory, or the end of the process. */
void *model_allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* Runs until the core clock's oscillator has ticked that often. */
void board_run_ticks(struct board *board, uint64_t ticks);

/* What SYSRESETREQ and the pin do. Debug and trace units are left as they were. */
void board_system_reset(struct board *board);

/* Replaces the firmware, which must be linked at the same base. The core needs a reset after it. */
bool board_flash(struct board *board, const char *path);

static inline bool flow_is_traced(const struct board *board)
{
    return board->etm || board->etm_unit.encoder || board->mtb.is_fitted;
}

/* Replaces the bits of `mask`. */
static inline uint32_t merge_bits(uint32_t old, uint32_t value, uint32_t mask)
{
    return (old & ~mask) | (value & mask);
}

#endif
