/* The state of the screen: which snapshot and which views are shown. It knows nothing of the terminal. */
#ifndef ITMTOP_UI_SCREEN_H
#define ITMTOP_UI_SCREEN_H

#include "src/session/session.h"
#include "ui/base/editor.h"
#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

struct screen;

/* These take over the caller's hold on the snapshot. */
struct screen *screen_open(const struct snapshot *first, struct session *session,
                           struct source_index *sources, bool ascii);
void screen_receive(struct screen *screen, const struct snapshot *snapshot);
void screen_close(struct screen *screen);

/* The catalog has resolved more addresses, or the index of sources is ready. */
void screen_lines_arrived(struct screen *screen);

enum sequel {
    SEQUEL_NONE,
    SEQUEL_DRAW,
    SEQUEL_REPAINT, /* draw, trusting nothing that is on the terminal */
    SEQUEL_EDIT,    /* see screen_edit() */
    SEQUEL_QUIT,
};

enum sequel screen_press(struct screen *screen, int key);
/* For a click or a turn of the wheel, on the screen as it was last drawn. */
enum sequel screen_point(struct screen *screen, int key, struct point point);
/* What an editor should open, valid until the next call to the screen. False if there is nothing. */
bool screen_edit(struct screen *screen, struct edit *edit);
void screen_draw(struct screen *screen, struct canvas canvas);

#endif
