#include "src/util/signals.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <signal.h>

static struct bell bell = {-1, -1};
static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
    bell_ring(&bell);
}

bool signals_watch(struct error *error)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP};
    if (!bell_open(&bell, error))
        return false;
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        struct sigaction before;
        sigaction(watched[i], &action, &before);
        if (watched[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
            sigaction(SIGHUP, &before, NULL);
    }
    /* A closed pipe is then an error like any other, and cannot skip the clean-up. So is a file's limit. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

int signals_fd(void)
{
    return bell.listen_fd;
}

int signals_caught(void)
{
    return caught;
}

void signals_forget(void)
{
    caught = 0;
    bell_clear(&bell);
}
