/* Where trace comes from. A kind of source is one file in probe/sources/, and one row in reader.c. */
#ifndef ITMTOP_PROBE_SOURCES_SOURCE_H
#define ITMTOP_PROBE_SOURCES_SOURCE_H

#include "probe/drivers/adapters.h"
#include "probe/record/feed.h"
#include "probe/sources/reader.h"

/* The first member of each kind's own struct. */
struct source {
    const struct source_ops *ops;
    enum source_timing timing;
    bool has_debug_port;
    char label[MESSAGE_TEXT_SIZE]; /* its name for the user; empty for the input as it was given */
};

enum source_step {
    SOURCE_AGAIN,
    SOURCE_ENDED,
    SOURCE_FAILED, /* for good; a source that can recover says that its link is down, and keeps trying */
};

struct source_ops {
    const char *syntax; /* what -i takes for this kind, for messages */
    bool (*claims)(const char *input);
    /* On the caller's thread. `options` lasts until close(). */
    struct source *(*open)(const struct reader_options *options, struct error *error);
    /* On the reader thread. Writes what has happened to the feed, and sleeps only through the feed. */
    enum source_step (*step)(struct source *source, struct feed *feed, struct error *error);
    /* Undoes what open() did. It has returned by the time that the consumer sees RECORD_END. */
    void (*close)(struct source *source);
};

extern const struct source_ops file_source, pipe_source, replay_source, serial_source, tcp_source,
    debug_source;

/* Reads `fd`, which path_open() gave for the input, as it would a pipe. `has_read` if bytes came before. */
struct source *pipe_adopt(int fd, bool has_read, const struct reader_options *options);

/* A source that only captures, from an adapter with no memory access. It takes the adapter over. */
struct source *listener_adopt(struct adapter *adapter, const struct adapter_search *search,
                              const struct reader_options *options);

#endif
