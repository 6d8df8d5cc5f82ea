/* A point in target time, as text. */
#ifndef ITMTOP_UI_BASE_MOMENT_H
#define ITMTOP_UI_BASE_MOMENT_H

#include "ui/base/scene.h"

/* "4.210345 s", fine enough to tell two that are `resolution` cycles apart, or for 0 a microsecond. */
struct formatted moment_text(const struct scene *scene, uint64_t cycle, double resolution);

#endif
