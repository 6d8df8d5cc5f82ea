/* How a J-Link looks on USB. This much needs no libjaylink. */
#include "probe/usb/driver.h"

#ifdef HAVE_JAYLINK
#include "probe/drivers/jlink/jlink.h"
#endif

#include <stdio.h>
#include <string.h>

enum {
    SEGGER_VENDOR = 0x1366,
    SERIAL_DIGITS = 10, /* some models pad it with other digits than 0 */
};

static bool find_route(const struct usb_interface *interface, struct usb_route *route)
{
    *route = (struct usb_route){.interface = interface->number};
    for (size_t i = 0; i < USB_ENDPOINT_LIMIT; i++) {
        const struct usb_endpoint endpoint = interface->endpoints[i];
        if (endpoint.bulk)
            *(endpoint.address & USB_ENDPOINT_IN ? &route->reply : &route->request) = endpoint;
    }
    return interface->class_code == USB_CLASS_VENDOR && interface->subclass == USB_CLASS_VENDOR &&
           route->request.address && route->reply.address;
}

/* As on the label, and in SEGGER's programs. */
static void shorten_serial(const char *serial, struct probe_match *match)
{
    const size_t length = strlen(serial);
    if (!length || strspn(serial, "0123456789") != length)
        return;
    const char *digits = length > SERIAL_DIGITS ? serial + length - SERIAL_DIGITS : serial;
    while (digits[0] == '0' && digits[1])
        digits++;
    snprintf(match->serial, sizeof match->serial, "%s", digits);
    match->serial_is_number = true;
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    for (size_t i = 0; device->vendor == SEGGER_VENDOR && i < device->interface_count; i++) {
        if (!find_route(&device->interfaces[i], &match->route))
            continue;
        snprintf(match->name, sizeof match->name, "J-Link");
        shorten_serial(device->serial, match);
#ifndef HAVE_JAYLINK
        match->refusal = "this itmtop was built without libjaylink, which a J-Link needs. Install the Debian "
                         "package libjaylink-dev and build again, or go through OpenOCD with -i openocd.";
#endif
        return true;
    }
    return false;
}

const struct probe_driver jlink_driver = {
    .recognize = recognize,
#ifdef HAVE_JAYLINK
    .models = "J-Link, also on a development board",
    .open_by_library = jlink_open,
#else
    .models = "J-Link, in a build with the Debian package libjaylink-dev",
#endif
};
