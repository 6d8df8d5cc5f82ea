/* What every view shows at one moment. */
#ifndef ITMTOP_UI_BASE_SCENE_H
#define ITMTOP_UI_BASE_SCENE_H

#include "src/format/format.h"
#include "src/session/player.h"
#include "src/snapshot/snapshot.h"
#include "src/symbols/image_store.h"
#include "src/symbols/source_search.h"

struct scene {
    const struct snapshot *snapshot; /* the one shown */
    const struct snapshot *latest;   /* another only while frozen */
    const struct figures *figures;   /* its window or its total */
    const struct scene *baseline;    /* an earlier scene to show changes against, or NULL */
    struct image_store *store;
    const struct firmware *firmware; /* may be NULL */
    const struct firmware *names;    /* to name interrupts by, which a vendor does even with no ELF */
    struct source_places sources;
    struct format_style style;
    bool since_start, frozen;
    bool triggered;          /* the snapshot is on show because of its firing */
    size_t kept, kept_count; /* which of the kept snapshots it is, from 1; 0 if it is none */
    struct playback playback;
    struct duration excerpt; /* if known, the samples are only those of so long a stretch of the timeline */
    uint64_t showing;        /* changes with the snapshot, whose address may be used again */
    uint64_t serial;         /* changes when any of this does, or when more sources or lines are known */
};

/* Whether another snapshot will take the place of this one by itself. */
static inline bool is_moving(const struct scene *scene)
{
    return !scene->frozen && !scene->playback.paused && scene->snapshot->state != CAPTURE_ENDED;
}

/* Whether a share would show as more than 0.0%. */
static inline bool is_noticeable(struct figure share)
{
    return share.certainty != FIGURE_UNKNOWN && share.value >= 0.0005;
}

#endif
