/* A channel over libusb: bulk endpoints, or HID reports. */
#ifndef ITMTOP_PROBE_USB_USB_CHANNEL_H
#define ITMTOP_PROBE_USB_USB_CHANNEL_H

#include "probe/usb/channel.h"
#include "probe/usb/device.h"

struct libusb_context;

/* Claims the route's interface. With NULL, `status` is libusb's error. */
struct channel *usb_channel_open(struct libusb_context *context, struct libusb_device *device,
                                 const struct usb_route *route, bool may_reset, int *status);

/* From now on, closing the channel also ends its libusb context. */
void usb_channel_adopt_context(struct channel *channel);

#endif
