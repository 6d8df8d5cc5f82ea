/* The main stack and the heaps, as rows below the tasks. */
#ifndef ITMTOP_UI_VIEWS_MEMORY_ROWS_H
#define ITMTOP_UI_VIEWS_MEMORY_ROWS_H

#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

/* With the heading; 0 if there is neither. */
int memory_rows_height(const struct scene *scene);
void memory_rows_draw(struct canvas canvas, const struct scene *scene);

/* The colour of the share of a stack or a heap that is used. */
enum role memory_heat(double share);
/* That share on a track, which fills the canvas. Nothing if it is unknown. */
void memory_meter(struct canvas canvas, struct figure share);

#endif
