#include "probe/os/serial_port.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

enum {
    BAUD_TOLERANCE_PERCENT = 3,
    SILICON_LABS = 0x10c4,
    CP2102_CLAIMED_BAUD = 1000000,
    CP2102_HIGHEST_BAUD = 921600,
};

#define FTDI(product, release) 0x0403, product, release
#define FULL_SPEED_FTDI 16, 4, 24000000, 3000000, 3000000
#define HIGH_SPEED_FTDI 16, 4, 96000000, 8000000, 12000000
#define CH340(vendor, product) vendor, product, 0, 9, 2, 12000000, 2000000, 3000000

static const struct uart_chip chips[] = {
    {FTDI(0x6001, 0), FULL_SPEED_FTDI},      /* FT232R */
    {FTDI(0x6015, 0), FULL_SPEED_FTDI},      /* FT-X */
    {FTDI(0x6010, 0x0500), FULL_SPEED_FTDI}, /* FT2232C and D */
    {FTDI(0x6010, 0), HIGH_SPEED_FTDI},      /* FT2232H */
    {FTDI(0x6011, 0), HIGH_SPEED_FTDI},      /* FT4232H */
    {FTDI(0x6014, 0), HIGH_SPEED_FTDI},      /* FT232H */
    {CH340(0x1a86, 0x7523)},
    {CH340(0x1a86, 0x7522)},
    {CH340(0x1a86, 0x5523)},
    {CH340(0x4348, 0x5523)},
    {.clock = 12000000, .trusted = 2000000, .highest = 12000000},
};

const struct uart_chip *uart_chip_of(struct uart_identity identity)
{
    const struct uart_chip *chip = chips;
    while (chip->vendor && (chip->vendor != identity.vendor || chip->product != identity.product ||
                            (chip->release && chip->release != identity.release)))
        chip++;
    return chip;
}

uint32_t uart_chip_rate(const struct uart_chip *chip, uint32_t baud)
{
    uint32_t divisor = MAX_OF((chip->clock + baud / 2) / baud, chip->clock / chip->highest);
    if (divisor < chip->fine_from)
        divisor = (divisor + chip->coarse_step / 2) / chip->coarse_step * chip->coarse_step;
    return chip->clock / divisor;
}

bool serial_port_claim(struct serial_port *port, struct error *error)
{
    if (tcgetsid(port->fd) == getsid(0))
        return error_usage(error, "%s is your own terminal: name the port that is wired to SWO, such as %s",
                           port->path, "/dev/ttyUSB0");
    /* Two readers would each get half of the bytes. Terminal programs take the same lock. */
    if (flock(port->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return path_explain(port->path, EBUSY, error);
    port->identity = uart_identify(port->fd);
    return true;
}

/* A CP210x counts errors only in a checked port. Other drivers would spoil good bytes and count nothing. */
static uint32_t ask_driver(struct serial_port *port, uint32_t baud)
{
    struct uart_modes *modes = uart_make_raw(port->fd, baud, port->identity.vendor == SILICON_LABS);
    if (!modes)
        return 0;
    if (port->former_modes)
        free(modes);
    else
        port->former_modes = modes;
    errno = EINVAL;
    return uart_baud(port->fd);
}

uint32_t serial_port_try(struct serial_port *port, uint32_t baud)
{
    const struct uart_chip *chip = uart_chip_of(port->identity);
    /* The CP2102 and CP2103 share their ids with faster chips, and show only by the driver's limit. */
    if (port->identity.vendor == SILICON_LABS && baud >= CP2102_CLAIMED_BAUD &&
        ask_driver(port, 2 * CP2102_CLAIMED_BAUD) == CP2102_CLAIMED_BAUD)
        baud = CP2102_HIGHEST_BAUD;
    /* A driver that names another rate knows better. */
    const uint32_t reported = ask_driver(port, baud);
    return chip->vendor && reported && reported == baud ? uart_chip_rate(chip, baud) : reported;
}

bool serial_port_start(struct serial_port *port, uint32_t baud, struct error *error)
{
    const uint32_t actual = serial_port_try(port, baud);
    if (!actual)
        return error_set(error, "cannot set %s to %" PRIu32 " baud: %s. Try another rate, or another adapter",
                         port->path, baud, errno_text(errno).text);
    if (llabs((long long)actual - baud) * 100 > (long long)baud * BAUD_TOLERANCE_PERCENT)
        return error_set(error,
                         "%s cannot run at %" PRIu32 " baud, and chose %" PRIu32
                         ". Set the target and --baud to a rate that the adapter has",
                         port->path, baud, actual);
    tcflush(port->fd, TCIFLUSH);
    port->errors = uart_count_errors(port->fd);
    return true;
}

enum port_trouble serial_port_judge(struct serial_port *port, size_t size)
{
    const struct uart_errors before = port->errors;
    port->errors = uart_count_errors(port->fd);
    if (port->errors.framing > before.framing)
        return PORT_GARBLED;
    return port->errors.overruns > before.overruns ||
                   (size >= TERMINAL_THROTTLED && !port->identity.is_virtual)
               ? PORT_OVERRUN
               : PORT_FINE;
}

void serial_port_release(struct serial_port *port)
{
    if (port->former_modes)
        uart_restore(port->fd, port->former_modes);
    if (port->fd >= 0)
        close(port->fd);
    port->former_modes = NULL;
    port->fd = -1;
}
