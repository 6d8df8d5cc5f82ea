/* What the firmware has printed to the stimulus ports and by RTT, as lines. */
#ifndef ITMTOP_SRC_SNAPSHOT_CONSOLE_H
#define ITMTOP_SRC_SNAPSHOT_CONSOLE_H

#include "src/snapshot/timeline.h"

#define CONSOLE_LINE_LIMIT 4096
#define CONSOLE_TEXT_SIZE 256 /* a longer line goes on in the next */
#define PORT_COUNT 256

/* Where a line is from, after the stimulus ports. Saved snapshots hold these numbers. */
enum {
    CONSOLE_DEFMT = PORT_COUNT, /* defmt's frames on port 0 */
    CONSOLE_FIRST_RTT,
    CONSOLE_SOURCE_COUNT = CONSOLE_FIRST_RTT + RTT_CHANNEL_LIMIT,
};

struct console_line {
    uint64_t time;                /* of its first byte, in cycles */
    double seconds;               /* likewise; negative if the clock is unknown */
    uint32_t serial;              /* one more than the line before */
    uint16_t port;                /* or another source */
    bool broken;                  /* something was lost, or may have been, before the next began */
    char text[CONSOLE_TEXT_SIZE]; /* raw */
    /* Since capture began, when a line of RTT was read. Its `time` is the trace's at that moment. */
    double host_seconds;
};

/* The latest lines. They never change once a snapshot shares them. */
struct console {
    atomic_size_t reference_count;
    size_t count;
    struct console_line lines[]; /* the oldest first */
};

struct console *console_new(size_t capacity);
/* NULL is allowed, and is an empty one. */
void console_release(struct console *console);
/* NULL if the line is no longer kept. */
const struct console_line *console_find(const struct console *console, uint32_t serial);

static inline bool console_line_is_rtt(const struct console_line *line)
{
    return line->port >= CONSOLE_FIRST_RTT;
}

/* The stimulus port or the RTT channel. */
static inline unsigned console_line_number(const struct console_line *line)
{
    return console_line_is_rtt(line) ? line->port - (unsigned)CONSOLE_FIRST_RTT : line->port % PORT_COUNT;
}

/* Puts bytes together into lines, and keeps the latest. */
struct console_builder;

/* Unless `report` is NULL, it gets each line as that ends. */
struct console_builder *console_builder_new(void (*report)(void *context, const struct console_line *line),
                                            void *context);
void console_builder_free(struct console_builder *builder);
void console_builder_note_host_time(struct console_builder *builder, double seconds);
/* Takes a STEP_STIMULUS; one with no bytes says that some are missing. Returns how many lines begin in it;
 * console_builder_serial() is of the last. */
unsigned console_builder_take(struct console_builder *builder, const struct step *step, struct epoch epoch);
uint32_t console_builder_serial(const struct console_builder *builder);
/* Ends every line that is being written, since what comes next may not join it. A loss spares RTT's. */
void console_builder_break(struct console_builder *builder, bool lost);
/* The lines so far, unfinished ones too, for the caller to release. */
struct console *console_builder_share(struct console_builder *builder);

#endif
