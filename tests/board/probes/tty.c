#include "tests/board/probes/tty.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static char *link_of(const struct probe *probe)
{
    return g_strdup_printf("%s/tty%u", getenv("UMOCKDEV_DIR"), probe->port);
}

static char *folder_of(const struct tty *tty)
{
    struct stat status = {0};
    fstat(tty->port, &status);
    return g_strdup_printf("%s/sys/dev/char/%u:%u", getenv("UMOCKDEV_DIR"), major(status.st_rdev),
                           minor(status.st_rdev));
}

static void must(bool done)
{
    if (done)
        return;
    perror("with-probe: cannot make a serial port");
    abort();
}

/* As the kernel shows a ttyUSB: from its number to a folder under the probe's first interface. */
static void show_in_sysfs(const struct tty *tty, const struct probe *probe)
{
    char *folder = folder_of(tty), *link = g_strconcat(folder, "/device", NULL);
    char *device = g_strdup_printf("%s/sys/devices/usb1/1-%u/1-%u:1.0/ttyUSB", getenv("UMOCKDEV_DIR"),
                                   probe->port, probe->port);
    unlink(link);
    must(g_mkdir_with_parents(folder, 0755) == 0 && g_mkdir_with_parents(device, 0755) == 0 &&
         symlink(device, link) == 0);
    g_free(device);
    g_free(link);
    g_free(folder);
}

void tty_open(struct tty *tty, const struct probe *probe)
{
    tty->device = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    const char *name = tty->device >= 0 && unlockpt(tty->device) == 0 ? ptsname(tty->device) : NULL;
    must(name);
    char *link = link_of(probe);
    must(symlink(name, link) == 0);
    /* Through the link, since umockdev takes over the ioctls of whatever is opened as /dev/... */
    tty->port = open(link, O_RDWR | O_NOCTTY | O_CLOEXEC);
    must(tty->port >= 0);
    g_free(link);
    show_in_sysfs(tty, probe);
}

void tty_close(const struct tty *tty, const struct probe *probe)
{
    char *link = link_of(probe);
    unlink(link);
    g_free(link);
    close(tty->port);
    close(tty->device);
}
