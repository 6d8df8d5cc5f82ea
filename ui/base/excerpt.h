/* A scene whose samples are only those of a stretch of the timeline, such as one slow run. */
#ifndef ITMTOP_UI_BASE_EXCERPT_H
#define ITMTOP_UI_BASE_EXCERPT_H

#include "src/snapshot/timeline.h"
#include "ui/base/scene.h"

struct excerpt {
    struct sample_count *samples; /* its own, so that they outlast the timeline's */
    size_t rows;
    struct duration length;
    struct figures figures;
    struct scene scene;
};

/* The scene's timeline must have a chunk. `context` may be CONTEXT_ANY. */
void excerpt_open(struct excerpt *excerpt, const struct scene *whole, struct cycle_range range,
                  uint16_t context);
void excerpt_close(struct excerpt *excerpt);
/* Valid for as long as the whole scene stays as it is. */
const struct scene *excerpt_scene(struct excerpt *excerpt, const struct scene *whole);

#endif
