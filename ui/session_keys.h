/* The keys that act on the session rather than on the screen. */
#ifndef ITMTOP_UI_SESSION_KEYS_H
#define ITMTOP_UI_SESSION_KEYS_H

#include "src/session/session.h"
#include "ui/base/scene.h"
#include "ui/prompt.h"

struct session_keys {
    struct session *session;
    double interval; /* in seconds, as last set, which snapshots may not show yet; else 0 */
    struct prompt prompt;
    struct error message; /* the last key's result, shown in the key bar's place; may be empty */
    bool refused;         /* the message is a warning */
    bool moved;           /* the last key has moved a replay on or back */
    bool in_timeline, jump_is_pending;
    double jump_seconds; /* the target time for the timeline's cursor, once the jump has arrived */
};

/* Returns false if the action is not one on the session. */
bool session_keys_act(struct session_keys *keys, const struct scene *scene, enum action action,
                      enum key_scope scope);
/* Starts or stops the timing of a function. False if it is refused, and the message says why. */
bool session_keys_time(struct session_keys *keys, const struct scene *scene, uint16_t build, uint32_t address,
                       bool on);
/* Takes the text of a prompt that session_keys_act() opened. */
void session_keys_answer(struct session_keys *keys, const struct scene *scene, enum action action);
/* Sets whether the key bar offers each of those actions. */
void session_keys_offer(const struct session_keys *keys, const struct scene *scene, enum key_scope scope,
                        bool offered[ACTION_COUNT]);
struct playback session_keys_playback(const struct session_keys *keys);
/* Starts or stops tracing a task's wakes. Returns whether there will be some to show. */
bool session_keys_wakes(struct session_keys *keys, const struct scene *scene, uint16_t context);

#endif
