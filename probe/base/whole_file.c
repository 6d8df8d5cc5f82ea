#include "probe/base/whole_file.h"

#include "probe/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kind is checked first because merely opening a serial port can reset a board. */
static int open_regular(const char *path, int *fd, uint64_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    *size = (uint64_t)status.st_size;
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return *fd < 0 ? errno : 0;
}

static int read_up_to(int fd, uint8_t *bytes, size_t size, size_t *done)
{
    for (*done = 0; *done < size;) {
        const ssize_t count = read(fd, bytes + *done, size - *done);
        if (count == 0)
            break;
        if (count > 0)
            *done += (size_t)count;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int whole_file_read(const char *path, size_t limit, struct whole_file *file)
{
    *file = (struct whole_file){0};
    int fd = -1;
    uint64_t size = 0;
    int failure = open_regular(path, &fd, &size);
    if (failure)
        return failure;
    if (size > limit) {
        close(fd);
        return EFBIG;
    }
    uint8_t *bytes = must_calloc((size_t)size + 1, 1);
    size_t done;
    failure = read_up_to(fd, bytes, (size_t)size, &done);
    close(fd);
    if (failure)
        free(bytes);
    else
        *file = (struct whole_file){bytes, done};
    return failure;
}

struct whole_file whole_file_copy(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = must_calloc(size + 1, 1);
    return (struct whole_file){size ? memcpy(copy, bytes, size) : copy, size};
}

size_t whole_file_peek(const char *path, uint8_t *bytes, size_t size)
{
    int fd = -1;
    uint64_t file_size;
    if (open_regular(path, &fd, &file_size) != 0)
        return 0;
    size_t done;
    read_up_to(fd, bytes, size, &done);
    close(fd);
    return done;
}
