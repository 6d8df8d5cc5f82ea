#include "src/kernel/live_kernel.h"

#include "probe/base/memory.h"
#include "probe/record/task_name.h"
#include "src/kernel/c_runtime.h"
#include "src/kernel/kernel_type.h"
#include "src/kernel/kernels.h"

#include <stdlib.h>

enum {
    HANDLE_LIMIT = 1024,
    HANDLE_WORDS = 64, /* that are read at once */
};

struct live_kernel {
    struct kernel_reader reader;
    struct kernel_image image;
    const struct kernel_type *type; /* NULL if there is no kernel */
    void *state;
    struct kernel_traits traits;
    struct task_layout layout;
    uint32_t task_pointers[SMP_CORE_LIMIT];
    const char *(*name_function)(const void *firmware, uint32_t address);
    struct unwinder *unwinder;
    struct static_object *handles;
    size_t handle_count;
    struct newlib_heap newlib;
};

static struct kernel_view view_of(struct kernel_reader *reader, const struct kernel_memory *memory)
{
    return (struct kernel_view){&((struct live_kernel *)reader)->image, memory};
}

static void list_tasks(struct kernel_reader *reader, const struct kernel_memory *memory,
                       struct task_candidates *candidates)
{
    const struct live_kernel *kernel = (struct live_kernel *)reader;
    kernel->type->list_tasks(kernel->state, view_of(reader, memory), candidates);
    for (size_t core = 0; core < SMP_CORE_LIMIT; core++)
        candidates_add(candidates, view_word(view_of(reader, memory), kernel->task_pointers[core]));
}

/* False if what should be its name is no text. */
static bool read_name(const struct live_kernel *kernel, const struct block *task, char name[TASK_NAME_SIZE])
{
    const struct member member = kernel->layout.name;
    const size_t size =
        member.kind == MEMBER_POINTER ? TASK_NAME_SIZE - 1 : MIN_OF(member.size, TASK_NAME_SIZE - 1);
    if (member.kind == MEMBER_POINTER) {
        const uint32_t address = block_get(task, member);
        if (address && !view_text(task->view, address, name, size))
            return false;
    } else if (member.kind && member.offset + size <= task->size) {
        for (uint32_t i = 0; i < size; i++)
            name[i] = (char)block_get(task, (struct member){MEMBER_UNSIGNED, member.offset + i, 1});
    } else if (member.kind) {
        view_text(task->view, task->address + member.offset, name, size);
    }
    if (!task_name_is_missing(name)) {
        task_name_trim(name, size);
        return name[0];
    }
    const char *const entry =
        kernel->layout.entry.size == sizeof(uint32_t)
            ? kernel->name_function(kernel->image.firmware, block_get(task, kernel->layout.entry) & ~1U)
            : NULL;
    name[0] = '\0';
    if (entry)
        task_name_after_entry(name, entry);
    return true;
}

static bool is_current(const struct live_kernel *kernel, const struct block *task)
{
    for (size_t core = 0; core < SMP_CORE_LIMIT; core++)
        if (kernel->task_pointers[core] &&
            view_word(task->view, kernel->task_pointers[core]) == task->address)
            return true;
    return false;
}

/* The words that lie wholly in it, and nothing unless it is RAM. */
static void check_stack(const struct kernel_image *image, struct stack_area *stack)
{
    const uint32_t lead = -stack->low % 4;
    stack->low += lead;
    stack->size = stack->size > lead && kernel_is_ram(image, stack->low, stack->size - lead)
                      ? (stack->size - lead) & ~3U
                      : 0;
}

static enum verdict read_state(const struct live_kernel *kernel, const struct block *task,
                               bool needs_backtrace, struct task_reading *reading)
{
    struct task_status *status = &reading->status;
    struct saved_context context = {0};
    const enum verdict verdict = kernel->type->read_task(kernel->state, task, reading, &context);
    if (verdict != VERDICT_READ)
        return verdict;
    if (status->state == TASK_READY && is_current(kernel, task))
        status->state = TASK_RUNNING;
    status->flags |= kernel->task_pointers[1] ? STATUS_IS_OF_SMP : 0;
    status->flags |= status->state == TASK_SLEEPING ? STATUS_HAS_TIMEOUT : 0;
    check_stack(&kernel->image, &reading->stack);
    reading->saved_sp = context.pointer;
    reading->activity =
        context.pointer ? (reading->activity * 1000003 + context.pointer) | 1 : reading->activity;
    if (needs_backtrace && context.pointer && status->state != TASK_RUNNING && status->state != TASK_ENDED)
        saved_context_unwind(&context, kernel->unwinder, task->view, reading);
    return VERDICT_READ;
}

static enum verdict read_task(struct kernel_reader *reader, const struct kernel_memory *memory,
                              uint32_t address, enum reading_depth depth, struct task_reading *reading)
{
    const struct live_kernel *kernel = (struct live_kernel *)reader;
    const struct task_layout *layout = &kernel->layout;
    const uint32_t size = members_end((struct member[]){layout->name, layout->priority, layout->entry}, 3);
    struct block task;
    if (!block_read(&task, view_of(reader, memory), address, MAX_OF(size, kernel->traits.block_size)))
        return VERDICT_ABSENT;
    reading->status.task = address;
    reading->status.priority = (int32_t)block_get(&task, layout->priority);
    reading->status.flags = (layout->priority.kind ? STATUS_HAS_PRIORITY : 0) |
                            (kernel->traits.lower_is_urgent ? STATUS_LOWER_IS_URGENT : 0);
    const enum verdict verdict = kernel->type->identify(kernel->state, &task, reading);
    if (verdict != VERDICT_READ)
        return verdict;
    if (!read_name(kernel, &task, reading->name))
        reading->name[0] = '\0';
    return depth == DEPTH_IDENTITY ? VERDICT_READ
                                   : read_state(kernel, &task, depth == DEPTH_BACKTRACE, reading);
}

/* The first static variable that points to the object. */
static const struct static_object *find_handle(const struct live_kernel *kernel, struct kernel_view view,
                                               uint32_t object)
{
    const struct static_object *const end = kernel->handles + kernel->handle_count;
    for (const struct static_object *handle = kernel->handles, *last; handle < end;) {
        const uint32_t first = handle->address;
        uint32_t words[HANDLE_WORDS];
        for (last = handle; last + 1 < end && last[1].address - first < sizeof words;)
            last++;
        view_words(view, first, words, (last->address - first) / 4 + 1);
        for (; handle <= last; handle++)
            if (words[(handle->address - first) / 4] == object)
                return handle;
    }
    return NULL;
}

static void name_object(struct kernel_reader *reader, const struct kernel_memory *memory,
                        struct task_status *status)
{
    struct live_kernel *kernel = (struct live_kernel *)reader;
    const struct kernel_view view = view_of(reader, memory);
    if (kernel->type->name_object)
        kernel->type->name_object(kernel->state, view, status);
    if (status->object_name[0] || !kernel->traits.object_tags)
        return;
    struct static_object variable;
    const bool is_static =
        kernel_image_find(&kernel->image, status->object, kernel->traits.object_tags, &variable);
    /* An element of an array may be one of the kernel's pool. */
    const struct static_object *found =
        is_static && !strchr(variable.name, '[') ? NULL : find_handle(kernel, view, status->object);
    found = !found && is_static ? &variable : found;
    if (!found &&
        static_objects_name(kernel->image.objects, status->object - kernel->image.offset, &variable))
        found = &variable;
    if (found)
        text_copy(status->object_name, sizeof status->object_name, found->name);
}

static enum verdict read_heap(struct kernel_reader *reader, const struct kernel_memory *memory, size_t index,
                              struct heap_reading *reading)
{
    const struct live_kernel *kernel = (struct live_kernel *)reader;
    return index < kernel->traits.heap_count
               ? kernel->type->read_heap(kernel->state, view_of(reader, memory), index, reading)
               : newlib_heap_read(&kernel->newlib, view_of(reader, memory), reading);
}

static void close_type(struct live_kernel *kernel)
{
    if (kernel->type && kernel->type->close)
        kernel->type->close(kernel->state);
    free(kernel->state);
    kernel->type = kernel->state = NULL;
    kernel->traits = (struct kernel_traits){0};
}

static void close_kernel(struct kernel_reader *reader)
{
    struct live_kernel *kernel = (struct live_kernel *)reader;
    close_type(kernel);
    free(kernel->handles);
    unwinder_close(kernel->unwinder);
    kernel_image_close(&kernel->image);
    free(kernel);
}

/* The image stays open on the kernel's file. */
static bool find_kernel(struct live_kernel *kernel, const struct firmware *firmware)
{
    for (size_t rank = 0; rank < firmware_file_count(firmware); rank++) {
        kernel_image_open(&kernel->image, firmware, firmware_file_by_rank(firmware, rank));
        for (size_t place = 0; (kernel->type = kernels_next_type(kernel->image.variables, &place));) {
            kernel->state = must_calloc(1, kernel->type->state_size);
            if (kernel->type->open(kernel->state, &kernel->image, &kernel->traits))
                return true;
            close_type(kernel);
        }
        kernel_image_close(&kernel->image);
    }
    return false;
}

static void advise(struct kernel_reader *reader, struct kernel_advice advice)
{
    size_t count = 0;
    while (count < KERNEL_ADVICE_LIMIT - 1 && reader->advice[count].code)
        count++;
    if (advice.code)
        reader->advice[count] = advice;
}

static bool read_nothing(void *context, uint32_t address, uint32_t *words, size_t count)
{
    (void)context;
    (void)address;
    memset(words, 0, count * sizeof *words);
    return false;
}

/* The unwinder's first call reads the frame information, which would later keep the trace waiting. */
static void warm_up(void *context, const struct function *function)
{
    struct live_kernel *kernel = context;
    if (kernel->unwinder)
        return;
    struct core_registers registers = {.known = 1U << THUMB_PC | 1U << THUMB_SP};
    registers.values[THUMB_PC] = function->address;
    kernel->unwinder = unwinder_open(kernel->image.firmware);
    unwind(kernel->unwinder, registers, &(struct word_reader){read_nothing, NULL}, NULL);
}

static void offer_tasks(struct live_kernel *kernel, const struct firmware_info *info)
{
    const struct kernel_traits *traits = &kernel->traits;
    struct kernel_reader *reader = &kernel->reader;
    reader->list_tasks = list_tasks;
    reader->read_task = read_task;
    reader->name_object = name_object;
    reader->fills_each_or_none = traits->fills_each_or_none;
    reader->fill_option = traits->fill_option;
    reader->size_option = traits->size_option;
    for (size_t i = 0; i < COUNT_OF(traits->advice); i++)
        advise(reader, traits->advice[i]);
    kernel->layout = info->task_layout;
    kernel->name_function = info->name_function;
    memcpy(kernel->task_pointers, info->task_pointers, sizeof kernel->task_pointers);
    if (traits->object_tags)
        kernel->handles = kernel_image_list(&kernel->image, STATIC_HANDLES, traits->object_tags, HANDLE_LIMIT,
                                            &kernel->handle_count);
    firmware_visit_functions(kernel->image.firmware, warm_up, kernel);
    if (!kernel->unwinder)
        kernel->unwinder = unwinder_open(kernel->image.firmware);
}

struct kernel_reader *live_kernel_open(const struct firmware_info *info)
{
    const struct firmware *firmware = info->firmware;
    if (!firmware_file_count(firmware))
        return NULL;
    struct live_kernel *kernel = must_calloc(1, sizeof *kernel);
    struct kernel_reader *reader = &kernel->reader;
    *reader = (struct kernel_reader){.read_heap = read_heap, .close = close_kernel};
    if (!find_kernel(kernel, firmware))
        kernel_image_open(&kernel->image, firmware, firmware_file_by_rank(firmware, 0));
    /* With --tasks VARIABLE, the pointer may be another kernel's. */
    if (kernel->type && info->reads_tasks && info->has_known_kernel)
        offer_tasks(kernel, info);
    else if (info->has_known_kernel && !firmware_has_lines(firmware, firmware_file_by_rank(firmware, 0)))
        advise(reader,
               (struct kernel_advice){"no-task-states", "The states and stacks of tasks need the kernel's "
                                                        "debug information. Build it with -g."});
    reader->main_stack =
        kernel->traits.main_stack.size ? kernel->traits.main_stack : main_stack_find(&kernel->image);
    check_stack(&kernel->image, &reader->main_stack);
    kernel->traits.heap_count = MIN_OF(kernel->traits.heap_count, HEAP_LIMIT - 1);
    struct kernel_advice advice = {0};
    reader->heap_count =
        kernel->traits.heap_count + newlib_heap_find(&kernel->newlib, &kernel->image, &advice);
    advise(reader, advice);
    if (reader->list_tasks || reader->heap_count || reader->main_stack.size || reader->advice[0].code)
        return reader;
    close_kernel(reader);
    return NULL;
}
