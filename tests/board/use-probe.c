/* Drives the one attached probe through struct adapter: a command on each line of input, an answer to each.
 */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/adapters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_LIMIT = 4096,
    ARGUMENT_LIMIT = 3,
    TRACE_CHUNK = 16384,
};

struct answer {
    uint32_t words[WORD_LIMIT];
    size_t count;
    struct error error;
};

/* Appends at least `least` bytes to the file "trace", and answers 1 if there was an overrun. */
static enum adapter_status capture(struct adapter *adapter, size_t least, struct answer *answer)
{
    FILE *file = fopen("trace", "ab");
    if (!file)
        abort();
    enum adapter_status outcome;
    size_t total = 0;
    do {
        uint8_t bytes[TRACE_CHUNK];
        size_t size;
        bool overrun;
        outcome = adapter->capture->read(adapter, bytes, sizeof bytes, &size, &overrun, &answer->error);
        total += fwrite(bytes, 1, size, file);
        answer->words[0] |= overrun;
        host_sleep_ns(NS_PER_MS);
    } while (outcome == ADAPTER_OK && total < least);
    fclose(file);
    return outcome;
}

static enum adapter_status obey(struct adapter *adapter, const char *verb, const uint32_t *numbers,
                                struct answer *answer)
{
    const struct memory_port port = {0};
    struct error *error = &answer->error;
    answer->count = 1;
    if (strcmp(verb, "connect") == 0)
        return adapter_connect(adapter, 4000000, answer->words, error);
    if (strcmp(verb, "ap") == 0)
        return adapter->port->read_ap(adapter, (uint8_t)numbers[0], (uint8_t)numbers[1], answer->words,
                                      error);
    if (strcmp(verb, "capture") == 0)
        return capture(adapter, numbers[0], answer);
    answer->count = MIN_OF(numbers[1], (uint32_t)WORD_LIMIT);
    struct memory_port reading = port;
    reading.fixed_address = strcmp(verb, "repeat") == 0;
    if (strcmp(verb, "read") == 0 || reading.fixed_address)
        return adapter->memory->read(adapter, reading, numbers[0], answer->words, answer->count, error);
    answer->count = 0;
    if (strcmp(verb, "write") == 0)
        return adapter->memory->write(adapter, port, numbers[0], numbers[1], numbers[2] ? numbers[2] : 4,
                                      error);
    if (strcmp(verb, "start") == 0)
        return adapter->capture->start(adapter, numbers[0], error);
    error_set(error, "there is no such command");
    return ADAPTER_BROKEN;
}

static void answer_line(struct adapter *adapter, char *line)
{
    static const char *const outcomes[] = {"ok", "fault", "no-target", "broken"};
    char *rest = line + strcspn(line, " \n");
    uint32_t numbers[ARGUMENT_LIMIT];
    if (*rest)
        *rest++ = '\0';
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
        numbers[i] = (uint32_t)strtoul(rest, &rest, 0);

    struct answer answer = {0};
    const enum adapter_status outcome = obey(adapter, line, numbers, &answer);
    fputs(outcomes[outcome], stdout);
    for (size_t i = 0; outcome == ADAPTER_OK && i < answer.count; i++)
        printf(" %08" PRIx32, answer.words[i]);
    if (outcome != ADAPTER_OK)
        printf(": %s", answer.error.message);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv)
{
    enum probe_trouble trouble;
    struct error error;
    struct adapter *adapter = probes_open(argc > 1 ? argv[1] : NULL, &trouble, &error);
    if (!adapter) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    for (char line[256]; fgets(line, sizeof line, stdin);)
        answer_line(adapter, line);
    adapter_close(adapter);
    return EXIT_SUCCESS;
}
