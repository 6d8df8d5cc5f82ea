/* The live screen. */
#ifndef ITMTOP_UI_UI_H
#define ITMTOP_UI_UI_H

#include "src/session/session.h"

/*
 * Opens a session, and shows it until the user quits or signals_caught(). Standard output is a terminal; keys
 * come from the controlling terminal, since trace may come on standard input. If the session ends without
 * ever giving trace, this returns its error. The terminal is restored in every case.
 */
bool ui_run(struct session_options options, struct error *error);

#endif
