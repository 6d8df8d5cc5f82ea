#include "ui/crash_restore.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT, SIGTRAP,
                                    SIGSYS,  SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};

/* Everything is prepared, since the handler may call nothing of curses. */
static struct {
    struct termios modes;
    char reset[256];
    struct sigaction previous[COUNT_OF(fatal_signals)];
} crash_restore;

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* In the background the terminal is the shell's, and was put back already. */
    const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground < 0 || foreground == getpgrp()) {
        const ssize_t written = write(STDOUT_FILENO, crash_restore.reset, strlen(crash_restore.reset));
        (void)written;
        tcsetattr(STDOUT_FILENO, TCSANOW, &crash_restore.modes);
    }
    crash_restore_disarm();

    /* A bad access comes again on return, with its address intact for a core dump or a sanitizer. */
    if (info->si_code <= 0 || number != SIGSEGV)
        raise(number);
}

void crash_restore_arm(const struct termios *modes, const char *reset)
{
    crash_restore.modes = *modes;
    text_copy(crash_restore.reset, sizeof crash_restore.reset, reset);

    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &crash_restore.previous[i]);
        if (crash_restore.previous[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

void crash_restore_disarm(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &crash_restore.previous[i], NULL);
}
