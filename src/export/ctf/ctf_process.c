#include "src/export/ctf/ctf_process.h"

#include "probe/base/system.h"
#include "src/export/ctf/ctf_graph.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The sink refuses a folder that exists, so it is sent there by way of one that does not yet. */
#define DETOUR "%s/detour"

enum {
    PATH_SIZE = PATH_MAX + 64,
    /* More than the sink asks for at once, which is eight pages. */
    TRIAL_GROWTH = 1 << 20,
};

enum pipe_end {
    READING,
    WRITING,
};

static _Noreturn void run_child(const struct ctf_schema *schema, const char *folder, int messages_fd,
                                int cause_fd)
{
    const int nowhere = open("/dev/null", O_WRONLY);
    if (nowhere >= 0)
        dup2(nowhere, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    char path[PATH_SIZE];
    snprintf(path, sizeof path, DETOUR "/..", folder);
    struct error error = {0};
    FILE *messages = fdopen(messages_fd, "r");
    if (messages && ctf_graph_run(schema, messages, path, &error))
        _exit(EXIT_SUCCESS);
    dprintf(cause_fd, "%s", error.message);
    _exit(EXIT_FAILURE);
}

static void close_ends(int first, int second)
{
    if (first >= 0)
        close(first);
    if (second >= 0)
        close(second);
}

bool ctf_process_start(struct ctf_process *process, const struct ctf_schema *schema, const char *folder,
                       struct error *error)
{
    int messages[2] = {-1, -1}, cause[2] = {-1, -1};
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the child would leave no status */
    FILE *to = pipe(messages) == 0 && pipe(cause) == 0 ? fdopen(messages[WRITING], "w") : NULL;
    const pid_t id = to ? fork() : -1;
    const int failure = errno;
    if (id == 0) {
        close_ends(messages[WRITING], cause[READING]);
        run_child(schema, folder, messages[READING], cause[WRITING]);
    }
    close_ends(messages[READING], cause[WRITING]);
    *process = (struct ctf_process){to, cause[READING], id, folder, schema->stream_count};
    if (id > 0)
        return true;
    close_ends(to ? -1 : messages[WRITING], cause[READING]);
    if (to)
        fclose(to);
    return error_set(error, "cannot start a process to write the CTF trace: %s.", errno_text(failure).text);
}

/* This and the next return an errno value, or 0. */
static int sync_file(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL ? 0 : errno;
}

/* The library does not say why a write failed, so the like is tried again. */
static int grow_file(int fd)
{
    return system_grow_file(fd, TRIAL_GROWTH);
}

static int for_each_file(const struct ctf_process *process, int (*act)(int fd))
{
    int failure = 0;
    for (size_t i = 0; i <= process->stream_count && !failure; i++) {
        char path[PATH_SIZE];
        if (i < process->stream_count)
            snprintf(path, sizeof path, "%s/" CTF_STREAM_NAME, process->folder, i);
        else
            snprintf(path, sizeof path, "%s/metadata", process->folder);
        const int fd = open(path, O_WRONLY | O_CREAT, 0666);
        failure = fd < 0 ? errno : act(fd);
        close_ends(fd, -1);
    }
    return failure;
}

bool ctf_process_finish(struct ctf_process *process, struct error *error)
{
    char cause[600] = "", detour[PATH_SIZE];
    fclose(process->messages);
    int status = 0;
    pid_t ended;
    do
        ended = waitpid(process->id, &status, 0);
    while (ended < 0 && errno == EINTR);
    const bool has_cause = read(process->cause_fd, cause, sizeof cause - 1) > 0;
    close(process->cause_fd);
    snprintf(detour, sizeof detour, DETOUR, process->folder);
    rmdir(detour);

    const bool whole = ended > 0 && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
    const int failure = for_each_file(process, whole ? sync_file : grow_file);
    if (failure)
        return error_set(error, "cannot write the CTF trace: %s. Make room, or export to another disk.",
                         errno_text(failure).text);
    return whole || error_set(error, "cannot write the CTF trace: %s. Try again, or export to another disk.",
                              has_cause ? cause : "the process that writes it ended early");
}
