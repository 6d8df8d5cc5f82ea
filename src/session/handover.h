/* Carries the rows of interrupts and tasks from one image to the next, so that none takes another's name. */
#ifndef ITMTOP_SRC_SESSION_HANDOVER_H
#define ITMTOP_SRC_SESSION_HANDOVER_H

#include "src/profile/publisher.h"
#include "src/symbols/firmware.h"

/* Either firmware may be NULL. */
void handover(struct profile *profile, struct publisher *publisher, const struct firmware *from,
              const struct firmware *to);

#endif
