#include "probe/sources/uart.h"

#include "probe/base/memory.h"

/* The kernel's termios, which cannot share a file with the C library's. */
#include <asm/termbits.h>
#include <linux/serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

struct uart_modes {
    struct termios2 termios;
};

struct uart_modes *uart_make_raw(int fd, uint32_t baud)
{
    struct uart_modes before;
    if (ioctl(fd, TCGETS2, &before.termios) != 0)
        return NULL;
    const struct termios2 raw = {
        /* An SWO pin that is not yet set up may sit low, which is a break and no byte. */
        .c_iflag = IGNBRK,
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
    return (struct uart_identity){read_id(status.st_rdev, "idVendor"), read_id(status.st_rdev, "idProduct")};
}

uint32_t uart_baud(int fd)
{
    struct termios2 now;
    return ioctl(fd, TCGETS2, &now) == 0 ? now.c_ospeed : 0;
}

bool uart_overruns(int fd, uint32_t *count)
{
    struct serial_icounter_struct counts;
    if (ioctl(fd, TIOCGICOUNT, &counts) != 0)
        return false;
    *count = (uint32_t)counts.overrun + (uint32_t)counts.buf_overrun;
    return true;
}
