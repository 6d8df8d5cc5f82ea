/* A USB device's descriptors: enough for a driver to recognize its probe. */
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
    uint8_t number, class_code, subclass, protocol;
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

/* The endpoints that make up a channel. It has `reply`, and `request` unless it is HID; or only `trace`. */
struct usb_route {
    uint8_t interface;
    bool hid;
    uint16_t least_report; /* see struct channel */
    struct usb_endpoint request, reply, trace;

    /* For a probe that overruns with no sign; see usb_route_trace(). */
    uint8_t trace_interface, trace_protocol;
    uint32_t silent_buffer;
};

/* The vendor's interface of that subclass that has a bulk IN endpoint, or NULL. */
const struct usb_interface *usb_find_trace_interface(const struct usb_device *device, uint8_t subclass);
/* For trace on its own interface, from a probe that does not report overruns of its `buffer_size` bytes. */
void usb_route_trace(struct usb_route *route, const struct usb_interface *interface, uint32_t buffer_size);

struct libusb_device;

/* Lists only interfaces that a probe could use. Without permission the texts come from the system. */
void usb_describe(struct libusb_device *source, struct usb_device *device);
/* Returns 0, or the error that libusb gives on opening it. */
int usb_check_permission(struct libusb_device *source);

/* In probe/system: what the operating system knows of a device, beyond what libusb says. */

/* Fills the device's names that are still empty. It needs no permission on the device. */
void system_fill_in_texts(struct usb_device *device);

enum hid_use {
    HID_IDLE,
    HID_UNCERTAIN, /* another user's program might have it open */
    HID_IN_USE,
};

/* A program that goes through the kernel's HID driver claims nothing, so libusb cannot see it. */
enum hid_use system_hid_use(const struct usb_device *device);

struct process;

/* The program that has the device open, by libusb or by the HID driver. */
bool system_find_holder(const struct usb_device *device, struct process *holder);

#endif
