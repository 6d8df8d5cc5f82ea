#include "probe/debug/backlog.h"

#include "probe/base/memory.h"

#include <string.h>

void backlog_clear(struct backlog *backlog)
{
    backlog->size = 0;
    backlog->doubtful = 0;
    backlog->untold = false;
}

void backlog_add(struct backlog *backlog, const uint8_t *bytes, size_t size)
{
    const size_t kept = MIN_OF(size, BACKLOG_CAPACITY - backlog->size);
    memcpy(backlog->bytes + backlog->size, bytes, kept);
    backlog->size += kept;
    if (kept < size)
        backlog_note_loss(backlog, 0);
}

void backlog_note_loss(struct backlog *backlog, size_t upcoming)
{
    backlog->doubtful = MAX_OF(backlog->doubtful, backlog->size + upcoming);
    backlog->untold = true;
}

size_t backlog_take(struct backlog *backlog, uint8_t *bytes, size_t capacity, bool *overrun)
{
    const size_t size = MIN_OF(capacity, backlog->size);
    memcpy(bytes, backlog->bytes, size);
    backlog->size -= size;
    memmove(backlog->bytes, backlog->bytes + size, backlog->size);

    *overrun = backlog->untold || (size && backlog->doubtful);
    backlog->untold = false;
    backlog->doubtful -= MIN_OF(backlog->doubtful, size);
    return size;
}
