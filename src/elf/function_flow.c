#include "src/elf/function_flow.h"

#include "probe/base/memory.h"
#include "src/elf/thumb.h"
#include "src/elf/thumb_decode.h"

#include <stdlib.h>

static bool holds(const struct function *function, uint32_t address)
{
    return address - function->address < function->size;
}

static bool loads_pc(const struct thumb_instruction *instruction)
{
    return instruction->kind == THUMB_LOAD && instruction->transferred_count &&
           instruction->transferred[instruction->transferred_count - 1] == THUMB_PC;
}

/* False if control stays in the function, or goes on to the next instruction. */
static bool classify(const struct function *function, const struct thumb_instruction *instruction,
                     struct departure *departure)
{
    departure->target = instruction->immediate;
    departure->is_conditional |= instruction->conditional;
    if (instruction->kind == THUMB_UNKNOWN) {
        departure->kind = DEPARTURE_UNKNOWN;
    } else if (instruction->kind == THUMB_BRANCH) {
        departure->kind = DEPARTURE_JUMP;
        return !holds(function, departure->target) || departure->target == function->address;
    } else if (instruction->kind == THUMB_CALL) {
        departure->kind = instruction->rm == THUMB_NO_REGISTER ? DEPARTURE_CALL : DEPARTURE_POINTER_CALL;
    } else if (instruction->kind == THUMB_BRANCH_EXCHANGE) {
        departure->kind = instruction->rm == THUMB_LR ? DEPARTURE_RETURN : DEPARTURE_POINTER_JUMP;
    } else if (loads_pc(instruction)) {
        departure->kind = instruction->rn == THUMB_SP ? DEPARTURE_RETURN : DEPARTURE_POINTER_JUMP;
    } else if (instruction->kind == THUMB_COMPUTE && instruction->rd == THUMB_PC) {
        const bool copies_lr = instruction->rn == THUMB_LR && instruction->rm == THUMB_NO_REGISTER;
        departure->kind = copies_lr ? DEPARTURE_RETURN : DEPARTURE_POINTER_JUMP;
    } else {
        return false;
    }
    return true;
}

/* GCC's switch may load PC from a table of addresses that follows it. */
static bool is_switch(const struct firmware *firmware, const struct function *function,
                      const struct thumb_instruction *instruction, uint32_t next)
{
    const struct stretch table = firmware_stretch_at(firmware, (next + 3) & ~3U);
    return loads_pc(instruction) && instruction->rm != THUMB_NO_REGISTER && table.kind == STRETCH_DATA &&
           table.size >= 4 && holds(function, load_le32(table.bytes));
}

/* The state of a pass over a function's instructions. */
struct sweep_of_code {
    struct departures found;
    unsigned in_block; /* instructions left of an IT block */
    bool goes_on;      /* the last instruction but for padding may be followed by the next */
};

static void add(struct departures *found, struct departure departure)
{
    (void)APPEND(found->items, found->count, found->capacity, departure);
}

/* Returns the instruction's size. */
static uint32_t take_instruction(struct sweep_of_code *sweep, const struct firmware *firmware,
                                 const struct function *function, uint32_t address, struct stretch code)
{
    const uint16_t first = load_le16(code.bytes);
    const uint32_t size = thumb_size(first);
    const struct thumb_instruction instruction =
        size > code.size ? (struct thumb_instruction){.kind = THUMB_UNKNOWN}
                         : thumb_decode(address, first, size == 4 ? load_le16(code.bytes + 2) : 0);
    struct departure departure = {.address = address, .is_conditional = sweep->in_block > 0};
    const bool departs = classify(function, &instruction, &departure);
    if (departs && !is_switch(firmware, function, &instruction, address + size))
        add(&sweep->found, departure);
    if (thumb_wait_size(code.bytes, code.size))
        add(&sweep->found, (struct departure){DEPARTURE_SLEEP, address, 0, false});

    /* A call at a function's very end does not return. */
    const bool ends_path = departs || instruction.kind == THUMB_BRANCH || instruction.kind == THUMB_TRAP ||
                           instruction.kind == THUMB_TABLE_BRANCH;
    if (instruction.kind != THUMB_HINT && !thumb_is_fill(code.bytes))
        sweep->goes_on = !ends_path || departure.is_conditional;
    sweep->in_block -= sweep->in_block > 0;
    if (instruction.kind == THUMB_IF_THEN)
        sweep->in_block = 4 - (unsigned)__builtin_ctz(instruction.immediate & 0xf);
    return size;
}

struct departures function_departures(const struct firmware *firmware, const struct function *function)
{
    struct sweep_of_code sweep = {.goes_on = true};
    uint64_t address = function->address;
    const uint64_t end = address + function->size;
    while (address < end) {
        const struct stretch stretch = firmware_stretch_at(firmware, (uint32_t)address);
        if (stretch.kind == STRETCH_DATA && stretch.size) {
            address += stretch.size;
        } else if (stretch.kind == STRETCH_THUMB && stretch.size >= 2) {
            address += take_instruction(&sweep, firmware, function, (uint32_t)address, stretch);
        } else {
            add(&sweep.found, (struct departure){DEPARTURE_UNKNOWN, (uint32_t)address, 0, false});
            return sweep.found;
        }
    }
    if (sweep.goes_on)
        add(&sweep.found, (struct departure){DEPARTURE_FALL, (uint32_t)end, (uint32_t)end, false});
    return sweep.found;
}

struct use_search {
    const struct function *function, *const *own;
    size_t own_count;
    struct function_uses uses;
};

static bool is_own(const struct use_search *search, uint32_t address)
{
    for (size_t i = 0; i < search->own_count; i++)
        if (holds(search->own[i], address))
            return true;
    return false;
}

static bool is_movw_of(uint16_t first, uint16_t second, uint32_t value)
{
    uint16_t operand;
    return thumb_is_movw(first, second, &operand) && operand == (uint16_t)value;
}

static void search_section(void *context, const struct firmware *firmware, struct code_range section)
{
    struct use_search *search = context;
    const uint32_t pointer = search->function->address | 1;
    for (uint32_t at = 0; section.size >= 2 && at <= section.size - 2; at += 2) {
        const uint32_t address = section.address + at;
        const uint16_t first = load_le16(section.bytes + at);
        const uint16_t second = section.size - at >= 4 ? load_le16(section.bytes + at + 2) : 0;
        search->uses.is_stored |=
            (first | (uint32_t)second << 16) == pointer || is_movw_of(first, second, pointer);
        if (!thumb_may_branch(first, second))
            continue;
        const struct thumb_instruction instruction = thumb_decode(address, first, second);
        size_t file;
        if ((instruction.kind == THUMB_CALL ||
             (instruction.kind == THUMB_BRANCH && !is_own(search, address))) &&
            holds(search->function, instruction.immediate) &&
            firmware_spot(firmware, address, &file) == SPOT_INSTRUCTION)
            search->uses.is_called = true;
    }
}

const struct function *function_before_falls_into(const struct firmware *firmware,
                                                  const struct function *function)
{
    const struct function *before = firmware_function_at(firmware, function->address - 2);
    if (!before)
        return NULL;
    const struct departures departures = function_departures(firmware, before);
    const bool falls = departures.count && departures.items[departures.count - 1].kind == DEPARTURE_FALL;
    free(departures.items);
    return falls ? before : NULL;
}

bool function_jumps_to(const struct firmware *firmware, const struct function *from,
                       const struct function *to)
{
    const struct departures departures = function_departures(firmware, from);
    bool jumps = false;
    for (size_t i = 0; i < departures.count; i++)
        jumps |= (departures.items[i].kind == DEPARTURE_JUMP || departures.items[i].kind == DEPARTURE_FALL) &&
                 holds(to, departures.items[i].target);
    free(departures.items);
    return jumps;
}

struct function_uses function_find_uses(const struct firmware *firmware, const struct function *function,
                                        const struct function *const *own, size_t own_count)
{
    struct use_search search = {function, own, own_count, {0}};
    firmware_visit_sections(firmware, search_section, &search);
    const struct function *before = function_before_falls_into(firmware, function);
    search.uses.is_called |= before && !is_own(&search, before->address);
    return search.uses;
}
