/* The keys that act on the session rather than on the screen. */
#ifndef ITMTOP_UI_SESSION_KEYS_H
#define ITMTOP_UI_SESSION_KEYS_H

#include "src/session/session.h"
#include "ui/base/scene.h"
#include "ui/prompt.h"

struct session_keys {
    struct session *session;
    double interval; /* as last asked for, which snapshots may not show yet; else 0 */
    struct prompt prompt;
    struct error message; /* what came of the last key, in the key bar's place; empty for nothing */
    bool refused;         /* the message is bad news */
    bool moved;           /* the last key has moved a replay on or back */
    bool in_timeline, has_sought;
    double sought; /* the target time that a jump wants the timeline's cursor at */
};

/* These are for the scene as it is now. The first returns whether the action is one of its own. */
bool session_keys_act(struct session_keys *session_keys, const struct scene *scene, enum action action,
                      enum key_scope scope);
/* Takes the text of a prompt that session_keys_act() opened. */
void session_keys_answer(struct session_keys *session_keys, const struct scene *scene, enum action action);
/* Sets whether the key bar offers each of those actions. */
void session_keys_offer(const struct session_keys *session_keys, const struct scene *scene,
                        enum key_scope scope, bool offered[ACTION_COUNT]);
struct playback session_keys_playback(const struct session_keys *session_keys);

#endif
