/* What only IOKit would tell. Each answers as Linux does when it is not allowed to look. */
#include "probe/os/process.h"
#include "probe/os/serial_port.h"
#include "probe/usb/device.h"

struct uart_identity uart_identify(int fd)
{
    (void)fd;
    return (struct uart_identity){0};
}

struct uart_errors uart_count_errors(int fd)
{
    (void)fd;
    return (struct uart_errors){0};
}

bool process_holding(const char *device, struct process *process)
{
    (void)device, (void)process;
    return false;
}

bool process_listening_on(uint16_t port, struct process *process)
{
    (void)port, (void)process;
    return false;
}

void system_fill_in_texts(struct usb_device *device)
{
    (void)device;
}

enum hid_use system_hid_use(const struct usb_device *device)
{
    (void)device;
    return HID_UNCERTAIN;
}

bool system_find_holder(const struct usb_device *device, struct process *holder)
{
    (void)device, (void)holder;
    return false;
}
