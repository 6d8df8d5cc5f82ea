#include "tests/board/model/model.h"

#include <inttypes.h>

static const char *const names[LOG_EVENT_COUNT] = {"write", "halt", "reset", "hang", "fault"};

void log_add(struct board *board, enum log_event event, uint32_t address, uint32_t value)
{
    struct log *log = &board->log;

    log->entries[log->total++ % LOG_LIMIT] =
        (struct log_entry){event, address, value, board_nanoseconds(board)};
    log->counts[event]++;
}

void log_print(const struct log *log, FILE *out)
{
    const uint64_t first = log->total > LOG_LIMIT ? log->total - LOG_LIMIT : 0;

    fputc('{', out);
    for (size_t event = 0; event < LOG_EVENT_COUNT; event++)
        fprintf(out, "\"%ss\":%" PRIu64 ",", names[event], log->counts[event]);
    fprintf(out, "\"dropped\":%" PRIu64 ",\"entries\":[", first);
    for (uint64_t i = first; i < log->total; i++) {
        const struct log_entry *entry = &log->entries[i % LOG_LIMIT];

        fprintf(out,
                "%s{\"event\":\"%s\",\"nanoseconds\":%" PRIu64 ",\"address\":%" PRIu32 ",\"value\":%" PRIu32
                "}",
                i == first ? "" : ",", names[entry->event], entry->nanoseconds, entry->address, entry->value);
    }
    fputs("]}\n", out);
}
