#include "src/elf/call_graph.h"

#include "probe/base/memory.h"
#include "src/elf/function_flow.h"
#include "src/elf/thumb.h"
#include "src/elf/thumb_decode.h"

#include <stdlib.h>

struct callee {
    const struct function *function;
    struct sole_caller caller;
    bool is_shared;
};

struct call_graph {
    const struct firmware *firmware;
    struct callee *callees; /* in order of address */
    size_t count, capacity;
    uint8_t moved[(UINT16_MAX + 1) / 8]; /* a bit for each operand of a MOVW, which may be half an address */
};

static void add_function(void *context, const struct function *function)
{
    struct call_graph *graph = context;
    (void)APPEND(graph->callees, graph->count, graph->capacity, (struct callee){.function = function});
}

static int by_address(const void *left, const void *right)
{
    const uint32_t a = ((const struct callee *)left)->function->address,
                   b = ((const struct callee *)right)->function->address;
    return (a > b) - (a < b);
}

static struct callee *callee_of(const struct call_graph *graph, const struct function *function)
{
    return function && graph->count ? bsearch(&(struct callee){.function = function}, graph->callees,
                                              graph->count, sizeof *graph->callees, by_address)
                                    : NULL;
}

static void note_pointer(struct call_graph *graph, uint32_t address)
{
    if (address < graph->callees[0].function->address ||
        address > graph->callees[graph->count - 1].function->address)
        return;
    struct callee *callee = callee_of(graph, &(struct function){.address = address});
    if (callee)
        callee->is_shared = true;
}

static void note_branch(struct call_graph *graph, uint32_t address,
                        const struct thumb_instruction *instruction)
{
    const struct function *to = firmware_function_at(graph->firmware, instruction->immediate);
    const bool is_within = to && address - to->address < to->size;
    size_t file;
    /* On Armv6-M a far jump within a function is a BL too. */
    if (!to || (is_within && (instruction->kind == THUMB_BRANCH || instruction->immediate != to->address)) ||
        firmware_spot(graph->firmware, address, &file) == SPOT_BETWEEN ||
        firmware_stretch_at(graph->firmware, address).kind == STRETCH_DATA)
        return;
    struct callee *callee = callee_of(graph, to);
    const struct function *from = firmware_function_at(graph->firmware, address);
    if (!callee)
        return;
    callee->is_shared |= !from || from == to || (callee->caller.function && callee->caller.function != from);
    callee->caller = (struct sole_caller){from, callee->caller.function ? 0 : address};
}

static bool is_adr(uint16_t first)
{
    return first >> 11 == 0x14 || (first & 0xfb5f) == 0xf20f;
}

static void search_section(void *context, const struct firmware *firmware, struct code_range section)
{
    struct call_graph *graph = context;
    (void)firmware;
    for (uint32_t at = 0; section.size >= 2 && at <= section.size - 2; at += 2) {
        const uint32_t address = section.address + at;
        const uint16_t first = load_le16(section.bytes + at);
        const uint16_t second = section.size - at >= 4 ? load_le16(section.bytes + at + 2) : 0;
        uint16_t operand;
        if (first & 1)
            note_pointer(graph, (first | (uint32_t)second << 16) - 1);
        if (thumb_is_movw(first, second, &operand))
            graph->moved[operand / 8] |= (uint8_t)(1U << operand % 8);
        if (!thumb_may_branch(first, second) && !is_adr(first))
            continue;
        const struct thumb_instruction instruction = thumb_decode(address, first, second);
        if (is_adr(first) && firmware_stretch_at(graph->firmware, address).kind != STRETCH_DATA)
            note_pointer(graph, instruction.immediate & ~1U);
        else if (instruction.kind == THUMB_BRANCH ||
                 (instruction.kind == THUMB_CALL && instruction.rm == THUMB_NO_REGISTER))
            note_branch(graph, address, &instruction);
    }
}

struct call_graph *call_graph_make(const struct firmware *firmware)
{
    struct call_graph *graph = must_calloc(1, sizeof *graph);
    graph->firmware = firmware;
    firmware_visit_functions(firmware, add_function, graph);
    if (graph->count) {
        qsort(graph->callees, graph->count, sizeof *graph->callees, by_address);
        firmware_visit_sections(firmware, search_section, graph);
    }
    return graph;
}

void call_graph_free(struct call_graph *graph)
{
    if (graph)
        free(graph->callees);
    free(graph);
}

bool call_graph_find(const struct call_graph *graph, const struct function *function,
                     struct sole_caller *caller)
{
    const struct callee *callee = callee_of(graph, function);
    const uint16_t half = (uint16_t)(function->address | 1);
    if (!callee || callee->is_shared || !callee->caller.function || graph->moved[half / 8] >> half % 8 & 1 ||
        function_before_falls_into(graph->firmware, function))
        return false;
    *caller = callee->caller;
    return true;
}
