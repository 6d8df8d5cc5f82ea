/* The terminal: the only part that knows curses. There can be one at a time. */
#ifndef ITMTOP_UI_TERMINAL_H
#define ITMTOP_UI_TERMINAL_H

#include "probe/base/error.h"
#include "ui/widgets/canvas.h"

struct terminal;

/* Until it is closed, the terminal is also put back on Ctrl-Z and on a fatal signal. */
struct terminal *terminal_open(struct error *error);
void terminal_close(struct terminal *terminal);

/* Readable when a key waits, but only once terminal_key() has given PRESS_NONE. */
int terminal_key_fd(const struct terminal *terminal);
/* The next key, or PRESS_NONE. It does not wait. */
int terminal_key(struct terminal *terminal);
/* Where the last click or turn of the wheel was. */
struct point terminal_pointer(const struct terminal *terminal);

/* Readable after a resize, Ctrl-Z or `fg`. Then call terminal_handle_events(), and draw again. */
int terminal_event_fd(const struct terminal *terminal);
/* After Ctrl-Z, this returns only when the program is continued. */
void terminal_handle_events(struct terminal *terminal);
/* Restores the terminal for another program. To resume, call terminal_handle_events() and draw. */
void terminal_suspend(struct terminal *terminal);

struct rect terminal_area(const struct terminal *terminal);
/* Sends only the cells that have changed. */
void terminal_show(struct terminal *terminal, const struct surface *surface);
/* Makes the next terminal_show() send everything. */
void terminal_invalidate(struct terminal *terminal);

#endif
