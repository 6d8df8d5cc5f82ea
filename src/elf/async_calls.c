#include "src/elf/async_calls.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "src/elf/function_flow.h"
#include "src/elf/thumb.h"

#include <stdlib.h>
#include <string.h>

/* A function, less any task's own code that is inlined in it. */
struct node {
    const struct function *function;
    struct task_set callers;
    bool has_other_caller; /* it may run in no task at all */
    bool is_called, is_stored;
};

/* In place of a node: whatever function has its address stored. */
#define ANY_STORED SIZE_MAX

struct edge {
    size_t from, to;
    uint16_t task; /* in whose own code the call is, or NO_ASYNC_TASK */
};

struct async_calls {
    struct node *nodes; /* in order of address */
    size_t count, capacity;
    struct node pointers; /* its callers are those that call through any pointer */
};

static uint16_t task_at(const struct async_tasks *found, uint32_t address)
{
    size_t low = 0, high = found->range_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (found->ranges[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < found->ranges[low - 1].high ? found->ranges[low - 1].task : NO_ASYNC_TASK;
}

static int compare_place(const void *key, const void *element)
{
    const uint32_t address = *(const uint32_t *)key;
    const struct function *function = ((const struct node *)element)->function;
    return address < function->address ? -1 : address - function->address >= function->size;
}

static struct node *node_at(const struct async_calls *calls, uint32_t address)
{
    return calls->count ? bsearch(&address, calls->nodes, calls->count, sizeof *calls->nodes, compare_place)
                        : NULL;
}

static void add_node(void *context, const struct function *function)
{
    struct async_calls *calls = context;
    (void)APPEND(calls->nodes, calls->count, calls->capacity, ((struct node){.function = function}));
}

static int by_address(const void *left, const void *right)
{
    const struct function *a = ((const struct node *)left)->function,
                          *b = ((const struct node *)right)->function;
    return (a->address > b->address) - (a->address < b->address);
}

struct pointer_search {
    struct async_calls *calls;
    uint8_t operands[(UINT16_MAX + 1) / 8]; /* a bit for each that a MOVW has */
};

/* As cortex-m-rt names its parts. */
static bool is_in_vector_table(const struct firmware *firmware, uint32_t address)
{
    const char *name = firmware_variable_at(firmware, address, &(uint32_t){0});
    return name && (strcmp(name, "__RESET_VECTOR") == 0 || strcmp(name, "__EXCEPTIONS") == 0 ||
                    strcmp(name, "__INTERRUPTS") == 0);
}

static void search_section(void *context, const struct firmware *firmware, struct code_range section)
{
    struct pointer_search *search = context;
    for (uint32_t at = 0; section.size >= 4 && at <= section.size - 4; at += 2) {
        const uint32_t word = load_le32(section.bytes + at);
        struct node *node = word & 1 ? node_at(search->calls, word) : NULL;
        uint16_t operand;
        if (thumb_is_movw((uint16_t)word, (uint16_t)(word >> 16), &operand))
            search->operands[operand / 8] |= (uint8_t)(1U << operand % 8);
        if (node && node->function->address == word - 1)
            *(is_in_vector_table(firmware, section.address + at) ? &node->has_other_caller
                                                                 : &node->is_stored) = true;
    }
}

static void find_stored(const struct firmware *firmware, struct async_calls *calls)
{
    struct pointer_search *search = must_calloc(1, sizeof *search);
    search->calls = calls;
    firmware_visit_sections(firmware, search_section, search);
    for (struct node *node = calls->nodes; node < calls->nodes + calls->count; node++) {
        const uint16_t half = (uint16_t)(node->function->address | 1);
        node->is_stored |= search->operands[half / 8] >> half % 8 & 1;
    }
    free(search);
}

struct edges {
    struct edge *items;
    size_t count, capacity;
};

static void add_edges(const struct firmware *firmware, const struct async_tasks *found,
                      struct async_calls *calls, size_t from, struct edges *edges)
{
    const struct departures departures = function_departures(firmware, calls->nodes[from].function);
    for (size_t i = 0; i < departures.count; i++) {
        const struct departure *it = &departures.items[i];
        const bool is_direct =
            it->kind == DEPARTURE_CALL || it->kind == DEPARTURE_JUMP || it->kind == DEPARTURE_FALL;
        struct node *callee = is_direct ? node_at(calls, it->target) : NULL;
        const struct edge edge = {from, callee ? (size_t)(callee - calls->nodes) : ANY_STORED,
                                  task_at(found, it->address)};
        if (it->kind == DEPARTURE_RETURN || it->kind == DEPARTURE_SLEEP || edge.to == from)
            continue;
        if (callee)
            callee->is_called = true;
        (void)APPEND(edges->items, edges->count, edges->capacity, edge);
    }
    free(departures.items);
}

/* Returns whether `to` has gained a caller. */
static bool pass_callers(struct node *to, const struct node *from)
{
    bool has_gained = from->has_other_caller && !to->has_other_caller;
    to->has_other_caller |= from->has_other_caller;
    for (size_t i = 0; i < COUNT_OF(to->callers.bits); i++) {
        has_gained |= (from->callers.bits[i] & ~to->callers.bits[i]) != 0;
        to->callers.bits[i] |= from->callers.bits[i];
    }
    return has_gained;
}

static bool follow_edges(struct async_calls *calls, const struct edges *edges)
{
    bool has_gained = false;
    for (size_t i = 0; i < edges->count; i++) {
        const struct edge *edge = &edges->items[i];
        struct node own = {0};
        if (edge->task != NO_ASYNC_TASK)
            own.callers.bits[edge->task / 64] = UINT64_C(1) << edge->task % 64;
        has_gained |= pass_callers(edge->to == ANY_STORED ? &calls->pointers : &calls->nodes[edge->to],
                                   edge->task == NO_ASYNC_TASK ? &calls->nodes[edge->from] : &own);
    }
    for (struct node *node = calls->nodes; node < calls->nodes + calls->count; node++)
        has_gained |= node->is_stored && pass_callers(node, &calls->pointers);
    return has_gained;
}

struct async_calls *async_calls_find(const struct firmware *firmware, const struct async_tasks *found)
{
    struct async_calls *calls = must_calloc(1, sizeof *calls);
    struct edges edges = {0};
    firmware_visit_functions(firmware, add_node, calls);
    qsort(calls->nodes, calls->count, sizeof *calls->nodes, by_address);
    find_stored(firmware, calls);
    for (size_t i = 0; i < calls->count; i++)
        add_edges(firmware, found, calls, i, &edges);
    for (struct node *node = calls->nodes; node < calls->nodes + calls->count; node++)
        node->has_other_caller |= node->is_stored || !node->is_called;
    while (follow_edges(calls, &edges))
        continue;
    free(edges.items);
    return calls;
}

void async_calls_free(struct async_calls *calls)
{
    if (calls)
        free(calls->nodes);
    free(calls);
}

struct async_callers async_calls_at(const struct async_tasks *found, uint32_t address)
{
    struct async_callers at = {.owner = task_at(found, address)};
    if (at.owner != NO_ASYNC_TASK)
        return at;
    /* Code that is in no ELF file, as in a ROM, is called as if through a pointer. */
    const struct node *node = node_at(found->calls, address);
    at.callers = (node ? node : &found->calls->pointers)->callers;
    unsigned count = 0, last = 0;
    for (unsigned i = 0; i < COUNT_OF(at.callers.bits); i++) {
        count += (unsigned)__builtin_popcountll(at.callers.bits[i]);
        last = at.callers.bits[i] ? 64 * i + (unsigned)__builtin_ctzll(at.callers.bits[i]) : last;
    }
    return node && !node->has_other_caller && count == 1 ? (struct async_callers){.owner = (uint16_t)last}
                                                         : at;
}
