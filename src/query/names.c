#include "src/query/names.h"

#include "probe/base/text.h"
#include "src/elf/svd.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* An id below this is a number, even where a firmware linked at 0 has constants at that address. */
#define LEAST_TASK_ADDRESS 0x10000
#define FILE_LABEL_ROOM 200 /* bytes that a long name leaves for its file and its build */

PRINTF_LIKE(2, 3)
static const char *compose(struct name_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer->text, sizeof buffer->text, format, arguments);
    va_end(arguments);
    return buffer->text;
}

static const char *name_without_handler(const struct svd *svd, uint16_t number, struct name_buffer *buffer)
{
    static const char *const architectural[EXCEPTION_FIRST_IRQ] = {
        [1] = "Reset",         [2] = "NMI",        [3] = "HardFault",   [4] = "MemManage",
        [5] = "BusFault",      [6] = "UsageFault", [7] = "SecureFault", [11] = "SVCall",
        [12] = "DebugMonitor", [14] = "PendSV",    [15] = "SysTick",
    };
    const char *vendors = svd_interrupt_name(svd, number);
    if (vendors)
        return vendors;
    if (number >= EXCEPTION_FIRST_IRQ)
        return compose(buffer, "IRQ %d", number - EXCEPTION_FIRST_IRQ);
    return architectural[number] ? architectural[number] : compose(buffer, "exception %d", number);
}

/* Such as ChibiOS's VectorB0, after its offset in the table, and the Pico SDK's isr_irq11. */
static bool only_numbers(const char *name, uint16_t number)
{
    struct name_buffer buffer;
    return strcmp(name, compose(&buffer, "Vector%X", 4U * number)) == 0 ||
           strcmp(name, compose(&buffer, "isr_irq%d", number - EXCEPTION_FIRST_IRQ)) == 0;
}

const char *name_vector(const struct firmware *firmware, uint16_t number, struct live_vector live,
                        struct name_buffer *buffer)
{
    const struct handler handler = firmware_handler(firmware, number, &live.handlers);
    const bool shared = handler.shared || (live.is_shared && handler.is_live);
    if (!handler.names[0] || only_numbers(handler.names[0], number))
        return name_without_handler(firmware_svd(firmware), number, buffer);
    if (strcmp(handler.names[0], "itmtop_monitor_stack") == 0)
        return "(itmtop sampler)";
    if (!shared && !handler.names[1])
        return handler.names[0];
    struct name_buffer all = {""}, plain;
    for (size_t i = 0; i < HANDLER_LIMIT && handler.names[i]; i++) {
        const size_t used = strlen(all.text);
        snprintf(all.text + used, sizeof all.text - used, "%s%s", i ? "/" : "", handler.names[i]);
    }
    return shared ? compose(buffer, "%.800s (%.200s)", all.text,
                            name_without_handler(firmware_svd(firmware), number, &plain))
                  : compose(buffer, "%s", all.text);
}

const char *name_interrupt(const struct firmware *firmware, uint16_t number, struct name_buffer *buffer)
{
    return name_vector(firmware, number, (struct live_vector){0}, buffer);
}

const char *name_interrupt_row(const struct firmware *firmware, const struct interrupt_figures *row,
                               struct name_buffer *buffer)
{
    if (row->is_monitor)
        return "(itmtop monitor)";
    if (!row->former_name[0])
        return name_vector(firmware, row->number, row->vector, buffer);
    /* A build with no ELF file leaves just a number behind, which the vendor may have a name for. */
    const bool numbered = strcmp(row->former_name, name_without_handler(NULL, row->number, buffer)) == 0;
    return numbered ? name_without_handler(firmware_svd(firmware), row->number, buffer) : row->former_name;
}

static bool is_handler_of(const char *text, const struct firmware *firmware,
                          const struct interrupt_figures *row)
{
    const struct handler handler = firmware_handler(firmware, row->number, &row->vector.handlers);
    for (size_t i = 0; i < HANDLER_LIMIT && handler.names[i]; i++)
        if (strcmp(text, handler.names[i]) == 0)
            return true;
    return false;
}

bool name_fits_interrupt(const char *text, const struct firmware *firmware,
                         const struct interrupt_figures *row)
{
    struct name_buffer buffer;
    const bool is_irq = row->number >= EXCEPTION_FIRST_IRQ;
    if (row->is_monitor)
        return strcmp(text, name_interrupt_row(firmware, row, &buffer)) == 0;
    return strcmp(text, name_interrupt_row(firmware, row, &buffer)) == 0 ||
           (!row->former_name[0] && is_handler_of(text, firmware, row)) ||
           strcmp(text, name_without_handler(firmware_svd(firmware), row->number, &buffer)) == 0 ||
           strcmp(text, name_without_handler(NULL, row->number, &buffer)) == 0 ||
           (is_irq && strcmp(text, compose(&buffer, "IRQ%d", row->number - EXCEPTION_FIRST_IRQ)) == 0);
}

void name_string(const struct firmware *firmware, uint32_t address, char *name, size_t size)
{
    const struct stretch stretch = firmware_stretch_at(firmware, address);
    size_t length = 0;
    while (stretch.kind != STRETCH_THUMB && length < stretch.size && stretch.bytes[length] >= ' ')
        length++;
    if (length && length < stretch.size && !stretch.bytes[length])
        text_copy(name, size, (const char *)stretch.bytes);
    else
        snprintf(name, size, "0x%08" PRIx32, address);
}

const char *name_task(const struct firmware *firmware, const struct task_figures *task,
                      struct name_buffer *buffer)
{
    if (task->name[0])
        return task->name;
    if (task->id < LEAST_TASK_ADDRESS)
        return compose(buffer, "task %" PRIu32, task->id);
    uint32_t offset;
    const char *variable = firmware_variable_at(firmware, task->id, &offset);
    if (!variable) {
        name_string(firmware, task->id, buffer->text, NAME_SIZE);
        return buffer->text;
    }
    if (offset == 0)
        return variable;
    /* The offset is what tells the tasks in one array apart, so the name gives way to it. */
    char shortened[sizeof buffer->text - sizeof "+0x12345678" + 1];
    text_copy(shortened, sizeof shortened, variable);
    return compose(buffer, "%s+0x%" PRIx32, shortened, offset);
}

const char *name_context(const struct firmware *firmware, const struct figures *figures, uint16_t context,
                         struct name_buffer *buffer)
{
    if (context == CONTEXT_THREAD)
        return figures->task_count ? "(task unknown)" : "(thread mode)";
    if (context < EXCEPTION_COUNT) {
        const struct interrupt_figures *row = figures_interrupt(figures, context);
        return row ? name_interrupt_row(firmware, row, buffer) : name_interrupt(firmware, context, buffer);
    }
    if (context == CONTEXT_OTHER_TASKS)
        return "(other tasks)";
    const struct task_figures *task = context >= CONTEXT_FIRST_TASK ? figures_task(figures, context) : NULL;
    return task ? name_task(firmware, task, buffer) : "(unknown)";
}

static const char *name_code(const struct hot_function *row, struct name_buffer *buffer)
{
    if (row->function && row->function->file) {
        char shortened[sizeof buffer->text - FILE_LABEL_ROOM], file[FILE_LABEL_ROOM / 2];
        text_copy(shortened, sizeof shortened, row->function->name);
        text_copy(file, sizeof file, row->function->file);
        return compose(buffer, "%s" NAME_FILE_LABEL "%s]", shortened, file);
    }
    if (row->function)
        return row->function->name;
    switch (row->address) {
    case ADDRESS_SLEEP:
        return "(sleep)";
    case ADDRESS_PROHIBITED:
        return "(trace prohibited)";
    case ADDRESS_MASKED:
        return "(sampler masked)";
    case ADDRESS_UNFINISHED:
        return "(stack not finished)";
    case ADDRESS_OTHER:
        return "(other addresses)";
    default:
        return compose(buffer, "0x%08" PRIx32, row->address);
    }
}

const char *name_function(const struct hot_function *row, struct name_buffer *buffer)
{
    const char *name = name_code(row, buffer);
    return row->outdated ? name_outdated(name, row->build, buffer) : name;
}

const char *name_outdated(const char *name, uint16_t build, struct name_buffer *buffer)
{
    char shortened[sizeof buffer->text - sizeof " [build 65535]" + 1];
    text_copy(shortened, sizeof shortened, name);
    return compose(buffer, "%s" NAME_BUILD_LABEL "%d]", shortened, build);
}

const char *name_of_file(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}
