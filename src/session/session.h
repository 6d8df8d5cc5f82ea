/* A running capture as the main thread sees it: the reader and decoder threads, and their snapshots. */
#ifndef ITMTOP_SRC_SESSION_SESSION_H
#define ITMTOP_SRC_SESSION_SESSION_H

#include "probe/sources/reader.h"
#include "src/pipeline/pipeline.h"
#include "src/session/player.h"
#include "src/session/recorder.h"
#include "src/symbols/image_store.h"
#include "src/symbols/source_search.h"

enum session_pace {
    PACE_SCREEN,  /* a file plays at the target's speed; a snapshot not taken gives way to the next */
    PACE_COMMAND, /* at full speed, but each snapshot waits to be taken; a live one for a second at most */
};

struct session_options {
    struct reader_options reader;
    struct pipeline_options pipeline;
    const struct firmware_file *firmware;
    size_t firmware_count;
    bool shows_both_cores;                /* if a second is named, or is in the recording */
    struct firmware_file second_firmware; /* its path is NULL unless a second core is asked for */
    bool firmware_beside_input; /* a recording's ELF files, and so their sources, are taken to lie there */
    const char *svd;            /* a path, or NULL */
    struct source_hints sources;
    struct recorder_options recording;
    const char *task_symbol; /* of the current-task pointer, if the user named it */
    bool wants_calls;        /* their port is turned on, whether or not the firmware says that it uses it */
    enum session_pace pace;
};

struct session;

struct session *session_open(const struct session_options *options, struct error *error);
/* From any thread: ends capture early. The last snapshot still comes. */
void session_stop(struct session *session);
/* Ends capture, and waits until the recording is on disk. False if it could not all be written. */
bool session_finish(struct session *session, struct error *error);
void session_close(struct session *session);

/* Readable while a snapshot waits to be taken. */
int session_fd(const struct session *session);

/*
 * The waiting snapshot, for the caller to release, or NULL. One comes at the start, as each window closes and
 * when the state changes; the last one is CAPTURE_ENDED.
 */
const struct snapshot *session_take(struct session *session);

struct image_store *session_image_store(const struct session *session);
/* That of the core in a snapshot's `second_core`. */
struct image_store *session_second_store(const struct session *session);
/* The bytes of the recording that are written so far. */
uint64_t session_recorded_size(const struct session *session);

/* Once the last snapshot is taken: false if capture or recording failed, or the input held no trace. */
bool session_succeeded(struct session *session, struct error *error);

/* For the screen. */

/* NULL while a file is followed. It holds back nothing that is live. */
struct player *session_player(const struct session *session);
bool session_can_rewind(const struct session *session);
/* Goes to the first snapshot of a replay that is due then or later, also after the last one has come.
 * `interval` is the length of a window, in seconds. */
bool session_seek(struct session *session, double due, double interval, struct error *error);
void session_set_interval(struct session *session, double seconds);
/* Stimulus port 0 of a target that itmtop has set up; see SETTING_PORTS. */
void session_set_console_port(struct session *session, bool on);
/* Has a live target's variable sampled from now on. */
bool session_watch(struct session *session, uint16_t build, const char *name, struct error *error);
/* For a session that was opened with `stacks_are_unseen`. */
void session_show_stacks(struct session *session, bool are_shown);
void session_show_instructions(struct session *session, bool are_shown);
/* Asks a probe or OpenOCD to put comparators on the function, or to take them off. */
void session_time_function(struct session *session, uint16_t build, uint32_t address, bool on);
/* The same for the state of a task, by its id; 0 for none. */
void session_trace_wakes(struct session *session, uint16_t build, uint32_t task);
bool session_save(const struct session *session, const struct snapshot *snapshot, struct image_store *store,
                  const char *path, struct error *error);

#endif
