/*
 * Runs the virtual board with no probe, as fast as it can: capture CHIP FIRMWARE BAUD BYTES ARRIVALS
 * The board's commands come on standard input, and their answers go to standard output. The file BYTES gets
 * what left the SWO pin, and ARRIVALS has lines of the board's nanoseconds and the number of bytes by then.
 */
#include "tests/board/board.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The resolution of arrivals. */
#define SLICE_NS 100000

struct capture {
    FILE *bytes, *arrivals;
    uint64_t count;
};

static void receive(void *context, uint8_t byte)
{
    struct capture *capture = context;

    fputc(byte, capture->bytes);
    capture->count++;
}

static void run(struct board *board, struct capture *capture, double milliseconds)
{
    const uint64_t end = board_nanoseconds(board) + (uint64_t)(milliseconds * 1e6);

    while (board_nanoseconds(board) < end) {
        const uint64_t before = capture->count;

        board_run(board, SLICE_NS);
        if (capture->count != before)
            fprintf(capture->arrivals, "%" PRIu64 " %" PRIu64 "\n", board_nanoseconds(board), capture->count);
    }
}

static bool obey(struct board *board, struct capture *capture)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        if (strncmp(line, "run ", strlen("run ")) == 0) {
            run(board, capture, strtod(line + strlen("run "), NULL));
        } else if (!board_command(board, line, stdout)) {
            fprintf(stderr, "capture: no such command: %s", line);
            return false;
        }
    }
    return true;
}

static bool finish(FILE *file, const char *path)
{
    if (file && fclose(file) == 0)
        return true;
    fprintf(stderr, "capture: cannot write %s\n", path);
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: capture CHIP FIRMWARE BAUD BYTES ARRIVALS <COMMANDS\n", stderr);
        return 2;
    }

    struct capture capture = {.bytes = fopen(argv[4], "wb"), .arrivals = fopen(argv[5], "w")};
    struct board *board = capture.bytes && capture.arrivals ? board_open(argv[1], argv[2]) : NULL;
    bool done = false;

    if (board) {
        board_listen(board, (struct swo_receiver){.baud = (uint32_t)strtoul(argv[3], NULL, 10),
                                                  .receive = receive,
                                                  .context = &capture});
        done = obey(board, &capture);
        board_close(board);
    }
    done &= finish(capture.bytes, argv[4]);
    done &= finish(capture.arrivals, argv[5]);
    return !done;
}
