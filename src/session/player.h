/* Holds back a replay's snapshots until they are due, and takes the user's pause, step, speed and seek. */
#ifndef ITMTOP_SRC_SESSION_PLAYER_H
#define ITMTOP_SRC_SESSION_PLAYER_H

#include "probe/base/error.h"

#define PLAYER_LEAST_SPEED (1.0 / 64)
#define PLAYER_MOST_SPEED 1024.0

struct playback {
    bool paused, seeking;
    double speed;
    double position; /* in seconds from the start, of the last snapshot to be let through */
    double target;   /* the same, or while it seeks, where it will be */
};

struct player;

struct player *player_open(struct error *error);
void player_close(struct player *player);

/* For the decoder thread. Waits until a snapshot is due, in seconds. False if a seek skips it. */
bool player_admit(struct player *player, double due, bool last);
/* Whether the input must be read again from its start. With `wait`, false means that it is time to stop. */
bool player_must_rewind(struct player *player, bool wait);

/* For any thread. */
struct playback player_state(struct player *player);
void player_pause(struct player *player, bool paused);
/* Pauses, and lets one more snapshot through. */
void player_step(struct player *player);
void player_set_speed(struct player *player, double speed);
/* Skips the snapshots that are due before `due`, in seconds. */
void player_seek(struct player *player, double due, bool rewind);
/* Ends a seek at the next snapshot. */
void player_cancel_seek(struct player *player);
/* Nothing is held back any more. */
void player_stop(struct player *player);

#endif
