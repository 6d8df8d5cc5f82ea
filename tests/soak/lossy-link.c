/*
 * lossy-link serial|tcp
 *
 * Prints what to give to -i, and "connected". Then it obeys lines on standard input, and answers each with
 * the number of bytes sent. "send FILE" waits for the reader. "spill FILE" drops what finds no room, as
 * servers and UART adapters do. The serial port is ./port.
 */
#include "tests/support/links.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int connect_serial(void)
{
    const struct port port = port_plug("./port");
    puts(port.path);
    port_await_reader(&port);
    return port.master;
}

static int connect_tcp(void)
{
    const struct server server = server_bind(AF_INET);
    if (server.fd < 0 || listen(server.fd, 1) != 0)
        return -1;
    puts(server.input);
    return accept(server.fd, NULL, NULL);
}

static size_t pass_on(FILE *file, int link)
{
    uint8_t bytes[65536];
    size_t sent = 0;
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file));) {
        const ssize_t written = write(link, bytes, size);
        sent += written > 0 ? (size_t)written : 0;
    }
    return sent;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: lossy-link serial|tcp\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    const int link = strcmp(argv[1], "serial") == 0 ? connect_serial() : connect_tcp();
    if (link < 0)
        return 1;
    puts("connected");
    for (char verb[8], path[256]; scanf("%7s %255s", verb, path) == 2;) {
        FILE *file = fopen(path, "rb");
        if (!file) {
            perror(path);
            return 1;
        }
        fcntl(link, F_SETFL, strcmp(verb, "spill") == 0 ? O_NONBLOCK : 0);
        printf("%zu\n", pass_on(file, link));
        fclose(file);
    }
    return 0;
}
