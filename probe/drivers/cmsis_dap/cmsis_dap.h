/* What the files of the CMSIS-DAP driver share. */
#ifndef ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H
#define ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H

#include "probe/adi/adi.h"
#include "probe/usb/channel.h"

enum {
    DAP_PACKET_LIMIT = 4096,
    DAP_INFO_SWO_BUFFER = 0xfd,
    DAP_COUNTED_HEADER = 4,
};

struct cmsis_dap {
    struct adapter adapter;
    struct channel *channel;
    struct adi adi;
    size_t packet_size;
    uint32_t swd_hz, baud;
    bool connected;
    bool blocks_read_ahead; /* a block reads one word more than it gives */
    bool streams, capturing;
    bool said_capturing, was_stopped; /* by its status: ever, and since then not */
    uint8_t request[DAP_PACKET_LIMIT];
    uint8_t reply[DAP_PACKET_LIMIT + CHANNEL_PACKET_LIMIT];
    size_t reply_size;
    struct backlog backlog;
    size_t vouched; /* so many of its bytes came before the last status was asked for */
};

static inline struct cmsis_dap *dap_of(struct adapter *adapter)
{
    return (struct cmsis_dap *)adapter;
}

/* The `request` and `size` arguments below. */
#define DAP_REQUEST(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define DAP_LE16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define DAP_LE32(value) DAP_LE16(value), DAP_LE16((value) >> 16)

/* cmsis_dap.c */

/* See struct probe_driver. */
struct adapter *cmsis_dap_open(struct channel *channel, struct error *error);
/* The reply echoes the command and has at least `least` bytes. */
bool dap_ask(struct cmsis_dap *dap, const uint8_t *request, size_t size, size_t least, struct error *error);
/* For a command whose reply is a status, a count in 16 bits, and that many bytes. */
bool dap_ask_counted(struct cmsis_dap *dap, const uint8_t *request, size_t size, size_t *count,
                     struct error *error);
/* For a command whose reply is a status, which must be good. */
bool dap_order(struct cmsis_dap *dap, const uint8_t *request, size_t size, struct error *error);
bool dap_reply_has(struct cmsis_dap *dap, size_t size, struct error *error);
/* 0 if the probe does not tell. */
bool dap_ask_number(struct cmsis_dap *dap, uint8_t id, uint32_t *number, struct error *error);

/* cmsis_dap_swo.c */

bool dap_swo_learn_abilities(struct cmsis_dap *dap, uint32_t capabilities, struct error *error);
/* The most words that one command may read, since a probe may not empty its trace buffer meanwhile. */
size_t dap_swo_longest_read(const struct cmsis_dap *dap);
/* Moves trace from the probe to the backlog. */
bool dap_swo_collect(struct cmsis_dap *dap, struct error *error);
enum adapter_status dap_swo_use_encoding(struct adapter *adapter, enum swo_encoding encoding,
                                         struct error *error);
enum adapter_status dap_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                         struct error *error);
enum adapter_status dap_swo_start(struct adapter *adapter, uint32_t baud, struct error *error);
enum adapter_status dap_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                 bool *overrun, struct error *error);
enum adapter_status dap_swo_stop(struct adapter *adapter, struct error *error);

#endif
