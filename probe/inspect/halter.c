#include "probe/inspect/halter.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "probe/debug/registers.h"

#include <string.h>

#define BURST_NS NS_PER_SECOND
#define REST_NS NS_PER_SECOND
#define FIRST_REST_NS (200 * NS_PER_MS)
#define LEAST_RUN_NS (4 * NS_PER_MS) /* between two halts, for the firmware to catch up */
#define PAGE_BYTES 1024U

enum {
    RUN_SHARE = 3, /* on average the core runs so many times as long as it stands */
    HALT_LOOKS = 8,
    COPIED_BYTES = 2048, /* at most */
    SPARE_BYTES = 256,   /* beyond what any stack has needed so far */
};

/* Those that unwinding needs: the frame pointer, SP, LR and PC. */
static const uint8_t wanted_registers[] = {7, 13, 14, 15};

struct copy {
    uint32_t start, size;
    uint32_t needed; /* bytes, as far as the unwinder has asked */
    uint32_t words[COPIED_BYTES / 4];
};

static bool read_copy(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct copy *copy = context;
    const uint32_t offset = address - copy->start;
    copy->needed = MAX_OF(copy->needed, MIN_OF(offset, COPIED_BYTES) + 4 * (uint32_t)count);
    if (offset % 4 || offset >= copy->size || count > (copy->size - offset) / 4)
        return false;
    memcpy(words, copy->words + offset / 4, 4 * count);
    return true;
}

static const char *find_obstacle(const struct target *target)
{
    if (target->options.no_setup)
        return "--no-setup forbids all writes.";
    if (!target->info->stacks.open || target->info->is_stale)
        return "unwinding needs the ELF file of the firmware that runs.";
    if (target->bus.adapter->is_shared)
        return "the server would take a halt for a debugger's, and tell GDB. Close it, and use -i usb.";
    return NULL;
}

bool halter_begin(struct halter *halter, const struct job_context *context)
{
    struct target *target = context->target;
    const uint64_t now = host_now_ns();
    if (target->options.stacks != STACKS_HALT || halter->is_in_burst)
        return false;
    halter->phase_end = halter->phase_end ? halter->phase_end : now + FIRST_REST_NS;
    if (now < halter->phase_end)
        return false;
    const char *obstacle = find_obstacle(target);
    if (obstacle && !halter->has_told)
        feed_notice(context->feed, "no-stacks", true, "The core is not halted for stacks: %s", obstacle);
    else if (!obstacle && halter->has_told)
        feed_withdraw(context->feed, "no-stacks");
    halter->has_told = obstacle;
    const uint32_t status = obstacle ? 0 : bus_read_status(&target->bus);
    if (obstacle || status & (DHCSR_S_HALT | DHCSR_S_LOCKUP) || !bus_fine(&target->bus))
        return false;
    halter->release = (struct change){
        "DHCSR", CHANGE_PARTING, DHCSR, DHCSR_CONTROL, DHCSR_KEY | (status & DHCSR_CONTROL & ~DHCSR_C_HALT),
        0};
    journal_apply(&target->journal, &target->bus, &halter->release, 1);
    journal_file_guard(&target->journal);
    halter->unwinder = target->info->stacks.open(target->info->firmware);
    halter->is_in_burst = true;
    halter->phase_end = now + BURST_NS;
    halter->due = now;
    return true;
}

void halter_end(struct halter *halter, const struct job_context *context)
{
    if (!halter->is_in_burst)
        return;
    /* If the link broke in a halt, the entry stays for whoever reaches the core next. */
    if (bus_fine(&context->target->bus))
        journal_forget(&context->target->journal, DHCSR);
    context->target->info->stacks.close(halter->unwinder);
    halter->is_in_burst = false;
    halter->phase_end = host_now_ns() + REST_NS;
}

void halter_release(const struct halter *halter, struct target *target)
{
    if (halter->release.name)
        journal_undo_change(&target->journal, &target->bus, &halter->release);
}

/* Our own halt must not look like a debugger's, but a reset must still show. */
static bool await_halt(struct bus *bus)
{
    uint32_t status = 0;
    for (unsigned looks = 0; looks < HALT_LOOKS && !(status & DHCSR_S_HALT) && bus_fine(bus); looks++) {
        status = bus_read(bus, DHCSR);
        bus->status_seen |= status & DHCSR_S_RESET_ST;
    }
    return status & DHCSR_S_HALT;
}

/* A transfer takes far longer than the core needs to fetch the register. */
static uint32_t read_register(struct bus *bus, uint32_t selector)
{
    bus_write_on(bus, bus->port, DCRSR, selector);
    return bus_read(bus, DCRDR);
}

/* In bytes, or 0 if no known stack ends within reach. */
static uint32_t distance_to_top(const struct halter *halter, uint32_t sp)
{
    uint32_t least = 0;
    for (size_t i = 0; i < MIN_OF(halter->top_count, COUNT_OF(halter->tops)); i++) {
        const uint32_t distance = halter->tops[i] - sp;
        if (distance && distance <= COPIED_BYTES && (!least || distance < least))
            least = distance;
    }
    return least;
}

/* Page by page, since RAM may end with any. */
static void copy_stack(struct halter *halter, struct bus *bus, uint32_t sp, struct copy *copy)
{
    const uint32_t usual = halter->needed ? MIN_OF(halter->needed + SPARE_BYTES, COPIED_BYTES) : COPIED_BYTES,
                   wanted = MAX_OF(usual, distance_to_top(halter, sp)) & ~3U;
    copy->start = sp;
    while (copy->size < wanted && sp + copy->size != halter->ram_end) {
        const uint32_t at = sp + copy->size, size = MIN_OF(PAGE_BYTES - at % PAGE_BYTES, wanted - copy->size);
        if (bus_read_memory(bus, at, copy->words + copy->size / 4, size / 4))
            copy->size += size;
        else
            halter->ram_end = at;
    }
}

static void read_core(struct halter *halter, struct target *target, struct stack_scene *scene,
                      struct stack_sample *sample)
{
    struct bus *bus = &target->bus;
    for (size_t i = 0; i < COUNT_OF(wanted_registers); i++) {
        scene->registers[wanted_registers[i]] = read_register(bus, wanted_registers[i]);
        scene->known |= 1U << wanted_registers[i];
    }
    sample->exception = bus_read(bus, ICSR) & ICSR_VECTACTIVE;
    if (target->info->task_pointer && !sample->exception)
        bus_try_words(bus, target->info->task_pointer, &sample->task, 1);
    copy_stack(halter, bus, scene->registers[13], scene->memory.context);
}

/* False if the core is not as it was: someone else has halted it, or it cannot be halted. */
static bool halt_and_copy(struct halter *halter, struct target *target, struct stack_scene *scene,
                          struct stack_sample *sample)
{
    struct bus *bus = &target->bus;
    const uint32_t causes = bus_read(bus, DFSR);
    if (bus_read_status(bus) & DHCSR_S_HALT || bus->status_seen & DHCSR_S_RESET_ST || !signals_defer_stops())
        return false;
    struct memory_port port = bus->port;
    port.at_random = true;
    dither_wait_frame(&bus->adapter->dither);
    const uint64_t began = host_now_ns();
    bus_write_on(bus, port, DHCSR, halter->release.value | DHCSR_C_DEBUGEN | DHCSR_C_HALT);
    const bool is_halted = await_halt(bus);
    if (is_halted)
        read_core(halter, target, scene, sample);
    const bool is_read = bus_clear_fault(bus);
    /* A breakpoint that came just before the request is a debugger's, unless there is none. */
    const bool is_anothers = halter->release.value & DHCSR_C_DEBUGEN &&
                             bus_read(bus, DFSR) & ~causes & DFSR_HALT_CAUSES & ~DFSR_HALTED;
    bus_clear_fault(bus);
    if (!is_anothers)
        bus_write_on(bus, bus->port, DHCSR, halter->release.value);
    sample->pause_ns = (uint32_t)MIN_OF(host_now_ns() - began + 1, UINT32_MAX);
    signals_allow_stops();
    if (!(causes & DFSR_HALTED))
        bus_write_on(bus, bus->port, DFSR, DFSR_HALTED);
    return is_halted && is_read && !is_anothers && bus_fine(bus) && !(bus->status_seen & DHCSR_S_RESET_ST);
}

void halter_step(struct halter *halter, const struct job_context *context)
{
    struct target *target = context->target;
    struct copy copy = {0};
    struct stack_scene scene = {.memory = {read_copy, &copy}};
    struct stack_sample sample = {0};
    if (host_now_ns() < halter->due)
        return;
    if (host_now_ns() >= halter->phase_end || !halt_and_copy(halter, target, &scene, &sample)) {
        halter_end(halter, context);
        return;
    }
    const uint32_t spread = (uint32_t)MIN_OF((uint64_t)2 * RUN_SHARE * sample.pause_ns, BURST_NS);
    halter->due = host_now_ns() + LEAST_RUN_NS + dither_below(&target->bus.adapter->dither, spread);
    target->info->stacks.unwind(halter->unwinder, &scene, &sample);
    halter->needed = MAX_OF(halter->needed, MAX_OF(copy.needed, 4));
    if (!sample.exception && sample.backtrace.end == BACKTRACE_WHOLE && copy.needed &&
        distance_to_top(halter, copy.start) != copy.needed)
        halter->tops[halter->top_count++ % COUNT_OF(halter->tops)] = copy.start + copy.needed;
    feed_send(context->feed, &(struct message){MESSAGE_STACK, .stack = &sample});
}
