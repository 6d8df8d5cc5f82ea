/* Reads a task's name and priority from a control block that may be asleep, changing or freed. */
#ifndef ITMTOP_PROBE_INSPECT_TASK_READER_H
#define ITMTOP_PROBE_INSPECT_TASK_READER_H

#include "probe/debug/bus.h"
#include "probe/record/feed.h"
#include "probe/record/firmware_info.h"

/* A value that is believed once enough looks in a row have found it. */
struct debounced_value {
    bool told;
    uint8_t looks; /* that found `latest` */
    uint64_t answer, latest;
};

/* It starts as zeros. */
struct task_reader {
    struct debounced_value name, priority;
};

/* Takes one look, and tells the decoder what is new. Returns whether all there is to tell has been told. */
bool task_reader_look(struct task_reader *reader, uint32_t task, const struct task_layout *layout,
                      struct bus *bus, struct feed *feed);
/* Whether the latest name that it read is still to be confirmed. */
bool task_reader_sees_new_name(const struct task_reader *reader);

#endif
