/* Trace that has left the probe and that capture's read() has not yet handed over. */
#ifndef ITMTOP_PROBE_DEBUG_BACKLOG_H
#define ITMTOP_PROBE_DEBUG_BACKLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BACKLOG_CAPACITY ((size_t)256 * 1024)

struct backlog {
    size_t size;
    size_t doubtful; /* a gap may lie anywhere in this many bytes, those yet to come included */
    bool untold;     /* there is a loss that no backlog_take() has reported */
    uint8_t bytes[BACKLOG_CAPACITY];
};

void backlog_clear(struct backlog *backlog);
/* What does not fit counts as lost. */
void backlog_add(struct backlog *backlog, const uint8_t *bytes, size_t size);
/* Bytes were lost, at the latest after `upcoming` more have been added. */
void backlog_note_loss(struct backlog *backlog, size_t upcoming);
size_t backlog_take(struct backlog *backlog, uint8_t *bytes, size_t capacity, bool *overrun);

#endif
