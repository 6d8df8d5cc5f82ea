#include "src/kernel/c_runtime.h"

#include "probe/base/memory.h"

#include <string.h>

#define SIZE_FLAGS 3U

enum {
    CHUNK_LIMIT = 256, /* free ones that are followed */
    BIN_COUNT = 128,
};

struct stack_area main_stack_find(const struct kernel_image *image)
{
    /* CMSIS and the Pico SDK; ChibiOS; Microchip; NXP; cortex-m-rt; SEGGER; RIOT. */
    static const char *const bounds[][2] = {
        {"__StackLimit", "__StackTop"}, {"__main_stack_base__", "__main_stack_end__"},
        {"_sstack", "_estack"},         {"_vStackBase", "_vStackTop"},
        {"_stack_end", "_stack_start"}, {"__stack_start__", "__stack_end__"}};
    /* The Pico SDK's __StackLimit is the heap's limit. */
    uint32_t low = kernel_variable(image, "__StackBottom").address,
             top = kernel_variable(image, "__StackTop").address;
    for (size_t i = 0; i < COUNT_OF(bounds) && (!low || top <= low); i++) {
        low = kernel_variable(image, bounds[i][0]).address;
        top = kernel_variable(image, bounds[i][1]).address;
    }
    /* STM32Cube. */
    if (!low || top <= low) {
        top = kernel_variable(image, "_estack").address;
        low = top - MIN_OF(top, kernel_constant(image, "_Min_Stack_Size"));
    }
    return low && top > low ? (struct stack_area){low, top - low, .kind = FILL_ANY_USUAL}
                            : (struct stack_area){0};
}

/* sbrk() is the firmware's own, and mostly keeps the break in a static variable of some such name. */
static uint32_t find_break_pointer(const struct kernel_image *image)
{
    static const char *const names[] = {"__sbrk_heap_end",  "heap_end", "heap_ptr",
                                        "current_heap_end", "heap",     "brk"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (struct variable_symbol symbol = VARIABLES_START; variables_next(image->variables, &symbol);)
            if (symbol.variable.size == sizeof(uint32_t) && strcspn(symbol.name, ".") == strlen(names[i]) &&
                strncmp(symbol.name, names[i], strlen(names[i])) == 0)
                return symbol.variable.address + image->offset;
    return 0;
}

static uint32_t find_limit(const struct kernel_image *image, uint32_t start)
{
    const struct variable stated = kernel_variable(
        image, "__HeapLimit|_eheap|__heap_end__|__heap_end|_heap_end|__heap_limit|_pvHeapLimit");
    /* Some scripts state a heap of no size, and let it grow up to the stack. */
    return stated.address > start && !stated.size ? stated.address : main_stack_find(image).low;
}

bool newlib_heap_find(struct newlib_heap *heap, struct kernel_image *image, struct kernel_advice *advice)
{
    *heap = (struct newlib_heap){.free_list = kernel_variable(image, "__malloc_free_list").address,
                                 .bins = kernel_variable(image, "__malloc_av_").address,
                                 .arena = kernel_variable(image, "__malloc_current_mallinfo").address};
    heap->base = kernel_variable(image, heap->bins ? "__malloc_sbrk_base" : "__malloc_sbrk_start").address;
    if (!heap->base || (heap->bins ? !heap->arena : !heap->free_list))
        return false;
    heap->start =
        kernel_variable(image, "__HeapBase|_sheap|__heap_start|__heap_base__|_pvHeapStart|end|_end|__end__")
            .address;
    heap->limit = find_limit(image, heap->start);
    heap->break_pointer = find_break_pointer(image);
    if (!heap->limit || heap->limit <= heap->start)
        *advice =
            (struct kernel_advice){"no-heap-limit", "newlib's heap is not shown, since nothing says where it "
                                                    "ends. Define __HeapLimit in the linker script."};
    else if (!heap->bins && !heap->break_pointer)
        *advice = (struct kernel_advice){"no-heap-limit",
                                         "newlib's heap is not shown, since _sbrk()'s variable for "
                                         "the end of the heap was not found. Call it heap_end."};
    else
        kernel_add_ram(image, heap->start, heap->limit - heap->start);
    return !advice->code;
}

/* A chunk has its size, and then the next one's address. They are in order of address. */
static bool add_nano_chunks(const struct newlib_heap *heap, struct kernel_view view, uint32_t from,
                            uint32_t end, uint32_t *free)
{
    uint32_t chunk = view_word(view, heap->free_list), header[2];
    for (size_t count = 0; chunk; count++, chunk = header[1]) {
        if (count == CHUNK_LIMIT || chunk < from || chunk >= end || !view_words(view, chunk, header, 2) ||
            !header[0] || header[0] > end - chunk)
            return false;
        *free += header[0];
        from = chunk + header[0];
    }
    return true;
}

/* Each bin heads a ring. A chunk has the size of the one before, its own, and the next and last in its ring.
 */
static bool add_binned_chunks(const struct newlib_heap *heap, struct kernel_view view, uint32_t from,
                              uint32_t end, uint32_t *free)
{
    uint32_t bins[2 * BIN_COUNT + 2], header[4];
    size_t count = 0;
    if (!view_words(view, heap->bins, bins, COUNT_OF(bins)))
        return false;
    for (uint32_t bin = 0; bin < BIN_COUNT; bin++) {
        const uint32_t head = heap->bins + 8 * bin;
        /* The first has only the top chunk, which is in no ring. */
        for (uint32_t last = head, chunk = bins[2 * bin + 2]; chunk != head;
             last = chunk, chunk = bin ? header[2] : head) {
            if (count++ == CHUNK_LIMIT || chunk < from || chunk >= end ||
                !view_words(view, chunk, header, 4) || (header[1] & ~SIZE_FLAGS) > end - chunk ||
                (bin && header[3] != last))
                return false;
            *free += header[1] & ~SIZE_FLAGS;
        }
    }
    return true;
}

enum verdict newlib_heap_read(const struct newlib_heap *heap, struct kernel_view view,
                              struct heap_reading *reading)
{
    const uint32_t base = view_word(view, heap->base);
    const bool is_begun = base && base != UINT32_MAX;
    const uint32_t start = is_begun ? base : heap->start;
    const uint32_t end = !is_begun    ? start
                         : heap->bins ? start + view_word(view, heap->arena)
                                      : view_word(view, heap->break_pointer);
    if (!start || start >= heap->limit)
        return VERDICT_ABSENT;
    struct heap_status *status = &reading->status;
    *status = (struct heap_status){
        .flags = HEAP_HAS_SIZE, heap->limit - start, heap->limit - end, .name = "newlib"};
    return end >= start && end <= heap->limit &&
                   (!is_begun ||
                    (heap->bins ? add_binned_chunks : add_nano_chunks)(heap, view, start, end, &status->free))
               ? VERDICT_READ
               : VERDICT_UNSETTLED;
}
