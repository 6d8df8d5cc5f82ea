/* What the firmware has printed to the stimulus ports, as lines. */
#ifndef ITMTOP_SRC_SNAPSHOT_CONSOLE_H
#define ITMTOP_SRC_SNAPSHOT_CONSOLE_H

#include "src/snapshot/timeline.h"

#define CONSOLE_LINE_LIMIT 4096
#define CONSOLE_TEXT_SIZE 256 /* a longer line goes on in the next */
#define PORT_COUNT 256

struct console_line {
    uint64_t time;   /* of its first byte, in cycles */
    double seconds;  /* likewise; negative if the clock is unknown */
    uint32_t serial; /* one more than the line before */
    uint8_t port;
    bool broken;                  /* trace was lost before it ended */
    char text[CONSOLE_TEXT_SIZE]; /* raw */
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

/* Puts bytes together into lines, and keeps the latest. */
struct console_builder;

/* Unless `report` is NULL, it gets each line as that ends. */
struct console_builder *console_builder_new(void (*report)(void *context, const struct console_line *line),
                                            void *context);
void console_builder_free(struct console_builder *builder);
/* Takes a STEP_STIMULUS. Returns how many lines begin in it; console_builder_serial() is of the last. */
unsigned console_builder_take(struct console_builder *builder, const struct step *step, struct epoch epoch);
uint32_t console_builder_serial(const struct console_builder *builder);
/* Ends every line that is being written, since what comes next may not join it. */
void console_builder_break(struct console_builder *builder, bool lost);
/* The lines so far, unfinished ones too, for the caller to release. */
struct console *console_builder_share(struct console_builder *builder);

#endif
