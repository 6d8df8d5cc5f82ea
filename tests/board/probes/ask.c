/* The program behind boardctl: sends one line to the host process, and prints the answer. */
#include "tests/board/probes/channel.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char data[CHANNEL_MAX_DATA];
    if (argc != 2 || strlen(argv[1]) > CHANNEL_MAX_DATA) {
        fputs("usage: ask LINE\n", stderr);
        return 2;
    }
    struct channel_header header = {.request = CHANNEL_COMMAND, .size = (uint32_t)strlen(argv[1])};
    int link = channel_connect();
    int answer = -1;
    if (link < 0 || !channel_send(link, &header, argv[1], -1) ||
        !channel_receive(link, &header, data, &answer)) {
        fputs("boardctl: the virtual board is not running\n", stderr);
        return 3;
    }
    FILE *output = header.error ? stderr : stdout;
    for (ssize_t size; (size = read(answer, data, sizeof data)) > 0;)
        fwrite(data, 1, (size_t)size, output);
    return fflush(output) != 0 || header.error ? 1 : 0;
}
