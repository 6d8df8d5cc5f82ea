/*
 * An ELF file, asked all that the program asks: symbols, vectors, lines, instructions, kernels' layouts and
 * the types of --watch. The answers may be wrong, but must agree with each other. The lines of the seeds
 * `zstd` and `stabs`, and of any whose DWARF libdw comes to reject, are read by libbfd.
 */
#include "probe/base/bytes.h"
#include "probe/record/kernel_reader.h"
#include "src/elf/disassembly.h"
#include "src/elf/unwind.h"
#include "src/kernel/firmware_info.h"
#include "src/kernel/watches.h"
#include "src/query/names.h"
#include "src/session/images.h"
#include "src/symbols/line_reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/random.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROBED_BYTES = 1024, /* of each range of code */
    PROBE_STEP = 14,
    MOST_RANGES = 3,
    MOST_LISTED = 2,
};

static void list_instructions(const struct firmware *firmware, const struct function *function)
{
    const struct disassembly listing = disassemble(firmware, function);
    REQUIRE(listing.count || listing.shortfall || !function->size);
    for (size_t i = 0; i < listing.count; i++) {
        const struct instruction *row = &listing.rows[i];
        REQUIRE(row->size && memchr(row->text, '\0', sizeof row->text));
        REQUIRE(row->address == (i ? row[-1].address + row[-1].size : function->address));
    }
    free(listing.rows);
}

static void locate(struct line_reader *reader, uint32_t address, struct string_pool *strings)
{
    struct frame frames[FRAME_LIMIT];
    const size_t depth = line_reader_locate(reader, address, strings, frames);
    REQUIRE(depth <= FRAME_LIMIT);
    REQUIRE(!depth || frames[0].file);
}

static void walk_code(const struct firmware *firmware)
{
    struct code_range ranges[MOST_RANGES];
    struct string_pool strings = {0};
    const struct function *listed = NULL;
    struct line_reader *reader = line_reader_open(firmware, 0);
    const size_t count = firmware_code(firmware, ranges, MOST_RANGES);
    size_t listings = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t at = 0; at < MIN_OF(ranges[i].size, PROBED_BYTES); at += PROBE_STEP) {
            const uint32_t address = ranges[i].address + at;
            const struct function *function = firmware_function_at(firmware, address);
            REQUIRE(!function || (function->name[0] && address - function->address < function->size));
            locate(reader, address, &strings);
            if (function && function != listed && listings++ < MOST_LISTED)
                list_instructions(firmware, listed = function);
        }
    }
    line_reader_close(reader);
    string_pool_clear(&strings);
}

static void name_things(const struct firmware *firmware)
{
    struct name_buffer buffer;
    for (unsigned exception = 1; exception < EXCEPTION_COUNT; exception += exception < 48 ? 1 : 29)
        REQUIRE(name_interrupt(firmware, (uint16_t)exception, &buffer)[0]);
    for (uint32_t at = 0; at < 256; at += 12) {
        REQUIRE(name_task(firmware, &(struct task_figures){.id = 0x20000000 + at}, &buffer)[0]);
        name_string(firmware, 0x08000100 + 3 * at, buffer.text, NAME_SIZE);
        REQUIRE(strlen(buffer.text) < NAME_SIZE);
    }
}

/* The names are those in tests/fixtures/watched.c. */
static void find_variables(const struct firmware *firmware)
{
    static const char *const names[] = {
        "drive.speed", "drive.table[1][2]", "drive.gain", "drive.flag", "frame.length", "state", "chosen",
        "angle"};
    static struct watched found;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct error error = {0};
        if (!watches_find(firmware, names[i], &found, &error)) {
            REQUIRE(error.message[0] && !found.size);
            continue;
        }
        REQUIRE((found.size == 1 || found.size == 2 || found.size == 4) && found.address % found.size == 0);
        REQUIRE(found.type < VALUE_TYPE_COUNT && found.enumerator_count <= ENUMERATOR_LIMIT);
        REQUIRE(found.type != VALUE_FLOAT || found.size == 4);
    }
}

/* Most words are addresses in RAM. */
static bool read_made_up_ram(void *seed, uint32_t address, uint32_t *words, size_t count)
{
    REQUIRE(address % 4 == 0 && count <= KERNEL_READ_WORDS);
    for (size_t i = 0; i < count; i++)
        words[i] = random_between(seed, 0, 3) ? 0x20000000 + 4 * random_between(seed, 0, 4095)
                                              : random_between(seed, 0, 8);
    return true;
}

static void read_kernel(const struct firmware_info *facts)
{
    static struct task_candidates candidates;
    uint64_t seed = 0;
    const struct kernel_memory memory = {read_made_up_ram, &seed};
    struct kernel_reader *reader = facts->open_kernel ? facts->open_kernel(facts) : NULL;
    if (!reader)
        return;
    candidates.count = 0;
    if (reader->list_tasks)
        reader->list_tasks(reader, &memory, &candidates);
    for (size_t i = 0; i < MIN_OF(candidates.count, MOST_LISTED); i++)
        reader->read_task(reader, &memory, candidates.tasks[i], DEPTH_BACKTRACE, &(struct task_reading){0});
    for (size_t i = 0; i < reader->heap_count; i++)
        reader->read_heap(reader, &memory, i, &(struct heap_reading){0});
    reader->close(reader);
}

static void find_kernel(const struct firmware *firmware)
{
    static struct firmware_info facts;
    struct error error = {0};
    if (!firmware_info_gather(&facts, firmware, (struct firmware_info_options){.wanted = true}, &error)) {
        REQUIRE(error.message[0]);
        return;
    }
    /* The target's memory is read by these, into a word. */
    const struct member *members[] = {&facts.task_layout.name, &facts.task_layout.priority,
                                      &facts.task_layout.entry};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (members[i]->kind != MEMBER_ABSENT && members[i]->kind != MEMBER_TEXT)
            REQUIRE(members[i]->size >= 1 && members[i]->size <= 4);
    read_kernel(&facts);
}

/* Each word of the stack is the address of the next halfword of code, with the Thumb bit. */
static bool read_made_up_stack(void *context, uint32_t address, uint32_t *words, size_t count)
{
    const struct code_range *code = context;
    for (size_t i = 0; i < count; i++)
        words[i] = (code->address + (address / 2 + 2 * (uint32_t)i) % code->size) | 1;
    return true;
}

static void unwind_code(const struct firmware *firmware)
{
    struct code_range code;
    if (!firmware_code(firmware, &code, 1) || !code.size)
        return;
    struct unwinder *unwinder = unwinder_open(firmware);
    for (uint32_t at = 0; at < MIN_OF(code.size, PROBED_BYTES); at += 4 * PROBE_STEP) {
        const struct core_registers registers = {.values = {[THUMB_SP] = 4 * at,
                                                            [THUMB_LR] = (code.address + at / 2) | 1,
                                                            [THUMB_PC] = code.address + at},
                                                 .known = UINT16_MAX};
        const struct backtrace found =
            unwind(unwinder, registers, &(struct word_reader){read_made_up_stack, &code}, NULL);
        REQUIRE(found.count >= 1 && found.count <= BACKTRACE_LIMIT && found.end < BACKTRACE_END_COUNT);
    }
    unwinder_close(unwinder);
}

void fuzz_one(struct input input)
{
    struct error error = {0};
    struct firmware *firmware =
        firmware_open_memory(&(struct firmware_file){.path = "app.elf"},
                             &(struct firmware_content){input.bytes, input.size}, 1, &error);
    if (!firmware) {
        REQUIRE(strstr(error.message, "app.elf"));
        return;
    }
    REQUIRE(images_code_sum(firmware));
    walk_code(firmware);
    unwind_code(firmware);
    name_things(firmware);
    find_variables(firmware);
    find_kernel(firmware);
    firmware_close(firmware);
}

/* Bytes that move spoil every offset after them, so most changes stay within one section or its header. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    uint64_t state = seed;
    if (size < sizeof(Elf32_Ehdr) || random_between(&state, 0, 15) == 0)
        return LLVMFuzzerMutate(bytes, size, most);
    const uint32_t section = random_between(&state, 0, load_le16(bytes + offsetof(Elf32_Ehdr, e_shnum)));
    uint64_t at = load_le32(bytes + offsetof(Elf32_Ehdr, e_shoff)) + section * sizeof(Elf32_Shdr);
    uint64_t length = sizeof(Elf32_Shdr);
    if (at + length <= size && random_between(&state, 0, 7)) {
        length = load_le32(bytes + at + offsetof(Elf32_Shdr, sh_size));
        at = load_le32(bytes + at + offsetof(Elf32_Shdr, sh_offset));
    }
    if (!length || at + length > size) {
        at = 0;
        length = MIN_OF(size, sizeof(Elf32_Ehdr) + 4 * sizeof(Elf32_Phdr));
    }
    LLVMFuzzerMutate(bytes + at, length, length);
    return size;
}
