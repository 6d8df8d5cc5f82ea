#include "src/trace/hold.h"

#include "src/trace/tpiu.h"

static void cut_zeros(struct hold *hold)
{
    hold->size -= TPIU_FRAME_SIZE;
    hold->zeros -= TPIU_FRAME_SIZE;
    if (!hold->cut_count || hold->cuts[hold->cut_count - 1].at != hold->size)
        hold->cuts[hold->cut_count++] = (struct hold_cut){.at = hold->size};
    hold->cuts[hold->cut_count - 1].zeros += TPIU_FRAME_SIZE;
}

size_t hold_add(struct hold *hold, const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (; at < size && hold->size < DETECT_WINDOW; at++) {
        hold->bytes[hold->size++] = bytes[at];
        hold->zeros = bytes[at] ? 0 : hold->zeros + 1;
        if (hold->zeros == ALIGN_LONG_ZEROS + TPIU_FRAME_SIZE)
            cut_zeros(hold);
    }
    return at;
}

uint64_t hold_original_size(const struct hold *hold, size_t size)
{
    uint64_t original = size;
    for (size_t i = 0; i < hold->cut_count && hold->cuts[i].at <= size; i++)
        original += hold->cuts[i].zeros;
    return original;
}

void hold_drop(struct hold *hold, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < hold->cut_count; i++)
        if (hold->cuts[i].at > size)
            hold->cuts[kept++] = (struct hold_cut){hold->cuts[i].at - size, hold->cuts[i].zeros};
    hold->cut_count = kept;
    hold->size -= size;
    hold->zeros = MIN_OF(hold->zeros, hold->size);
    memmove(hold->bytes, hold->bytes + size, hold->size);
}

void hold_replay(const struct hold *hold, size_t from,
                 void (*take)(void *context, const uint8_t *bytes, size_t size), void *context)
{
    static const uint8_t zeros[4096];
    for (const struct hold_cut *cut = hold->cuts; cut < hold->cuts + hold->cut_count; cut++) {
        if (cut->at <= from)
            continue;
        take(context, hold->bytes + from, cut->at - from);
        for (uint64_t done = 0; done < cut->zeros; done += sizeof zeros)
            take(context, zeros, (size_t)MIN_OF(cut->zeros - done, sizeof zeros));
        from = cut->at;
    }
    take(context, hold->bytes + from, hold->size - from);
}
