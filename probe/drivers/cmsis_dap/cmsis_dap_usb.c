/* How a CMSIS-DAP probe looks on USB. It has no fixed ids, but names itself. */
#include "probe/base/memory.h"
#include "probe/drivers/cmsis_dap/cmsis_dap.h"
#include "probe/usb/driver.h"

#include <stdio.h>
#include <string.h>

#define MARK "CMSIS-DAP"
#define HS_PROBE_BUFFER 256

static bool is_bulk(struct usb_endpoint endpoint, uint8_t direction)
{
    return endpoint.bulk && (endpoint.address & USB_ENDPOINT_IN) == direction;
}

static bool route_bulk(const struct usb_interface *interface, struct usb_route *route)
{
    const struct usb_endpoint *endpoints = interface->endpoints;
    if (interface->class_code == USB_CLASS_HID || interface->subclass || !is_bulk(endpoints[0], 0) ||
        !is_bulk(endpoints[1], USB_ENDPOINT_IN))
        return false;
    *route =
        (struct usb_route){.interface = interface->number, .request = endpoints[0], .reply = endpoints[1]};
    if (is_bulk(endpoints[2], USB_ENDPOINT_IN))
        route->trace = endpoints[2];
    return true;
}

static bool route_hid(const struct usb_interface *interface, struct usb_route *route)
{
    *route = (struct usb_route){.interface = interface->number, .hid = true};
    for (size_t i = 0; i < USB_ENDPOINT_LIMIT && interface->endpoints[i].address; i++)
        *(interface->endpoints[i].address & USB_ENDPOINT_IN ? &route->reply : &route->request) =
            interface->endpoints[i];
    return interface->class_code == USB_CLASS_HID && route->reply.address;
}

static bool bears_mark(const char *name)
{
    return strstr(name, MARK) || strstr(name, "CMSIS_DAP");
}

static bool is_wch_link(const struct usb_device *device)
{
    return (device->vendor == 0x1a86 || device->vendor == 0x2a86) &&
           (device->product == 0x8011 || device->product == 0x8012);
}

/* Atmel's EDBG, Atmel-ICE and their kin answer no shorter report, not even one that asks for its size. */
static uint16_t least_report(const struct usb_device *device)
{
    static const uint16_t products[] = {0x2111, 0x2140, 0x2141, 0x2144, 0x2157, 0x2169, 0x216a, 0x2170};
    for (size_t i = 0; device->vendor == 0x03eb && i < COUNT_OF(products); i++)
        if (device->product == products[i])
            return 512;
    return 0;
}

/* Bulk is faster than HID, and an interface that bears the mark is surer than one that does not. */
static bool find_route(const struct usb_device *device, struct usb_route *route)
{
    const bool marked = bears_mark(device->name) || is_wch_link(device);
    const struct usb_interface *interfaces = device->interfaces;
    for (size_t i = 0; i < device->interface_count; i++)
        if (bears_mark(interfaces[i].name) && route_bulk(&interfaces[i], route))
            return true;
    for (size_t i = 0; i < device->interface_count; i++)
        if (bears_mark(interfaces[i].name) && route_hid(&interfaces[i], route))
            return true;
    for (size_t i = 0; marked && i < device->interface_count; i++)
        if (route_hid(&interfaces[i], route))
            return true;
    for (size_t i = 0; marked && i < device->interface_count; i++)
        if (route_bulk(&interfaces[i], route))
            return true;
    return false;
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    if (!*match->name)
        snprintf(match->name, sizeof match->name, MARK " probe");
    if (!find_route(device, &match->route))
        return false;
    match->route.least_report = match->route.hid ? least_report(device) : 0;
    const bool is_ulink_plus = device->vendor == 0xc251 && device->product == 0x2750;
    match->lacks_rule = !bears_mark(device->name) && !is_wch_link(device) && !is_ulink_plus;
    /* The HS-Probe never reports an overrun. */
    if (device->vendor == 0x1209 && device->product == 0x4853 && match->route.trace.address) {
        match->route.trace_interface = match->route.interface;
        match->route.silent_buffer = HS_PROBE_BUFFER;
    }
    return true;
}

const struct probe_driver cmsis_dap_driver = {
    .models = MARK " v1 and v2, such as DAPLink, MCU-Link and ULINKplus",
    .recognize = recognize,
    .open = cmsis_dap_open,
};
