/* What was done to the board from outside, and what befell it. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_LOG_H
#define ITMTOP_TESTS_BOARD_MODEL_LOG_H

#include "tests/board/board.h"

#define LOG_LIMIT 4096

enum log_event {
    LOG_WRITE,
    LOG_HALT,
    LOG_RESET,
    LOG_HANG,
    LOG_FAULT,
    LOG_EVENT_COUNT
};

struct log_entry {
    enum log_event event;
    uint32_t address, value;
    uint64_t nanoseconds;
};

struct log {
    struct log_entry entries[LOG_LIMIT]; /* the latest */
    uint64_t total, counts[LOG_EVENT_COUNT];
};

void log_add(struct board *board, enum log_event event, uint32_t address, uint32_t value);
void log_print(const struct log *log, FILE *out);

#endif
