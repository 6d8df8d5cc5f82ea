/* What the files of the ST-Link driver share: its commands, and the way to give them. */
#ifndef ITMTOP_PROBE_DRIVERS_STLINK_STLINK_COMMAND_H
#define ITMTOP_PROBE_DRIVERS_STLINK_STLINK_COMMAND_H

#include "probe/adi/adi.h"
#include "probe/debug/flow.h"
#include "probe/drivers/stlink/stlink.h"

enum {
    GET_VERSION = 0xf1,
    DEBUG_COMMAND = 0xf2,
    DFU_COMMAND = 0xf3,
    SWIM_COMMAND = 0xf4,
    GET_MODE = 0xf5,
    GET_VOLTAGE = 0xf7,
    GET_VERSION_V3 = 0xfb,
    DFU_LEAVE = 0x07,
    SWIM_LEAVE = 0x01,
};

/* What follows DEBUG_COMMAND. */
enum {
    READ_32 = 0x07,
    WRITE_32 = 0x08,
    WRITE_8 = 0x0d,
    LEAVE = 0x21,
    ENTER = 0x30,
    READ_DPIDR = 0x31,
    LAST_STATUS = 0x3e,
    START_TRACE = 0x40,
    STOP_TRACE = 0x41,
    TRACE_COUNT = 0x42,
    SET_DIVISOR = 0x43,
    READ_REGISTER = 0x45,
    WRITE_REGISTER = 0x46,
    WRITE_16 = 0x48,
    OPEN_AP = 0x4b,
    CLOSE_AP = 0x4c,
    READ_32_IN_PLACE = 0x54,
    SET_CLOCK = 0x61,
    LIST_CLOCKS = 0x62,

    SWD_WITHOUT_RESET = 0xa3,
};

enum {
    STATUS_OK = 0x80,
    STATUS_NO_DEVICE = 0x05,
    STATUS_BAD_AP = 0x1d,
    STATUS_NO_SWO = 0x20,
    DEBUG_PORT = 0xffff, /* in place of an access port's number */
};

struct command {
    uint8_t bytes[16];
};
#define COMMAND(...) ((struct command){{__VA_ARGS__}})
#define DEBUG(...) COMMAND(DEBUG_COMMAND, __VA_ARGS__)

struct stlink {
    struct adapter adapter;
    struct channel *channel;
    bool v3, has_halfwords, opens_aps, has_csw;
    bool entered, tracing;
    bool open_aps[UINT8_MAX + 1];
    uint32_t swd_hz;
    uint32_t baud;  /* of the capture that the caller wants, or 0 */
    uint8_t status; /* of the last access */
    uint8_t reply[2 * CHANNEL_PACKET_LIMIT];
    struct backlog backlog;
    size_t slowly_read;
    unsigned wrapped_counts; /* in a row */
    unsigned uncollected;    /* accesses since trace was last collected */
    uint64_t counted_at;
    uint64_t count_delay_ns; /* the probe may have counted so much sooner */
    size_t unjudged;         /* bytes counted since then */
    bool counts_again;
    struct flow flow;
};

static inline struct stlink *stlink_of(struct adapter *adapter)
{
    return (struct stlink *)adapter;
}

/* Something that the target takes part in. */
struct access {
    struct command command;
    size_t reply_size;   /* 0 for a memory access, whose status must be asked for */
    const uint8_t *data; /* to write */
    uint32_t *words;     /* to read */
    size_t size;         /* of either, in bytes */
};

/* stlink_command.c */

/* The reply must have exactly `size` bytes. */
bool stlink_ask(struct stlink *stlink, struct command command, size_t size, struct error *error);
/* Leaves the debug port fit for the next access after a WAIT or a FAULT, and explains that. */
enum adapter_status stlink_recover(struct stlink *stlink, enum adi_ack ack, struct error *error);
enum adapter_status stlink_perform(struct stlink *stlink, struct access access, struct error *error);
enum adapter_status stlink_order(struct stlink *stlink, struct command command, size_t reply_size,
                                 struct error *error);
enum adapter_status stlink_needs_newer_firmware(const struct stlink *stlink, const char *job,
                                                struct error *error);

/* stlink_memory.c */

enum adapter_status stlink_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error);
enum adapter_status stlink_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error);
enum adapter_status stlink_read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                         uint32_t *words, size_t count, struct error *error);
enum adapter_status stlink_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error);

/* stlink_swo.c */

bool stlink_start_trace(struct stlink *stlink, struct error *error);
/* The status does not matter: there may have been nothing to stop. */
bool stlink_stop_trace(struct stlink *stlink, struct error *error);
bool stlink_collect_trace(struct stlink *stlink, struct error *error);
/* Before each access: a run of them must not leave the buffer alone for long. */
bool stlink_keep_up(struct stlink *stlink, struct error *error);
/* It does not tell what rate its UART achieves. */
enum adapter_status stlink_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                            struct error *error);
enum adapter_status stlink_swo_start(struct adapter *adapter, uint32_t baud, struct error *error);
enum adapter_status stlink_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                    bool *overrun, struct error *error);
enum adapter_status stlink_swo_stop(struct adapter *adapter, struct error *error);

#endif
