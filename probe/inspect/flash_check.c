#include "probe/inspect/flash_check.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/target_jobs.h"

#include <string.h>

#define BLOCK_INTERVAL_NS (2 * NS_PER_MS)

enum {
    BLOCK = BUS_BYTES_LIMIT,
    STRIDE = 1000003, /* a prime above any number of blocks: it visits each once, and far-apart ones first */
    RETRIES = 20,
    SPOT_SIZE = 64,
    SPOTS_READ = 6,
};

static size_t blocks_in(const struct code_range *range)
{
    return (range->size + BLOCK - 1) / BLOCK;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void flash_check_step(struct flash_check *check, struct bus *bus, const struct firmware_info *info)
{
    size_t blocks = 0;
    for (size_t i = 0; i < info->code_count; i++)
        blocks += blocks_in(&info->code[i]);
    if (check->turn >= blocks) {
        check->result = check->compared ? FLASH_MATCHES : FLASH_UNREADABLE;
        return;
    }
    const struct code_range *range = info->code;
    size_t block = (size_t)((uint64_t)check->turn * STRIDE % blocks);
    for (; block >= blocks_in(range); range++)
        block -= blocks_in(range);
    const uint32_t offset = (uint32_t)block * BLOCK, size = MIN_OF(range->size - offset, BLOCK);

    uint8_t found[BLOCK];
    const uint32_t known = check->same;
    const bool readable = bus_try_bytes(bus, range->address + offset + known, found + known, size - known);
    uint32_t same = known;
    while (readable && same < size && found[same] == range->bytes[offset + same])
        same++;
    /* A chip may sleep in mid-read and give zeros, so only a difference that stays counts. */
    check->same = same & ~3U;
    check->retries = check->same > known ? 0 : check->retries + 1;
    if (readable && same < size && check->retries <= RETRIES)
        return;
    if (readable && same < size && !is_zero(found + same, size - same)) {
        check->result = FLASH_DIFFERS;
        check->has_hex_file = info->has_hex_file;
        check->address = range->address + offset + same;
    }
    check->compared += same == size;
    check->retries = check->same = 0;
    check->turn += bus_fine(bus);
}

bool flash_check_is_proof(const struct flash_check *check)
{
    return check->result == FLASH_MATCHES && check->compared == check->turn;
}

static bool has_code(const struct firmware_info *info, const struct code_range *spot)
{
    for (const struct code_range *range = info->code; range < info->code + info->code_count; range++) {
        const uint32_t offset = spot->address - range->address;
        if (offset < range->size && spot->size <= range->size - offset &&
            memcmp(range->bytes + offset, spot->bytes, spot->size) == 0)
            return true;
    }
    return false;
}

/* Walks over the spots of one build's code that another lacks. */
struct differences {
    const struct firmware_info *rival, *holder;
    size_t range;
    uint32_t offset;
};

static bool next_difference(struct differences *walk, struct code_range *spot)
{
    for (; walk->range < walk->rival->code_count; walk->range++, walk->offset = 0) {
        const struct code_range *range = &walk->rival->code[walk->range];
        while (walk->offset < range->size) {
            *spot = (struct code_range){range->address + walk->offset,
                                        MIN_OF(range->size - walk->offset, SPOT_SIZE),
                                        range->bytes + walk->offset};
            walk->offset += spot->size;
            if (!has_code(walk->holder, spot))
                return true;
        }
    }
    return false;
}

static bool target_has(struct bus *bus, const struct code_range *spot, unsigned retries)
{
    uint8_t found[SPOT_SIZE];
    while (bus_try_bytes(bus, spot->address, found, spot->size)) {
        if (memcmp(found, spot->bytes, spot->size) == 0)
            return true;
        if (!is_zero(found, spot->size) || !retries--)
            break;
    }
    return false;
}

bool flash_check_prefers(struct bus *bus, const struct firmware_info *rival,
                         const struct firmware_info *holder, bool patient)
{
    const unsigned retries = patient ? RETRIES : 0;
    struct differences walk = {.rival = rival, .holder = holder};
    struct code_range spot;
    if (next_difference(&walk, &spot) && !target_has(bus, &spot, retries))
        return false;
    size_t rest = 0;
    for (struct differences ahead = walk; next_difference(&ahead, &spot);)
        rest++;
    /* The last one is among them, so that a flash in mid-programming does not pass. */
    for (size_t passed = 1, read = 1; next_difference(&walk, &spot); passed++) {
        if (passed < rest * read / (SPOTS_READ - 1))
            continue;
        if (!target_has(bus, &spot, retries))
            return false;
        read++;
    }
    return true;
}

void flash_check_explain(const struct flash_check *check, struct error *why)
{
    error_set(
        why,
        "The target's code differs from the %s file's at 0x%08x, so names and lines may be wrong, and its "
        "tasks and variables are not followed. Flash this build, or give the %s",
        check->has_hex_file ? "HEX" : "ELF", (unsigned)check->address,
        check->has_hex_file ? "files of the one that runs."
                            : "ELF file of the one that runs. If it was signed or patched after linking, add "
                              "its HEX file with -e.");
}

static void start(void *state, struct job_context *context)
{
    struct flash_watch *watch = &context->flash;
    (void)state;
    if (watch->build == context->build)
        return;
    if (watch->has_differed)
        feed_notice(
            context->feed, "earlier-mismatch", true,
            "For a while the target ran code that was not that of build %u, so the totals may have wrong "
            "names for that build, and tasks that never were.",
            watch->build);
    feed_withdraw(context->feed, "elf-mismatch");
    watch->has_differed = false;
    watch->build = context->build;
}

static uint64_t due(const void *state, const struct job_context *context)
{
    (void)state;
    return context->flash.is_under_way ? context->flash.due_ns : JOB_NEVER_DUE;
}

static void compare_block(void *state, struct job_context *context)
{
    struct flash_watch *watch = &context->flash;
    struct error why;
    (void)state;
    watch->due_ns = host_now_ns() + BLOCK_INTERVAL_NS;
    flash_check_step(&watch->check, &context->target->bus, context->target->info);
    watch->is_under_way = watch->check.result == FLASH_UNFINISHED;
    if (watch->check.result == FLASH_DIFFERS) {
        watch->has_differed = true;
        flash_check_explain(&watch->check, &why);
        feed_notice(context->feed, "elf-mismatch", true, "%s", why.message);
    } else if (watch->check.result == FLASH_MATCHES) {
        feed_withdraw(context->feed, "elf-mismatch");
    }
}

const struct target_job flash_job = {.start = start, .due = due, .step = compare_block};

void flash_watch_restart(struct job_context *context, uint64_t most_ns)
{
    context->flash.is_under_way = true;
    context->flash.check = (struct flash_check){0};
    for (const uint64_t end = host_now_ns() + most_ns;
         context->flash.is_under_way && bus_fine(&context->target->bus) && host_now_ns() < end;)
        compare_block(NULL, context);
}
