#include "probe/base/host.h"

#include "probe/base/memory.h"
#include "probe/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

uint64_t host_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void host_sleep_ns(uint64_t duration)
{
    struct timespec left = {(time_t)(duration / NS_PER_SECOND), (long)(duration % NS_PER_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

bool host_use_signal_stack(void *stack)
{
    stack_t before;
    return sigaltstack(NULL, &before) == 0 && before.ss_flags & SS_DISABLE &&
           sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE}, NULL) == 0;
}

struct thread_start {
    void *(*run)(void *);
    void *argument;
    char signal_stack[SIGNAL_STACK_SIZE];
};

static void *run_thread(void *argument)
{
    struct thread_start *start = argument;
    const bool has_stack = host_use_signal_stack(start->signal_stack);
    void *result = start->run(start->argument);
    if (has_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(start);
    return result;
}

bool host_start_thread(pthread_t *thread, void *(*run)(void *), void *argument, struct error *error)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
    struct thread_start *start = must_calloc(1, sizeof *start);
    start->run = run;
    start->argument = argument;
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int failure = pthread_create(thread, NULL, run_thread, start);
    if (failure)
        free(start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure == 0 || error_set(error, "cannot start a thread: %s", errno_text(failure).text);
}

bool wakeup_open(struct wakeup *wakeup, struct error *error)
{
    int ends[2];
    if (!system_pipe(ends))
        return error_set(error, "cannot make a pipe: %s", errno_text(errno).text);
    *wakeup = (struct wakeup){.listen_fd = ends[0], .signal_fd = ends[1]};
    return true;
}

void wakeup_close(const struct wakeup *wakeup)
{
    close(wakeup->listen_fd);
    close(wakeup->signal_fd);
}

void wakeup_signal(const struct wakeup *wakeup)
{
    const int saved = errno;
    /* If the pipe is full, a wake-up is pending already. */
    const ssize_t written = write(wakeup->signal_fd, "", 1);
    (void)written;
    errno = saved;
}

void wakeup_clear(const struct wakeup *wakeup)
{
    char bytes[64];
    while (read(wakeup->listen_fd, bytes, sizeof bytes) == (ssize_t)sizeof bytes)
        continue;
}

bool wakeup_wait(const struct wakeup *wakeup, int timeout_ms)
{
    struct pollfd watched = {.fd = wakeup->listen_fd, .events = POLLIN};
    if (poll(&watched, 1, timeout_ms) <= 0)
        return false;
    wakeup_clear(wakeup);
    return true;
}

void host_keep_freed_memory(void)
{
#ifdef __GLIBC__
    // NOLINTBEGIN(concurrency-mt-unsafe): it is called before there are threads
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    // NOLINTEND(concurrency-mt-unsafe)
#endif
}
