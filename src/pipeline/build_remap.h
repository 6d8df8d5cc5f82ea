/* Carries the rows of interrupts and tasks from one build to the next, so that none takes another's name. */
#ifndef ITMTOP_SRC_PIPELINE_BUILD_REMAP_H
#define ITMTOP_SRC_PIPELINE_BUILD_REMAP_H

#include "src/elf/firmware.h"
#include "src/profile/snapshot_builder.h"

/* Either firmware may be NULL. */
void build_remap(struct profile *profile, struct snapshot_builder *snapshot_builder,
                 const struct firmware *from, const struct firmware *to);

#endif
