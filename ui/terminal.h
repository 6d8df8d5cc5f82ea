/* The terminal: the only part that knows curses. It is opened once. */
#ifndef ITMTOP_UI_TERMINAL_H
#define ITMTOP_UI_TERMINAL_H

#include "probe/base/error.h"
#include "ui/widgets/canvas.h"

/* Until it is closed, the terminal is also put back on Ctrl-Z and on a fatal signal. */
bool terminal_open(struct error *error);
void terminal_close(void);

/* Readable when a key waits, but only once terminal_key() has given PRESS_NONE. */
int terminal_key_fd(void);
/* The next key, or PRESS_NONE. It does not wait. */
int terminal_key(void);
/* Where the last click or turn of the wheel was. */
struct point terminal_pointer(void);

/* Readable after a resize, Ctrl-Z or `fg`. Then call terminal_handle_events(), and draw again. */
int terminal_event_fd(void);
/* After Ctrl-Z, this returns only when the program is continued. */
void terminal_handle_events(void);
/* Restores the terminal for another program. To resume, call terminal_handle_events() and draw. */
void terminal_suspend(void);

struct rect terminal_area(void);
/* Sends only the cells that have changed. */
void terminal_show(const struct surface *surface);
/* Makes the next terminal_show() send everything. */
void terminal_invalidate(void);

#endif
