/* A USB UART adapter whose RX pin is wired to SWO. It listens while its port is raw. */
#include "probe/base/memory.h"
#include "probe/os/serial_port.h"
#include "tests/board/probes/tty.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define KERNEL_BUFFER 4095
#define FTDI 0x0403

struct uart {
    struct tty tty;
    uint32_t asked_baud; /* 0 while nobody listens */
};

static void power_on(struct probe *probe)
{
    tty_open(&((struct uart *)probe->tracer_state)->tty, probe);
}

static void power_off(struct probe *probe)
{
    tty_close(&((struct uart *)probe->tracer_state)->tty, probe);
}

/* Like most drivers, the port goes on reporting the rate that was asked for. */
static uint32_t real_baud(const struct probe *probe, uint32_t asked)
{
    const uint32_t hertz = probe->kind->uart_hz, baud = swo_nearest_baud(probe, asked);
    if (probe->kind->vendor_id != FTDI)
        return baud <= hertz / 9 ? baud : hertz / (baud > hertz / 5 ? 4 : baud > hertz / 7 ? 6 : 8);
    if (baud <= hertz / 16)
        return baud;
    return hertz / (baud > hertz / 10 ? 8 : baud > hertz / 14 ? 12 : 16);
}

static void follow_modes(struct probe *probe, struct uart *uart)
{
    struct termios modes;
    const bool raw = tcgetattr(uart->tty.port, &modes) == 0 && !(modes.c_lflag & ICANON);
    const uint32_t asked = raw ? uart_baud(uart->tty.port) : 0;
    if (asked == uart->asked_baud)
        return;
    uart->asked_baud = asked;
    probe->tty_in_use = asked;
    if (asked)
        swo_start(probe, real_baud(probe, asked), probe->kind->swo_buffer_size);
    else
        swo_stop(probe);
}

/* A full terminal takes no more from an adapter. With patience it never fills. */
static size_t room_in_kernel(const struct uart *uart, bool patient)
{
    int unread = 0;
    if (poll(&(struct pollfd){.fd = uart->tty.port, .events = POLLIN}, 1, 0) > 0)
        ioctl(uart->tty.port, FIONREAD, &unread);
    if (patient)
        return unread ? 0 : KERNEL_BUFFER / 2;
    return (size_t)(KERNEL_BUFFER - MIN_OF(unread, KERNEL_BUFFER));
}

static void tick(struct probe *probe, bool patient)
{
    struct uart *uart = probe->tracer_state;
    uint8_t bytes[KERNEL_BUFFER];
    follow_modes(probe, uart);
    const size_t room = probe->swo.capturing && probe->swo.count ? room_in_kernel(uart, patient) : 0;
    const size_t count = MIN_OF(probe->swo.count, room);
    swo_take(probe, bytes, count);
    if (count && write(uart->tty.device, bytes, count) != (ssize_t)count)
        probe_violation(probe, "the terminal refuses bytes");
}

const struct tracer uart_tracer = {
    .state_size = sizeof(struct uart), .power_on = power_on, .power_off = power_off, .tick = tick};
