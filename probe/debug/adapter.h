/*
 * A debug probe or a server, as up to three interfaces: the memory of a running core, the debug port, and SWO
 * capture. No operation halts or resets the core, and each returns within a bounded time. One thread uses an
 * adapter at a time.
 */
#ifndef ITMTOP_PROBE_DEBUG_ADAPTER_H
#define ITMTOP_PROBE_DEBUG_ADAPTER_H

#include "probe/base/error.h"
#include "probe/debug/dither.h"
#include "probe/record/settings.h"

#include <stddef.h>
#include <stdint.h>

/* With any status but ADAPTER_OK, the operation's error says why. */
enum adapter_status {
    ADAPTER_OK,
    ADAPTER_FAULT,     /* the target refused this access; the sticky error is cleared, so the next may work */
    ADAPTER_NO_TARGET, /* the debug port does not answer; adapter_connect() may bring it back */
    ADAPTER_BROKEN,    /* the probe is unplugged, silent or breaks its protocol; it can only be closed */
};

/* Offsets of a MEM-AP's registers. */
enum {
    AP_CSW = 0x00,
    AP_TAR = 0x04,
    AP_DRW = 0x0c,
    AP_BASE = 0xf8,
    AP_IDR = 0xfc,

    CSW_DEVICE_ENABLED = 1 << 6,
};

/* A MEM-AP, and the attributes of accesses through it. */
struct memory_port {
    uint8_t ap;
    bool cacheable;      /* else accesses bypass the core's data cache */
    bool has_full_hprot; /* an AHB5-AP, whose CSW has more HPROT bits to make an access cacheable */
    bool nonsecure;      /* CSW bit 30 */
    bool fixed_address;  /* CSW.AddrInc is off: a read of several words repeats the first */
    bool at_random;      /* a write comes at a random moment of USB's frame, as a sample does */
    uint32_t alias;      /* added to an address, gives the same register on the core's port; 0 if none does */
};

struct swo_abilities {
    uint32_t highest_baud; /* 0 if the adapter cannot capture */
    uint32_t trusted_baud; /* the highest to choose by default, since bytes may be lost above it */
    uint32_t buffer_size;  /* bytes that the adapter can hold between two reads */
};

struct swo_quirks {
    enum swo_encoding encoding; /* the one in use, which the abilities are for */
    bool has_other_encoding;
    bool hides_overruns; /* a read may fail to report an overrun, as with a probe that has little memory */
    bool is_on_chip;     /* it reads the chip's trace buffer, so there is no pin and no baud rate */
    bool slows_polls;    /* a full line takes all the exchanges that USB has room for */
    uint32_t wrap_size;  /* bytes lost when the probe's buffer wraps with no report; 0 if it cannot */
    uint32_t lag_ms;     /* how much longer than the usual 50 ms a byte may take from the pin to a read */
};

/* What a read of SWO found besides its bytes. A driver sets these, and the caller clears them. */
struct swo_read_status {
    bool garbled; /* the reported overrun is a UART framing error: bytes had no stop bit */
    /*
     * Estimated trace time missing from this read: fewer bytes came than the recent rate predicts. Either the
     * probe's buffer wrapped or the core clock stopped; capture_audit() decides which.
     */
    uint64_t missing_ns;
};

#define SAMPLED_WORD_LIMIT 48

/* What memory_ops.sample() is good for. */
struct sampling_abilities {
    uint8_t most_words;    /* in one poll */
    uint8_t usual_repeats; /* of one address, that take about half as long as the rest of a poll */
    uint8_t more_polls;    /* in the same call, where a transfer is slow; all within SAMPLED_WORD_LIMIT */
    bool are_apart;        /* each read is a transfer of its own */
};

enum adapter_event {
    ADAPTER_SAW_HALT = 1, /* or a step, or the end of a halt */
    ADAPTER_SAW_RESET = 2,
};

/* Which core of several a connection leads to. */
struct core_path {
    /* The caller sets these before it connects. */
    bool has_option; /* `wanted` is the user's choice */
    uint8_t wanted;

    /* connect() sets these. */
    bool is_fixed; /* the connection leads to one core alone, which has this number and access port */
    uint8_t number, ap;
    uint32_t target_id; /* the debug port's TARGETID, or 0 */
};

#define JTAG_HAS_THE_PIN "The debugger uses JTAG, whose TDO is the SWO pin. Have it use SWD."

/* The first member of each driver's own struct. */
struct adapter {
    const struct memory_ops *memory;   /* NULL if someone else sets up the target and starts the capture */
    const struct port_ops *port;       /* NULL if the debug port is hidden; memory is then one core's */
    const struct capture_ops *capture; /* may be NULL while swo.highest_baud is 0 */
    /* For adapter_close(). It stops the driver's own capture. The debug port stays powered. */
    void (*close)(struct adapter *adapter);

    char name[64]; /* "ST-Link V3"; raw text */
    char serial[128];
    char firmware[32];            /* the probe's version; raw text, empty if unknown */
    bool ignores_memory_type;     /* the probe's firmware is too old to obey `cacheable` and `nonsecure` */
    bool has_servers_memory_type; /* the server's configuration stands in for those two */
    bool is_shared;           /* through a server, whose debugger may halt the core and hear of any halt */
    bool tells_of_resets;     /* that server passes on a reset whose sticky bit its debugger has cleared */
    bool has_only_first_port; /* the probe's firmware is too old to reach any access port but 0 */
    uint32_t least_swd_hz;    /* 0 unless it is too old to slow its clock */
    bool sees_reset;          /* the reset line was low at the last voltage() */
    struct core_path path;
    struct adi *adi; /* see adi/adi.h; NULL unless itmtop drives the debug port itself */

    struct sampling_abilities sampling;
    struct dither dither;

    struct swo_abilities swo;
    const char *why_no_swo; /* where a server is the cause, and not the probe; else NULL */
    struct swo_quirks quirks;
    struct swo_read_status read_status;
    void *capture_state; /* of a capture that is not the driver's own, such as a UART's */
};

struct memory_ops {
    /* Enters SWD at no more than `swd_hz`, and powers up the debug port. It may be called again. */
    enum adapter_status (*connect)(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                   struct error *error);
    /* Any number of aligned words. The driver splits them as it must. */
    enum adapter_status (*read)(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error);
    /* One aligned access of `width` bytes: 1, 2 or 4. */
    enum adapter_status (*write)(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error);
    /*
     * Optional, for a server that shares the target with a debugger, and so sees what polling would miss.
     * Returns the enum adapter_event bits that the server had seen by its last reply, and clears them.
     */
    unsigned (*take_events)(struct adapter *adapter);
    /*
     * Reads the word at each address, in order, in as few transfers as the protocol allows. Each transfer
     * reaches the target at a random moment of USB's frame. After a fault, some words may have been read.
     */
    enum adapter_status (*sample)(struct adapter *adapter, struct memory_port port, const uint32_t *addresses,
                                  uint32_t *words, size_t count, struct error *error);
};

struct change_list;

struct port_ops {
    /* Optional. The target's supply; negative if this probe cannot measure it. */
    enum adapter_status (*voltage)(struct adapter *adapter, double *volts, struct error *error);
    /* `offset` is never AP_DRW. An absent access port reads as 0, or faults. */
    enum adapter_status (*read_ap)(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error);
    /* Optional, for a server. Adds the changes by which its configuration lets SWO out of the chip. */
    enum adapter_status (*list_swo_steps)(struct adapter *adapter, struct change_list *list,
                                          struct error *error);
};

struct capture_ops {
    /* While capture is off, and only with `has_other_encoding`. It changes the abilities to match. */
    enum adapter_status (*use_encoding)(struct adapter *adapter, enum swo_encoding encoding,
                                        struct error *error);
    /*
     * While capture is off: the rate that a request for `baud` would really give, or 0 if it is refused. NULL
     * if the probe cannot tell, as an ST-Link; any rate up to the highest is then taken as exact.
     */
    enum adapter_status (*nearest_baud)(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                        struct error *error);
    /* Optional, while capture is off: from now on it takes a parallel port of so many bits, at any rate. */
    void (*use_parallel_port)(struct adapter *adapter, unsigned width);
    /* Optional, for a server that must know the trace clock, in Hz, before the next start(). */
    void (*use_clock)(struct adapter *adapter, uint32_t trace_clock);
    /* Stops any capture that is on, also an earlier program's, and starts with an empty buffer. */
    enum adapter_status (*start)(struct adapter *adapter, uint32_t baud, struct error *error);
    /*
     * Takes the bytes that have come, without waiting for more. `capacity` is at least 16384. `overrun` says
     * that bytes were lost, or may have been, somewhere in or next to these.
     */
    enum adapter_status (*read)(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                bool *overrun, struct error *error);
    enum adapter_status (*stop)(struct adapter *adapter, struct error *error);

    /* Optional, for a capture with a `capture_state`: to find its device again, and to stop and free it. */
    enum adapter_status (*reconnect)(struct adapter *adapter, struct error *error);
    void (*close)(struct adapter *adapter);
};

static inline enum adapter_status adapter_connect(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                                  struct error *error)
{
    const enum adapter_status status = adapter->memory->connect(adapter, swd_hz, dpidr, error);
    return status == ADAPTER_OK && adapter->capture && adapter->capture->reconnect
               ? adapter->capture->reconnect(adapter, error)
               : status;
}

/* Closes the adapter's present capture, and puts another in its place. */
static inline void adapter_set_capture(struct adapter *adapter, const struct capture_ops *capture,
                                       void *state)
{
    if (adapter->capture && adapter->capture->close)
        adapter->capture->close(adapter);
    adapter->capture = capture;
    adapter->capture_state = state;
}

/* Stops capture, releases the probe and frees the adapter. */
static inline void adapter_close(struct adapter *adapter)
{
    adapter_set_capture(adapter, NULL, NULL);
    adapter->close(adapter);
}

#endif
