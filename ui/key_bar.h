/* The bottom line: the keys that do something now, as many as fit. */
#ifndef ITMTOP_UI_KEY_BAR_H
#define ITMTOP_UI_KEY_BAR_H

#include "ui/base/keys.h"
#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

/* `actions` has an ACTION_BIT for each. */
void key_bar_draw(struct canvas canvas, const struct scene *scene, uint64_t actions, enum key_scope scope);

#endif
