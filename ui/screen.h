/* The state of the screen: which snapshot and which views are shown. It knows nothing of the terminal. */
#ifndef ITMTOP_UI_SCREEN_H
#define ITMTOP_UI_SCREEN_H

#include "src/session/session.h"
#include "ui/base/editor.h"
#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

struct screen;

/* These take over the caller's reference to the snapshot. */
struct screen *screen_open(const struct snapshot *first, struct session *session,
                           struct source_places sources, bool ascii);
void screen_receive(struct screen *screen, const struct snapshot *snapshot);
void screen_close(struct screen *screen);

/* The image store has resolved more addresses, or the index of sources is ready. */
void screen_lines_arrived(struct screen *screen);

/* What the main loop must do after a key. */
enum key_effect {
    EFFECT_NONE,
    EFFECT_DRAW,
    EFFECT_REPAINT, /* draw every cell, not only those that changed */
    EFFECT_EDIT,    /* see screen_edit() */
    EFFECT_QUIT,
};

enum key_effect screen_press(struct screen *screen, int key);
/* For a click or a turn of the wheel, on the screen as it was last drawn. */
enum key_effect screen_point(struct screen *screen, int key, struct point point);
/* What an editor should open, valid until the next call to the screen. False if there is nothing. */
bool screen_edit(struct screen *screen, struct edit *edit);
void screen_draw(struct screen *screen, struct canvas canvas);

#endif
