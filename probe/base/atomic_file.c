#include "probe/base/atomic_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PENDING_NAME "%s.part-XXXXXX"

static bool refuse(const char *path, int number, const char *cure, struct error *error)
{
    if (number == EEXIST)
        return error_set(error, "%.700s exists already. Choose another name, or give --force to replace it.",
                         path);
    return error_set(error, "cannot write %.700s: %s. %s", path, errno_text(number ? number : EIO).text,
                     cure);
}

static bool explain(const char *path, int number, struct error *error)
{
    if (number == EPIPE) {
        *error = (struct error){.kind = ERROR_CLOSED_PIPE};
        return false;
    }
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return refuse(path, number,
                  full ? "Make room, or export to another disk." : "Name a place that you may write to.",
                  error);
}

struct contents {
    size_t files;
    bool has_metadata, has_other_kinds;
};

/* Lists a folder, and with `erase` removes it and its files. A CTF trace has only "metadata" and "core*". */
static struct contents scan_folder(const char *folder, bool erase)
{
    struct contents contents = {0};
    DIR *listing = opendir(folder);
    contents.has_other_kinds = !listing;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the listing is this thread's alone
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        contents.files++;
        contents.has_metadata |= strcmp(entry->d_name, "metadata") == 0;
        contents.has_other_kinds |=
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) ||
            (strcmp(entry->d_name, "metadata") != 0 && strncmp(entry->d_name, "core", 4) != 0);
        if (erase)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    if (erase)
        rmdir(folder);
    return contents;
}

/* An empty file or folder, as mktemp makes them, is nothing to lose. */
static bool may_replace(const struct atomic_file *output, bool folder, struct error *error)
{
    struct stat old;
    const char *path = output->path;
    if (lstat(path, &old) != 0)
        return true;
    if (folder != S_ISDIR(old.st_mode))
        return explain(path, folder ? ENOTDIR : EISDIR, error);
    const struct contents contents =
        folder ? scan_folder(path, false) : (struct contents){.files = old.st_size > 0};
    if (folder && (contents.has_other_kinds || (contents.files && !contents.has_metadata)))
        return error_set(error,
                         "%.700s holds other things than an export, and is left as it is. Name a new folder.",
                         path);
    return !contents.files || output->force || explain(path, EEXIST, error);
}

/* mkstemp() and mkdtemp() keep what they make private. */
static mode_t usual_mode(mode_t most)
{
    const mode_t mask = umask(0);
    umask(mask);
    return most & ~mask;
}

/* Takes the descriptor over, and passes on the failure of whatever made it. */
static FILE *open_stream(int fd, const char *mode)
{
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

static FILE *open_pending(struct atomic_file *output, mode_t mode)
{
    snprintf(output->pending, sizeof output->pending, PENDING_NAME, output->path);
    const int fd = mkostemp(output->pending, O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, mode);
    return open_stream(fd, "w");
}

static bool make_pending_folder(struct atomic_file *output)
{
    snprintf(output->pending, sizeof output->pending, PENDING_NAME, output->path);
    if (!mkdtemp(output->pending))
        return false;
    chmod(output->pending, usual_mode(0777));
    return true;
}

bool atomic_file_open(struct atomic_file *output, const char *path, bool folder, bool force,
                      struct error *error)
{
    struct stat old;
    *output = (struct atomic_file){.force = force};
    if (strlen(path) >= sizeof output->path)
        return explain(path, ENAMETOOLONG, error);
    size_t length = (size_t)snprintf(output->path, sizeof output->path, "%s", path);
    while (folder && length > 1 && path[length - 1] == '/')
        output->path[--length] = '\0';
    const bool to_standard_output = strcmp(path, "-") == 0, exists = stat(path, &old) == 0;
    if (to_standard_output && folder)
        return error_usage(error, "this format is a folder of files, so -o must name one.");
    if (to_standard_output || (!folder && exists && (S_ISFIFO(old.st_mode) || S_ISCHR(old.st_mode)))) {
        output->file = to_standard_output ? stdout : fopen(path, "w");
        return output->file || explain(path, errno, error);
    }
    /* What a link leads to is replaced, not the link. */
    if (exists && !realpath(path, output->path))
        return explain(path, errno, error);
    if (exists && S_ISBLK(old.st_mode))
        return explain(path, EPERM, error);
    if (!may_replace(output, folder, error))
        return false;
    output->file = folder ? NULL : open_pending(output, usual_mode(0666));
    return output->file || (folder && make_pending_folder(output)) || explain(path, errno, error);
}

/* Returns an errno value, or 0. */
static int close_file(struct atomic_file *output, bool sync)
{
    FILE *file = output->file;
    output->file = NULL;
    bool fine = fflush(file) == 0 && !ferror(file);
    int failure = fine ? 0 : errno ? errno : EIO;
    if (fine && sync && fsync(fileno(file)) != 0 && errno != EINVAL && errno != EROFS) /* those: not a disk */
        failure = errno;
    fine = file == stdout || fclose(file) == 0;
    return failure || fine ? failure : errno;
}

void atomic_file_discard(struct atomic_file *output)
{
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->pending[0] && unlink(output->pending) != 0)
        scan_folder(output->pending, true);
    *output = (struct atomic_file){0};
}

bool atomic_file_commit(struct atomic_file *output, struct error *error)
{
    const bool folder = !output->file;
    const int failure = folder ? 0 : close_file(output, output->pending[0]);
    bool kept = !failure || explain(output->path, failure, error);
    if (kept && output->pending[0]) {
        kept = may_replace(output, folder, error); /* it may have appeared meanwhile */
        if (kept && folder)
            scan_folder(output->path, true);
        kept = kept && (rename(output->pending, output->path) == 0 || explain(output->path, errno, error));
    }
    if (!kept)
        atomic_file_discard(output);
    return kept;
}

FILE *atomic_file_scratch(const struct atomic_file *output, struct error *error)
{
    char name[sizeof output->pending];
    const char *folder = getenv("TMPDIR"); // NOLINT(concurrency-mt-unsafe): nothing sets the environment
    if (output->pending[0])
        snprintf(name, sizeof name, PENDING_NAME, output->path);
    else
        snprintf(name, sizeof name, "%.4000s/itmtop-XXXXXX", folder && *folder ? folder : "/tmp");
    const int fd = mkstemp(name);
    FILE *file = open_stream(fd, "w+");
    if (!file)
        explain(name, errno, error);
    if (fd >= 0)
        unlink(name);
    return file;
}

/* Returns NULL, with errno set, on failure. */
static FILE *open_growing(struct atomic_file *output, const char *path)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && (S_ISDIR(old.st_mode) || S_ISBLK(old.st_mode))) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : EPERM;
        return NULL;
    }
    if (!exists || !output->force) {
        snprintf(output->path, sizeof output->path, "%s", path);
        snprintf(output->pending, sizeof output->pending, "%s", path);
        return open_stream(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), "w");
    }
    if (S_ISREG(old.st_mode))
        return access(path, W_OK) == 0 && realpath(path, output->path)
                   ? open_pending(output, old.st_mode & 0666)
                   : NULL;
    /* Opening must not wait for a FIFO's reader, though writing may. */
    const int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return open_stream(fd, "w");
}

bool growing_file_open(struct atomic_file *output, const char *path, bool force, struct error *error)
{
    *output = (struct atomic_file){.force = force};
    output->file = open_growing(output, path);
    return output->file || refuse(path, errno,
                                  errno == ENXIO ? "Start the program that reads it first."
                                                 : "Name a file in a folder that you may write to.",
                                  error);
}

int growing_file_write(struct atomic_file *output, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fileno(output->file), bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count ? errno : ENOSPC;
    }
    return 0;
}

int growing_file_commit(struct atomic_file *output)
{
    const bool is_named = !output->pending[0] || strcmp(output->pending, output->path) == 0;
    if (!is_named && rename(output->pending, output->path) != 0)
        return errno;
    output->pending[0] = '\0';
    return 0;
}

int growing_file_close(struct atomic_file *output)
{
    const int failure = output->pending[0] ? 0 : close_file(output, true);
    atomic_file_discard(output);
    return failure;
}
