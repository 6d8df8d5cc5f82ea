#include "src/elf/fit.h"

#include "probe/base/memory.h"

enum {
    /* A third of other code's addresses fall between instructions, so all of these fit once in 130 times. */
    ADDRESSES_TO_FIT = 12,
    LEAST_MISFITS = 8,  /* samples */
    RECURRING = 3,      /* samples at one address; damage seldom gives the same one again */
    WEAK_ADDRESSES = 3, /* a hand-encoded instruction, or one after unmarked data, explains fewer */
    LEAST_OUTSIDE = 50,
    NEARBY_BYTES = 2 << 20, /* the most flash that larger firmware may fill */
};

struct sum {
    uint64_t addresses, samples, recurring_addresses, recurring_samples;
};

static void add(struct sum *sum, const struct fit_sample *sample)
{
    sum->addresses++;
    sum->samples += sample->share;
    if (sample->count >= RECURRING) {
        sum->recurring_addresses++;
        sum->recurring_samples += sample->share;
    }
}

/* Other code would leave holes, at its own 32-bit instructions, literal pools and untaken branches. */
static bool is_coarse(const struct firmware *firmware, size_t file, const struct fit_sample *samples,
                      size_t count, uint64_t misfits)
{
    uint64_t explained = 0, functions = 0;
    for (size_t first = 0; first < count; first++) {
        const size_t halfwords = firmware_size_from(firmware, file, samples[first].address) / 2;
        if (!halfwords || halfwords > count - first ||
            samples[first + halfwords - 1].address - samples[first].address != 2 * (halfwords - 1))
            continue;
        const uint64_t before = explained;
        for (const struct fit_sample *sample = &samples[first]; sample < &samples[first + halfwords];
             sample++)
            explained += firmware_spot(firmware, sample->address, &(size_t){0}) == SPOT_INSTRUCTION
                             ? 0
                             : sample->share;
        functions += explained > before;
        first += halfwords - 1;
    }
    return functions >= 2 && 4 * explained >= 3 * misfits;
}

/* SPOT_UNLIKELY samples count only beside recurring misfits, or at several addresses. */
static struct sum count_misfits(struct sum on, struct sum between, struct sum weak)
{
    struct sum off = between;
    if (off.recurring_addresses ||
        (weak.addresses >= WEAK_ADDRESSES && weak.addresses * 10 >= on.addresses)) {
        /* Stray samples must not make up the number for a loop of hand-encoded instructions. */
        const bool loop = off.recurring_addresses || weak.recurring_addresses >= WEAK_ADDRESSES;
        off.samples += weak.samples - (loop ? 0 : weak.recurring_samples);
        off.recurring_addresses += loop ? weak.recurring_addresses : 0;
        off.recurring_samples += loop ? weak.recurring_samples : 0;
    }
    return off;
}

enum fit fit_of_file(const struct firmware *firmware, size_t file, const struct fit_sample *samples,
                     size_t count)
{
    struct sum sums[SPOT_KIND_COUNT] = {{0}};
    for (const struct fit_sample *sample = samples; sample < samples + count; sample++) {
        size_t owner;
        const enum spot spot = firmware_spot(firmware, sample->address, &owner);
        if (spot != SPOT_ELSEWHERE && owner == file)
            add(&sums[spot], sample);
    }
    const struct sum on = sums[SPOT_INSTRUCTION], weak = sums[SPOT_UNLIKELY];
    const struct sum off = count_misfits(on, sums[SPOT_BETWEEN], weak);
    const uint64_t all = on.samples + sums[SPOT_BETWEEN].samples + weak.samples;
    if (off.samples >= LEAST_MISFITS && is_coarse(firmware, file, samples, count, all - on.samples))
        return FIT_COARSE;
    if (off.samples >= LEAST_MISFITS && off.samples * 8 >= all)
        return FIT_BAD;
    /* Flipped bits move a busy address to the same few others, but only a sample in some thousands. */
    const uint64_t one_in = off.recurring_addresses > 1 ? 200 : 50;
    if ((off.recurring_samples >= LEAST_MISFITS && off.recurring_samples * one_in >= all) ||
        (off.samples >= LEAST_MISFITS && off.samples * 25 >= all))
        return FIT_DOUBTFUL;
    if (on.samples < RECURRING || off.samples * 20 > all)
        return FIT_UNKNOWN;
    return on.addresses >= ADDRESSES_TO_FIT ? FIT_GOOD : FIT_PLAUSIBLE;
}

static uint32_t lowest_code(const struct firmware *firmware)
{
    struct code_range ranges[CODE_RANGE_LIMIT];
    uint32_t lowest = UINT32_MAX;
    for (size_t i = firmware_code(firmware, ranges, COUNT_OF(ranges)); i > 0; i--)
        lowest = MIN_OF(lowest, ranges[i - 1].address);
    return lowest;
}

bool fit_is_outside(const struct firmware *firmware, const struct fit_sample *samples, size_t count)
{
    if (!firmware_file_count(firmware))
        return false;
    const uint32_t lowest = lowest_code(firmware);
    uint64_t inside = 0, outside = 0, nearby = 0;
    for (const struct fit_sample *sample = samples; sample < samples + count; sample++) {
        size_t file;
        if (firmware_spot(firmware, sample->address, &file) != SPOT_ELSEWHERE) {
            inside += sample->share;
            continue;
        }
        outside += sample->share;
        nearby += sample->address >= lowest && sample->address - lowest < NEARBY_BYTES ? sample->share : 0;
    }
    if (outside < LEAST_OUTSIDE || outside <= 4 * inside)
        return false;
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        const enum fit fit = fit_of_file(firmware, file, samples, count);
        if (fit == FIT_GOOD || (fit == FIT_PLAUSIBLE && 2 * nearby < outside))
            return false;
    }
    return true;
}
