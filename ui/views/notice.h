/* The text that a pane shows in place of missing figures: why they are missing, and what to do. */
#ifndef ITMTOP_UI_VIEWS_NOTICE_H
#define ITMTOP_UI_VIEWS_NOTICE_H

#include "ui/base/scene.h"
#include "ui/widgets/canvas.h"

/* The room to ask for in the overview, in rows. */
#define NOTICE_HEIGHT 3

/* The message of a diagnostic since the start, or NULL. */
const char *notice_of(const struct scene *scene, const char *code);
/* Why functions lack names or lines, or NULL. */
const char *notice_of_firmware(const struct scene *scene);

/*
 * Why a pane is empty. `in_total` says whether there is something since the start. If not, the answer is the
 * link's status, else the diagnostic with this code, else `otherwise`.
 */
const char *notice_why_empty(const struct scene *scene, bool in_total, const char *code,
                             const char *otherwise);

/* From the top of a pane's inside. If it does not fit, it says where the rest is. */
void notice_draw(struct canvas inside, const char *text);

/* Puts a notice, which may be NULL, at the bottom if `needed` rows are left. Returns what is above it. */
struct canvas notice_draw_below(struct canvas inside, int needed, const char *text);

#endif
