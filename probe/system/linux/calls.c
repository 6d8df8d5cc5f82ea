#include "probe/base/system.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT 1024

bool system_pipe(int ends[2])
{
    return pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0;
}

int system_stream_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int system_grow_file(int fd, off_t size)
{
    return posix_fallocate(fd, lseek(fd, 0, SEEK_END), size);
}

struct timespec system_change_time(const struct stat *file)
{
    return file->st_ctim;
}

char **system_environment(void)
{
    return environ;
}

void system_describe_error(int number, char *text, size_t size)
{
    /* strerror_r() comes in two incompatible forms; strerror_l() in one. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) {
        snprintf(text, size, "%s", strerror_l(number, plain));
        freelocale(plain);
    }
}

/* It leads to the running program even after a rebuild has replaced the file. */
const char *system_own_program(void)
{
    return "/proc/self/exe";
}

void system_close_from(int first)
{
    for (int fd = first; fd < DESCRIPTOR_LIMIT; fd++)
        syscall(SYS_close, fd);
}

/* RLIMIT_CORE does not hold where dumps go to a program. */
void system_forbid_core_dump(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
