/* Reads from the running target what the trace does not say, a little at a time so that capture never waits
 * long. */
#ifndef ITMTOP_PROBE_INSPECT_TARGET_JOBS_H
#define ITMTOP_PROBE_INSPECT_TARGET_JOBS_H

#include "probe/inspect/flash_check.h"
#include "probe/record/feed.h"
#include "probe/record/request.h"
#include "probe/setup/target.h"

struct inspector;

struct inspector *inspector_new(void);
void inspector_free(struct inspector *inspector);

/* From now on, keeps the decoder told of this exception's handler and priority, or of this task's name. */
void inspector_follow(struct inspector *inspector, const struct request *request);
/* Another image runs: it follows none of the old one's, also if their requests are still on the way. */
void inspector_set_image(struct inspector *inspector, uint16_t image, struct feed *feed);
/* Compares the flash with the ELF files, from the start. */
void inspector_verify(struct inspector *inspector);
/* Goes on with that comparison for so long at the most, where inspector_step() would take its time. */
void inspector_verify_now(struct inspector *inspector, struct target *target, struct feed *feed,
                          uint64_t most_ns);
const struct flash_check *inspector_flash_check(const struct inspector *inspector);

/* Does one short job, if one is due. */
void inspector_step(struct inspector *inspector, struct target *target, const struct firmware_facts *facts,
                    struct feed *feed);

#endif
