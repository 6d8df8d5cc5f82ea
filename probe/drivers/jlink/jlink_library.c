/* J-Link: finding the probe in libjaylink, and putting that library's failures into words. */
#include "probe/base/memory.h"
#include "probe/drivers/jlink/jlink.h"

#include <libusb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USB_DEPTH_LIMIT = 7,
    COMMAND_OVERHEAD = 16,
    ASSUMED_MEMORY = 2048,
};

/* Keeps the log off the terminal. Only there does libjaylink tell one failure of USB from another. */
PRINTF_LIKE(3, 0)
static int read_log(const struct jaylink_context *context, enum jaylink_log_level level, const char *format,
                    va_list arguments, void *probe)
{
    (void)context;
    struct jlink *jlink = probe;
    char line[160];
    if (level == JAYLINK_LOG_LEVEL_ERROR && vsnprintf(line, sizeof line, format, arguments) > 0 &&
        strstr(line, libusb_error_name(LIBUSB_ERROR_NO_DEVICE)))
        jlink->unplugged = true;
    return 0;
}

bool jlink_check(struct jlink *jlink, int status, const char *what, struct error *error)
{
    struct channel *channel = &jlink->channel;
    if (channel->broken) {
        *error = channel->failure;
        return false;
    }
    switch (status) {
    case JAYLINK_OK:
        return true;
    case JAYLINK_ERR_TIMEOUT:
        return channel_check(channel, TRANSFER_TIMED_OUT, error);
    case JAYLINK_ERR:
    case JAYLINK_ERR_IO:
        return channel_check(channel, jlink->unplugged ? TRANSFER_UNPLUGGED : TRANSFER_FAILED, error);
    default:
        return channel_reject(channel, error, "%s: %s", what, jaylink_strerror(status));
    }
}

/* By its place on the bus, since old models all have the same serial number. */
static bool is_same_device(const struct jaylink_device *device, libusb_device *source)
{
    uint8_t wanted[USB_DEPTH_LIMIT], bus, *ports;
    size_t depth;
    const int wanted_depth = libusb_get_port_numbers(source, wanted, sizeof wanted);
    if (wanted_depth < 0 || jaylink_device_get_usb_bus_ports(device, &bus, &ports, &depth) != JAYLINK_OK)
        return false;
    const bool same = bus == libusb_get_bus_number(source) && depth == (size_t)wanted_depth &&
                      memcmp(ports, wanted, depth) == 0;
    free(ports);
    return same;
}

static bool explain_unknown_model(libusb_device *source, struct error *error)
{
    struct libusb_device_descriptor descriptor = {0};
    libusb_get_device_descriptor(source, &descriptor);
    return error_set(
        error,
        "libjaylink %s does not know this J-Link (USB %04x:%04x). Install a newer libjaylink, or "
        "let SEGGER's GDB server capture the trace, and read it with -i tcp:localhost:2332.",
        jaylink_version_package_get_string(), descriptor.idVendor, descriptor.idProduct);
}

bool jlink_claim(struct jlink *jlink, libusb_device *source, struct error *error)
{
    struct jaylink_device **devices = NULL;
    int status = jaylink_init(&jlink->context);
    if (status == JAYLINK_OK)
        status = jaylink_log_set_callback(jlink->context, read_log, jlink);
    /* Left to itself, it would also broadcast on the network. */
    if (status == JAYLINK_OK)
        status = jaylink_discovery_scan(jlink->context, JAYLINK_HIF_USB);
    if (status == JAYLINK_OK)
        status = jaylink_get_devices(jlink->context, &devices, NULL);
    if (status != JAYLINK_OK)
        return error_set(error,
                         "libjaylink cannot search USB for the %s: %s. Unplug it and plug it in again.",
                         jlink->channel.name, jaylink_strerror(status));

    struct jaylink_device **device = devices;
    while (*device && !is_same_device(*device, source))
        device++;
    const bool claimed = *device ? jlink_check(jlink, jaylink_open(*device, &jlink->handle), "opening", error)
                                 : explain_unknown_model(source, error);
    jaylink_free_devices(devices, true);
    return claimed;
}

void jlink_release(struct jlink *jlink)
{
    if (jlink->handle)
        jaylink_close(jlink->handle);
    if (jlink->context)
        jaylink_exit(jlink->context);
}

bool jlink_learn_memory(struct jlink *jlink, struct error *error)
{
    jlink->free_memory = ASSUMED_MEMORY;
    if (jlink_can(jlink, JAYLINK_DEV_CAP_GET_FREE_MEMORY) &&
        !JLINK_CALL(jlink, "free memory", error, jaylink_get_free_memory, &jlink->free_memory))
        return false;
    if (jlink->free_memory < COMMAND_OVERHEAD + 2 * RAW_SWD_LEAST_BYTES)
        return channel_reject(&jlink->channel, error, "%lu bytes of free memory",
                              (unsigned long)jlink->free_memory);
    jlink->swd.most_bytes = MIN_OF((jlink->free_memory - COMMAND_OVERHEAD) / 2, (uint32_t)RAW_SWD_MOST_BYTES);
    return true;
}
