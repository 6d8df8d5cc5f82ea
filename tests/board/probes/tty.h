/* A probe's serial port: a pseudo-terminal, which the link $UMOCKDEV_DIR/ttyN leads to, N being its port on
 * the hub. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_TTY_H
#define ITMTOP_TESTS_BOARD_PROBES_TTY_H

#include "tests/board/probes/probe.h"

struct tty {
    int device; /* the probe's end, which never blocks */
    int port;   /* the clients' end, kept open so that their modes can be seen */
};

/* It aborts if there is no pseudo-terminal to be had. */
void tty_open(struct tty *tty, const struct probe *probe);
void tty_close(const struct tty *tty, const struct probe *probe);

#endif
