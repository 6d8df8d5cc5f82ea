#include "src/kernel/async_rust.h"

#include "src/elf/async_calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct slot {
    const struct async_task *task; /* NULL if there is no such slot */
    uint32_t number, address;
};

static uint32_t count_readable(const struct async_task *task)
{
    const bool is_one_word =
        task->spawned.offset / 4 == task->queued.offset / 4 && (task->first_slot | task->slot_size) % 4 == 0;
    return task->is_embassy && task->spawned.mask && task->queued.mask && is_one_word ? task->slot_count : 0;
}

static struct slot slot_at(const struct async_tasks *found, size_t index)
{
    const struct async_task *task = found->tasks;
    while (index >= count_readable(task))
        index -= count_readable(task++);
    return (struct slot){task, (uint32_t)index, task->first_slot + (uint32_t)index * task->slot_size};
}

static bool read_byte(const struct word_reader *memory, uint32_t address, uint8_t *byte)
{
    uint32_t word = 0;
    const bool is_read = memory->read(memory->context, address & ~3U, &word, 1);
    *byte = (uint8_t)(word >> 8 * (address % 4));
    return is_read;
}

static const struct await_point *find_await(const struct async_tasks *found,
                                            const struct async_future *future, uint8_t state)
{
    for (size_t i = 0; i < future->await_count; i++)
        if (found->awaits[future->first_await + i].state == state)
            return &found->awaits[future->first_await + i];
    return NULL;
}

static const char *name_of_source(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

/* Follows each future to the one that it awaits. False if one is not parked, so that the reading is torn. */
static bool read_awaits(const struct async_tasks *found, struct slot slot, const struct word_reader *memory,
                        struct task_status *status)
{
    const struct await_point *points[BACKTRACE_LIMIT];
    size_t depth = 0;
    uint32_t offset = slot.task->future_offset;
    for (uint32_t index = slot.task->future; index != NO_FUTURE && depth < BACKTRACE_LIMIT; depth++) {
        const struct async_future *future = &found->futures[index];
        uint8_t state;
        if (offset + future->state_offset >= slot.task->slot_size ||
            !read_byte(memory, slot.address + offset + future->state_offset, &state))
            return false;
        points[depth] = find_await(found, future, state);
        if (!points[depth])
            return false;
        offset += points[depth]->inner_offset;
        index = points[depth]->inner;
    }
    status->state = depth && points[depth - 1]->is_timer ? TASK_SLEEPING : TASK_BLOCKED;
    status->wait = WAIT_AWAIT;
    if (depth)
        snprintf(status->object_name, sizeof status->object_name, "%.50s:%" PRIu32,
                 name_of_source(points[0]->file), points[0]->line);
    /* An optimiser may leave a line no instruction, and the backtrace then starts outside that one. */
    size_t placed = 0;
    while (placed < depth && points[placed]->place)
        placed++;
    status->backtrace.end = BACKTRACE_OF_AWAITS;
    while (placed)
        status->backtrace.places[status->backtrace.count++] = points[--placed]->place;
    return true;
}

static bool has_flag(uint32_t word, struct slot_flag flag)
{
    return word >> 8 * (flag.offset % 4) & flag.mask;
}

static bool read_slot(const void *firmware, size_t index, const struct word_reader *memory,
                      struct async_reading *reading)
{
    const struct async_tasks *found = firmware_async_tasks(firmware);
    if (!found)
        return false;
    const struct slot slot = slot_at(found, index);
    const struct async_task *task = slot.task;
    uint32_t flags;
    uint8_t state;
    *reading = (struct async_reading){.status = {.task = slot.address, .flags = STATUS_IS_ASYNC}};
    if (task->slot_count > 1)
        snprintf(reading->name, sizeof reading->name, "%.50s[%" PRIu32 "]", task->name, slot.number);
    if (!memory->read(memory->context, slot.address + (task->queued.offset & ~3U), &flags, 1))
        return false;
    if (has_flag(flags, task->spawned) && !has_flag(flags, task->queued))
        return read_awaits(found, slot, memory, &reading->status);
    if (has_flag(flags, task->spawned)) {
        reading->status.state = TASK_READY;
        return true;
    }
    /* Zeros alone may be those of a sleeping chip, or of a slot that was never used. */
    const uint32_t offset = task->future == NO_FUTURE
                                ? task->slot_size
                                : task->future_offset + found->futures[task->future].state_offset;
    reading->status.state = TASK_ENDED;
    return offset < task->slot_size && read_byte(memory, slot.address + offset, &state) &&
           state == FUTURE_HAS_RETURNED;
}

static enum async_activity runs_at(const void *firmware, size_t index, uint32_t address)
{
    const struct async_tasks *found = firmware_async_tasks(firmware);
    if (!found)
        return ASYNC_MAY_RUN;
    const struct async_task *task = slot_at(found, index).task;
    const struct async_callers at = async_calls_at(found, address);
    if (at.owner == task - found->tasks)
        return task->slot_count == 1 ? ASYNC_RUNS : ASYNC_MAY_RUN;
    return task_set_has(&at.callers, (size_t)(task - found->tasks)) ? ASYNC_MAY_RUN : ASYNC_DOES_NOT_RUN;
}

/* Where the flag shares its byte, a write of the others would pass for a wake or a poll. */
static uint32_t find_wake_flag(const void *firmware, uint32_t id)
{
    const struct async_tasks *found = firmware_async_tasks(firmware);
    for (size_t i = 0; found && i < found->count; i++) {
        const struct async_task *task = &found->tasks[i];
        const uint32_t into = id - task->first_slot;
        if (task->queued.is_alone && task->slot_count && into % task->slot_size == 0 &&
            into / task->slot_size < task->slot_count)
            return id + task->queued.offset;
    }
    return 0;
}

struct async_info async_rust_find(const struct firmware *firmware)
{
    const struct async_tasks *found = firmware_async_tasks(firmware);
    if (!found)
        return (struct async_info){0};
    struct async_info info = {0, read_slot, runs_at, find_wake_flag};
    for (size_t i = 0; i < found->count; i++)
        info.slot_count += count_readable(&found->tasks[i]);
    return info;
}
