#include "probe/sources/serial_port.h"

#include "probe/sources/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

enum {
    BAUD_TOLERANCE_PERCENT = 3
};

bool serial_port_claim(const struct serial_port *port, struct error *error)
{
    if (tcgetsid(port->fd) == getsid(0))
        return error_usage(error, "%s is your own terminal: name the port that is wired to SWO, such as %s",
                           port->path, "/dev/ttyUSB0");
    /* Two readers would each get half of the bytes. Terminal programs take the same lock. */
    if (flock(port->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return path_explain(port->path, EBUSY, error);
    return true;
}

uint32_t serial_port_try(struct serial_port *port, uint32_t baud)
{
    struct uart_modes *modes = uart_make_raw(port->fd, baud);
    if (!modes)
        return 0;
    if (port->former_modes)
        free(modes);
    else
        port->former_modes = modes;
    errno = EINVAL;
    return uart_baud(port->fd);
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
    port->counts_overruns = uart_overruns(port->fd, &port->overruns);
    return true;
}

bool serial_port_overran(struct serial_port *port)
{
    const uint32_t before = port->overruns;
    return port->counts_overruns && uart_overruns(port->fd, &port->overruns) && port->overruns != before;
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
