/* What a USB device says of itself: enough for a driver to know its own. */
#ifndef ITMTOP_PROBE_USB_DEVICE_H
#define ITMTOP_PROBE_USB_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    USB_INTERFACE_LIMIT = 16,
    USB_ENDPOINT_LIMIT = 4,
    USB_TEXT_SIZE = 128,

    USB_CLASS_HID = 0x03,
    USB_CLASS_VENDOR = 0xff,
    USB_ENDPOINT_IN = 0x80,
};

struct usb_endpoint {
    uint8_t address; /* 0 if there is none */
    bool bulk;
    uint16_t packet_size;
};

struct usb_interface {
    uint8_t number, class_code, subclass;
    char name[USB_TEXT_SIZE];
    struct usb_endpoint endpoints[USB_ENDPOINT_LIMIT]; /* in the descriptor's order */
};

struct usb_device {
    uint16_t vendor, product;
    uint8_t bus, address;
    /* Raw text, in UTF-8. */
    char name[USB_TEXT_SIZE], serial[USB_TEXT_SIZE];
    /* The serial number's UTF-16 units, which need not be text. */
    uint16_t serial_units[USB_TEXT_SIZE];
    size_t serial_unit_count;
    struct usb_interface interfaces[USB_INTERFACE_LIMIT];
    size_t interface_count;
};

/* The endpoints that make up a channel. Only `reply` must be there, and `request` unless it is HID. */
struct usb_route {
    uint8_t interface;
    bool hid;
    uint16_t least_report; /* see struct channel */
    struct usb_endpoint request, reply, trace;
};

struct libusb_device;

/* Lists only interfaces that a probe could use. Without permission the texts come from the system. */
void usb_describe(struct libusb_device *source, struct usb_device *device);
/* Returns 0, or the error that libusb gives on opening it. */
int usb_check_permission(struct libusb_device *source);

#endif
