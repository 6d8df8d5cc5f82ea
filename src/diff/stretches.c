#include "src/diff/stretches.h"

#include "probe/base/memory.h"
#include "src/snapshot/histogram.h"
#include "src/snapshot/sample_table.h"

#include <search.h>
#include <stdlib.h>

enum {
    SERIES_LIMIT = 16384, /* 64 MiB */
    FIRST_WIDTH = 16,     /* cycles */
};

struct kept_series {
    uint64_t key; /* in the tree; first, so that a pointer to a key serves to search it */
    struct series series;
};

struct stretches {
    struct step_namer namer;
    struct activity activity;
    uint16_t image;
    bool started, overflowed;
    uint64_t start, width;
    uint64_t now;   /* cycles since the start; or windows */
    size_t current; /* the stretch that holds `now` */
    struct kept_series *all[SERIES_LIMIT];
    size_t count;
    struct kept_series *sums[SUM_COUNT][CONTEXT_COUNT + 1]; /* the last is for CONTEXT_ANY */
    void *tree;                                             /* of buckets and of samples */
};

static int by_key(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t key_of_bucket(uint16_t interrupt, unsigned bucket)
{
    return sample_key(bucket, interrupt, 0);
}

static uint64_t key_of_samples(uint32_t address, uint16_t image)
{
    return sample_key(address, CONTEXT_ANY, address % 2 ? 0 : image);
}

static struct kept_series *find(const struct stretches *stretches, uint64_t key)
{
    struct kept_series *const *found = (struct kept_series *const *)tfind(&key, &stretches->tree, by_key);
    return found ? *found : NULL;
}

/* NULL past the limit. */
static struct kept_series *new_series(struct stretches *stretches)
{
    stretches->overflowed |= stretches->count == SERIES_LIMIT;
    if (stretches->overflowed)
        return NULL;
    return stretches->all[stretches->count++] = must_calloc(1, sizeof(struct kept_series));
}

static void add(struct stretches *stretches, enum stretch_sum sum, uint16_t context, double amount)
{
    struct kept_series **kept = &stretches->sums[sum][MIN_OF(context, CONTEXT_COUNT)];
    if (!*kept)
        *kept = new_series(stretches);
    if (*kept)
        (*kept)->series.sums[stretches->current] += amount;
}

static void add_under_key(struct stretches *stretches, uint64_t key, double amount)
{
    struct kept_series *kept = find(stretches, key);
    if (!kept && (kept = new_series(stretches))) {
        kept->key = key;
        stretches->overflowed |= !tsearch(kept, &stretches->tree, by_key);
    }
    if (kept)
        kept->series.sums[stretches->current] += amount;
}

static void pass_time(struct stretches *stretches, uint64_t until)
{
    const uint16_t running = activity_running(&stretches->activity);
    while (stretches->now < until) {
        const uint64_t room = stretches->width - stretches->now % stretches->width;
        const uint64_t cycles = MIN_OF(room, until - stretches->now);
        add(stretches, SUM_CYCLES, running, (double)cycles);
        if (running != CONTEXT_UNKNOWN)
            add(stretches, SUM_CYCLES, CONTEXT_ANY, (double)cycles);
        stretches->now += cycles;
        stretches->current += cycles == room;
        if (stretches->current < STRETCH_LIMIT)
            continue;
        for (size_t i = 0; i < stretches->count; i++)
            series_fold(&stretches->all[i]->series);
        stretches->width *= 2;
        stretches->current /= 2;
    }
}

static void add_samples(struct stretches *stretches, struct image_store *store, uint32_t address,
                        uint16_t image, double count)
{
    const struct function *function =
        address % 2 ? NULL : firmware_function_at(image_store_firmware(store, image), address);
    add(stretches, SUM_SAMPLES, CONTEXT_ANY, count);
    add_under_key(stretches, key_of_samples(function ? function->address : address, image), count);
}

static void take_step(struct stretches *stretches, const struct step *step)
{
    const bool measured = step->detail & STEP_MEASURED;
    pass_time(stretches, step->time - MIN_OF(stretches->start, step->time));
    if (step->kind == STEP_ENTER || (step->kind == STEP_TASK && measured)) {
        add(stretches, SUM_ENTRIES, step->context, 1);
    } else if (step->kind == STEP_EXIT && measured) {
        add(stretches, SUM_RUNS, step->context, 1);
        add(stretches, SUM_SELF, step->context, step->value);
        add_under_key(stretches, key_of_bucket(step->context, histogram_bucket(step->value)), 1);
    } else if (step->kind == STEP_SAMPLE) {
        add_samples(stretches, stretches->namer.store, step->value, stretches->image, 1);
    }
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    struct stretches *stretches = context;
    for (const struct step *step = steps; step < steps + count; step++) {
        if (step->kind == STEP_IMAGE)
            stretches->image = step->context;
        if (step->kind == STEP_START && !stretches->started) {
            stretches->started = true;
            stretches->start = step->time;
        }
        if (stretches->started && !stretches->overflowed)
            take_step(stretches, step);
        activity_follow(&stretches->activity, step);
    }
}

struct stretches *stretches_follow(struct pipeline_options *options)
{
    struct stretches *stretches = must_calloc(1, sizeof *stretches);
    stretches->width = FIRST_WIDTH;
    options->step_sink = (struct step_sink){take_steps, stretches};
    options->namer = &stretches->namer;
    return stretches;
}

struct stretches *stretches_of_windows(void)
{
    return must_calloc(1, sizeof(struct stretches));
}

void stretches_take_window(struct stretches *stretches, const struct snapshot *snapshot,
                           struct image_store *store)
{
    const struct figures *window = &snapshot->window;
    const double polls = (double)window->polled_contexts;
    if (snapshot->windows == stretches->now || stretches->current == STRETCH_LIMIT)
        return;
    stretches->now = snapshot->windows;
    if (window->interrupt_load.certainty && polls > 0) {
        add(stretches, SUM_CYCLES, CONTEXT_ANY, polls);
        for (size_t i = 0; i < window->interrupt_count; i++)
            add(stretches, SUM_CYCLES, window->interrupts[i].number,
                window->interrupts[i].load.value * polls);
        for (size_t i = 0; i < window->task_count; i++)
            add(stretches, SUM_CYCLES, window->tasks[i].context, window->tasks[i].load.value * polls);
    }
    /* A short window may not show that its traced samples are locked to a loop, and go by those. */
    const size_t rows = window->sampling.traced_part > 0 ? 0 : window->sample_rows;
    for (const struct sample_count *row = window->samples; row < window->samples + rows; row++)
        add_samples(stretches, store, row->address, row->image,
                    (double)row->weight / (double)window->sample_weight * (double)window->sample_total);
    stretches->current++;
}

void stretches_free(struct stretches *stretches)
{
    for (size_t i = 0; stretches && i < stretches->count; i++) {
        tdelete(stretches->all[i], &stretches->tree, by_key);
        free(stretches->all[i]);
    }
    free(stretches);
}

bool stretches_are_whole(const struct stretches *stretches)
{
    return stretches->now && !stretches->overflowed;
}

static const struct series *series_of(const struct kept_series *kept)
{
    return kept ? &kept->series : NULL;
}

const struct series *stretches_sum(const struct stretches *stretches, enum stretch_sum sum, uint16_t context)
{
    return series_of(stretches->sums[sum][MIN_OF(context, CONTEXT_COUNT)]);
}

const struct series *stretches_bucket(const struct stretches *stretches, uint16_t interrupt, unsigned bucket)
{
    return series_of(find(stretches, key_of_bucket(interrupt, bucket)));
}

const struct series *stretches_samples(const struct stretches *stretches, uint32_t address, uint16_t image)
{
    return series_of(find(stretches, key_of_samples(address, image)));
}
