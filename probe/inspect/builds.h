/* The builds of the firmware that appear during a capture, and the moment at which one takes over. */
#ifndef ITMTOP_PROBE_INSPECT_BUILDS_H
#define ITMTOP_PROBE_INSPECT_BUILDS_H

#include "probe/debug/bus.h"
#include "probe/record/feed.h"
#include "probe/record/firmware_info.h"

#define BUILD_LIST_SIZE 8

/* One build of the firmware. It never changes, and outlives the reader. */
struct build {
    uint16_t build;
    uint32_t code_sum;
    const char *refusal; /* why it has no ELF files, with the cure; else NULL */
    struct firmware_info info;
};

/* The latest builds, ending with the one whose files are on disk. */
struct build_list {
    const struct build *items[BUILD_LIST_SIZE];
    size_t count;
};

struct build_supply {
    const struct build *first;
    /* With `afresh` it looks at the files now, and waits while they load. */
    struct build_list (*list)(void *context, bool afresh);
    void *context;
};

/* For the reader thread. Zero all but `supply`, which is NULL if no files are watched. */
struct build_follower {
    const struct build_supply *supply;
    const struct build *running;
    bool told_unflashed;
};

/* These two return the build that should take over, or NULL. This one goes by the files on disk. */
const struct build *builds_find_newest(struct build_follower *follower, bool afresh);
/* This one reads the flash where the builds differ. Without `afresh` it looks only for the newest. */
const struct build *builds_find_flashed(struct build_follower *follower, struct bus *bus, struct feed *feed,
                                        bool afresh);

/* The trace that is passed on from here is that build's. */
void builds_switch(struct build_follower *follower, const struct build *build, struct feed *feed);

#endif
