/* Finds a place in a recording by bisection, since each chunk's recap has the last checkpoint before it. */
#ifndef ITMTOP_PROBE_RECORDING_SEEK_H
#define ITMTOP_PROBE_RECORDING_SEEK_H

#include "probe/record/checkpoint.h"

struct seek_target {
    enum seek_unit {
        SEEK_CYCLES,
        SEEK_SECONDS, /* of the target */
        SEEK_DUE,     /* seconds, as a replay is paced */
    } unit;
    double amount;
};

/* A little before the target. All zeros if the file has no checkpoint there, or reading up to it is as quick.
 */
struct resumption recording_seek(const char *path, struct seek_target target);

#endif
