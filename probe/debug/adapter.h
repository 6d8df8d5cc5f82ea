/*
 * A debug probe, as target set-up sees it: memory access on a running core, and SWO capture. No operation
 * halts or resets the core, and each returns within a bounded time. One thread uses it at a time.
 */
#ifndef ITMTOP_PROBE_DEBUG_ADAPTER_H
#define ITMTOP_PROBE_DEBUG_ADAPTER_H

#include "probe/base/error.h"
#include "probe/record/encoding.h"

#include <stddef.h>
#include <stdint.h>

/* With any but the first, the error says why. */
enum adapter_status {
    ADAPTER_OK,
    ADAPTER_FAULT,     /* the target refused this access; the sticky error is cleared, so the next may work */
    ADAPTER_NO_TARGET, /* the debug port does not answer; connect() may bring it back */
    ADAPTER_BROKEN,    /* the probe is unplugged, silent or talks nonsense; only close() is left */
};

/* The registers of a memory access port. */
enum {
    AP_CSW = 0x00,
    AP_TAR = 0x04,
    AP_DRW = 0x0c,
    AP_BASE = 0xf8,
    AP_IDR = 0xfc,
};

/* The way to some memory. */
struct memory_port {
    uint8_t ap;
    bool cacheable;      /* else a core is read behind its data cache */
    bool has_full_hprot; /* the port has separate bits for what makes an access cacheable */
    bool nonsecure;      /* CSW bit 30 */
    uint32_t alias;      /* added to an address, gives the same register on the core's port; 0 if none does */
};

struct swo_abilities {
    uint32_t highest_baud; /* 0 if it cannot capture */
    uint32_t
        trusted_baud; /* the highest to choose unasked: above it bytes may vanish, or USB cannot keep up */
    uint32_t buffer_size; /* bytes that it can hold between two calls of swo_read() */
};

struct swo_quirks {
    enum swo_encoding encoding; /* that it captures now, and that its abilities are for */
    bool has_other_encoding;
    bool hides_overruns; /* swo_read() may miss one, as with a probe that has little memory */
    uint32_t wrap_size;  /* if its buffer may wrap round with no sign: the bytes that are then lost; else 0 */
    uint32_t lag_ms;     /* how much longer than the usual 50 ms a byte may take to reach swo_read() */
};

/* What swo_read() has to add about its bytes. A driver sets these, and the caller clears them. */
struct swo_read_status {
    bool garbled; /* the overrun is none: the receiver saw bytes with no stop bit */
    /* The buffer was left alone, and held less than that should have brought: it lacked this long a stretch
     * of trace. So it has wrapped, or the core stood still. */
    uint64_t missing_ns;
};

enum adapter_event {
    ADAPTER_SAW_HALT = 1, /* or a step, or the end of a halt */
    ADAPTER_SAW_RESET = 2,
};

/* The way to one core of several. The caller sets the wish, and connect() the rest. */
struct core_path {
    bool has_option;
    uint8_t wanted;

    bool is_fixed; /* the connection leads to one core alone, which has this number and access port */
    uint8_t number, ap;
    uint32_t target_id; /* the debug port's TARGETID, or 0 */
};

/* The first member of each driver's own struct. */
struct adapter {
    const struct adapter_ops *ops;
    char name[64]; /* "ST-Link V3"; raw text */
    char serial[128];
    char firmware[32];        /* its version; raw text, empty if it does not tell */
    bool ignores_memory_type; /* its firmware is too old to obey `cacheable` and `nonsecure` */
    bool sees_reset;          /* the reset line was low when voltage() last looked */
    struct swo_abilities swo;
    struct core_path path;
    struct adi *adi; /* see usb/adi.h; NULL unless itmtop drives the debug port itself */
    struct swo_quirks quirks;
    struct swo_read_status read_status;
    bool only_captures; /* it has no operation on the target, and its capture is started by someone else */
    struct receiver *receiver; /* see receiver.h; NULL if it does its own capture */
};

struct adapter_ops {
    /* Each read of read_repeated() is an exchange of its own with the probe, so they come at no fixed pace.
     */
    bool repeats_are_apart;

    /* Negative if the probe cannot measure it. */
    enum adapter_status (*voltage)(struct adapter *adapter, double *volts, struct error *error);
    /* Enters SWD at no more than `swd_hz`, and powers up the debug port. It may be called again. */
    enum adapter_status (*connect)(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                   struct error *error);
    /* `offset` is never AP_DRW. An absent access port reads as 0, or faults. */
    enum adapter_status (*read_ap)(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error);

    /* Any number of aligned words. The driver splits them as it must. */
    enum adapter_status (*read)(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error);
    /* Reads the word at `address`, `count` times over. */
    enum adapter_status (*read_repeated)(struct adapter *adapter, struct memory_port port, uint32_t address,
                                         uint32_t *words, size_t count, struct error *error);
    /* One aligned access of `width` bytes: 1, 2 or 4. */
    enum adapter_status (*write)(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error);

    /* While capture is off, and only with `has_other_encoding`. It changes the abilities to match. */
    enum adapter_status (*swo_use_encoding)(struct adapter *adapter, enum swo_encoding encoding,
                                            struct error *error);
    /* While capture is off: the rate that the probe would really run at if asked for `baud`, or 0 if it
     * refuses. */
    enum adapter_status (*swo_nearest_baud)(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                            struct error *error);
    /* Optional, for a server that must be told what the next swo_start() divides its baud rate from. */
    void (*swo_use_clock)(struct adapter *adapter, uint32_t trace_clock);
    /* Stops any capture that is on, also an earlier program's, and starts with an empty buffer. */
    enum adapter_status (*swo_start)(struct adapter *adapter, uint32_t baud, struct error *error);
    /*
     * Takes what has come, without waiting for more. `capacity` is at least 16384. `overrun` says that bytes
     * were lost, or may have been, somewhere in or next to these.
     */
    enum adapter_status (*swo_read)(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                    bool *overrun, struct error *error);
    enum adapter_status (*swo_stop)(struct adapter *adapter, struct error *error);

    /*
     * Optional, for a server that shares the target with a debugger, and so sees what polling would miss.
     * Returns the enum adapter_event bits of all that it had seen by the time of its last reply, and clears
     * them.
     */
    unsigned (*take_events)(struct adapter *adapter);

    /* Stops capture, lets go of the probe and frees it. The debug port stays powered. */
    void (*close)(struct adapter *adapter);
};

#endif
