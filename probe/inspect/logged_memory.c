#include "probe/inspect/logged_memory.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <stdlib.h>
#include <string.h>

#define SLOW_TRANSFER_NS 8e6

enum {
    READ_LIMIT = 4096, /* in one reading */
    /* A word that is not zero escapes so many chances to be seen once in 400 times. Readings must agree too.
     */
    SIGHTINGS_FOR_ZERO = 6,
    SIGHTINGS_IF_NEVER_ASLEEP = 1, /* in any poll so far */
    AVERAGED_READS = 16,
    SLOW_TRANSFERS = 16,
    TRANSFER_LIMIT = 2000, /* for one read, from a core that never wakes */
};

void logged_memory_free(struct logged_memory *memory)
{
    free(memory->reads);
    free(memory->words);
}

static bool may_transfer(struct logged_memory *memory)
{
    memory->is_paused |= memory->has_transferred && host_now_ns() >= memory->deadline;
    memory->has_transferred = true;
    return !memory->is_paused;
}

static bool transfer(struct logged_memory *memory, uint32_t address, uint32_t *words, size_t count)
{
    const uint64_t began = host_now_ns();
    const bool is_read = bus_try_words(memory->bus, address, words, count);
    const uint64_t taken = host_now_ns() - began;
    memory->quickest_ns = memory->quickest_ns ? MIN_OF(memory->quickest_ns, taken) : taken;
    memory->ns_a_transfer += ((double)taken - memory->ns_a_transfer) / AVERAGED_READS;
    return is_read;
}

/* Returns whether the words that have always been zero are truly so. */
static bool merge(struct merged_read *merged, const uint32_t *words, struct bus *bus)
{
    const unsigned needed = bus->sleeping_polls ? SIGHTINGS_FOR_ZERO : SIGHTINGS_IF_NEVER_ASLEEP;
    unsigned known = 0, seen = 0;
    for (size_t i = 0; i < merged->count; i++) {
        if (words[i] && !merged->words[i])
            merged->whole = 0;
        merged->words[i] = words[i] ? words[i] : merged->words[i];
        known += merged->words[i] != 0;
        seen += words[i] != 0;
    }
    if (!known) {
        merged->awake_polls += !(bus_read_status(bus) & DHCSR_S_SLEEP);
        return merged->awake_polls >= 2 * needed;
    }
    merged->sightings += seen;
    merged->whole += seen == known;
    /* The core was awake at both ends of two transfers, and they have their zeros in the same places. */
    const bool is_enclosed = merged->whole >= 2 && words[0] && words[merged->count - 1];
    return known == merged->count || is_enclosed || merged->sightings >= needed * known;
}

static bool read_despite_sleep(struct logged_memory *memory, uint32_t address, uint32_t *words, size_t count)
{
    struct merged_read *merged = &memory->merged;
    if (merged->address != address || merged->count != count)
        *merged = (struct merged_read){.address = address, .count = (uint32_t)count};
    bool is_known = false;
    while (!is_known && may_transfer(memory) && merged->transfers++ < TRANSFER_LIMIT &&
           transfer(memory, address, words, count))
        is_known = merge(merged, words, memory->bus);
    memcpy(words, merged->words, count * sizeof *words);
    if (memory->is_paused)
        return false;
    merged->count = 0;
    memory->transfers_a_read += (merged->transfers - memory->transfers_a_read) / AVERAGED_READS;
    memory->is_mostly_asleep =
        memory->transfers_a_read > SLOW_TRANSFERS / (memory->is_mostly_asleep ? 2.0 : 1);
    return is_known;
}

static void read_and_log(struct logged_memory *memory, uint32_t address, size_t count)
{
    memory->words = must_reserve(memory->words, &memory->word_capacity, memory->word_count + count,
                                 sizeof *memory->words);
    uint32_t *const words = memory->words + memory->word_count;
    const bool is_read = memory->may_read_zeros
                             ? read_despite_sleep(memory, address, words, count)
                             : may_transfer(memory) && transfer(memory, address, words, count);
    if (memory->is_paused)
        return;
    APPEND(memory->reads, memory->read_count, memory->read_capacity,
           (struct logged_read){address, (uint32_t)count, memory->word_count, is_read});
    memory->word_count += count;
}

static bool read_words(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct logged_memory *memory = context;
    memset(words, 0, count * sizeof *words);
    memory->has_failed |= !count || count > KERNEL_READ_WORDS || memory->position == READ_LIMIT ||
                          !bus_is_memory(address, 4 * count);
    if (memory->is_paused || memory->has_failed)
        return false;
    const size_t place = memory->position;
    /* This run has taken another way than the last. */
    if (place < memory->read_count &&
        (memory->reads[place].address != address || memory->reads[place].count != count)) {
        memory->word_count = memory->reads[place].first_word;
        memory->read_count = place;
    }
    if (place == memory->read_count)
        read_and_log(memory, address, count);
    if (memory->is_paused)
        return false;
    const struct logged_read *read = &memory->reads[memory->position++];
    if (read->is_read)
        memcpy(words, memory->words + read->first_word, count * sizeof *words);
    memory->has_failed = !read->is_read;
    return read->is_read;
}

void logged_memory_begin_step(struct logged_memory *memory, struct bus *bus, uint64_t deadline,
                              bool may_read_zeros)
{
    memory->bus = bus;
    memory->deadline = deadline;
    memory->may_read_zeros = may_read_zeros;
    memory->is_mostly_asleep &= may_read_zeros;
    memory->is_slow = memory->is_mostly_asleep || memory->ns_a_transfer > SLOW_TRANSFER_NS;
    memory->has_transferred = false;
}

struct kernel_memory logged_memory_rewind(struct logged_memory *memory)
{
    memory->position = 0;
    memory->is_paused = memory->has_failed = false;
    return (struct kernel_memory){read_words, memory};
}

bool logged_memory_finish(struct logged_memory *memory)
{
    if (!memory->is_paused)
        logged_memory_forget(memory);
    return !memory->is_paused;
}

void logged_memory_forget(struct logged_memory *memory)
{
    memory->read_count = memory->word_count = 0;
    memory->merged.count = 0;
}
