#include "tests/board/probes/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool channel_address(struct sockaddr_un *address, const char *path)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address->sun_path)
        return false;
    memcpy(address->sun_path, path, strlen(path) + 1);
    return true;
}

int channel_connect(void)
{
    struct sockaddr_un address;
    if (!channel_address(&address, getenv(CHANNEL_SOCKET_VARIABLE)))
        return -1;
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link >= 0 && connect(link, (struct sockaddr *)&address, sizeof address) != 0) {
        close(link);
        return -1;
    }
    return link;
}

bool channel_send(int link, const struct channel_header *header, const void *data, int passed)
{
    struct iovec parts[] = {{(void *)header, sizeof *header}, {(void *)data, header->size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    union rights rights = {.room = {0}};
    if (passed >= 0) {
        rights.header.cmsg_len = CMSG_LEN(sizeof passed);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&rights.header), &passed, sizeof passed);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    while (sendmsg(link, &message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool channel_receive(int link, struct channel_header *header, void *data, int *passed)
{
    struct iovec parts[] = {{header, sizeof *header}, {data, CHANNEL_MAX_DATA}};
    union rights rights = {.room = {0}};
    struct msghdr message = {
        .msg_iov = parts, .msg_iovlen = 2, .msg_control = &rights, .msg_controllen = sizeof rights};
    ssize_t size;
    do
        size = recvmsg(link, &message, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR);
    if (size < (ssize_t)sizeof *header || (size_t)size != sizeof *header + header->size)
        return false;
    if (passed) {
        *passed = -1;
        if (CMSG_FIRSTHDR(&message))
            memcpy(passed, CMSG_DATA(&rights.header), sizeof *passed);
    }
    return true;
}
