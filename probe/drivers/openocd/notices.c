#include "probe/drivers/openocd/openocd.h"

#include "probe/base/memory.h"
#include "probe/debug/adapter.h"

#include <string.h>

#define TRACE "target_trace data "
#define HEX_DIGITS "0123456789abcdef"

enum {
    LARGEST_FETCH = 4096, /* what OpenOCD takes from the probe at a time */
    FULL_MARGIN = 64,
};

/* Each is the start of a message. A resume is announced before the core runs, and so before its trace. */
static const struct {
    const char *start;
    enum adapter_event event;
} meanings[] = {
    {"target_event event halted", ADAPTER_SAW_HALT},  {"target_event event resume", ADAPTER_SAW_HALT},
    {"target_event event step-", ADAPTER_SAW_HALT},   {"target_event event debug-", ADAPTER_SAW_HALT},
    {"target_event event reset-", ADAPTER_SAW_RESET}, {"target_reset ", ADAPTER_SAW_RESET},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* OpenOCD does not pass on a probe's overrun, so a buffer that it found full is taken for one. */
static void check_for_overrun(struct notices *notices, size_t fetched)
{
    notices->piled_up += fetched;
    if (notices->piled_up + FULL_MARGIN >= notices->probe_buffer)
        backlog_note_loss(&notices->trace, FULL_MARGIN);
    if (fetched + FULL_MARGIN < LARGEST_FETCH)
        notices->piled_up = 0;
}

static void take_trace(struct notices *notices, const char *hex)
{
    const size_t digits = strspn(hex, HEX_DIGITS);
    if (hex[digits] || digits % 2) {
        backlog_note_loss(&notices->trace, 0);
        return;
    }
    for (size_t left = digits / 2; left;) {
        uint8_t bytes[LARGEST_FETCH];
        const size_t size = MIN_OF(left, sizeof bytes);
        for (size_t i = 0; i < size; i++, hex += 2)
            bytes[i] = (uint8_t)(digit_value(hex[0]) << 4 | digit_value(hex[1]));
        backlog_add(&notices->trace, bytes, size);
        left -= size;
    }
    check_for_overrun(notices, digits / 2);
}

void notices_hear(void *context, const char *message)
{
    struct notices *notices = context;
    if (starts_with(message, TRACE))
        take_trace(notices, message + strlen(TRACE));
    notices->lapsed |= starts_with(message, NOTICE_LAPSE);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (starts_with(message, meanings[i].start))
            notices->events |= meanings[i].event;
}
