#include "probe/os/process.h"

#include "probe/base/memory.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TCP_ESTABLISHED = 0x01,
    TCP_LISTEN = 0x0a,
    LISTENER_LIMIT = 1024,
};

struct listeners {
    struct listener {
        char link[32]; /* as a descriptor's in /proc */
        struct listening_port port;
    } all[LISTENER_LIMIT];
    size_t count;
};

/* A line has a number, the local and the remote ADDRESS:PORT, a state, five other fields, and an inode. */
static void read_sockets(const char *path, struct listeners *listeners)
{
    FILE *file = fopen(path, "re");
    char line[256], port[8], state[8], inode[21];
    while (file && fgets(line, sizeof line, file)) {
        if (sscanf(line, "%*s %*[0-9A-F]:%7s %*s %7s %*s %*s %*s %*s %*s %20s", port, state, inode) != 3)
            continue;
        const uint16_t number = (uint16_t)strtoul(port, NULL, 16);
        const unsigned long kind = strtoul(state, NULL, 16);
        if (kind == TCP_LISTEN && listeners->count < LISTENER_LIMIT) {
            struct listener *listener = &listeners->all[listeners->count++];
            snprintf(listener->link, sizeof listener->link, "socket:[%s]", inode);
            listener->port.number = number;
        }
        /* The kernel lists the listeners first. */
        for (size_t i = 0; kind == TCP_ESTABLISHED && i < listeners->count; i++)
            listeners->all[i].port.has_client |= listeners->all[i].port.number == number;
    }
    if (file)
        fclose(file);
}

static struct listeners *find_listeners(void)
{
    struct listeners *listeners = must_calloc(1, sizeof *listeners);
    read_sockets("/proc/net/tcp", listeners);
    read_sockets("/proc/net/tcp6", listeners);
    return listeners;
}

static bool link_ends_with(const char *path, const char *end)
{
    char target[PATH_MAX];
    const ssize_t length = readlink(path, target, sizeof target);
    return length >= (ssize_t)strlen(end) && memcmp(target + length - strlen(end), end, strlen(end)) == 0;
}

/* A container may have another device by the same name, so `device` must be the same file. */
static long find_owner(const char *link, const struct stat *device)
{
    glob_t paths = {0};
    long found = 0;
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
        const long id = strtol(paths.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        struct stat file;
        if (id != getpid() && link_ends_with(paths.gl_pathv[i], link) &&
            (!device || (stat(paths.gl_pathv[i], &file) == 0 && file.st_dev == device->st_dev &&
                         file.st_ino == device->st_ino)))
            found = id;
    }
    globfree(&paths);
    return found;
}

/* Zeros and line ends become spaces. Returns the length. */
static size_t read_words(long id, const char *name, char *text, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", id, name);
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(text, 1, capacity - 1, file) : 0;
    for (size_t i = 0; i < size; i++)
        if (!text[i] || text[i] == '\n')
            text[i] = ' ';
    if (file)
        fclose(file);
    return size;
}

static bool describe(long id, const struct listeners *listeners, struct process *process)
{
    *process = (struct process){.id = id, .command = " "};
    const size_t length = id ? read_words(id, "comm", process->name, sizeof process->name) : 0;
    if (!length)
        return false;
    process->name[length - 1] = '\0';
    read_words(id, "cmdline", process->command + 1, sizeof process->command - 1);
    char pattern[64];
    glob_t paths = {0};
    snprintf(pattern, sizeof pattern, "/proc/%ld/fd/*", id);
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        for (size_t k = 0; k < listeners->count && process->port_count < PROCESS_PORT_LIMIT; k++)
            if (link_ends_with(paths.gl_pathv[i], listeners->all[k].link))
                process->ports[process->port_count++] = listeners->all[k].port;
    globfree(&paths);
    return true;
}

bool process_holding(const char *device, struct process *process)
{
    struct stat file;
    const long id = stat(device, &file) == 0 ? find_owner(device, &file) : 0;
    struct listeners *listeners = id ? find_listeners() : NULL;
    const bool found = listeners && describe(id, listeners, process);
    free(listeners);
    return found;
}

bool process_listening_on(uint16_t port, struct process *process)
{
    struct listeners *listeners = find_listeners();
    long id = 0;
    for (size_t i = 0; i < listeners->count && !id; i++)
        if (listeners->all[i].port.number == port)
            id = find_owner(listeners->all[i].link, NULL);
    const bool found = describe(id, listeners, process);
    free(listeners);
    return found;
}
