#include "probe/os/serial_port.h"

#include "probe/base/memory.h"

/* The kernel's termios, which cannot share a file with the C library's. */
#include <asm/termbits.h>
#include <linux/major.h>
#include <linux/serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

struct uart_modes {
    struct termios2 termios;
};

struct uart_modes *uart_make_raw(int fd, uint32_t baud, bool checked)
{
    struct uart_modes before;
    if (ioctl(fd, TCGETS2, &before.termios) != 0)
        return NULL;
    const struct termios2 raw = {
        /* An SWO pin that is not yet set up may sit low. A driver that reports that break gives no byte. */
        .c_iflag = IGNBRK | (checked ? INPCK : 0),
        .c_cflag = BOTHER | CS8 | CREAD | CLOCAL | (before.termios.c_cflag & HUPCL),
        .c_line = before.termios.c_line,
        /* So that a read of nothing means a hang-up, never an idle line. */
        .c_cc[VMIN] = 1,
        .c_ispeed = baud,
        .c_ospeed = baud,
    };
    return ioctl(fd, TCSETS2, &raw) == 0 ? must_copy(&before, 1, sizeof before) : NULL;
}

void uart_restore(int fd, struct uart_modes *modes)
{
    ioctl(fd, TCSETS2, &modes->termios);
    free(modes);
}

/* A ttyUSB's device lies under its interface, and that under the adapter. */
static uint16_t read_id(dev_t number, const char *name)
{
    char path[96], text[8] = "";
    snprintf(path, sizeof path, "/sys/dev/char/%u:%u/device/../../%s", major(number), minor(number), name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const bool has_text = fgets(text, sizeof text, file);
    fclose(file);
    return has_text ? (uint16_t)strtoul(text, NULL, 16) : 0;
}

struct uart_identity uart_identify(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return (struct uart_identity){0};
    const dev_t number = status.st_rdev;
    const uint16_t vendor = read_id(number, "idVendor");
    return (struct uart_identity){vendor, read_id(number, "idProduct"), read_id(number, "bcdDevice"),
                                  !vendor && major(number) - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT};
}

uint32_t uart_baud(int fd)
{
    struct termios2 now;
    return ioctl(fd, TCGETS2, &now) == 0 ? now.c_ospeed : 0;
}

struct uart_errors uart_count_errors(int fd)
{
    struct serial_icounter_struct counts;
    if (ioctl(fd, TIOCGICOUNT, &counts) != 0)
        return (struct uart_errors){0};
    return (struct uart_errors){(uint32_t)counts.overrun + (uint32_t)counts.buf_overrun,
                                (uint32_t)counts.frame};
}
