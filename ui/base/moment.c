#include "ui/base/moment.h"

#include "src/snapshot/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct formatted moment_text(const struct scene *scene, uint64_t cycle, double resolution)
{
    const struct epoch epoch = timeline_epoch(scene->snapshot->timeline, cycle);
    struct formatted text;
    if (scene->style.cycles || !epoch.clock_hz) {
        snprintf(text.text, sizeof text.text, "%" PRIu64 " cy", cycle);
        return text;
    }
    const double decimals = resolution > 0 ? ceil(-log10(resolution / (double)epoch.clock_hz) - 1e-9) : 6;
    snprintf(text.text, sizeof text.text, "%.*f s", (int)fmin(fmax(decimals, 0), 10),
             epoch_seconds(epoch, cycle));
    return text;
}
