/* What adi.c and adi_connect.c share: transfers that are gathered, and then run in one go. */
#ifndef ITMTOP_PROBE_ADI_ADI_QUEUE_H
#define ITMTOP_PROBE_ADI_ADI_QUEUE_H

#include "probe/adi/adi.h"

struct adi_queue {
    struct adi_transfer transfers[ADI_QUEUE_LIMIT];
    size_t count;
};

void adi_queue_write(struct adi_queue *queue, unsigned request, uint32_t value);
void adi_queue_read(struct adi_queue *queue, unsigned request, uint32_t *into, size_t count);
/* Writes SELECT, unless it holds that value already. */
void adi_queue_select(struct adi *adi, struct adi_queue *queue, uint32_t select);

/* After a failure, leaves the debug port fit for the next access if it can. */
enum adapter_status adi_run(struct adi *adi, const struct adi_queue *queue, struct error *error);
/* Of what SELECT, CSW and TAR hold. */
void adi_forget(struct adi *adi);

#endif
