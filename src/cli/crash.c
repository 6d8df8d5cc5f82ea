#include "src/cli/crash.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "probe/base/system.h"
#include "probe/drivers/adapters.h"
#include "probe/sources/leftovers.h"
#include "src/cli/messages.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define CLEAN_UP_WORD CLEAN_UP_PREFIX "signal"
#define GUARD_WORD CLEAN_UP_PREFIX "process"
#define GUARD_LOOK_NS (10 * NS_PER_MS)
#define RELEASE_NS NS_PER_SECOND /* for the probe to become free */
#define DESCRIPTOR_LIMIT 1024

/* fork() takes the allocator's locks, which the thread that crashed may hold. */
#if defined __GLIBC__ && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
#define fork_in_handler _Fork
#else
#define fork_in_handler fork
#endif

static const int fatal_signals[] = {FATAL_SIGNALS};

static struct {
    pid_t pid; /* of itmtop itself, since a forked child has nothing to undo */
    atomic_flag is_ending;
    atomic_bool exit_is_allowed, library_exits;
    struct sigaction previous[NSIG];
    char stack[SIGNAL_STACK_SIZE];
} crash = {.is_ending = ATOMIC_FLAG_INIT};

/* Returns only if it fails. */
static void exec_itmtop(const char *word, const char *number, const char *journal)
{
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTOR_LIMIT; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    execl(system_own_program(), "itmtop", word, number, journal, (char *)NULL);
}

/* A `number` of 0 stands for an exit with a failure. */
static void exec_clean_up(const char *journal, int number)
{
    const char digits[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\0'};
    exec_itmtop(CLEAN_UP_WORD, digits, journal);
}

/* It has a session of its own, to outlive a kill of the whole job, and holds no pipe or terminal open. */
static void start_guard(const char *journal)
{
    char parent[24];
    snprintf(parent, sizeof parent, "%jd", (intmax_t)getpid());
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    if (fork() == 0) {
        setsid();
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(null, fd);
        exec_itmtop(GUARD_WORD, parent, journal);
        _Exit(STATUS_FAILURE);
    }
    close(null);
}

static _Noreturn void end_in_failure(const char *journal)
{
    static const char message[] =
        "itmtop: out of memory. Close other programs, or raise the limit of `ulimit -v`.\n";
    const ssize_t written = memory_ran_out() ? write(STDERR_FILENO, message, sizeof message - 1) : 0;
    (void)written;
    if (journal)
        exec_clean_up(journal, 0);
    _Exit(STATUS_FAILURE);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool is_ours = getpid() == crash.pid;
    const char *journal = is_ours ? journal_file_in_use() : NULL;
    while (is_ours && atomic_flag_test_and_set(&crash.is_ending))
        pause(); /* another thread has crashed too, and ends the process */
    if (number == SIGABRT && (memory_ran_out() || crash.library_exits))
        end_in_failure(journal);
    if (journal && fork_in_handler() != 0)
        exec_clean_up(journal, number);
    /* This frees the probe. A preloaded close() may wait for a lock that a thread of the parent held. */
    if (journal)
        system_close_from(STDERR_FILENO + 1);

    /* A bad access comes again on return, with its address intact for a core dump or a sanitizer. */
    sigaction(number, &crash.previous[number], NULL);
    if (info->si_code <= 0 || number != SIGSEGV)
        kill(getpid(), number);
}

static void on_library_exit(void)
{
    if (crash.exit_is_allowed || getpid() != crash.pid)
        return;
    crash.library_exits = true;
    abort();
}

void crash_install_handlers(void)
{
    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    crash.pid = getpid();
    host_use_signal_stack(crash.stack);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction *previous = &crash.previous[fatal_signals[i]];
        sigaction(fatal_signals[i], NULL, previous);
        /* A shell has its background jobs ignore SIGQUIT just as SIGINT, which is heeded too. */
        if (previous->sa_handler == SIG_IGN && fatal_signals[i] == SIGQUIT)
            previous->sa_handler = SIG_DFL;
        if (previous->sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
    atexit(on_library_exit);
    journal_file_set_guard(start_guard);
}

void crash_allow_exit(void)
{
    crash.exit_is_allowed = true;
}

static bool undo(const struct left_journal *left)
{
    const struct journal_owner *owner = &left->owner;
    const struct reader_options options = {
        .target = {
            .has_ap = true, .ap = owner->ap, .has_core = true, .core = owner->core, .swd_hz = owner->swd_hz}};
    const uint64_t deadline = host_now_ns() + RELEASE_NS;
    struct adapter_search search;
    struct error why;
    struct adapter *adapter;
    while (!(adapter = adapters_open(owner->input, &options, &search, &why))) {
        if (host_now_ns() >= deadline)
            return false;
        host_sleep_ns(10 * NS_PER_MS);
    }
    struct device device = DEVICE_UNKNOWN;
    struct target target;
    target_init(&target, &device, adapter, &options.target);
    const bool undone = target_connect(&target) && target_identify(&target) && leftovers_undo(&target, left);
    if (adapter->swo.highest_baud)
        adapter->capture->stop(adapter, &why);
    adapter_close(adapter);
    return undone;
}

/* The file's lock is free once itmtop has ended or crashed. After a crash it goes on, to clean up by itself.
 */
static void guard(pid_t parent, const char *journal)
{
    struct left_journal left;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    const int fd = open(journal, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    flock(fd, LOCK_SH);
    while (getppid() == parent && access(journal, F_OK) == 0)
        host_sleep_ns(GUARD_LOOK_NS);
    /* With the lock, a new itmtop that shares a server leaves the undoing to this one. */
    flock(fd, LOCK_EX);
    if (journal_file_read(journal, &left))
        undo(&left);
    close(fd);
}

/* Every signal is still blocked, as it was in the handler. */
bool crash_clean_up(int argc, char **argv)
{
    struct left_journal left;
    if (argc == 4 && strcmp(argv[1], GUARD_WORD) == 0) {
        guard((pid_t)strtol(argv[2], NULL, 10), argv[3]);
        return true;
    }
    if (argc != 4 || strcmp(argv[1], CLEAN_UP_WORD) != 0)
        return false;
    if (journal_file_read(argv[3], &left) && !undo(&left))
        tell_user(
            "The target could not be reached to undo the set-up. The next run through this probe undoes it.");
    const int number = (int)strtol(argv[2], NULL, 10);
    sigset_t only;
    sigemptyset(&only);
    if (number && sigaddset(&only, number) == 0) {
        system_forbid_core_dump(); /* one would overwrite the child's, which shows the crash */
        signal(number, SIG_DFL);
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
        raise(number);
    }
    return true;
}
