/* The bottom line: the most useful keys that fit. */
#ifndef ITMTOP_UI_KEY_BAR_H
#define ITMTOP_UI_KEY_BAR_H

#include "ui/widgets/canvas.h"

/* `actions` has an ACTION_BIT for each action that applies. */
void key_bar_draw(struct canvas canvas, uint64_t actions, bool frozen);

#endif
