/*
 * A USB device's descriptors, as libusb hands them over, to each driver's test of whether it is its probe.
 *
 * Input: the vendor and the product (2 bytes each), the indexes of two strings, and the number of interfaces.
 * Each of those has its number, class, subclass, protocol, the index of its name and a number of endpoints,
 * and each endpoint an address, attributes and a packet size (2 bytes). Then come the replies for strings,
 * each a size and so many bytes; 255 is a time-out.
 */
#include "probe/usb/driver.h"
#include "tests/fuzz/fuzz.h"

#include <libusb.h>
#include <string.h>

enum {
    MOST_INTERFACES = USB_INTERFACE_LIMIT + 4,
    MOST_ENDPOINTS = USB_ENDPOINT_LIMIT + 2,
};

/* Stands for the device, and for its handle. */
struct fake {
    struct libusb_device_descriptor descriptor;
    struct libusb_config_descriptor config;
    struct libusb_interface interfaces[MOST_INTERFACES];
    struct libusb_interface_descriptor settings[MOST_INTERFACES];
    struct libusb_endpoint_descriptor endpoints[MOST_INTERFACES][MOST_ENDPOINTS];
    struct input replies;
};

__typeof__(libusb_get_device_descriptor) STAND_IN(libusb_get_device_descriptor);
__typeof__(libusb_get_config_descriptor) STAND_IN(libusb_get_config_descriptor);
__typeof__(libusb_free_config_descriptor) STAND_IN(libusb_free_config_descriptor);
__typeof__(libusb_get_bus_number) STAND_IN(libusb_get_bus_number), STAND_IN(libusb_get_device_address);
__typeof__(libusb_open) STAND_IN(libusb_open);
__typeof__(libusb_close) STAND_IN(libusb_close);
__typeof__(libusb_control_transfer) STAND_IN(libusb_control_transfer);
__typeof__(system_fill_in_texts) STAND_IN(system_fill_in_texts);

int STAND_IN(libusb_get_device_descriptor)(libusb_device *device, struct libusb_device_descriptor *descriptor)
{
    *descriptor = ((struct fake *)device)->descriptor;
    return 0;
}

int STAND_IN(libusb_get_config_descriptor)(libusb_device *device, uint8_t index,
                                           struct libusb_config_descriptor **config)
{
    *config = &((struct fake *)device)->config;
    return index ? LIBUSB_ERROR_NOT_FOUND : 0;
}

void STAND_IN(libusb_free_config_descriptor)(struct libusb_config_descriptor *config)
{
    REQUIRE(config);
}

uint8_t STAND_IN(libusb_get_bus_number)(libusb_device *device)
{
    return device != NULL;
}

uint8_t STAND_IN(libusb_get_device_address)(libusb_device *device)
{
    return device != NULL;
}

int STAND_IN(libusb_open)(libusb_device *device, libusb_device_handle **handle)
{
    *handle = (libusb_device_handle *)device;
    return 0;
}

void STAND_IN(libusb_close)(libusb_device_handle *handle)
{
    REQUIRE(handle);
}

int STAND_IN(libusb_control_transfer)(libusb_device_handle *handle, uint8_t type, uint8_t request,
                                      uint16_t value, uint16_t index, unsigned char *bytes, uint16_t capacity,
                                      unsigned timeout_ms)
{
    struct input *replies = &((struct fake *)handle)->replies;
    const uint8_t size = take_byte(replies);
    (void)value, (void)index;
    REQUIRE(type == LIBUSB_ENDPOINT_IN && request == LIBUSB_REQUEST_GET_DESCRIPTOR && timeout_ms);
    if (size == UINT8_MAX)
        return LIBUSB_ERROR_TIMEOUT;
    const struct input reply = take_bytes(replies, MIN_OF(size, capacity));
    if (reply.size)
        memcpy(bytes, reply.bytes, reply.size);
    return (int)reply.size;
}

void STAND_IN(system_fill_in_texts)(struct usb_device *device)
{
    REQUIRE(device);
}

static uint16_t take_halfword(struct input *input)
{
    const uint8_t low = take_byte(input);
    return (uint16_t)(low | take_byte(input) << 8);
}

static void take_interface(struct input *input, struct libusb_interface_descriptor *setting,
                           struct libusb_endpoint_descriptor *endpoints)
{
    setting->bInterfaceNumber = take_byte(input);
    setting->bInterfaceClass = take_byte(input);
    setting->bInterfaceSubClass = take_byte(input);
    setting->bInterfaceProtocol = take_byte(input);
    setting->iInterface = take_byte(input);
    setting->bNumEndpoints = take_byte(input) % (MOST_ENDPOINTS + 1);
    setting->endpoint = setting->bNumEndpoints ? endpoints : NULL;
    for (size_t i = 0; i < setting->bNumEndpoints; i++) {
        endpoints[i].bEndpointAddress = take_byte(input);
        endpoints[i].bmAttributes = take_byte(input);
        endpoints[i].wMaxPacketSize = take_halfword(input);
    }
}

/* An endpoint may be missing, which opening the channel then refuses. */
static void require_route(const struct usb_route *route)
{
    REQUIRE(!(route->request.address & USB_ENDPOINT_IN));
    REQUIRE(!route->reply.address || route->reply.address & USB_ENDPOINT_IN);
    REQUIRE(!route->trace.address || route->trace.address & USB_ENDPOINT_IN);
}

void fuzz_one(struct input input)
{
    static const struct probe_driver *const drivers[] = {&stlink_driver, &jlink_driver, &orbtrace_driver,
                                                         &blackmagic_driver, &cmsis_dap_driver};
    struct fake fake = {0};
    struct usb_device device;
    fake.descriptor.idVendor = take_halfword(&input);
    fake.descriptor.idProduct = take_halfword(&input);
    fake.descriptor.iProduct = take_byte(&input);
    fake.descriptor.iSerialNumber = take_byte(&input);
    fake.config.bNumInterfaces = take_byte(&input) % (MOST_INTERFACES + 1);
    fake.config.interface = fake.interfaces;
    for (size_t i = 0; i < fake.config.bNumInterfaces; i++) {
        fake.interfaces[i] = (struct libusb_interface){&fake.settings[i], 1};
        take_interface(&input, &fake.settings[i], fake.endpoints[i]);
    }
    fake.replies = input;
    usb_describe((libusb_device *)&fake, &device);
    REQUIRE(strlen(device.name) < sizeof device.name && strlen(device.serial) < sizeof device.serial);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        struct probe_match match = {0};
        if (!drivers[i]->recognize(&device, &match))
            continue;
        REQUIRE(strlen(match.name) < sizeof match.name && strlen(match.serial) < sizeof match.serial);
        if (!match.refusal)
            require_route(&match.route);
    }
}
