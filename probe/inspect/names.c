/*
 * Reads the handler and priority of each exception that has run, and the name and priority of each task. A
 * task's control block may be changing or freed, and a sleeping chip may read as zeros.
 */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/vector_reader.h"
#include "probe/record/task_name.h"

#include <string.h>

/* Between two re-reads. Vector tables move, priorities change, and tasks are replaced. */
#define REFRESH_NS (50 * NS_PER_MS)
/* The same for vectors with TrustZone, where each reading takes writes and a dozen accesses. */
#define BANKED_REFRESH_NS (500 * NS_PER_MS)

enum {
    SUBJECT_LIMIT = 2048,
    QUICK_TRIES = 30, /* reads of a new subject before the next gets its turn */
    REPEAT_LIMIT = 4, /* re-reads in a row of a task whose name is changing */
    NAME_LIMIT = TASK_NAME_SIZE - 1,
    /* Equal reads before a value is reported. The delay also lets a new build be detected first. */
    EQUAL_READS = 2,
    /* The same for a value that ends in zeros, as it would if the chip fell asleep in mid-read. */
    EQUAL_READS_WITH_ZEROS = 4,
    CROWD = 16,
    LEAD_BYTES = 60,
    LEAST_REGION = 1024,
};

/* A value that is reported only once enough reads in a row agree. */
struct debounced_value {
    bool is_reported;
    uint8_t reads; /* in a row that gave `latest` */
    uint64_t reported, latest;
};

/* An exception or a task that the decoder has asked about. */
struct subject {
    enum request_kind kind;
    uint32_t id;
    bool is_reported;                      /* all that can be known of it */
    struct vector_entry reported, latest;  /* of an exception */
    bool has_priority;                     /* which is reported even before a kernel's table can be read */
    uint64_t vector_due;                   /* the host time, in ns, before which it is not read again */
    struct debounced_value name, priority; /* of a task; the name as a hash */
    char latest_name[NAME_LIMIT + 1];
    bool lacks_name; /* as last read */
};

struct names {
    uint16_t build;
    struct subject subjects[SUBJECT_LIMIT];
    size_t count, first_new, next_old;
    unsigned tries, repeats;
    uint64_t refresh_due;
    struct vector_reader vectors;
};

enum sight {
    SAW_NOTHING,
    SAW_GARBAGE,
    SAW_TEXT
};

static bool is_new(struct debounced_value *debounced, uint64_t answer, bool doubtful)
{
    debounced->reads =
        debounced->latest == answer ? (uint8_t)MIN_OF(debounced->reads + 1, EQUAL_READS_WITH_ZEROS) : 1;
    debounced->latest = answer;
    if (debounced->reads < (doubtful ? EQUAL_READS_WITH_ZEROS : EQUAL_READS) ||
        (debounced->is_reported && debounced->reported == answer))
        return false;
    debounced->is_reported = true;
    debounced->reported = answer;
    return true;
}

static bool read_memory(struct bus *bus, uint32_t address, void *bytes, size_t size)
{
    return bus_is_memory(address, size) && bus_try_bytes(bus, address, bytes, size);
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
    if (task_name_is_missing(name))
        return SAW_NOTHING;
    task_name_trim(name, size);
    return name[0] ? SAW_TEXT : SAW_GARBAGE;
}

/* The function in which the task began, or NULL. */
static const char *read_entry(struct bus *bus, uint32_t task, const struct firmware_info *info)
{
    const struct member entry = info->task_layout.entry;
    uint8_t word[4];
    return entry.size == sizeof word && read_memory(bus, task + entry.offset, word, sizeof word)
               ? info->name_function(info->firmware, load_le32(word) & ~1U)
               : NULL;
}

/* A task with no name is called after its entry function. */
static enum sight read_name_or_entry(struct subject *subject, struct bus *bus,
                                     const struct firmware_info *info, char name[NAME_LIMIT + 1],
                                     bool *is_doubtful)
{
    const struct member member = info->task_layout.name;
    uint32_t address = 0;
    /* Read on both sides of the name, it also shows that a chip was not asleep when that read as empty. */
    const char *const entry = subject->lacks_name ? read_entry(bus, subject->id, info) : NULL;
    const enum sight sight =
        member.kind == MEMBER_ABSENT ? SAW_NOTHING : read_name(bus, subject->id, member, name, &address);
    subject->lacks_name = sight == SAW_NOTHING;
    *is_doubtful = sight == SAW_NOTHING || (address + strlen(name)) % 4 == 0;
    if (sight != SAW_NOTHING || !entry || entry != read_entry(bus, subject->id, info))
        return sight;
    task_name_after_entry(name, entry);
    return SAW_TEXT;
}

static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 1000003 + (uint8_t)*letter;
    return hash;
}

static enum sight look_at_name(struct subject *subject, uint32_t task, const struct firmware_info *info,
                               struct bus *bus, struct feed *feed)
{
    char name[NAME_LIMIT + 1] = "";
    bool is_doubtful;
    const enum sight sight = read_name_or_entry(subject, bus, info, name, &is_doubtful);
    if (sight == SAW_GARBAGE)
        subject->name.reads = 0;
    if (sight != SAW_TEXT)
        return sight;
    const size_t length = strlen(name);
    /* A core that wakes only briefly cuts a name at the same place time after time. */
    if (is_doubtful && bus->sleeping_polls && strncmp(name, subject->latest_name, length) == 0 &&
        subject->latest_name[length])
        return SAW_NOTHING;
    memcpy(subject->latest_name, name, sizeof name);
    if (is_new(&subject->name, hash_name(name), is_doubtful)) {
        feed_send(feed, &(struct message){MESSAGE_TASK_NAME, .task_name = {task, name}});
        subject->priority.is_reported = false; /* this may be another task, with a row of its own */
    }
    return sight;
}

/* The bytes before the priority come in the same read, to tell a true 0 from a sleeping chip's zeros. */
static bool read_priority(struct bus *bus, uint32_t task, struct member member, int64_t *priority)
{
    static const uint8_t zeros[LEAD_BYTES + 4];
    uint8_t bytes[sizeof zeros] = {0};
    const uint32_t lead = MIN_OF(member.offset, LEAD_BYTES);
    if (!read_memory(bus, task + member.offset - lead, bytes, lead + member.size) ||
        memcmp(bytes, zeros, sizeof zeros) == 0)
        return false;
    *priority = load_le32(bytes + lead);
    if (member.kind == MEMBER_SIGNED && bytes[lead + member.size - 1] & 0x80)
        *priority -= INT64_C(1) << 8 * member.size;
    return true;
}

static void look_at_priority(struct subject *subject, uint32_t task, struct member member, struct bus *bus,
                             struct feed *feed)
{
    int64_t priority;
    if (read_priority(bus, task, member, &priority) &&
        is_new(&subject->priority, (uint64_t)priority, priority == 0))
        feed_send(feed, &(struct message){MESSAGE_TASK_PRIORITY, .task_priority = {task, priority}});
}

/* Returns whether all that can be known of the task has been reported. */
static bool read_task(struct subject *subject, uint32_t task, const struct firmware_info *info,
                      struct bus *bus, struct feed *feed)
{
    const struct task_layout *layout = &info->task_layout;
    const bool named = layout->name.kind != MEMBER_ABSENT || layout->entry.kind != MEMBER_ABSENT,
               ranked = layout->priority.kind != MEMBER_ABSENT;
    if (!task || !bus_is_memory(task, 1))
        return true;
    const enum sight sight = named ? look_at_name(subject, task, info, bus, feed) : SAW_NOTHING;
    /* While the name is in doubt, so is whose priority this is. */
    const bool same_task = sight == SAW_TEXT
                               ? subject->name.is_reported && subject->name.reported == subject->name.latest
                               : sight == SAW_NOTHING && !subject->name.is_reported;
    if (ranked && same_task)
        look_at_priority(subject, task, layout->priority, bus, feed);
    return (!named || subject->name.is_reported) && (!ranked || subject->priority.is_reported);
}

static bool is_same(struct vector_entry a, struct vector_entry b)
{
    return memcmp(&a.handlers, &b.handlers, sizeof a.handlers) == 0 && a.priority == b.priority;
}

/*
 * Report a changed vector only after two equal reads. If reflashing caused the change, the delay lets the new
 * build be detected first, so the vector is not credited to the old one.
 */
static bool is_new_vector(struct subject *subject, struct vector_entry entry)
{
    const bool is_new =
        !subject->is_reported || (!is_same(subject->reported, entry) && is_same(subject->latest, entry));
    subject->is_reported = true;
    subject->latest = entry;
    if (is_new)
        subject->reported = entry;
    return is_new;
}

static void read_vector(struct names *names, struct subject *subject, const struct job_context *context)
{
    struct vector_entry entry;
    if (host_now_ns() < subject->vector_due)
        return;
    const enum vector_reading reading =
        vector_reader_read(&names->vectors, context, (uint16_t)subject->id, &entry);
    if (names->vectors.has_two_states && reading == VECTOR_READ)
        subject->vector_due = host_now_ns() + BANKED_REFRESH_NS;
    if (reading == VECTOR_UNREAD || (reading == VECTOR_UNFOLLOWED && subject->has_priority))
        return;
    subject->has_priority = true;
    if (reading == VECTOR_UNFOLLOWED || is_new_vector(subject, entry))
        feed_send(context->feed,
                  &(struct message){MESSAGE_VECTOR, .vector = {subject->id, entry.handlers, entry.priority}});
}

static void read_subject(struct names *names, struct subject *subject, const struct job_context *context)
{
    struct target *target = context->target;
    if (subject->kind == REQUEST_VECTOR)
        read_vector(names, subject, context);
    else
        subject->is_reported = read_task(subject, subject->id, target->info, &target->bus, context->feed);
}

static void refresh_next(struct names *names, const struct job_context *context)
{
    const struct debounced_value *name = &names->subjects[names->next_old].name;
    names->refresh_due = host_now_ns() + REFRESH_NS;
    /* Until a new name is confirmed, the task's time goes to the old name, so that task keeps its turn. */
    if (!name->reads || name->latest == name->reported || ++names->repeats > REPEAT_LIMIT) {
        names->next_old = (names->next_old + 1) % names->count;
        names->repeats = 0;
    }
    struct subject *subject = &names->subjects[names->next_old];
    /* Firmware that is not the ELF file's keeps other things where the names were. */
    if (subject->kind == REQUEST_VECTOR || !subject->name.is_reported ||
        context->flash.check.result != FLASH_DIFFERS)
        read_subject(names, subject, context);
}

static void read_new_subject(struct names *names, const struct job_context *context)
{
    struct subject *subject = &names->subjects[names->first_new];
    if (!subject->is_reported)
        read_subject(names, subject, context);
    if (!subject->is_reported && ++names->tries < QUICK_TRIES)
        return;
    names->first_new++;
    names->tries = 0;
}

static void step(void *state, struct job_context *context)
{
    struct names *names = state;
    if (names->first_new == names->count) {
        refresh_next(names, context);
        return;
    }
    while (names->first_new < names->count - 1 && names->subjects[names->first_new].is_reported)
        read_new_subject(names, context);
    /* A crowd of new tasks gets the whole step, unless the kernel's job is reading them too. */
    do
        read_new_subject(names, context);
    while (names->count - names->first_new > CROWD && !context->kernel_is_naming &&
           host_now_ns() < context->step_deadline);
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct names *names = state;
    (void)context;
    if (names->first_new < names->count)
        return 0;
    return names->count ? names->refresh_due : JOB_NEVER_DUE;
}

/* NULL if there is no room for another. */
static struct subject *find_or_add(struct names *names, enum request_kind kind, uint32_t id)
{
    for (struct subject *subject = names->subjects; subject < names->subjects + names->count; subject++)
        if (subject->kind == kind && subject->id == id)
            return subject;
    if (names->count == SUBJECT_LIMIT)
        return NULL;
    names->subjects[names->count] = (struct subject){.kind = kind, .id = id};
    return &names->subjects[names->count++];
}

static void take_request(void *state, const struct request *request)
{
    if (request->kind == REQUEST_VECTOR || request->kind == REQUEST_TASK_NAME)
        find_or_add(state, request->kind, request->subject);
}

static bool adopt(struct debounced_value *debounced, uint64_t value)
{
    const bool is_news = !debounced->is_reported || debounced->reported != value;
    *debounced = (struct debounced_value){true, EQUAL_READS_WITH_ZEROS, value, value};
    return is_news;
}

void names_adopt(const struct job_context *context, uint32_t task, const struct task_reading *reading)
{
    struct subject unlisted = {0}, *subject = find_or_add(context->names, REQUEST_TASK_NAME, task);
    const int64_t priority = reading->status.priority;
    subject = subject ? subject : &unlisted;
    subject->is_reported = true;
    if (reading->name[0] && adopt(&subject->name, hash_name(reading->name))) {
        memcpy(subject->latest_name, reading->name, sizeof subject->latest_name);
        feed_send(context->feed, &(struct message){MESSAGE_TASK_NAME, .task_name = {task, reading->name}});
        subject->priority.is_reported = false;
    }
    if (reading->status.flags & STATUS_HAS_PRIORITY && adopt(&subject->priority, (uint64_t)priority))
        feed_send(context->feed, &(struct message){MESSAGE_TASK_PRIORITY, .task_priority = {task, priority}});
}

/* The decoder asks anew about each build's exceptions and tasks. */
static void start(void *state, struct job_context *context)
{
    struct names *names = state;
    context->names = names;
    names->vectors = (struct vector_reader){0};
    if (names->build == context->build)
        return;
    names->build = context->build;
    names->count = names->first_new = names->next_old = 0;
    names->tries = 0;
}

const struct target_job names_job = {
    .state_size = sizeof(struct names),
    .start = start,
    .take_request = take_request,
    .due = due,
    .step = step,
};
