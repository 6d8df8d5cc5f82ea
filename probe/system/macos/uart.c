#include "probe/os/serial_port.h"

#include "probe/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

/* As in IOKit/serial/ioss.h. tcsetattr() takes only the standard rates. */
#define IOSSIOSPEED _IOW('T', 2, speed_t)

struct uart_modes {
    struct termios termios;
};

struct uart_modes *uart_make_raw(int fd, uint32_t baud, bool checked)
{
    struct uart_modes before;
    if (tcgetattr(fd, &before.termios) != 0)
        return NULL;
    const struct termios raw = {
        .c_iflag = IGNBRK | (checked ? INPCK : 0),
        .c_cflag = CS8 | CREAD | CLOCAL | (before.termios.c_cflag & HUPCL),
        .c_cc[VMIN] = 1,
        .c_ispeed = B9600,
        .c_ospeed = B9600,
    };
    if (tcsetattr(fd, TCSANOW, &raw) == 0 && ioctl(fd, IOSSIOSPEED, &(speed_t){baud}) == 0)
        return must_copy(&before, 1, sizeof before);
    const int failure = errno;
    tcsetattr(fd, TCSANOW, &before.termios);
    errno = failure;
    return NULL;
}

void uart_restore(int fd, struct uart_modes *modes)
{
    tcsetattr(fd, TCSANOW, &modes->termios);
    free(modes);
}

uint32_t uart_baud(int fd)
{
    struct termios now;
    return tcgetattr(fd, &now) == 0 ? (uint32_t)cfgetospeed(&now) : 0;
}
