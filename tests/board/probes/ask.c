/* The program behind boardctl: sends one line to the host process, and prints the answer. */
#include "tests/board/probes/wire.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char data[WIRE_MAX_DATA];
    if (argc != 2 || strlen(argv[1]) > WIRE_MAX_DATA) {
        fputs("usage: ask LINE\n", stderr);
        return 2;
    }
    struct wire_header header = {.request = WIRE_COMMAND, .size = (uint32_t)strlen(argv[1])};
    int link = wire_connect();
    int answer = -1;
    if (link < 0 || !wire_send(link, &header, argv[1], -1) || !wire_receive(link, &header, data, &answer)) {
        fputs("boardctl: the virtual board is not running\n", stderr);
        return 3;
    }
    FILE *output = header.error ? stderr : stdout;
    for (ssize_t size; (size = read(answer, data, sizeof data)) > 0;)
        fwrite(data, 1, (size_t)size, output);
    return fflush(output) != 0 || header.error ? 1 : 0;
}
