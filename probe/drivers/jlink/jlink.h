/* What the files of the J-Link driver share. */
#ifndef ITMTOP_PROBE_DRIVERS_JLINK_JLINK_H
#define ITMTOP_PROBE_DRIVERS_JLINK_JLINK_H

#include "probe/adi/adi.h"
#include "probe/usb/driver.h"

#include <libjaylink/libjaylink.h>

enum {
    JLINK_SWO_BUFFER_LIMIT = 65536,
};

struct jlink {
    struct adapter adapter;
    struct channel channel; /* only its name and its failure: libjaylink moves the bytes */
    struct jaylink_context *context;
    struct jaylink_device_handle *handle;
    bool unplugged;

    uint8_t capabilities[JAYLINK_DEV_EXT_CAPS_SIZE];
    uint32_t free_memory;                 /* in bytes; SWD and the SWO buffer share it */
    struct jaylink_connection connection; /* its handle is 0 unless registered */
    bool in_swd;
    struct raw_swd swd;
    struct adi adi;

    struct jaylink_swo_speed rates;
    uint32_t baud; /* 0 unless capturing */
    uint8_t trace[JLINK_SWO_BUFFER_LIMIT];
    struct backlog backlog;
};

static inline struct jlink *jlink_of(struct adapter *adapter)
{
    return (struct jlink *)adapter;
}

static inline bool jlink_can(const struct jlink *jlink, enum jaylink_device_capability capability)
{
    return jaylink_has_cap(jlink->capabilities, capability);
}

/* jlink_library.c */

/* Opens the same device in libjaylink. Whatever the result, jlink_release() undoes it. */
bool jlink_claim(struct jlink *jlink, struct libusb_device *source, struct error *error);
void jlink_release(struct jlink *jlink);
/* Checks what a function of libjaylink returned. A failure breaks the channel. */
bool jlink_check(struct jlink *jlink, int status, const char *what, struct error *error);
/* Calls such a function, unless the channel is broken: each call could then wait for seconds. */
#define JLINK_CALL(jlink, what, error, function, ...)                                                        \
    jlink_check(jlink, (jlink)->channel.broken ? JAYLINK_ERR : function((jlink)->handle, __VA_ARGS__), what, \
                error)
/* Reads the probe's free memory again, and sizes SWD batches to fit. */
bool jlink_learn_memory(struct jlink *jlink, struct error *error);

/* jlink.c */

/* See struct probe_driver. */
struct adapter *jlink_open(struct libusb_device *source, const struct probe_match *match,
                           struct error *error);

#endif
