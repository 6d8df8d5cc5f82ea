#include "probe/drivers/cmsis_dap/orbflow.h"

enum {
    SWO_TAG = 1,
    LONGEST_BLOCK = 0xff, /* the one code that stands for no zero */
};

static void append(struct orbflow *flow, uint8_t byte)
{
    if (flow->size < sizeof flow->frame)
        flow->frame[flow->size++] = byte;
    else
        flow->too_long = true;
}

static void end_frame(struct orbflow *flow, struct backlog *into)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < flow->size; i++)
        sum = (uint8_t)(sum + flow->frame[i]);
    const bool whole = flow->size >= 2 && !flow->block_left && !flow->too_long && sum == 0;
    if (whole && flow->frame[0] == SWO_TAG)
        backlog_add(into, flow->frame + 1, flow->size - 2);
    else if (!whole && (flow->size || flow->block_left))
        backlog_note_loss(into, 0);
    flow->size = flow->block_left = 0;
    flow->owes_zero = flow->too_long = false;
}

void orbflow_unwrap(struct orbflow *flow, const uint8_t *bytes, size_t size, struct backlog *into)
{
    for (const uint8_t *at = bytes; at < bytes + size; at++) {
        if (*at == 0) {
            end_frame(flow, into);
        } else if (flow->block_left) {
            append(flow, *at);
            flow->block_left--;
        } else {
            if (flow->owes_zero)
                append(flow, 0);
            flow->block_left = (uint8_t)(*at - 1);
            flow->owes_zero = *at != LONGEST_BLOCK;
        }
    }
}
