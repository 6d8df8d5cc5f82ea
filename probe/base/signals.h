/*
 * SIGINT, SIGTERM and SIGHUP ask for an orderly end, so that the terminal and the target are put back. If the
 * output is blocked, a second signal 2 s or more after the first ends the program at once.
 */
#ifndef ITMTOP_PROBE_BASE_SIGNALS_H
#define ITMTOP_PROBE_BASE_SIGNALS_H

#include "probe/base/error.h"

/* The signals that end the program at once; their handlers restore the target and the terminal. */
#define FATAL_SIGNALS                                                                                        \
    SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2

bool signals_watch(struct error *error);
/* A descriptor that is readable from the first such signal on. */
int signals_fd(void);
/* The signal that came, or 0. */
int signals_caught(void);
/* Forgets the signal, for a command that has more to do after the capture that the signal ended. */
void signals_forget(void);

/*
 * For one thread, around work in which the program must not be stopped, as by Ctrl-Z. The first returns
 * false, and needs no second, if the program is about to stop.
 */
bool signals_defer_stops(void);
void signals_allow_stops(void);
/* Stops the program as that signal would, once that is allowed. It may serve as a handler. */
void signals_stop(int number);

#endif
