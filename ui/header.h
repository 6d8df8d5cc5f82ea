/* The top of the screen: what is being watched, the meters, and anything that is wrong. */
#ifndef ITMTOP_UI_HEADER_H
#define ITMTOP_UI_HEADER_H

#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

int header_height(const struct scene *scene);
void header_draw(struct canvas canvas, const struct scene *scene);

#endif
