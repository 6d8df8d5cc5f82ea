#include "probe/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool path_is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *path_name(const char *path)
{
    return path_is_stdin(path) ? "standard input" : path;
}

void path_label(const char *path, char *label, size_t size)
{
    const char *slash = strrchr(path, '/');
    snprintf(label, size, "%s", slash ? slash + 1 : path_name(path));
}

bool path_stat(const char *path, struct stat *status)
{
    return (path_is_stdin(path) ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

int path_open(const char *path, struct error *error)
{
    /* A copy, so that the screen is free to put the terminal in its place. */
    const int fd = path_is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                       : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        path_explain(path, errno, error);
    return fd;
}

static const char *cure_for(const char *path, int number)
{
    struct stat status;
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case ENXIO:
    case ENODEV:
        return strncmp(path, "/dev/", strlen("/dev/")) == 0 ? ". Check its name, and that it is plugged in"
                                                            : ". Check the name";
    case EACCES:
    case EPERM:
        return path_stat(path, &status) && S_ISCHR(status.st_mode)
                   ? ". Join the dialout group (sudo adduser $USER dialout), and log in again"
                   : ". Check its permissions, and those of its folders";
    case EBUSY:
        return ". Close the program that is using it";
    default:
        return "";
    }
}

bool path_explain(const char *path, int number, struct error *error)
{
    return error_set(error, "cannot open %.700s: %s%s", path_name(path), errno_text(number).text,
                     cure_for(path, number));
}

bool path_is_plain_file(const char *path)
{
    struct stat status;
    return path && !path_is_stdin(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_same_file(const char *file, const char *input)
{
    struct stat one, other;
    return file && input && !path_is_stdin(file) && stat(file, &one) == 0 && path_stat(input, &other) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}
