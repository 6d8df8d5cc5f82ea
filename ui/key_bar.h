/* The bottom line: the keys that do something now, as many as fit. */
#ifndef ITMTOP_UI_KEY_BAR_H
#define ITMTOP_UI_KEY_BAR_H

#include "ui/base/keys.h"
#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

void key_bar_draw(struct canvas canvas, const struct scene *scene, const bool offered[ACTION_COUNT],
                  enum key_scope scope);

#endif
