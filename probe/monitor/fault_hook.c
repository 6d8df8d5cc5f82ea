#include "probe/monitor/fault_hook.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/monitor_ram.h"
#include "probe/debug/registers.h"

#include <string.h>

#define MOST_CODE_BYTES (1U << 24) /* an offset has 24 bits */
#define WIDEST_FREE_RAM (1U << 20) /* bytes */
#define MOST_FAULTS_UNSEEN (1U << 16)

_Static_assert(sizeof(struct fault_hook_settings) == 24 && sizeof(struct saved_fault) == 104,
               "as in firmware/itmtop.h");

bool fault_hook_is_usable(const struct firmware_info *info)
{
    return info->fault_hook.routine && !info->fault_hook.is_in_heap;
}

/* Of the ranges near the routine. */
static void find_code(const struct firmware_info *info, struct fault_hook_settings *settings)
{
    uint32_t start = info->fault_hook.routine, end = start;
    for (const struct code_range *range = info->code; range < info->code + info->code_count; range++) {
        const uint32_t low = MIN_OF(start, range->address), high = MAX_OF(end, range->address + range->size);
        if (high - low < MOST_CODE_BYTES) {
            start = low;
            end = high;
        }
    }
    settings->code_start = start & ~1U;
    settings->code_size = end - settings->code_start;
}

/* The main stack often lies above all sections, at the end of the same RAM. */
uint32_t fault_hook_ram_end(struct bus *bus, const struct fault_hook_info *where)
{
    uint32_t top;
    return bus_try_words(bus, bus_read(bus, VTOR), &top, 1) && top - where->ram_end <= WIDEST_FREE_RAM
               ? top
               : where->ram_end;
}

bool fault_hook_prepare(struct fault_hook *hook, bool dozes)
{
    struct bus *bus = &hook->target->bus;
    const struct firmware_info *info = hook->target->info;
    const struct fault_hook_info *where = &info->fault_hook;
    /* A record of an earlier run must not pass for this one's, and no serial number may be 0. */
    struct fault_hook_settings settings = {
        where->ram_start, fault_hook_ram_end(bus, where) - where->ram_start - 4 * STACKED_COUNT + 1,
        .task_pointer = info->task_pointer ? info->task_pointer : where->settings,
        .serial =
            hook->address ? hook->settings.serial : (uint32_t)(host_now_ns() * 2654435761U >> 8) >> 1 | 1};
    uint32_t words[sizeof settings / 4], old_serial;
    find_code(info, &settings);
    if (!bus_try_words(bus, where->record, &old_serial, 1))
        return false;
    if (!hook->address && old_serial - settings.serial <= MOST_FAULTS_UNSEEN)
        settings.serial = old_serial;
    memcpy(words, &settings, sizeof words);
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        if (!monitor_write(bus, where->settings + 4 * i, words[i], dozes))
            return false;
    *hook = (struct fault_hook){hook->target, settings, where->record, settings.serial, info->task_pointer};
    return true;
}

bool fault_hook_read(struct fault_hook *hook, struct fault_record *record)
{
    struct bus *bus = &hook->target->bus;
    uint32_t serial, words[sizeof record->saved / 4];
    if (!hook->address || !bus_try_words(bus, hook->address, &serial, 1) ||
        serial - hook->settings.serial - 1 >= MOST_FAULTS_UNSEEN ||
        !bus_try_words(bus, hook->address, words, COUNT_OF(words)) || words[0] != serial ||
        !bus_try_words(bus, hook->address, words, 1) || words[0] != serial)
        return false;
    *record = (struct fault_record){.settings = hook->settings,
                                    .has_status = hook->target->info->monitor.fast,
                                    .has_task = hook->has_task};
    memcpy(&record->saved, words, sizeof words);
    record->exception = record->saved.exc_return >> 24;
    hook->latest = serial;
    return exception_is_fault(record->exception) && (record->saved.exc_return & 0xffff82) == 0xffff80;
}

void fault_hook_forget(struct fault_hook *hook)
{
    hook->settings.serial = hook->latest;
}

void fault_hook_end(struct fault_hook *hook)
{
    hook->address = 0;
}

static bool has_frame(const struct fault_record *record)
{
    return record->saved.sp - record->settings.ram_start < record->settings.frame_range &&
           !(record->has_status && record->saved.cfsr & FAULT_STKERR);
}

void fault_record_describe(const struct fault_record *record, struct fault_scene *scene,
                           struct fault_reading *reading)
{
    const struct saved_fault *saved = &record->saved;
    reading->exception = record->exception;
    reading->task = record->has_task ? saved->task : reading->task;
    /* The handler may have cleared them since. */
    if (record->has_status) {
        reading->flags |= FAULT_HAS_STATUS;
        reading->cfsr = saved->cfsr;
        reading->hfsr = saved->hfsr;
        reading->mmfar = saved->mmfar;
        reading->bfar = saved->bfar;
    }
    scene->exc_return = saved->exc_return | 0xff000000;
    scene->frame_address = saved->sp;
    scene->has_stacked = has_frame(record);
    memcpy(scene->stacked, saved->stacked, sizeof scene->stacked);
}

static bool read_word(const struct fault_record *record, uint32_t index, uint32_t *word)
{
    const uint32_t *call = record->saved.calls, *const end = call + FAULT_RECORD_CALLS;
    if (index < STACKED_COUNT) {
        *word = record->saved.stacked[index];
        return true;
    }
    while (call < end && *call && ((*call - 1 - record->saved.sp / 4) & 0xff) != index)
        call++;
    if (call == end || !*call)
        return false;
    *word = record->settings.code_start + (*call >> 8);
    return true;
}

bool fault_record_read_stack(void *record, uint32_t address, uint32_t *words, size_t count)
{
    const uint32_t first = (address - ((const struct fault_record *)record)->saved.sp) / 4;
    for (uint32_t i = 0; i < count; i++)
        if (!read_word(record, first + i, &words[i]))
            return false;
    return has_frame(record);
}
