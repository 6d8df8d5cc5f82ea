#include "probe/base/signals.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Time enough to put the target back and to close a recording. */
#define GRACE_MS 2000

static struct wakeup wakeup = {-1, -1};
static atomic_int caught;
static atomic_bool defers_stops, is_stopping;
static atomic_uint first_caught_ms; /* wraps, since a wider one may need a lock */

static bool is_blocked(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
}

/* One signal is not enough to give up on the output: a pager may be about to show a week's report. */
static void note_signal(int number)
{
    const int saved = errno;
    const unsigned now_ms = (unsigned)(host_now_ns() / NS_PER_MS);
    if (!atomic_exchange(&caught, number)) {
        first_caught_ms = now_ms;
    } else if (now_ms - first_caught_ms >= GRACE_MS &&
               (is_blocked(STDOUT_FILENO) || is_blocked(STDERR_FILENO))) {
        signal(number, SIG_DFL);
        raise(number);
    }
    wakeup_signal(&wakeup);
    errno = saved;
}

bool signals_watch(struct error *error)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP};
    if (!wakeup_open(&wakeup, error))
        return false;
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        struct sigaction before;
        sigaction(watched[i], &action, &before);
        if (watched[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
            sigaction(SIGHUP, &before, NULL);
    }
    /* A closed pipe or a limit on file size is then a write error, and cannot skip the clean-up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

int signals_fd(void)
{
    return wakeup.listen_fd;
}

int signals_caught(void)
{
    return caught;
}

void signals_forget(void)
{
    caught = 0;
    wakeup_clear(&wakeup);
}

void signals_stop(int number)
{
    const int saved = errno;
    struct sigaction ours;
    sigset_t only, before;
    is_stopping = true;
    while (defers_stops)
        host_sleep_ns(NS_PER_MS);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    raise(number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sigaction(number, &ours, NULL);
    is_stopping = false;
    errno = saved;
}

bool signals_defer_stops(void)
{
    static const int stopping[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    defers_stops = true;
    if (is_stopping) {
        defers_stops = false;
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction before;
        if (sigaction(stopping[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(stopping[i], &(struct sigaction){.sa_handler = signals_stop, .sa_flags = SA_RESTART},
                      NULL);
    }
    return true;
}

void signals_allow_stops(void)
{
    defers_stops = false;
}
