/*
 * The ring's producing end, as a source sees it. It stamps host time, and decides what happens when the ring
 * is full: with TIMING_LIVE trace bytes are dropped and counted, and otherwise the source waits. Droppable
 * messages go with the trace, and changes of settings are merged. Any other message is held back until there
 * is room, so it is never lost; the source waits only once thousands are held.
 */
#ifndef ITMTOP_PROBE_RECORD_FEED_H
#define ITMTOP_PROBE_RECORD_FEED_H

#include "probe/record/message.h"
#include "probe/record/ring.h"

#include <stdbool.h>
#include <stdint.h>

/* Requests are the few things that the decoder thread tells the reader thread. A full queue drops them. */

/* Counts over one stretch of the trace, by which the reader judges the link. */
struct trace_health {
    uint64_t first_byte; /* how many trace bytes came before it */
    uint64_t bytes, sample_bytes, cycles;
    uint64_t timestamps, late_timestamps, overflows, damage;
    uint64_t exceptions, data_reads, data_writes; /* packets */
    uint64_t switches;
    uint64_t timed_runs, untimed_runs;
    uint64_t delayed_runs; /* of the untimed, those seen whole but with a late timestamp */
    bool noise;            /* it could not be decoded at all */
};

enum request_kind {
    REQUEST_HEALTH,
    REQUEST_VECTOR,    /* subject: an exception that has run */
    REQUEST_TASK_NAME, /* subject: a task's id */
    REQUEST_CONSOLE,   /* subject: whether the user wants stimulus port 0 on */
    REQUEST_MATCHES,
    REQUEST_TIME_FUNCTION, /* subject: its address, here and in the next */
    REQUEST_UNTIME_FUNCTION,
    REQUEST_NAMED_WAKES,  /* subject: the id of the task that --wakes names */
    REQUEST_CHOSEN_WAKES, /* subject: that of one that a key chose, or 0 for none */
    REQUEST_STACKS,       /* subject: whether the screen shows any */
    REQUEST_INSTRUCTIONS, /* likewise */
    REQUEST_WATCH,
};

struct request {
    enum request_kind kind;
    uint8_t core; /* as in struct message */
    uint32_t subject;
    uint16_t build; /* the build in which the subject was seen */
    struct trace_health health;
    struct match_evidence matches;
    char name[WATCH_NAME_SIZE]; /* of the variable to watch */
};

struct feed;

/* For sources. */

struct stream_id {
    uint8_t core, stream; /* as in struct message */
};

#define FIRST_SWO ((struct stream_id){0, 0})

/* Room for RECORD_MAX_SIZE bytes of trace, until the next call. NULL if a wait for it was ended by a stop. */
uint8_t *feed_reserve(struct feed *feed);
void feed_commit(struct feed *feed, struct stream_id id, size_t size);
/* The waiting part of feed_reserve(). Returns whether there is room. */
bool feed_make_room(struct feed *feed);

void feed_send(struct feed *feed, const struct message *message);
/* Passes on a recording's record as it is, also one of a later release. */
void feed_record(struct feed *feed, const struct record *record);

/* All that is sent from now on is about this core, 0 or 1. Of the whole capture, only core 0 is heard. */
void feed_set_core(struct feed *feed, uint8_t core);

/* These are short for feed_send(). */
void feed_gap(struct feed *feed, enum gap_cause cause);
void feed_mark(struct feed *feed, enum mark_kind mark);
/* Says what the comparator traces from here on: with NULL, or a size of 0, no variable. */
void feed_variable(struct feed *feed, unsigned comparator, const struct watched *variable);
void feed_settings(struct feed *feed, const struct settings *changes);
void feed_setting(struct feed *feed, enum setting key, uint64_t value);
/* A diagnostic stands until it is withdrawn. */
void feed_notice(struct feed *feed, const char *code, bool warning, const char *format, ...)
    PRINTF_LIKE(4, 5);
void feed_withdraw(struct feed *feed, const char *code);

/* False if no request is waiting. */
bool feed_take_request(struct feed *feed, struct request *request);

/* The records from here on are a recording's. They bring their own host time, and none is dropped. */
void feed_begin_replay(struct feed *feed);

/* These send nothing unless the link's state changes. A link starts as up. */
void feed_link_down(struct feed *feed, const char *why);
void feed_link_up(struct feed *feed);

/* These end at a stop, and in time for the next stamp. feed_wait() returns poll()'s events for `fd`. */
int feed_wait(struct feed *feed, int fd, short events);
void feed_nap(struct feed *feed, int most_ms);

/* For the reader. */

/* Capture begins now. A duration of 0 is no limit. */
struct feed *feed_create(struct ring *ring, enum source_timing timing, uint64_t duration_ns,
                         struct error *error);
void feed_destroy(struct feed *feed);

/* False for a file or a recording, whose trace is of the past. */
bool feed_has_host_time(const struct feed *feed);

/* Between a source's steps: stamps a silent link and passes on what waits. False once capture should end. */
bool feed_tick(struct feed *feed);
/* Delivers all that is held back and then MESSAGE_END, waiting for the consumer if need be. */
void feed_finish(struct feed *feed, const char *failure);

/* From the consuming thread. */
bool feed_put_request(struct feed *feed, const struct request *request);

/* From any thread. Abandoning also stops, and tells feed_finish() that nobody consumes any more. */
void feed_stop(struct feed *feed);
void feed_abandon(struct feed *feed);

#endif
