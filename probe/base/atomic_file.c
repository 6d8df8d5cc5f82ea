#include "probe/base/atomic_file.h"

#include "probe/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct atomic_file {
    int fd;
    char made[PATH_MAX + 8]; /* the file that we made, until it is kept */
    char replaced[PATH_MAX]; /* the one whose name it will then take, if any */
};

static int open_new(struct atomic_file *pending, const char *path)
{
    snprintf(pending->made, sizeof pending->made, "%s", path);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int open_replacement(struct atomic_file *pending, const char *path, const struct stat *old)
{
    if (access(path, W_OK) != 0 || !realpath(path, pending->replaced))
        return -1;
    snprintf(pending->made, sizeof pending->made, "%s.XXXXXX", pending->replaced);
    const int fd = mkstemp(pending->made);
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fchmod(fd, old->st_mode & 0666);
    }
    return fd;
}

/* Opening must not wait for a FIFO's reader, though writing may. */
static int open_special(const char *path)
{
    const int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

static void explain(const char *path, int number, struct error *error)
{
    if (number == EEXIST)
        error_set(error, "%.700s exists already. Choose another name, or give --force to replace it.", path);
    else
        error_set(error, "cannot write %.700s: %s. %s", path, errno_text(number).text,
                  number == ENXIO ? "Start the program that reads it first."
                                  : "Name a file in a folder that you may write to.");
}

struct atomic_file *atomic_file_open(const char *path, bool force, struct error *error)
{
    struct atomic_file *pending = must_calloc(1, sizeof *pending);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && (S_ISDIR(old.st_mode) || S_ISBLK(old.st_mode))) {
        pending->fd = -1;
        errno = S_ISDIR(old.st_mode) ? EISDIR : EPERM;
    } else if (exists && force) {
        pending->fd = S_ISREG(old.st_mode) ? open_replacement(pending, path, &old) : open_special(path);
    } else {
        pending->fd = open_new(pending, path);
    }
    if (pending->fd >= 0)
        return pending;
    explain(path, errno, error);
    free(pending);
    return NULL;
}

int atomic_file_write(struct atomic_file *pending, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(pending->fd, bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? errno : ENOSPC;
    }
    return 0;
}

int atomic_file_commit(struct atomic_file *pending)
{
    if (pending->made[0] && pending->replaced[0] && rename(pending->made, pending->replaced) != 0)
        return errno;
    pending->made[0] = '\0';
    return 0;
}

int atomic_file_close(struct atomic_file *pending)
{
    int failure = 0;
    if (pending->made[0])
        unlink(pending->made);
    else if (fsync(pending->fd) != 0 && errno != EINVAL && errno != EROFS) /* those two: it is no disk */
        failure = errno;
    if (close(pending->fd) != 0 && !failure)
        failure = errno;
    free(pending);
    return failure;
}
