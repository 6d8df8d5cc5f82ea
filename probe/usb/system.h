/* What the operating system knows of a USB device, beyond what libusb tells. */
#ifndef ITMTOP_PROBE_USB_SYSTEM_H
#define ITMTOP_PROBE_USB_SYSTEM_H

#include "probe/usb/device.h"

/* Fills the texts that are still empty. It needs no permission on the device. */
void system_fill_in_texts(struct usb_device *device);

enum hid_use {
    HID_IDLE,
    HID_UNCERTAIN, /* another user's program might have it open */
    HID_IN_USE,
};

/* A program that goes through the kernel's HID driver claims nothing, so libusb cannot see it. */
enum hid_use system_hid_use(const struct usb_device *device);

#endif
