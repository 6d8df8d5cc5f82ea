/* Reads from the running target what the trace does not say, a little at a time so that capture never waits
 * long. */
#ifndef ITMTOP_PROBE_INSPECT_TARGET_JOBS_H
#define ITMTOP_PROBE_INSPECT_TARGET_JOBS_H

#include "probe/inspect/flash_check.h"
#include "probe/record/feed.h"
#include "probe/record/request.h"
#include "probe/setup/target.h"

struct target_jobs;

struct target_jobs *target_jobs_new(void);
void target_jobs_free(struct target_jobs *jobs);

/* From now on, keeps the decoder told of this exception's handler and priority, or of this task's name. */
void target_jobs_follow(struct target_jobs *jobs, const struct request *request);
/* Another image runs: it follows none of the old one's, also if their requests are still on the way. */
void target_jobs_set_image(struct target_jobs *jobs, uint16_t image, struct feed *feed);
/* Compares the flash with the ELF files, from the start. */
void target_jobs_verify(struct target_jobs *jobs);
/* Goes on with that comparison for so long at the most, where target_jobs_step() would take its time. */
void target_jobs_verify_now(struct target_jobs *jobs, struct target *target, struct feed *feed,
                            uint64_t most_ns);
const struct flash_check *target_jobs_flash_check(const struct target_jobs *jobs);

/* Does one short job, if one is due. */
void target_jobs_step(struct target_jobs *jobs, struct target *target, const struct firmware_info *info,
                      struct feed *feed);

#endif
