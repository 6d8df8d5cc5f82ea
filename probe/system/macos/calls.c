#include "probe/base/system.h"

#include <crt_externs.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT 1024

static char program[PATH_MAX];

/* Before main(), since a signal handler may not ask the loader. */
__attribute__((constructor)) static void find_own_program(void)
{
    _NSGetExecutablePath(program, &(uint32_t){sizeof program});
}

static int with_flags(int fd)
{
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    return fd;
}

bool system_pipe(int ends[2])
{
    return pipe(ends) == 0 && with_flags(ends[0]) >= 0 && with_flags(ends[1]) >= 0;
}

int system_stream_socket(int family)
{
    return with_flags(socket(family, SOCK_STREAM, 0));
}

int system_grow_file(int fd, off_t size)
{
    fstore_t store = {.fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = size};
    return fcntl(fd, F_PREALLOCATE, &store) == 0 ? 0 : errno;
}

struct timespec system_change_time(const struct stat *file)
{
    return file->st_ctimespec;
}

char **system_environment(void)
{
    return *_NSGetEnviron();
}

void system_describe_error(int number, char *text, size_t size)
{
    strerror_r(number, text, size);
}

const char *system_own_program(void)
{
    return program;
}

void system_close_from(int first)
{
    for (int fd = first; fd < DESCRIPTOR_LIMIT; fd++)
        close(fd);
}

void system_forbid_core_dump(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}
