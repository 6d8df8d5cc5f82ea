/*
 * Preloaded into clients, ahead of umockdev's library: it hands usbfs and hidraw calls to the host process.
 * The descriptor of a USB node is a pipe that the host makes poll as usbfs does, so poll() needs no stand-in.
 */
#undef _FILE_OFFSET_BITS /* open and open64 are both defined here */
#undef _FORTIFY_SOURCE

#include "tests/board/probes/channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hidraw.h>
#include <linux/usbdevice_fs.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 4096
#define HID_LINK (-1)
#define NOT_OURS (-2)

/* Declares `next`, the function that this library hides. */
#define FIND_NEXT(name)                                                                                      \
    static void *_Atomic found;                                                                              \
    if (!found)                                                                                              \
        found = dlsym(RTLD_NEXT, #name);                                                                     \
    __typeof__(name) *next = __extension__(__typeof__(name) *) found

/* For each descriptor: its socket to the host, HID_LINK if it is that socket itself, or 0. */
static atomic_int links[MAX_DESCRIPTORS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t reply_data[CHANNEL_MAX_DATA];

static int link_of(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS ? links[fd] : 0;
}

static int result_of(int error)
{
    if (!error)
        return 0;
    errno = error;
    return -1;
}

/* Returns an errno. The caller holds the lock. */
static int call(int link, struct channel_header *header, const void *data, int *passed)
{
    if (!channel_send(link, header, data, -1) || !channel_receive(link, header, reply_data, passed))
        return ENODEV;
    return header->error;
}

static int ask(int link, enum channel_request request, unsigned target)
{
    return call(link, &(struct channel_header){.request = request, .target = target}, NULL, NULL);
}

static int open_node(const char *path)
{
    bool hid = strncmp(path, "/dev/hidraw", strlen("/dev/hidraw")) == 0;
    if (!hid && !(strncmp(path, "/dev/bus/usb/", strlen("/dev/bus/usb/")) == 0 &&
                  strlen(path) == strlen("/dev/bus/usb/001/002")))
        return NOT_OURS;
    int link = channel_connect();
    if (link < 0)
        return result_of(ENOENT);

    int fd = link;
    struct channel_header header = {.request = hid ? CHANNEL_OPEN_HID : CHANNEL_OPEN_USB,
                                    .size = (uint32_t)strlen(path)};
    pthread_mutex_lock(&lock);
    int error = call(link, &header, path, hid ? NULL : &fd);
    pthread_mutex_unlock(&lock);
    if (error || fd < 0 || fd >= MAX_DESCRIPTORS) {
        close(link);
        return result_of(error ? error : EMFILE);
    }
    links[fd] = hid ? HID_LINK : link;
    return fd;
}

static int submit(int link, struct usbdevfs_urb *urb)
{
    bool sends = urb->type == USBDEVFS_URB_TYPE_CONTROL || !(urb->endpoint & 0x80);
    if (urb->buffer_length < 0 || (sends && urb->buffer_length > CHANNEL_MAX_DATA))
        return EINVAL;
    struct channel_header header = {.request = CHANNEL_SUBMIT,
                                    .urb = urb,
                                    .target = urb->endpoint,
                                    .length = (uint32_t)urb->buffer_length,
                                    .size = sends ? (uint32_t)urb->buffer_length : 0};
    return call(link, &header, urb->buffer, NULL);
}

static int reap(int fd, int link, struct usbdevfs_urb **reaped)
{
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0)
        return EAGAIN;
    struct channel_header header = {.request = CHANNEL_REAP};
    int error = call(link, &header, NULL, NULL);
    if (error)
        return error;
    struct usbdevfs_urb *urb = header.urb;
    size_t offset = urb->type == USBDEVFS_URB_TYPE_CONTROL ? SETUP_PACKET_SIZE : 0;
    if (header.size)
        memcpy((uint8_t *)urb->buffer + offset, reply_data, header.size);
    urb->status = header.status;
    urb->actual_length = (int)header.length;
    *reaped = urb;
    return 0;
}

static int get_driver(int link, struct usbdevfs_getdriver *query)
{
    struct channel_header header = {.request = CHANNEL_GET_DRIVER, .target = query->interface};
    int error = call(link, &header, NULL, NULL);
    if (!error)
        memcpy(query->driver, reply_data, header.size);
    return error;
}

/* libusb always asks to spare another usbfs client. */
static int detach_and_claim(int link, unsigned interface)
{
    struct usbdevfs_getdriver query = {.interface = interface};
    if (get_driver(link, &query) == 0 && strcmp(query.driver, "usbfs") != 0)
        ask(link, CHANNEL_DETACH, interface);
    return ask(link, CHANNEL_CLAIM, interface);
}

static int driver_ioctl(int link, const struct usbdevfs_ioctl *command)
{
    if (command->ioctl_code != USBDEVFS_DISCONNECT && command->ioctl_code != USBDEVFS_CONNECT)
        return ENOTTY;
    return ask(link, command->ioctl_code == USBDEVFS_CONNECT ? CHANNEL_ATTACH : CHANNEL_DETACH,
               (unsigned)command->ifno);
}

static int usbfs_ioctl(int fd, int link, unsigned request, void *argument)
{
    switch (request) {
    case USBDEVFS_GET_CAPABILITIES:
        *(uint32_t *)argument = USBDEVFS_CAP_NO_PACKET_SIZE_LIM | USBDEVFS_CAP_BULK_SCATTER_GATHER |
                                USBDEVFS_CAP_REAP_AFTER_DISCONNECT;
        return 0;
    case USBDEVFS_SUBMITURB:
        return submit(link, argument);
    case USBDEVFS_REAPURBNDELAY:
        return reap(fd, link, argument);
    case USBDEVFS_DISCARDURB:
        return call(link, &(struct channel_header){.request = CHANNEL_DISCARD, .urb = argument}, NULL, NULL);
    case USBDEVFS_CLAIMINTERFACE:
        return ask(link, CHANNEL_CLAIM, *(unsigned *)argument);
    case USBDEVFS_RELEASEINTERFACE:
        return ask(link, CHANNEL_RELEASE, *(unsigned *)argument);
    case USBDEVFS_GETDRIVER:
        return get_driver(link, argument);
    case USBDEVFS_DISCONNECT_CLAIM:
        return detach_and_claim(link, ((struct usbdevfs_disconnect_claim *)argument)->interface);
    case USBDEVFS_IOCTL:
        return driver_ioctl(link, argument);
    case USBDEVFS_SETINTERFACE:
        return ask(link, CHANNEL_SET_INTERFACE, ((struct usbdevfs_setinterface *)argument)->interface);
    case USBDEVFS_RESET:
        return ask(link, CHANNEL_RESET, 0);
    case USBDEVFS_SETCONFIGURATION:
    case USBDEVFS_CLEAR_HALT:
        return ask(link, CHANNEL_NOTHING, 0);
    default:
        return ENOTTY;
    }
}

/* An empty report descriptor tells hidapi that reports are not numbered. */
static int hidraw_ioctl(unsigned request, void *argument)
{
    if (request != HIDIOCGRDESCSIZE && request != HIDIOCGRDESC)
        return ENOTTY;
    *(uint32_t *)argument = 0;
    return 0;
}

/* The C library's own names, for its functions and their parameters, are reserved ones. */
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

int ioctl(int fd, unsigned long request, ...)
{
    FIND_NEXT(ioctl);
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    int link = link_of(fd);
    if (!link)
        return next(fd, request, argument);
    if (link == HID_LINK)
        return result_of(hidraw_ioctl((unsigned)request, argument));
    pthread_mutex_lock(&lock);
    int error = usbfs_ioctl(fd, link, (unsigned)request, argument);
    pthread_mutex_unlock(&lock);
    return result_of(error);
}

int close(int fd)
{
    FIND_NEXT(close);
    int link = link_of(fd);
    if (link)
        links[fd] = 0;
    if (link > 0)
        next(link);
    return next(fd);
}

#define DEFINE_OPEN(name)                                                                                    \
    int name(const char *path, int flags, ...)                                                               \
    {                                                                                                        \
        FIND_NEXT(name);                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, flags);                                                                          \
        mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0; \
        va_end(arguments);                                                                                   \
        int fd = open_node(path);                                                                            \
        return fd == NOT_OURS ? next(path, flags, mode) : fd;                                                \
    }

#define DEFINE_FORTIFIED_OPEN(name, plain)                                                                   \
    int name(const char *path, int flags);                                                                   \
    int name(const char *path, int flags)                                                                    \
    {                                                                                                        \
        return plain(path, flags);                                                                           \
    }

DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_FORTIFIED_OPEN(__open_2, open)
DEFINE_FORTIFIED_OPEN(__open64_2, open64)

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
