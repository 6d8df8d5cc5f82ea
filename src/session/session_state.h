/* Private to session.c, which runs the threads, and session_controls.c, which takes the user's wishes. */
#ifndef ITMTOP_SRC_SESSION_SESSION_STATE_H
#define ITMTOP_SRC_SESSION_SESSION_STATE_H

#include "probe/base/host.h"
#include "src/session/session.h"

#include <stdatomic.h>

enum port_option {
    PORT_AS_IT_IS,
    PORT_OFF,
    PORT_ON,
};

struct session {
    struct image_store *store;
    struct svd *svd;
    struct source_hints sources;
    struct reader_options reading;
    struct elf_watch *watch;
    struct player *player;
    pthread_t decoder;
    enum session_pace pace;
    bool no_elf, can_rewind, decoder_runs;

    /* The decoder thread's. */
    bool recording;
    uint64_t posted_ns; /* when the mailbox was last found empty */
    struct pipeline_options decoding;
    struct pipeline *pipeline;
    struct images *images;
    struct recorder recorder;

    pthread_mutex_t lock;
    struct reader *reader;      /* the decoder thread alone changes it, and so reads it without the lock */
    struct reader *next_reader; /* of the same file from its start, for a seek backwards */
    struct error failure;
    bool stopping, failed;

    atomic_bool closing;
    _Atomic enum port_option port_option;
    _Atomic double interval; /* 0 unless the user has asked for another */
    _Atomic(const struct snapshot *) mailbox;
    struct wakeup main_wakeup, decoder_wakeup;
};

/* On the decoder thread. */
void session_apply_controls(struct session *session);

#endif
