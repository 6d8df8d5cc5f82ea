/* A UART adapter that captures SWO in a probe's place. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/debug/backlog.h"
#include "probe/drivers/adapters.h"
#include "probe/os/serial_port.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 65536,             /* well within the backlog's */
    UNDER_WAY = 2 * TERMINAL_BUFFER, /* the most bytes between the adapter's pin and the next read */
    TRICKLE = TERMINAL_BUFFER / 8,
};

/*
 * While capture is on, a thread empties the port. The kernel holds only 4 kB for us, which lasts 20 ms at
 * 2 Mbaud, and a slow probe can keep the reader thread for longer.
 */
struct uart_receiver {
    struct serial_port port; /* the thread's, while that runs */
    bool any_rate, is_capturing;
    pthread_t thread;
    struct wakeup stop;

    pthread_mutex_t lock; /* for the rest */
    bool gone, garbled;
    struct backlog backlog;
};

/* Returns whether the port is still there. */
static bool move_bytes(struct uart_receiver *uart)
{
    uint8_t bytes[TERMINAL_BUFFER];
    const ssize_t size = read(uart->port.fd, bytes, sizeof bytes);
    const bool gone = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    const enum port_trouble trouble = serial_port_judge(&uart->port, size > 0 ? (size_t)size : 0);
    pthread_mutex_lock(&uart->lock);
    if (size > 0)
        backlog_add(&uart->backlog, bytes, (size_t)size);
    if (trouble != PORT_FINE)
        backlog_note_loss(&uart->backlog, UNDER_WAY);
    uart->garbled |= trouble == PORT_GARBLED;
    uart->gone = gone;
    pthread_mutex_unlock(&uart->lock);
    /* Waking for each USB packet would cost more than decoding it. */
    if (size < TRICKLE)
        host_sleep_ns(NS_PER_MS);
    return !gone;
}

static void *run(void *argument)
{
    struct uart_receiver *uart = argument;
    struct pollfd watched[] = {{.fd = uart->stop.listen_fd, .events = POLLIN},
                               {.fd = uart->port.fd, .events = POLLIN}};
    do
        poll(watched, COUNT_OF(watched), -1);
    while (!watched[0].revents && move_bytes(uart));
    return NULL;
}

static struct uart_receiver *uart_of(struct adapter *adapter)
{
    return adapter->capture_state;
}

static bool open_port(struct serial_port *port, struct error *error)
{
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
    if (uart->is_capturing) {
        wakeup_signal(&uart->stop);
        pthread_join(uart->thread, NULL);
        wakeup_close(&uart->stop);
    }
    uart->is_capturing = uart->gone = uart->garbled = false;
    backlog_clear(&uart->backlog);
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
    if (uart->port.fd < 0 && !open_port(&uart->port, error))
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
    if (!serial_port_start(&uart->port, baud, error) || !wakeup_open(&uart->stop, error))
        return ADAPTER_FAULT;
    uart->is_capturing = host_start_thread(&uart->thread, run, uart, error);
    if (!uart->is_capturing)
        wakeup_close(&uart->stop);
    return uart->is_capturing ? ADAPTER_OK : ADAPTER_FAULT;
}

static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    struct uart_receiver *uart = uart_of(adapter);
    pthread_mutex_lock(&uart->lock);
    *size = backlog_take(&uart->backlog, bytes, capacity, overrun);
    adapter->read_status.garbled |= uart->garbled;
    uart->garbled = false;
    const bool is_gone = uart->gone && !*size;
    pthread_mutex_unlock(&uart->lock);
    return is_gone ? lose_port(adapter, error) : ADAPTER_OK;
}

static void close_port(struct adapter *adapter)
{
    struct error ignored;
    stop(adapter, &ignored);
    serial_port_release(&uart_of(adapter)->port);
    pthread_mutex_destroy(&uart_of(adapter)->lock);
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
    struct serial_port port = {.path = path};
    if (!open_port(&port, error))
        return false;
    struct uart_receiver *uart = must_calloc(1, sizeof *uart);
    uart->port = port;
    uart->any_rate = any_rate;
    pthread_mutex_init(&uart->lock, NULL);
    adapter_set_capture(adapter, &ops, uart);
    adapter->swo = abilities_of(&uart->port);
    adapter->quirks = (struct swo_quirks){.encoding = SWO_NRZ};

    char port_name[sizeof adapter->name];
    const size_t used = strlen(adapter->name);
    path_label(path, port_name, sizeof port_name);
    snprintf(adapter->name + used, sizeof adapter->name - used, " + %.32s", port_name);
    return true;
}
