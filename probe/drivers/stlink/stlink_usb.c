/* How an ST-Link looks on USB. */
#include "probe/base/memory.h"
#include "probe/drivers/stlink/stlink.h"
#include "probe/usb/driver.h"

#include <stdio.h>

enum {
    REPLY_ENDPOINT = 0x81,
    BINARY_SERIAL_UNITS = 12,
};

struct model {
    const char *name, *refusal;
    uint16_t products[6];
    uint8_t request, trace;
};

static const struct model models[] = {
    {"ST-Link V2", NULL, {0x3748}, 0x02, 0x83},
    {"ST-Link V2-1", NULL, {0x3742, 0x374a, 0x374b, 0x3752}, 0x01, 0x82},
    {"ST-Link V3", NULL, {0x374e, 0x374f, 0x3753, 0x3754, 0x3757}, 0x01, 0x82},
    {"ST-Link V3", STLINK_IN_BOOTLOADER, {0x374d, 0x3755}, 0, 0},
    {"ST-Link V1",
     "an ST-Link V1 cannot capture trace. Use an ST-Link V2 or V3, or a CMSIS-DAP probe.",
     {0x3744},
     0,
     0},
};

static const struct model *model_of(const struct usb_device *device)
{
    for (size_t i = 0; device->vendor == ST_VENDOR && i < COUNT_OF(models); i++)
        for (const uint16_t *product = models[i].products; *product; product++)
            if (*product == device->product)
                return &models[i];
    return NULL;
}

static struct usb_endpoint endpoint_at(const struct usb_interface *interface, uint8_t address)
{
    for (size_t i = 0; i < USB_ENDPOINT_LIMIT; i++)
        if (interface->endpoints[i].address == address)
            return interface->endpoints[i];
    return (struct usb_endpoint){0};
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    const struct model *model = model_of(device);
    if (!model)
        return false;
    snprintf(match->name, sizeof match->name, "%s", model->name);
    match->refusal = model->refusal;
    /* Old bootloaders send raw bytes as characters, which other tools too show in hex. */
    for (size_t i = 0; device->serial_unit_count == BINARY_SERIAL_UNITS && i < BINARY_SERIAL_UNITS; i++)
        snprintf(match->serial + 2 * i, 3, "%02X", device->serial_units[i] & 0xffU);

    const struct usb_interface *debug = &device->interfaces[0];
    match->route = (struct usb_route){.interface = debug->number,
                                      .request = endpoint_at(debug, model->request),
                                      .reply = endpoint_at(debug, REPLY_ENDPOINT),
                                      .trace = endpoint_at(debug, model->trace)};
    return true;
}

const struct probe_driver stlink_driver = {
    .models = "ST-Link V2, V2-1 and V3",
    .recognize = recognize,
    .open = stlink_open,
};
