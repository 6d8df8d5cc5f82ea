/* The host's clock, threads and wake-ups. */
#ifndef ITMTOP_PROBE_BASE_HOST_H
#define ITMTOP_PROBE_BASE_HOST_H

#include "probe/base/error.h"

#include <pthread.h>
#include <stdint.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* CLOCK_MONOTONIC. */
uint64_t host_now_ns(void);
void host_sleep_ns(uint64_t duration);

/* Stops malloc from returning memory to the kernel, which would clear megabytes again in each window. */
void host_keep_freed_memory(void);

/* Gives the thread a stack for signal handlers, in case its own overflows. False if it has one already. */
#define SIGNAL_STACK_SIZE ((size_t)64 * 1024)
bool host_use_signal_stack(void *stack);

/* The new thread has a signal stack, and blocks asynchronous signals so that they reach the main thread. */
bool host_start_thread(pthread_t *thread, void *(*run)(void *), void *argument, struct error *error);

/* Wakes a thread that sleeps in poll(). wakeup_signal() never blocks, and is safe in a signal handler. */
struct wakeup {
    int listen_fd; /* readable from wakeup_signal() until wakeup_clear() */
    int signal_fd;
};

bool wakeup_open(struct wakeup *wakeup, struct error *error);
void wakeup_close(const struct wakeup *wakeup);
void wakeup_signal(const struct wakeup *wakeup);
void wakeup_clear(const struct wakeup *wakeup);
/* Returns whether the wake-up was signalled, and clears it. A negative timeout waits for ever. */
bool wakeup_wait(const struct wakeup *wakeup, int timeout_ms);

#endif
