#include "src/query/traced_frames.h"

#include "probe/base/memory.h"

#include <stdlib.h>

#define OPEN_LIMIT 256

struct walk {
    struct traced_frames made;
    size_t capacity;
    int *depths; /* of each step, from the start of its stretch */
    int depth;
    size_t open[OPEN_LIMIT], open_count; /* the frames whose instructions are being counted */
};

static void open_frame(struct walk *walk, struct traced_frame frame)
{
    const size_t index = APPEND(walk->made.frames, walk->made.count, walk->capacity, frame);
    walk->open_count = MIN_OF(walk->open_count + 1, OPEN_LIMIT);
    walk->open[walk->open_count - 1] = index;
}

static const struct traced_frame *innermost(const struct walk *walk)
{
    return walk->open_count ? &walk->made.frames[walk->open[walk->open_count - 1]] : NULL;
}

static void close_frame(struct walk *walk)
{
    walk->depth--;
    walk->open_count -= walk->open_count > 0;
}

/* A jump to another function's start is a tail call, which takes its caller's place. */
static void take_instruction(struct walk *walk, const struct traced_step *steps, uint32_t at,
                             const struct firmware *firmware)
{
    const struct traced_step before = at ? steps[at - 1] : (struct traced_step){.kind = TRACED_GAP};
    const struct function *function = firmware_function_at(firmware, steps[at].address);
    const bool is_start = function && function->address == steps[at].address;
    const bool follows = before.kind == TRACED_INSTRUCTION;
    if (follows && before.traits & TRACED_RETURNS)
        close_frame(walk);
    if (before.kind == TRACED_EXCEPTION || (follows && before.traits & TRACED_CALLS)) {
        walk->depth++;
        open_frame(walk, (struct traced_frame){at, 0, true, before.kind == TRACED_EXCEPTION});
    } else if (!walk->open_count ||
               function != firmware_function_at(firmware, steps[innermost(walk)->first].address)) {
        const bool is_exception = walk->open_count && innermost(walk)->is_exception;
        walk->open_count -= walk->open_count > 0;
        open_frame(walk, (struct traced_frame){at, 0, is_start, is_exception});
    }
    for (size_t i = walk->open_count; i--;) {
        walk->made.frames[walk->open[i]].instructions++;
        if (walk->made.frames[walk->open[i]].is_exception)
            break;
    }
}

static void leave_exception(struct walk *walk)
{
    while (walk->open_count > 1 && !innermost(walk)->is_exception)
        close_frame(walk);
    close_frame(walk);
}

static void settle_depths(struct walk *walk, size_t from, size_t to)
{
    int least = INT16_MAX;
    for (size_t at = from; at < to; at++)
        least = MIN_OF(least, walk->depths[at]);
    for (size_t at = from; at < to; at++)
        walk->made.depths[at] = (uint16_t)(walk->depths[at] - least);
}

struct traced_frames traced_frames_make(const struct traced_steps *steps, const struct firmware *firmware)
{
    struct walk walk = {.made.depths = must_calloc(steps->count + 1, sizeof(uint16_t)),
                        .depths = must_calloc(steps->count + 1, sizeof(int))};
    size_t stretch = 0;
    for (uint32_t at = 0; at < steps->count; at++) {
        const uint8_t kind = steps->steps[at].kind;
        if (kind == TRACED_INSTRUCTION)
            take_instruction(&walk, steps->steps, at, firmware);
        walk.depths[at] = walk.depth;
        if (kind == TRACED_RETURN)
            leave_exception(&walk);
        /* The return of a function just before an exception has no instruction to follow it yet. */
        if (kind == TRACED_EXCEPTION && at && steps->steps[at - 1].traits & TRACED_RETURNS)
            close_frame(&walk);
        if (kind == TRACED_GAP) {
            settle_depths(&walk, stretch, at);
            stretch = at + 1;
            open_frame(&walk, (struct traced_frame){.first = at});
            walk.open_count = 0;
        }
    }
    settle_depths(&walk, stretch, steps->count);
    free(walk.depths);
    return walk.made;
}

void traced_frames_free(const struct traced_frames *frames)
{
    free(frames->frames);
    free(frames->depths);
}
