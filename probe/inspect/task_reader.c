#include "probe/inspect/task_reader.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <string.h>

enum {
    NAME_LIMIT = 63,
    /* The second look also comes after a new build that made a change has been found. */
    LOOKS = 2,
    /* For what a chip that fell asleep in mid-read would also give: its later words read as zeros. */
    DOUBTFUL_LOOKS = 4,
    WITNESS_BYTES = 60,
    LEAST_REGION = 1024,
};

enum sight {
    SAW_NOTHING,
    SAW_GARBAGE,
    SAW_TEXT
};

static bool is_news(struct debounced_value *debounced, uint64_t answer, bool doubtful)
{
    debounced->looks =
        debounced->latest == answer ? (uint8_t)MIN_OF(debounced->looks + 1, DOUBTFUL_LOOKS) : 1;
    debounced->latest = answer;
    if (debounced->looks < (doubtful ? DOUBTFUL_LOOKS : LOOKS) ||
        (debounced->told && debounced->answer == answer))
        return false;
    debounced->told = true;
    debounced->answer = answer;
    return true;
}

/* Only memory is read: a wild pointer into the peripherals could have effects. */
static bool is_memory(uint32_t address, size_t size)
{
    const uint64_t end = (uint64_t)address + size;
    return end <= 0x40000000 || (address >= 0x60000000 && end <= 0xa0000000) ||
           (address >= 0xc0000000 && end <= 0xe0000000);
}

static bool read_memory(struct bus *bus, uint32_t address, void *bytes, size_t size)
{
    return is_memory(address, size) && bus_try_bytes(bus, address, bytes, size);
}

static enum sight read_name(struct bus *bus, uint32_t task, struct member member, char name[NAME_LIMIT + 1],
                            uint32_t *address)
{
    size_t size = MIN_OF(member.size, NAME_LIMIT);
    *address = task + member.offset;
    if (member.kind == MEMBER_POINTER) {
        uint8_t word[4];
        if (!read_memory(bus, *address, word, sizeof word) || !load_le32(word))
            return SAW_NOTHING;
        *address = load_le32(word);
        size = NAME_LIMIT;
    }
    /* A short name may lie at the very end of its memory. */
    const size_t room = LEAST_REGION - *address % LEAST_REGION;
    if (!read_memory(bus, *address, name, size) &&
        (room >= size || !read_memory(bus, *address, name, room) || strlen(name) == room))
        return SAW_GARBAGE;
    if (!name[0])
        return SAW_NOTHING;
    name[text_printable_length(name, strlen(name) + 1 >= size)] = '\0';
    return name[0] ? SAW_TEXT : SAW_GARBAGE;
}

static enum sight look_at_name(struct task_reader *reader, uint32_t task, struct member member,
                               struct bus *bus, struct feed *feed)
{
    char name[NAME_LIMIT + 1] = "";
    uint32_t address;
    const enum sight sight = read_name(bus, task, member, name, &address);
    if (sight == SAW_GARBAGE)
        reader->name.looks = 0;
    if (sight != SAW_TEXT)
        return sight;
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 1000003 + (uint8_t)*letter;
    if (is_news(&reader->name, hash, (address + strlen(name)) % 4 == 0)) {
        feed_send(feed, &(struct message){MESSAGE_TASK_NAME, .task_name = {task, name}});
        reader->priority.told = false; /* this may be another task, with a row of its own */
    }
    return sight;
}

/* The bytes before it come in the same read, to tell a priority of 0 from a sleeping chip's zeros. */
static bool read_priority(struct bus *bus, uint32_t task, struct member member, int64_t *priority)
{
    static const uint8_t zeros[WITNESS_BYTES + 4];
    uint8_t bytes[sizeof zeros] = {0};
    const uint32_t lead = MIN_OF(member.offset, WITNESS_BYTES);
    if (!read_memory(bus, task + member.offset - lead, bytes, lead + member.size) ||
        memcmp(bytes, zeros, sizeof zeros) == 0)
        return false;
    *priority = load_le32(bytes + lead);
    if (member.kind == MEMBER_SIGNED && bytes[lead + member.size - 1] & 0x80)
        *priority -= INT64_C(1) << 8 * member.size;
    return true;
}

static void look_at_priority(struct task_reader *reader, uint32_t task, struct member member, struct bus *bus,
                             struct feed *feed)
{
    int64_t priority;
    if (read_priority(bus, task, member, &priority) &&
        is_news(&reader->priority, (uint64_t)priority, priority == 0))
        feed_send(feed, &(struct message){MESSAGE_TASK_PRIORITY, .task_priority = {task, priority}});
}

bool task_reader_look(struct task_reader *reader, uint32_t task, const struct task_layout *layout,
                      struct bus *bus, struct feed *feed)
{
    const bool named = layout->name.kind != MEMBER_ABSENT, ranked = layout->priority.kind != MEMBER_ABSENT;
    if (!task || !is_memory(task, 1))
        return true;
    const enum sight sight = named ? look_at_name(reader, task, layout->name, bus, feed) : SAW_NOTHING;
    /* While the name is in doubt, so is whose priority this is. */
    const bool same_task = sight == SAW_TEXT ? reader->name.told && reader->name.answer == reader->name.latest
                                             : sight == SAW_NOTHING && !reader->name.told;
    if (ranked && same_task)
        look_at_priority(reader, task, layout->priority, bus, feed);
    return (!named || reader->name.told) && (!ranked || reader->priority.told);
}

bool task_reader_sees_new_name(const struct task_reader *reader)
{
    return reader->name.looks && reader->name.latest != reader->name.answer;
}
