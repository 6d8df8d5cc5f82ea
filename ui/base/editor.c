#include "ui/base/editor.h"

#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "probe/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *choose_editor(void)
{
    static const char *const variables[] = {"VISUAL", "EDITOR"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && value[strspn(value, " \t\n")])
            return value;
    }
    return "vi";
}

static char *join(const char *first, const char *second, const char *third)
{
    const size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = must_calloc(size, 1);
    snprintf(text, size, "%s%s%s", first, second, third);
    return text;
}

/* The variable may hold options, so a shell reads it. The path is only ever that shell's argument. */
static int spawn(pid_t *child, const char *editor, struct edit edit, int keyboard)
{
    char shell[] = "sh", option[] = "-c", line[16];
    snprintf(line, sizeof line, "+%" PRIu32, edit.line);
    char *script = join("exec ", editor, " \"$@\"");
    char *path = join(edit.path[0] == '/' ? "" : "./", edit.path, "");
    char *const arguments[] = {shell, option, script, shell, line, path, NULL};

    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGINT);
    sigaddset(&defaults, SIGQUIT);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, keyboard, STDIN_FILENO);
    const int failure = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, system_environment());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(script);
    free(path);
    return failure;
}

bool editor_run(struct edit edit, int keyboard)
{
    /* Ctrl-C and Ctrl-\ are for the editor alone, while Ctrl-Z has to stop both for the shell to notice. */
    static const int keyed[] = {SIGINT, SIGQUIT, SIGTSTP};
    struct sigaction ours[COUNT_OF(keyed)];
    for (size_t i = 0; i < COUNT_OF(keyed); i++) {
        sigaction(keyed[i], NULL, &ours[i]);
        if (ours[i].sa_handler != SIG_IGN)
            sigaction(keyed[i],
                      &(struct sigaction){.sa_handler = keyed[i] == SIGTSTP ? signals_stop : SIG_IGN}, NULL);
    }
    const char *editor = choose_editor();
    pid_t child;
    int status = 0;
    const int failure = spawn(&child, editor, edit, keyboard);
    while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < COUNT_OF(keyed); i++)
        sigaction(keyed[i], &ours[i], NULL);

    if (failure)
        return error_set(edit.failure, "Cannot start /bin/sh for the editor: %s.", errno_text(failure).text);
    if (WIFSIGNALED(status))
        return error_set(edit.failure, "The editor \"%s\" was ended by signal %d.", editor, WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(
               edit.failure,
               "The editor \"%s\" failed with status %d. Set VISUAL or EDITOR to one that takes +LINE FILE.",
               editor, WEXITSTATUS(status));
}
