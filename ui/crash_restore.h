/* Puts the terminal back when a fatal signal comes, and then lets the signal take its course. */
#ifndef ITMTOP_UI_CRASH_RESTORE_H
#define ITMTOP_UI_CRASH_RESTORE_H

#include <termios.h>

/* `reset` is what to write to standard output, and `modes` what to set on it. Both are copied. */
void crash_restore_arm(const struct termios *modes, const char *reset);
void crash_restore_disarm(void);

#endif
