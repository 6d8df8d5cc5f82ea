#include "src/export/step_spool.h"

#include "probe/base/memory.h"
#include "src/snapshot/console.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_STEPS = 4096
};

struct story {
    FILE *file;
    atomic_int failure; /* an errno value */
    bool started;
    uint64_t count, read;
    struct cycle_range range;
    struct story_watcher watcher;
    struct moment moment; /* while writing, only what came before the start */
    size_t held, next;
    struct step buffer[BUFFER_STEPS];
};

struct story *story_new(FILE *scratch)
{
    struct story *story = must_calloc(1, sizeof *story);
    story->file = scratch;
    return story;
}

void story_free(struct story *story)
{
    if (story)
        fclose(story->file);
    free(story);
}

static void fail(struct story *story)
{
    if (!atomic_load(&story->failure))
        atomic_store(&story->failure, errno ? errno : EIO);
}

static void put(struct story *story, const struct step *steps, size_t count)
{
    if (count && fwrite(steps, sizeof *steps, count, story->file) != count)
        fail(story);
    story->count += count;
    story->range.to = count ? MAX_OF(story->range.to, steps[count - 1].time) : story->range.to;
}

/* Whatever was running is found so at this time, since its beginning is not in the story. */
static void put_opening(struct story *story, const struct step *steps, size_t count, uint64_t time)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t kind = steps[i].kind == STEP_ENTER ? STEP_INSIDE : steps[i].kind;
        put(story, &(struct step){.time = time, .context = steps[i].context, .kind = kind}, 1);
    }
}

static void start(struct story *story, uint64_t time)
{
    story->started = true;
    story->range = (struct cycle_range){time, time};
    put(story, &(struct step){.time = time, .kind = STEP_START}, 1);
}

void story_take(void *context, const struct step *steps, size_t count)
{
    struct story *story = context;
    for (; count && !story->started; steps++, count--) {
        struct step opening[ACTIVITY_STEP_LIMIT];
        activity_follow(&story->moment.activity, steps);
        if (steps->kind == STEP_CLOCK || steps->kind == STEP_IMAGE)
            put(story, steps, 1);
        if (steps->kind != STEP_START)
            continue;
        start(story, steps->time);
        put_opening(story, opening, activity_retell(&story->moment.activity, steps->time, opening),
                    steps->time);
    }
    put(story, steps, count);
}

static void put_line(struct story *story, const struct console_line *line, uint64_t time)
{
    for (const char *next = line ? line->text : NULL; next; next = *next ? next + 1 : NULL)
        put(story, &(struct step){time, *next ? (uint8_t)*next : '\n', line->port, STEP_STIMULUS, 1}, 1);
}

void story_take_saved(struct story *story, const struct snapshot *snapshot)
{
    const struct timeline *timeline = snapshot->timeline;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_chunk *chunk = timeline->chunks[i];
        const uint64_t from = chunk->range.from, kept_until = i ? timeline->chunks[i - 1]->range.to : 0;
        const struct step changes[] = {step_of_clock(chunk->epoch.cycle, chunk->epoch.clock_hz),
                                       {.time = from, .context = chunk->image, .kind = STEP_IMAGE}};
        if (i && kept_until != from)
            put(story, &(struct step){.time = kept_until, .value = LOSS_NOT_KEPT, .kind = STEP_LOSS}, 1);
        put(story, changes, COUNT_OF(changes));
        if (!i)
            start(story, from);
        if (!i || kept_until != from)
            put_opening(story, chunk->steps, chunk->opening, from);
        for (const struct step *step = chunk->steps + chunk->opening; step < chunk->steps + chunk->count;
             step++) {
            if (step->kind == STEP_LINE)
                put_line(story, console_find(snapshot->console, step->value), step->time);
            else if (step->kind < STEP_DATA && step->kind != STEP_STIMULUS)
                put(story, step, 1);
        }
    }
    if (story->started)
        put(story, &(struct step){.time = timeline_range(timeline).to, .value = LOSS_END, .kind = STEP_LOSS},
            1);
}

bool story_is_sound(const struct story *story, struct error *error)
{
    const int failure = atomic_load(&story->failure);
    return !failure ||
           error_set(error, "cannot keep the events in a temporary file: %s. Make room beside the output.",
                     errno_text(failure).text);
}

void story_rewind(struct story *story, struct story_watcher watcher)
{
    if (fflush(story->file) != 0 || fseek(story->file, 0, SEEK_SET) != 0)
        fail(story);
    story->watcher = watcher;
    story->read = story->held = story->next = 0;
    story->moment = (struct moment){.step.kind = STEP_START};
}

static bool refill(struct story *story)
{
    const struct story_watcher watcher = story->watcher;
    const size_t wanted = (size_t)MIN_OF(story->count - story->read, BUFFER_STEPS);
    if (!wanted || !watcher.go_on(watcher.context, (double)story->read / (double)story->count))
        return false;
    story->held = fread(story->buffer, sizeof story->buffer[0], wanted, story->file);
    story->read += story->held;
    story->next = 0;
    if (story->held != wanted)
        fail(story);
    return story->held;
}

const struct moment *story_next(struct story *story)
{
    struct moment *moment = &story->moment;
    memset(moment->figures, 0, sizeof moment->figures);
    while (story->next < story->held || refill(story)) {
        activity_follow(&moment->activity, &moment->step);
        moment->step = story->buffer[story->next++];
        if (moment->step.kind == STEP_CLOCK)
            moment->epoch = epoch_after(moment->epoch, moment->step.time, step_wide_value(&moment->step));
        else if (moment->step.kind == STEP_IMAGE)
            moment->image = moment->step.context;
        else if (moment->step.kind == STEP_FIGURE)
            moment->figures[moment->step.detail % STEP_FIGURE_COUNT] = step_wide_value(&moment->step);
        else
            return moment;
    }
    return NULL;
}

struct cycle_range story_range(const struct story *story)
{
    return story->range;
}
