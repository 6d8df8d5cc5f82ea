#include "probe/drivers/uart_pump.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/backlog.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    UNDER_WAY = 2 * TERMINAL_BUFFER, /* the most that is between the adapter's pin and the next read */
    TRICKLE = TERMINAL_BUFFER / 8,
};

struct uart_pump {
    struct serial_port *port;
    pthread_t thread;
    struct wakeup stop;

    pthread_mutex_t lock; /* for the rest */
    bool gone, garbled;
    struct backlog backlog;
};

/* Returns whether the port is still there. */
static bool move_bytes(struct uart_pump *pump)
{
    uint8_t bytes[TERMINAL_BUFFER];
    const ssize_t size = read(pump->port->fd, bytes, sizeof bytes);
    const bool gone = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    const enum port_trouble trouble = serial_port_judge(pump->port, size > 0 ? (size_t)size : 0);
    pthread_mutex_lock(&pump->lock);
    if (size > 0)
        backlog_add(&pump->backlog, bytes, (size_t)size);
    if (trouble != PORT_FINE)
        backlog_note_loss(&pump->backlog, UNDER_WAY);
    pump->garbled |= trouble == PORT_GARBLED;
    pump->gone = gone;
    pthread_mutex_unlock(&pump->lock);
    /* Waking for each USB packet would cost more than decoding it. */
    if (size < TRICKLE)
        host_sleep_ns(NS_PER_MS);
    return !gone;
}

static void *run(void *argument)
{
    struct uart_pump *pump = argument;
    struct pollfd watched[] = {{.fd = pump->stop.listen_fd, .events = POLLIN},
                               {.fd = pump->port->fd, .events = POLLIN}};
    do
        poll(watched, COUNT_OF(watched), -1);
    while (!watched[0].revents && move_bytes(pump));
    return NULL;
}

struct uart_pump *uart_pump_start(struct serial_port *port, struct error *error)
{
    struct uart_pump *pump = must_calloc(1, sizeof *pump);
    pump->port = port;
    if (wakeup_open(&pump->stop, error)) {
        pthread_mutex_init(&pump->lock, NULL);
        if (host_start_thread(&pump->thread, run, pump, error))
            return pump;
        pthread_mutex_destroy(&pump->lock);
        wakeup_close(&pump->stop);
    }
    free(pump);
    return NULL;
}

bool uart_pump_take(struct uart_pump *pump, uint8_t *bytes, size_t capacity, size_t *size, bool *overrun,
                    struct swo_read_status *read_status)
{
    pthread_mutex_lock(&pump->lock);
    *size = backlog_take(&pump->backlog, bytes, capacity, overrun);
    read_status->garbled |= pump->garbled;
    pump->garbled = false;
    const bool alive = *size || !pump->gone;
    pthread_mutex_unlock(&pump->lock);
    return alive;
}

void uart_pump_stop(struct uart_pump *pump)
{
    if (!pump)
        return;
    wakeup_signal(&pump->stop);
    pthread_join(pump->thread, NULL);
    pthread_mutex_destroy(&pump->lock);
    wakeup_close(&pump->stop);
    free(pump);
}
