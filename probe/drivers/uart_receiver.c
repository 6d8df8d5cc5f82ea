/* A UART adapter that captures SWO in a probe's place. */
#include "probe/drivers/adapters.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/drivers/uart_pump.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 65536, /* well within the pump's */
};

struct uart_receiver {
    struct serial_port port;
    bool any_rate;
    struct uart_pump *pump;
};

static struct uart_receiver *uart_of(struct adapter *adapter)
{
    return adapter->capture_state;
}

static bool open_port(struct uart_receiver *uart, struct error *error)
{
    struct serial_port *port = &uart->port;
    port->fd = path_open(port->path, error);
    if (port->fd < 0)
        return false;
    const bool usable =
        isatty(port->fd) && !path_is_stdin(port->path)
            ? serial_port_claim(port, error)
            : error_usage(error, "%s is no serial port. --uart wants one, such as /dev/ttyUSB0.", port->path);
    if (!usable)
        serial_port_release(port);
    return usable;
}

static struct swo_abilities abilities_of(const struct serial_port *port)
{
    const struct uart_chip *chip = uart_chip_of(port->identity);
    return (struct swo_abilities){
        .highest_baud = chip->highest, .trusted_baud = chip->trusted, .buffer_size = BUFFER_SIZE};
}

static enum adapter_status stop(struct adapter *adapter, struct error *error)
{
    struct uart_receiver *uart = uart_of(adapter);
    (void)error;
    uart_pump_stop(uart->pump);
    uart->pump = NULL;
    return ADAPTER_OK;
}

/* The probe is still there to undo the set-up, so the status is one that adapter_connect() can mend. */
static enum adapter_status lose_port(struct adapter *adapter, struct error *error)
{
    struct serial_port *port = &uart_of(adapter)->port;
    stop(adapter, error);
    serial_port_release(port);
    error_set(error, "%s is gone. Plug it back in, and capture goes on.", port->path);
    return ADAPTER_NO_TARGET;
}

static enum adapter_status reconnect(struct adapter *adapter, struct error *error)
{
    struct uart_receiver *uart = uart_of(adapter);
    if (uart->port.fd < 0 && access(uart->port.path, F_OK) != 0)
        return lose_port(adapter, error);
    if (uart->port.fd < 0 && !open_port(uart, error))
        return ADAPTER_NO_TARGET;
    /* OpenOCD has just set the abilities of its own capture. */
    adapter->swo = abilities_of(&uart->port);
    adapter->quirks.encoding = SWO_NRZ;
    return ADAPTER_OK;
}

static enum adapter_status nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                        struct error *error)
{
    struct uart_receiver *uart = uart_of(adapter);
    *actual = baud ? serial_port_try(&uart->port, baud) : 0;
    if (baud && !*actual && errno != EINVAL)
        return lose_port(adapter, error);
    const struct uart_chip *chip = uart_chip_of(uart->port.identity);
    if (baud && *actual == baud && !chip->vendor && !uart->any_rate)
        *actual = uart_chip_rate(chip, baud);
    return ADAPTER_OK;
}

static enum adapter_status start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct uart_receiver *uart = uart_of(adapter);
    stop(adapter, error);
    if (!isatty(uart->port.fd))
        return lose_port(adapter, error);
    if (serial_port_start(&uart->port, baud, error))
        uart->pump = uart_pump_start(&uart->port, error);
    return uart->pump ? ADAPTER_OK : ADAPTER_FAULT;
}

static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    struct uart_pump *pump = uart_of(adapter)->pump;
    *size = 0;
    *overrun = false;
    return !pump || uart_pump_take(pump, bytes, capacity, size, overrun, &adapter->read_status)
               ? ADAPTER_OK
               : lose_port(adapter, error);
}

static void close_port(struct adapter *adapter)
{
    struct error ignored;
    stop(adapter, &ignored);
    serial_port_release(&uart_of(adapter)->port);
    free(uart_of(adapter));
}

bool uart_receiver_fit(struct adapter *adapter, const char *path, bool any_rate, struct error *error)
{
    static const struct capture_ops ops = {
        .nearest_baud = nearest_baud,
        .start = start,
        .read = read_trace,
        .stop = stop,
        .reconnect = reconnect,
        .close = close_port,
    };
    struct uart_receiver opened = {.port = {.path = path}, .any_rate = any_rate};
    if (!open_port(&opened, error))
        return false;
    struct uart_receiver *uart = must_copy(&opened, 1, sizeof opened);
    adapter_set_capture(adapter, &ops, uart);
    adapter->swo = abilities_of(&uart->port);
    adapter->quirks = (struct swo_quirks){.encoding = SWO_NRZ};

    char port_name[sizeof adapter->name];
    const size_t used = strlen(adapter->name);
    path_label(path, port_name, sizeof port_name);
    snprintf(adapter->name + used, sizeof adapter->name - used, " + %.32s", port_name);
    return true;
}
