#include "src/export/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool explain(const char *path, int number, struct error *error)
{
    if (number == EEXIST)
        return error_set(error, "%.700s exists already. Choose another name, or give --force to replace it.",
                         path);
    if (number == EPIPE) {
        *error = (struct error){.kind = ERROR_CLOSED_PIPE};
        return false;
    }
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return error_set(error, "cannot write %.700s: %s. %s", path, errno_text(number ? number : EIO).text,
                     full ? "Make room, or export to another disk." : "Name a place that you may write to.");
}

struct contents {
    size_t files;
    bool has_metadata, has_other_kinds;
};

/* Looks through a folder, and with `erase` takes it away with its files. */
static struct contents sweep(const char *folder, bool erase)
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
static bool may_replace(const struct destination *destination, bool folder, struct error *error)
{
    struct stat old;
    const char *path = destination->path;
    if (lstat(path, &old) != 0)
        return true;
    if (folder != S_ISDIR(old.st_mode))
        return explain(path, folder ? ENOTDIR : EISDIR, error);
    const struct contents contents =
        folder ? sweep(path, false) : (struct contents){.files = old.st_size > 0};
    if (folder && (contents.has_other_kinds || (contents.files && !contents.has_metadata)))
        return error_set(error,
                         "%.700s holds other things than an export, and is left as it is. Name a new folder.",
                         path);
    return !contents.files || destination->force || explain(path, EEXIST, error);
}

/* mkstemp() and mkdtemp() keep what they make private. */
static mode_t usual_mode(mode_t most)
{
    const mode_t mask = umask(0);
    umask(mask);
    return most & ~mask;
}

static bool open_pending(struct destination *destination, bool folder)
{
    snprintf(destination->pending, sizeof destination->pending, "%s.part-XXXXXX", destination->path);
    if (folder && !mkdtemp(destination->pending))
        return false;
    if (folder) {
        chmod(destination->pending, usual_mode(0777));
        return true;
    }
    const int fd = mkstemp(destination->pending);
    if (fd < 0)
        return false;
    fchmod(fd, usual_mode(0666));
    destination->file = fdopen(fd, "w");
    return destination->file;
}

bool destination_open(struct destination *destination, const char *path, bool folder, bool force,
                      struct error *error)
{
    struct stat old;
    *destination = (struct destination){.force = force};
    if (strlen(path) >= sizeof destination->path)
        return explain(path, ENAMETOOLONG, error);
    size_t length = (size_t)snprintf(destination->path, sizeof destination->path, "%s", path);
    while (folder && length > 1 && path[length - 1] == '/')
        destination->path[--length] = '\0';
    const bool to_standard_output = strcmp(path, "-") == 0, exists = stat(path, &old) == 0;
    if (to_standard_output && folder)
        return error_usage(error, "this format is a folder of files, so -o must name one.");
    if (to_standard_output || (!folder && exists && (S_ISFIFO(old.st_mode) || S_ISCHR(old.st_mode)))) {
        destination->file = to_standard_output ? stdout : fopen(path, "w");
        return destination->file || explain(path, errno, error);
    }
    /* What a link leads to is replaced, not the link. */
    if (exists && !realpath(path, destination->path))
        return explain(path, errno, error);
    if (exists && S_ISBLK(old.st_mode))
        return explain(path, EPERM, error);
    return may_replace(destination, folder, error) &&
           (open_pending(destination, folder) || explain(path, errno, error));
}

/* Returns an errno value, or 0. */
static int close_file(struct destination *destination)
{
    FILE *file = destination->file;
    destination->file = NULL;
    bool fine = fflush(file) == 0 && !ferror(file);
    int failure = fine ? 0 : errno ? errno : EIO;
    if (fine && destination->pending[0] && fsync(fileno(file)) != 0 && errno != EINVAL)
        failure = errno;
    fine = file == stdout || fclose(file) == 0;
    return failure || fine ? failure : errno;
}

void destination_discard(struct destination *destination)
{
    if (destination->file && destination->file != stdout)
        fclose(destination->file);
    if (destination->pending[0] && unlink(destination->pending) != 0)
        sweep(destination->pending, true);
    *destination = (struct destination){0};
}

bool destination_keep(struct destination *destination, struct error *error)
{
    const bool folder = !destination->file;
    const int failure = folder ? 0 : close_file(destination);
    bool kept = !failure || explain(destination->path, failure, error);
    if (kept && destination->pending[0]) {
        kept = may_replace(destination, folder, error); /* it may have appeared meanwhile */
        if (kept && folder)
            sweep(destination->path, true);
        kept = kept && (rename(destination->pending, destination->path) == 0 ||
                        explain(destination->path, errno, error));
    }
    if (!kept)
        destination_discard(destination);
    return kept;
}

int destination_scratch_name(const struct destination *destination, char name[PATH_MAX + 16],
                             struct error *error)
{
    const char *folder = getenv("TMPDIR"); // NOLINT(concurrency-mt-unsafe): nothing sets the environment
    if (destination->pending[0])
        snprintf(name, PATH_MAX + 16, "%s.part-XXXXXX", destination->path);
    else
        snprintf(name, PATH_MAX + 16, "%.4000s/itmtop-XXXXXX", folder && *folder ? folder : "/tmp");
    const int fd = mkstemp(name);
    if (fd < 0)
        explain(name, errno, error);
    return fd;
}

FILE *destination_scratch(const struct destination *destination, struct error *error)
{
    char name[PATH_MAX + 16];
    const int fd = destination_scratch_name(destination, name, error);
    if (fd < 0)
        return NULL;
    unlink(name);
    FILE *file = fdopen(fd, "w+");
    if (!file) {
        explain(name, errno, error);
        close(fd);
    }
    return file;
}
