/* What every view shows at one moment. */
#ifndef ITMTOP_UI_BASE_SCENE_H
#define ITMTOP_UI_BASE_SCENE_H

#include "src/format/format.h"
#include "src/session/player.h"
#include "src/snapshot/snapshot.h"
#include "src/snapshot/timeline.h"
#include "src/symbols/image_store.h"
#include "src/symbols/source_search.h"

struct scene {
    const struct snapshot *snapshot; /* the one shown */
    const struct snapshot *latest;   /* differs from `snapshot` only while frozen */
    const struct figures *figures;   /* the snapshot's window or total */
    const struct scene *baseline;    /* an earlier scene to show changes against, or NULL */
    const struct scene *other_core;  /* of the same moment, or NULL */
    uint8_t core;                    /* 1 for the second of two */
    bool lists_concerns;             /* the view does, so the header need not */
    struct image_store *store;
    const struct firmware *firmware; /* may be NULL */
    const struct firmware *names;    /* names interrupts; with no ELF file it has the vendor's names */
    struct source_places sources;
    struct format_style style;
    bool since_start, frozen;
    bool triggered;          /* a trigger froze this snapshot */
    size_t kept, kept_count; /* its number among the frozen snapshots, from 1 or else 0; their count */
    struct playback playback;
    struct duration excerpt; /* the length of the range that the samples come from; unknown for all */
    uint64_t showing;        /* counts changes of snapshot, since an address may be reused */
    uint64_t serial;         /* changes when any member does, or when more sources or lines are known */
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

/* A cycle as a time, such as "4.210345 s", precise to `resolution` cycles, or for 0 to a microsecond. */
struct formatted moment_text(const struct scene *scene, uint64_t cycle, double resolution);

/* A scene whose samples are only those of a range of the timeline, such as one slow run. */
struct excerpt {
    struct sample_count *samples; /* a copy, since the timeline may drop its own */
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
