/*
 * Preloaded into clients, ahead of umockdev's library: it hands usbfs and hidraw calls to the host process.
 * The descriptor of a USB node is a pipe that the host makes poll as usbfs does. Trips to the host are most
 * of a test's cost, so an URB that ends at once is early: it comes back with its submission. And a write that
 * follows an answer is taken to succeed, and travels with the read that comes next.
 */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier): the C library's switches */
#undef _FILE_OFFSET_BITS /* open and open64 are both defined here */
#undef _FORTIFY_SOURCE
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */

#include "tests/board/probes/preload.h"
#include "tests/board/probes/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/hidraw.h>
#include <linux/usbdevice_fs.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 4096
#define MAX_EARLY_URBS 4
#define MAX_POSTED 1024
#define HID_LINK (-1)
#define NOT_OURS (-2)

/* For each descriptor: its socket to the host, HID_LINK if it is that socket itself, or 0. */
static atomic_int links[MAX_DESCRIPTORS];
static atomic_int nodes[MAX_DESCRIPTORS]; /* the file of the device, so that /proc shows who holds it */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t reply_data[CHANNEL_MAX_DATA];

/* All under the lock. Only our poll() can tell of an early URB, and not if it is already waiting. */
static struct {
    int fd;
    size_t count;
    struct usbdevfs_urb *urbs[MAX_EARLY_URBS];
} early;
static struct {
    int link; /* 0 if no write is held back */
    struct channel_header header;
    uint8_t data[MAX_POSTED];
} posted;
static int answered_link;  /* on which the last request was a transfer that succeeded, or 0 */
static unsigned late_urbs; /* submitted, not early, and not yet reaped */
static bool uses_poll;
static unsigned pollers;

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

static void send_posted(void)
{
    if (posted.link)
        channel_send(posted.link, &posted.header, posted.data, -1);
    posted.link = 0;
}

/* Returns an errno. The caller holds the lock. */
static int call(int link, struct channel_header *header, const void *data, int *passed)
{
    if (posted.link == link && header->request == CHANNEL_SUBMIT_AND_REAP && !header->size) {
        header->request = CHANNEL_POST_AND_READ;
        header->posted_target = posted.header.target;
        header->size = posted.header.size;
        data = posted.data;
        posted.link = 0;
    }
    send_posted();
    answered_link = 0;
    if (!channel_send(link, header, data, -1) || !channel_receive(link, header, reply_data, passed))
        return ENODEV;
    return header->error;
}

static int ask(int link, enum channel_request request, unsigned target)
{
    return call(link, &(struct channel_header){.request = request, .target = target}, NULL, NULL);
}

/* The two take turns, and waking a thread on another processor costs more than a request does. */
static void share_processor_with_host(int link)
{
    struct ucred host;
    cpu_set_t processors;
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, &host, &(socklen_t){sizeof host}) == 0 &&
        sched_getaffinity(host.pid, sizeof processors, &processors) == 0)
        sched_setaffinity(0, sizeof processors, &processors);
    /* Nor need either interrupt the other. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

void finish_posted_write(void)
{
    pthread_mutex_lock(&lock);
    if (posted.link)
        ask(posted.link, CHANNEL_NOTHING, 0);
    pthread_mutex_unlock(&lock);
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
    share_processor_with_host(link);
    char node[PATH_MAX];
    snprintf(node, sizeof node, "%s%s", getenv("UMOCKDEV_DIR"), path);
    nodes[fd] = (int)syscall(SYS_openat, AT_FDCWD, node, O_RDONLY | O_CLOEXEC);
    links[fd] = hid ? HID_LINK : link;
    return fd;
}

static struct usbdevfs_urb *take_result(const struct channel_header *reply)
{
    struct usbdevfs_urb *urb = reply->urb;
    size_t offset = urb->type == USBDEVFS_URB_TYPE_CONTROL ? SETUP_PACKET_SIZE : 0;
    if (reply->size)
        memcpy((uint8_t *)urb->buffer + offset, reply_data, reply->size);
    urb->status = reply->status;
    urb->actual_length = (int)reply->length;
    return urb;
}

static void add_early_urb(int fd, struct usbdevfs_urb *urb)
{
    early.fd = fd;
    early.urbs[early.count++] = urb;
}

static void post(int fd, int link, struct channel_header *header, struct usbdevfs_urb *urb)
{
    answered_link = 0;
    posted.link = link;
    posted.header = *header;
    posted.header.request = CHANNEL_POST;
    memcpy(posted.data, urb->buffer, header->size);
    urb->status = 0;
    urb->actual_length = urb->buffer_length;
    add_early_urb(fd, urb);
}

static int submit(int fd, int link, struct usbdevfs_urb *urb)
{
    bool sends = urb->type == USBDEVFS_URB_TYPE_CONTROL || !(urb->endpoint & 0x80);
    if (urb->buffer_length < 0 || (sends && urb->buffer_length > CHANNEL_MAX_DATA))
        return EINVAL;
    bool may_be_early =
        uses_poll && !pollers && early.count < MAX_EARLY_URBS && (!early.count || early.fd == fd);
    struct channel_header header = {.request = may_be_early ? CHANNEL_SUBMIT_AND_REAP : CHANNEL_SUBMIT,
                                    .urb = urb,
                                    .target = urb->endpoint,
                                    .length = (uint32_t)urb->buffer_length,
                                    .size = sends ? (uint32_t)urb->buffer_length : 0};
    if (may_be_early && sends && urb->type != USBDEVFS_URB_TYPE_CONTROL && answered_link == link &&
        header.size && header.size <= MAX_POSTED) {
        post(fd, link, &header, urb);
        return 0;
    }
    int error = call(link, &header, urb->buffer, NULL);
    if (!error && header.urb)
        add_early_urb(fd, take_result(&header));
    else if (!error)
        late_urbs++;
    if (!error)
        answered_link = link;
    return error;
}

static int reap(int fd, int link, struct usbdevfs_urb **reaped)
{
    static bool is_early;
    const bool was_early = is_early;
    is_early = early.count && early.fd == fd;
    if (is_early) {
        *reaped = early.urbs[0];
        early.count--;
        for (size_t i = 0; i < early.count; i++)
            early.urbs[i] = early.urbs[i + 1];
        return 0;
    }
    /* libusb reaps until there is none, so after an early URB that needs no look at the pipe. */
    if ((was_early && !late_urbs) ||
        poll_by_rig_clock(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0)
        return EAGAIN;
    struct channel_header header = {.request = CHANNEL_REAP};
    int error = call(link, &header, NULL, NULL);
    if (!error) {
        *reaped = take_result(&header);
        late_urbs--;
        answered_link = link;
    }
    return error;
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
        return submit(fd, link, argument);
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
    case USBDEVFS_CLEAR_HALT:
        return ask(link, CHANNEL_CLEAR_HALT, 0);
    case USBDEVFS_SETCONFIGURATION:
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

static int poll_nodes(struct pollfd *fds, nfds_t count, int timeout)
{
    struct pollfd *due = NULL;
    pthread_mutex_lock(&lock);
    uses_poll = true;
    for (nfds_t i = 0; early.count && i < count; i++)
        if (fds[i].fd == early.fd && fds[i].events & POLLOUT)
            due = &fds[i];
    pollers += !due;
    if (!due)
        send_posted();
    pthread_mutex_unlock(&lock);
    if (due) {
        for (nfds_t i = 0; i < count; i++)
            fds[i].revents = &fds[i] == due ? POLLOUT : 0;
        return 1;
    }

    int ready = poll_by_rig_clock(fds, count, timeout);
    pthread_mutex_lock(&lock);
    pollers--;
    pthread_mutex_unlock(&lock);
    return ready;
}

static void forget_early_urbs(int fd)
{
    pthread_mutex_lock(&lock);
    if (early.fd == fd)
        early.count = 0;
    send_posted();
    answered_link = 0;
    pthread_mutex_unlock(&lock);
}

/* The C library's own names, for its functions and their parameters, are reserved ones. */
/* NOLINTBEGIN(clang-diagnostic-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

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
    /* The kernel answers 1 when it has bound a driver. */
    if (!error && (unsigned)request == USBDEVFS_IOCTL &&
        ((struct usbdevfs_ioctl *)argument)->ioctl_code == USBDEVFS_CONNECT)
        return 1;
    return result_of(error);
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    for (nfds_t i = 0; i < count; i++)
        if (link_of(fds[i].fd) > 0)
            return poll_nodes(fds, count, timeout);
    return poll_by_rig_clock(fds, count, timeout);
}

int close(int fd)
{
    FIND_NEXT(close);
    int link = link_of(fd);
    if (link) {
        links[fd] = 0;
        next(nodes[fd]);
    }
    if (link > 0) {
        forget_early_urbs(fd);
        next(link);
    }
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

/* NOLINTEND(clang-diagnostic-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
