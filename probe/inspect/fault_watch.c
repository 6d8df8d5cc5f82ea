#include "probe/inspect/fault_watch.h"

#include "probe/base/memory.h"
#include "probe/debug/monitor_ram.h"
#include "probe/debug/registers.h"

#define NVIC_IABR 0xe000e300U

enum {
    FIRST_IRQ = 16
};

static bool read_memory(void *bus, uint32_t address, uint32_t *words, size_t count)
{
    return bus_is_memory(address, 4 * count) && bus_try_words(bus, address, words, count);
}

static uint32_t word_at(struct bus *bus, uint32_t address)
{
    uint32_t word = 0;
    return address % 4 == 0 && read_memory(bus, address, &word, 1) ? word : 0;
}

/* Only a core with CFSR tells this. */
static bool read_active(struct bus *bus, uint32_t active[EXCEPTION_COUNT / 32])
{
    static const uint8_t exceptions[] = {4, 5, 0, 6, 7, 2, 0, 11, 12, 0, 14, 15}; /* by their bits in SHCSR */
    uint32_t system, irqs[EXCEPTION_COUNT / 32];
    const uint32_t count = monitor_count_vectors(bus);
    if (!bus_try_words(bus, SHCSR, &system, 1) ||
        !bus_try_words(bus, NVIC_IABR, irqs, (count - FIRST_IRQ + 31) / 32))
        return false;
    for (size_t bit = 0; bit < COUNT_OF(exceptions); bit++)
        active[0] |= exceptions[bit] ? (system >> bit & 1) << exceptions[bit] : 0;
    for (uint32_t number = FIRST_IRQ; number < count; number++)
        active[number / 32] |= (irqs[(number - FIRST_IRQ) / 32] >> (number - FIRST_IRQ) % 32 & 1)
                               << number % 32;
    return true;
}

static void find_frame(const struct target *target, const struct fault_scene *scene,
                       struct fault_reading *reading)
{
    if (!target->info->find_frame || target->info->is_stale)
        return;
    reading->flags |= FAULT_WAS_SOUGHT;
    target->info->find_frame(target->info->firmware, scene, reading);
}

static bool is_reset(struct bus *bus)
{
    bus_read_status(bus);
    return bus->status_seen & DHCSR_S_RESET_ST;
}

/* CPUID comes first, since a sleeping chip may repeat the word that it gave last. */
static struct fault_state look_again(struct bus *bus)
{
    const uint32_t status = bus_read_status(bus);
    bus_read(bus, CPUID);
    return fault_look(bus, status);
}

static bool is_same(struct fault_state one, struct fault_state other)
{
    return one.exception == other.exception && one.is_locked_up == other.is_locked_up;
}

/* Reads a core that is in the handler. False unless it is still there afterwards. */
static bool read_core(const struct fault_watch *watch, struct job_context *context,
                      struct fault_reading *reading)
{
    struct target *target = context->target;
    struct bus *bus = &target->bus;
    const struct firmware_info *info = target->info;
    struct fault_scene scene = {{read_memory, bus}, .may_take_long = watch->looks == FAULT_LOOKS};
    struct fault_record record;
    *reading = (struct fault_reading){.exception = watch->state.exception,
                                      .flags = watch->state.is_locked_up ? FAULT_LOCKED_UP : 0};
    fault_read_status(target, reading);
    reading->task = info->task_pointer ? word_at(bus, info->task_pointer) : 0;
    if (reading->task && info->task_layout.saved_sp.kind != MEMBER_ABSENT)
        scene.task_sp = word_at(bus, reading->task + info->task_layout.saved_sp.offset);
    scene.has_tasks = reading->task;
    scene.main_stack_top = word_at(bus, bus_read(bus, VTOR));
    scene.knows_active = reading->flags & FAULT_HAS_STATUS && read_active(bus, scene.active);
    if (fault_hook_read(monitor_fault_hook(context->monitor), &record) &&
        record.exception == reading->exception && !watch->state.is_locked_up)
        fault_record_describe(&record, &scene, reading);
    if (reading->exception)
        find_frame(target, &scene, reading);
    return is_same(look_again(bus), watch->state) && bus_fine(bus) && !(bus->status_seen & DHCSR_S_RESET_ST);
}

/* What the monitor saved, if that is new, of a fault whose handler has ended. */
static bool read_record(struct job_context *context, struct fault_reading *reading)
{
    struct fault_record record;
    if (!fault_hook_read(monitor_fault_hook(context->monitor), &record))
        return false;
    struct fault_scene scene = {.memory = {fault_record_read_stack, &record}};
    *reading = (struct fault_reading){0};
    fault_record_describe(&record, &scene, reading);
    find_frame(context->target, &scene, reading);
    return true;
}

static void send(struct fault_watch *watch, struct job_context *context, uint32_t flags)
{
    watch->reading.flags |= flags | (watch->was_earlier ? FAULT_WAS_EARLIER : 0);
    feed_send(context->feed, &(struct message){MESSAGE_FAULT, .fault = &watch->reading});
    fault_hook_forget(monitor_fault_hook(context->monitor));
    watch->is_held = false;
    watch->is_sent = true;
}

static void begin_state(struct fault_watch *watch, struct job_context *context, struct fault_state state)
{
    if (watch->looks == FAULT_LOOKS)
        feed_withdraw(context->feed, "in-fault");
    *watch = (struct fault_watch){state, .has_looked = true,
                                  .was_earlier = !watch->has_looked && fault_state_name(state)};
}

void fault_watch_look(struct fault_watch *watch, struct job_context *context, uint32_t status)
{
    struct bus *bus = &context->target->bus;
    const struct fault_state state = fault_look(bus, status);
    const bool was_faulting = fault_state_name(watch->state), is_faulting = fault_state_name(state);
    /* A reset since `status` was read is told at the next poll. */
    if (!bus_fine(bus) || (was_faulting && !is_faulting && is_reset(bus)))
        return;
    if (watch->is_held && !is_faulting)
        send(watch, context, FAULT_RETURNED);
    if (!watch->has_looked || !is_same(state, watch->state))
        begin_state(watch, context, state);
    if (!is_faulting || watch->looks == FAULT_LOOKS || ++watch->looks < FAULT_LOOKS)
        return;
    struct error why;
    fault_explain(context->target, state, &why);
    feed_notice(context->feed, "in-fault", true, "%s", why.message);
}

void fault_watch_read(struct fault_watch *watch, struct job_context *context)
{
    struct bus *bus = &context->target->bus;
    struct fault_reading reading;
    if (!fault_state_name(watch->state)) {
        if (read_record(context, &watch->reading) && !fault_state_name(look_again(bus)) && bus_fine(bus) &&
            !(bus->status_seen & DHCSR_S_RESET_ST))
            send(watch, context, FAULT_RETURNED);
        watch->is_sent = false;
        return;
    }
    /* At once, before the handler resets; and thoroughly once it has stayed. */
    const bool stays = watch->looks == FAULT_LOOKS;
    if (watch->is_sent || (watch->is_held && !stays) || !read_core(watch, context, &reading))
        return;
    watch->reading = reading;
    watch->is_held = true;
    if (stays)
        send(watch, context, FAULT_STAYS);
}

void fault_watch_reset(struct fault_watch *watch, struct job_context *context)
{
    const bool was_seen = watch->looks > 1; /* by so many polls, it was no stray word */
    if (!watch->is_sent && (watch->is_held || read_record(context, &watch->reading))) {
        send(watch, context, 0);
    } else if (!watch->is_sent && was_seen) {
        watch->reading = (struct fault_reading){.exception = watch->state.exception};
        send(watch, context, watch->state.is_locked_up ? FAULT_LOCKED_UP : 0);
    }
    fault_hook_end(monitor_fault_hook(context->monitor));
    watch->has_looked = true;
    begin_state(watch, context, (struct fault_state){0});
}

void fault_watch_finish(struct fault_watch *watch, struct job_context *context)
{
    if (watch->is_held)
        send(watch, context, 0);
}
