#include "probe/base/atomic_file.h"

#include "probe/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct draft {
    int fd;
    char made[PATH_MAX + 8]; /* the file that we made, until it is kept */
    char replaced[PATH_MAX]; /* the one whose name it will then take, if any */
};

static int open_new(struct draft *draft, const char *path)
{
    snprintf(draft->made, sizeof draft->made, "%s", path);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int open_replacement(struct draft *draft, const char *path, const struct stat *old)
{
    if (access(path, W_OK) != 0 || !realpath(path, draft->replaced))
        return -1;
    snprintf(draft->made, sizeof draft->made, "%s.XXXXXX", draft->replaced);
    const int fd = mkstemp(draft->made);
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

struct draft *draft_open(const char *path, bool force, struct error *error)
{
    struct draft *draft = must_calloc(1, sizeof *draft);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && (S_ISDIR(old.st_mode) || S_ISBLK(old.st_mode))) {
        draft->fd = -1;
        errno = S_ISDIR(old.st_mode) ? EISDIR : EPERM;
    } else if (exists && force) {
        draft->fd = S_ISREG(old.st_mode) ? open_replacement(draft, path, &old) : open_special(path);
    } else {
        draft->fd = open_new(draft, path);
    }
    if (draft->fd >= 0)
        return draft;
    explain(path, errno, error);
    free(draft);
    return NULL;
}

int draft_write(struct draft *draft, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(draft->fd, bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? errno : ENOSPC;
    }
    return 0;
}

int draft_keep(struct draft *draft)
{
    if (draft->made[0] && draft->replaced[0] && rename(draft->made, draft->replaced) != 0)
        return errno;
    draft->made[0] = '\0';
    return 0;
}

int draft_close(struct draft *draft)
{
    int failure = 0;
    if (draft->made[0])
        unlink(draft->made);
    else if (fsync(draft->fd) != 0 && errno != EINVAL && errno != EROFS) /* those two: it is no disk */
        failure = errno;
    if (close(draft->fd) != 0 && !failure)
        failure = errno;
    free(draft);
    return failure;
}
