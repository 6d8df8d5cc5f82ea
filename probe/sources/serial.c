/* A serial port wired to the SWO pin. It may be unplugged and come back. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/sources/descriptor.h"
#include "probe/sources/path.h"
#include "probe/sources/pause.h"
#include "probe/sources/pipe.h"
#include "probe/sources/uart.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#define RETRY_INTERVAL_NS (250 * NS_PER_MS)

enum {
    BAUD_TOLERANCE_PERCENT = 3,
    BITS_PER_BYTE = 10,
    /* With 4 kB unread the kernel stops asking a USB adapter for bytes, so a nap must gather far fewer. */
    GATHER_BYTES = 1024,
    LONGEST_GATHER_MS = 8,
};

struct serial {
    struct source source;
    const char *path;
    uint32_t baud;
    int fd; /* -1 while unplugged */
    struct uart_modes *former_modes;
    bool counts_overruns;
    uint32_t overruns;
    uint64_t retry_ns;
    struct pause_watch pause;
};

static bool serial_claims(const char *input)
{
    struct stat status;
    return path_stat(input, &status) && S_ISCHR(status.st_mode);
}

static void release(struct serial *serial)
{
    if (serial->former_modes)
        uart_restore(serial->fd, serial->former_modes);
    if (serial->fd >= 0)
        close(serial->fd);
    serial->former_modes = NULL;
    serial->fd = -1;
}

static bool set_up(struct serial *serial, struct error *error)
{
    if (tcgetsid(serial->fd) == getsid(0))
        return error_usage(error, "%s is your own terminal: name the port that is wired to SWO, such as %s",
                           serial->path, "/dev/ttyUSB0");
    if (serial->baud == 0)
        return error_usage(error, "%s is a serial port: give the SWO baud rate, such as --baud 2M",
                           serial->path);
    /* Two readers would each get half of the bytes. Terminal programs take the same lock. */
    if (flock(serial->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return path_explain(serial->path, EBUSY, error);

    serial->former_modes = uart_make_raw(serial->fd, serial->baud);
    if (!serial->former_modes)
        return error_set(error, "cannot set %s to %" PRIu32 " baud: %s. Try another rate, or another adapter",
                         serial->path, serial->baud, errno_text(errno).text);
    const uint32_t actual = uart_baud(serial->fd);
    if (llabs((long long)actual - serial->baud) * 100 > (long long)serial->baud * BAUD_TOLERANCE_PERCENT)
        return error_set(error,
                         "%s cannot run at %" PRIu32 " baud, and chose %" PRIu32
                         ". Set the target and --baud to a rate that the adapter has",
                         serial->path, serial->baud, actual);

    tcflush(serial->fd, TCIFLUSH);
    serial->counts_overruns = uart_overruns(serial->fd, &serial->overruns);
    return true;
}

static void serial_close(struct source *source)
{
    struct serial *serial = (struct serial *)source;
    release(serial);
    free(serial);
}

static struct source *serial_open(const struct reader_options *options, char label[NOTE_TEXT_SIZE],
                                  struct error *error)
{
    (void)label;
    const uint64_t baud = settings_get(&options->settings, SETTING_BAUD, 0);
    if (baud > UINT32_MAX) {
        error_usage(error, "no serial port runs at %" PRIu64 " baud: check --baud", baud);
        return NULL;
    }
    /* Only opening a device shows what it is, and opening a port twice would pulse its DTR line. */
    const int fd = path_open(options->input, error);
    if (fd < 0)
        return NULL;
    if (!isatty(fd))
        return pipe_adopt(fd, options);

    struct serial *serial = must_calloc(1, sizeof *serial);
    serial->source = (struct source){&serial_source, TIMING_LIVE};
    serial->path = options->input;
    serial->baud = (uint32_t)baud;
    serial->fd = fd;
    if (set_up(serial, error))
        return &serial->source;
    serial_close(&serial->source);
    return NULL;
}

static void go_down(struct serial *serial, struct feed *feed, const char *why)
{
    release(serial);
    serial->retry_ns = host_now_ns() + RETRY_INTERVAL_NS;
    if (why)
        feed_link_down(feed, why);
}

static void reopen(struct serial *serial, struct feed *feed)
{
    struct error why;
    if (!serial_claims(serial->path)) {
        go_down(serial, feed, NULL);
        return;
    }
    serial->fd = path_open(serial->path, &why);
    if (serial->fd < 0 || !set_up(serial, &why)) {
        go_down(serial, feed, why.message);
        return;
    }
    serial->pause = (struct pause_watch){0};
    feed_note(feed, RECORD_GAP, GAP_LINK, 0, NULL);
    feed_link_up(feed);
}

static void check_overruns(struct serial *serial, struct feed *feed)
{
    uint32_t overruns;
    if (serial->counts_overruns && uart_overruns(serial->fd, &overruns) && overruns != serial->overruns) {
        serial->overruns = overruns;
        feed_note(feed, RECORD_GAP, GAP_PROBE, 0, NULL);
    }
}

static void receive(struct serial *serial, struct feed *feed)
{
    const uint32_t gather_ms = GATHER_BYTES * BITS_PER_BYTE * 1000U / serial->baud;
    /* First, so that the news reaches the decoder before the bytes that it spoils. */
    check_overruns(serial, feed);
    const struct intake intake =
        descriptor_drain(serial->fd, feed, (int)MIN_OF(gather_ms, LONGEST_GATHER_MS));
    if (intake.ended || intake.failure) {
        struct error why;
        error_set(&why, "%s is gone. Plug it back in, and capture goes on", serial->path);
        go_down(serial, feed, why.message);
    }
}

static enum source_step serial_step(struct source *source, struct feed *feed, struct error *error)
{
    (void)error;
    struct serial *serial = (struct serial *)source;
    if (serial->fd < 0 && host_now_ns() >= serial->retry_ns)
        reopen(serial, feed);
    else if (pause_watch_wait(&serial->pause, serial->fd, feed))
        receive(serial, feed);
    return STEP_AGAIN;
}

const struct source_ops serial_source = {
    .syntax = "a serial port",
    .claims = serial_claims,
    .open = serial_open,
    .step = serial_step,
    .close = serial_close,
};
