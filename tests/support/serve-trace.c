/*
 * serve-trace serial|tcp FILE...
 *
 * Prints what to give to -i, sends the files, prints "sent" once the reader has taken every byte, and waits
 * to be killed. Over TCP each file has a connection of its own. The serial port is ./port.
 */
#include "probe/base/memory.h"
#include "tests/support/links.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static uint8_t *load(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status) != 0) {
        perror(path);
        abort();
    }
    uint8_t *bytes = must_calloc((size_t)status.st_size, 1);
    *size = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    return bytes;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: serve-trace serial|tcp FILE...\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    const bool serial = strcmp(argv[1], "serial") == 0;
    struct port port = {0};
    struct server server = {0};
    if (serial) {
        port = port_plug("./port");
        puts(port.path);
        port_await_reader(&port);
    } else {
        server = server_bind(AF_INET);
        /* With nothing to send, connections are refused. */
        if (server.fd < 0 || (argc > 2 && listen(server.fd, 1) != 0))
            return 1;
        puts(server.input);
    }

    for (int i = 2; i < argc; i++) {
        size_t size;
        uint8_t *bytes = load(argv[i], &size);
        if (serial)
            port_send(&port, bytes, size);
        else
            server_send(&server, bytes, size);
        free(bytes);
    }
    puts("sent");
    pause();
    return 0;
}
