#include "src/elf/async_tasks.h"

#include "probe/base/memory.h"
#include "src/elf/async_calls.h"
#include "src/elf/debug_info.h"
#include "src/elf/variables.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RTIC_PREFIX "__rtic_internal_"

/* A damaged file may have a type that holds itself. */
enum {
    SCOPE_LIMIT = 128,
    FUTURE_LIMIT = 8192,
    PATH_SIZE = 512,
    QUEUED_BIT = 2, /* where Embassy has both flags in one integer */
};

/* The static variable that holds a task's slots. */
struct pool {
    char *path; /* the task's */
    uint32_t address, size;
};

struct search {
    const struct firmware *firmware;
    uint32_t offset;
    struct async_tasks *found;
    struct pool *pools;
    size_t pool_count, pool_capacity;
    Dwarf_Die *future_types; /* of each future; the awaits of the last ones are yet to be read */
    size_t type_capacity;
    Dwarf_Off reached;
    char scope[PATH_SIZE]; /* of the DIE at hand, ending in "::" */
};

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* The length of what lies between the two ends; 0 if the text lacks them. */
static size_t length_between(const char *text, size_t length, const char *start, const char *end)
{
    const size_t both = strlen(start) + strlen(end);
    return length > both && starts_with(text, start) && starts_with(text + length - strlen(end), end)
               ? length - both
               : 0;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? (uint32_t)number : 0;
}

/* With a NULL name, the first of that tag. */
static bool find_child(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *child)
{
    for (int end = dwarf_child(parent, child); !end; end = dwarf_siblingof(child, child))
        if (dwarf_tag(child) == tag &&
            (!name || (dwarf_diename(child) && strcmp(dwarf_diename(child), name) == 0)))
            return true;
    return false;
}

/* Moves `type` and `offset` on to the member. */
static bool enter(Dwarf_Die *type, const char *name, uint32_t *offset)
{
    Dwarf_Die member;
    if (!find_child(type, DW_TAG_member, name, &member) || !type_of(&member, type))
        return false;
    *offset += number_of(&member, DW_AT_data_member_location);
    return true;
}

static bool find_state(Dwarf_Die *type, Dwarf_Die *variants, uint32_t *offset)
{
    if (!find_child(type, DW_TAG_variant_part, NULL, variants))
        return false;
    Dwarf_Die state = *variants;
    return enter(&state, "__state", offset) && dwarf_bytesize(&state) == 1;
}

static uint32_t future_of(struct search *search, Dwarf_Die *type)
{
    struct async_tasks *found = search->found;
    struct async_future future = {.die = dwarf_dieoffset(type)};
    Dwarf_Die variants;
    if (!find_state(type, &variants, &future.state_offset))
        return NO_FUTURE;
    for (size_t i = 0; i < found->future_count; i++)
        if (found->futures[i].die == future.die)
            return (uint32_t)i;
    if (found->future_count == FUTURE_LIMIT)
        return NO_FUTURE;
    search->future_types =
        must_reserve(search->future_types, &search->type_capacity, found->future_count + 1, sizeof *type);
    search->future_types[found->future_count] = *type;
    (void)APPEND(found->futures, found->future_count, found->future_capacity, future);
    return (uint32_t)found->future_count - 1;
}

/* Each state of a future is a variant, whose one member has the line of the `await`. */
static void read_awaits(struct search *search, size_t index, Dwarf_Die type)
{
    struct async_tasks *found = search->found;
    Dwarf_Die variants, variant, member;
    found->futures[index].first_await = found->await_count;
    find_state(&type, &variants, &(uint32_t){0});
    for (int end = dwarf_child(&variants, &variant); !end; end = dwarf_siblingof(&variant, &variant)) {
        struct await_point point = {.state = number_of(&variant, DW_AT_discr_value), .inner = NO_FUTURE};
        if (point.state <= FUTURE_HAS_PANICKED || !find_child(&variant, DW_TAG_member, NULL, &member) ||
            !dwarf_decl_file(&member))
            continue;
        point.file = must_strdup(dwarf_decl_file(&member));
        point.line = number_of(&member, DW_AT_decl_line);
        Dwarf_Die awaited = variant;
        if (enter(&awaited, NULL, &point.inner_offset) && enter(&awaited, "__awaitee", &point.inner_offset)) {
            point.inner = future_of(search, &awaited);
            point.is_timer = dwarf_diename(&awaited) && strcmp(dwarf_diename(&awaited), "Timer") == 0;
        }
        (void)APPEND(found->awaits, found->await_count, found->await_capacity, point);
        found->futures[index].await_count++;
    }
}

/* NULL if there are too many. */
static struct async_task *task_at_path(struct async_tasks *found, const char *module, size_t module_length,
                                       const char *name, size_t name_length)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%.*s%.*s", (int)module_length, module, (int)name_length, name);
    for (struct async_task *task = found->tasks; task < found->tasks + found->count; task++)
        if (strcmp(task->path, path) == 0)
            return task;
    if (found->count == ASYNC_TASK_LIMIT || module_length + name_length >= sizeof path)
        return NULL;
    const char *own = path + module_length;
    found->tasks[found->count] =
        (struct async_task){must_strdup(strcmp(own, "__embassy_main") == 0 ? "main" : own), must_strdup(path),
                            .future = NO_FUTURE};
    return &found->tasks[found->count++];
}

/*
 * By a name such as "poll<app::blink::{async_fn_env#0}>". Embassy's macro has "__blink_task" for "blink", and
 * may put a function of its own inside that.
 */
static struct async_task *task_of_generic(struct async_tasks *found, const char *generic, bool is_embassy)
{
    const char *module = strchr(generic, '<') + 1, *name = NULL;
    size_t length = 0;
    for (const char *part = module;
         strcspn(part, ":<>{") && starts_with(part + strcspn(part, ":<>{"), "::");) {
        name = part;
        length = strcspn(part, ":");
        part += length + 2;
        if (length_between(name, length, "__", "_task"))
            break;
    }
    if (!name)
        return NULL;
    const size_t inner = is_embassy ? length_between(name, length, "__", "_task") : 0;
    struct async_task *task =
        task_at_path(found, module, (size_t)(name - module), inner ? name + 2 : name, inner ? inner : length);
    if (task) {
        task->is_async = true;
        task->is_embassy = is_embassy;
    }
    return task;
}

static struct slot_flag find_flag(Dwarf_Die type, uint32_t offset, const char *name, uint8_t bit)
{
    if (enter(&type, name, &offset))
        return (struct slot_flag){offset, 1, true};
    return (struct slot_flag){offset, enter(&type, "state", &offset) ? bit : 0, false};
}

static void take_storage(struct search *search, Dwarf_Die *storage, bool is_embassy)
{
    Dwarf_Die header = *storage, cell = *storage, parameter, future;
    uint32_t offset = 0, future_offset = 0;
    if (dwarf_bytesize(storage) <= 0 || !enter(&cell, is_embassy ? "future" : "task", &future_offset) ||
        (is_embassy && !(enter(&header, "raw", &offset) && enter(&header, "state", &offset))))
        return;
    struct async_task *task = task_of_generic(search->found, dwarf_diename(storage), is_embassy);
    if (!task || task->slot_size)
        return;
    task->slot_size = (uint32_t)dwarf_bytesize(storage);
    task->spawned = find_flag(header, offset, is_embassy ? "spawned" : "running", 1);
    task->queued = find_flag(header, offset, is_embassy ? "run_queued" : "pending", QUEUED_BIT);
    task->future_offset = future_offset;
    if (is_embassy && find_child(storage, DW_TAG_template_type_parameter, NULL, &parameter) &&
        type_of(&parameter, &future))
        task->future = future_of(search, &future);
}

/* Some releases have only a pointer there, to memory that is handed out at run time. */
static void take_variable(struct search *search, Dwarf_Die *variable, const char *name)
{
    const size_t of_rtic = length_between(name, strlen(name), RTIC_PREFIX, "_EXEC");
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    Dwarf_Die type;
    char path[2 * PATH_SIZE];
    if ((!of_rtic && strcmp(name, "POOL") != 0) || !search->scope[0] || !type_of(variable, &type) ||
        dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &attribute), &steps, &count) != 0 || !count ||
        steps->atom != DW_OP_addr || !steps->number)
        return;
    const char *holder = dwarf_diename(&type);
    if (!starts_with(holder, "TaskPoolHolder<") && !starts_with(holder, "TaskPool<") &&
        !starts_with(holder, "ExecutorHolder<"))
        return;
    /* LLVM may merge variables into one, and then adds each one's offset. */
    if (count > 2 || (count == 2 && steps[1].atom != DW_OP_plus_uconst))
        return;
    if (of_rtic)
        snprintf(path, sizeof path, "%s%.*s", search->scope, (int)of_rtic, name + strlen(RTIC_PREFIX));
    else
        snprintf(path, sizeof path, "%.*s", (int)strlen(search->scope) - 2, search->scope);
    const struct pool pool = {must_strdup(path),
                              (uint32_t)(steps->number + (count == 2 ? steps[1].number : 0)) + search->offset,
                              (uint32_t)dwarf_bytesize(&type)};
    (void)APPEND(search->pools, search->pool_count, search->pool_capacity, pool);
}

static void take_struct(struct search *search, Dwarf_Die *type, const char *name)
{
    const size_t length = length_between(name, strlen(name), RTIC_PREFIX, "_Context");
    if (starts_with(name, "TaskStorage<") && starts_with(search->scope, "embassy_executor::"))
        take_storage(search, type, true);
    else if (starts_with(name, "AsyncTaskExecutor<") && starts_with(search->scope, "rtic::"))
        take_storage(search, type, false);
    else if (length && strcmp(name, RTIC_PREFIX "init_Context") != 0 &&
             strcmp(name, RTIC_PREFIX "idle_Context") != 0)
        task_at_path(search->found, search->scope, strlen(search->scope), name + strlen(RTIC_PREFIX), length);
}

// NOLINTNEXTLINE(misc-no-recursion): SCOPE_LIMIT bounds it
static void search_types(struct search *search, Dwarf_Die *parent, unsigned depth)
{
    const size_t length = strlen(search->scope);
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && debug_info_is_ahead(&die, &search->reached);
         end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        const char *name = tag == DW_TAG_subprogram ? NULL : dwarf_diename(&die);
        if (name && tag == DW_TAG_variable) {
            take_variable(search, &die, name);
        } else if (name && tag == DW_TAG_structure_type) {
            take_struct(search, &die, name);
        } else if (name && tag == DW_TAG_namespace && depth < SCOPE_LIMIT &&
                   length + strlen(name) + 2 < PATH_SIZE) {
            snprintf(search->scope + length, PATH_SIZE - length, "%s::", name);
            search_types(search, &die, depth + 1);
            search->scope[length] = '\0';
        }
    }
}

/* Whether the function takes the context that RTIC gives the task of its name. */
static bool takes_context(Dwarf_Die *function, const char *name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin = *function, parameter, type;
    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);
    const char *context =
        find_child(&origin, DW_TAG_formal_parameter, NULL, &parameter) && type_of(&parameter, &type)
            ? dwarf_diename(&type)
            : NULL;
    return context && length_between(context, strlen(context), RTIC_PREFIX, "_Context") == strlen(name) &&
           starts_with(context + strlen(RTIC_PREFIX), name);
}

/* The task that a function, or an inlined copy of one, runs. NULL for none. */
static struct async_task *task_run_by(struct async_tasks *found, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(function);
    if (starts_with(name, "poll<")) {
        const char *linkage =
            dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
        const bool is_embassy = linkage && strstr(linkage, "TaskStorage");
        return is_embassy || (linkage && strstr(linkage, "AsyncTaskExecutor"))
                   ? task_of_generic(found, name, is_embassy)
                   : NULL;
    }
    for (struct async_task *task = found->tasks; name && task < found->tasks + found->count; task++)
        if (!task->is_async && strcmp(task->name, name) == 0 && takes_context(function, name))
            return task;
    return NULL;
}

static void take_code(struct search *search, Dwarf_Die *function, struct async_task *task)
{
    struct async_tasks *found = search->found;
    Dwarf_Addr base, low, high;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &low, &high)) > 0;) {
        const struct async_range range = {(uint32_t)low + search->offset, (uint32_t)high + search->offset,
                                          (uint16_t)(task - found->tasks)};
        /* A linker leaves discarded functions at 0. */
        if (!low || range.low >= range.high || !firmware_function_at(search->firmware, range.low))
            continue;
        (void)APPEND(found->ranges, found->range_count, found->range_capacity, range);
        task->entry = task->entry ? task->entry : range.low;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): SCOPE_LIMIT bounds it
static void search_code(struct search *search, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && debug_info_is_ahead(&die, &search->reached);
         end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        const bool has_code = dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges);
        struct async_task *task = has_code && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
                                      ? task_run_by(search->found, &die)
                                      : NULL;
        if (task)
            take_code(search, &die, task);
        else if (depth < SCOPE_LIMIT && (has_code || tag == DW_TAG_namespace || tag == DW_TAG_structure_type))
            search_code(search, &die, depth + 1);
    }
}

/* A line of an `await`, and that await's index. */
struct wanted_line {
    uint32_t line;
    size_t index;
};

static int by_line(const void *left, const void *right)
{
    const struct wanted_line *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

/* Gives each await an instruction whose line is its own. */
static void search_lines(struct search *search, Dwarf_Die *unit, const struct wanted_line *wanted)
{
    const struct async_tasks *found = search->found;
    const struct wanted_line *const end = wanted + found->await_count;
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0, next = 0;
        int line = 0;
        bool is_end = true;
        dwarf_lineno(row, &line);
        const struct wanted_line *it = bsearch(&(struct wanted_line){(uint32_t)line, 0}, wanted,
                                               found->await_count, sizeof *wanted, by_line);
        if (!it || dwarf_lineaddr(row, &address) || dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &next) ||
            dwarf_lineendsequence(row, &is_end) || is_end || next <= address ||
            dwarf_haspc(unit, address) != 1 ||
            !firmware_function_at(search->firmware, (uint32_t)address + search->offset))
            continue;
        const char *file = dwarf_linesrc(row, NULL, NULL);
        while (it > wanted && it[-1].line == it->line)
            it--;
        for (; file && it < end && it->line == (uint32_t)line; it++) {
            struct await_point *point = &found->awaits[it->index];
            if (!point->place && strcmp(point->file, file) == 0)
                point->place = (uint32_t)address + search->offset;
        }
    }
}

static void search_dwarf(struct search *search, Dwarf *dwarf)
{
    struct async_tasks *found = search->found;
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0 && top.addr;) {
        search->reached = 0;
        search_types(search, &top, 0);
    }
    for (size_t i = 0; search->future_types && i < found->future_count; i++)
        read_awaits(search, i, search->future_types[i]);
    struct wanted_line *wanted = must_calloc(found->await_count + 1, sizeof *wanted);
    for (size_t i = 0; i < found->await_count; i++)
        wanted[i] = (struct wanted_line){found->awaits[i].line, i};
    qsort(wanted, found->await_count, sizeof *wanted, by_line);
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0 && top.addr;) {
        search->reached = 0;
        search_code(search, &top, 0);
        if (found->await_count)
            search_lines(search, &top, wanted);
    }
    free(wanted);
}

static void assign_pool(struct async_tasks *found, const struct pool *pool)
{
    for (struct async_task *task = found->tasks; task < found->tasks + found->count; task++) {
        if (strcmp(task->path, pool->path) != 0 || !task->slot_size || pool->size % task->slot_size)
            continue;
        task->first_slot = pool->address;
        task->slot_count = MIN_OF(pool->size / task->slot_size, ASYNC_SLOT_LIMIT);
    }
}

/* Tasks of one name in several modules go by their paths. */
static void tell_namesakes_apart(struct async_tasks *found)
{
    bool is_shared[ASYNC_TASK_LIMIT] = {false};
    for (size_t i = 0; i < found->count; i++)
        for (size_t other = 0; other < found->count; other++)
            is_shared[i] |= other != i && strcmp(found->tasks[i].name, found->tasks[other].name) == 0;
    for (size_t i = 0; i < found->count; i++) {
        struct async_task *task = &found->tasks[i];
        const char *crate_end = strstr(task->path, "::");
        if (!is_shared[i] || !crate_end)
            continue;
        free(task->name);
        task->name = must_strdup(crate_end + 2);
    }
}

static int by_address(const void *left, const void *right)
{
    const struct async_range *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

/* So that other firmware's DWARF is not read for nothing. */
static bool names_a_runtime(struct firmware_content content)
{
    return memmem(content.bytes, content.size, "embassy_executor", strlen("embassy_executor")) ||
           memmem(content.bytes, content.size, RTIC_PREFIX, strlen(RTIC_PREFIX));
}

struct async_tasks *async_tasks_find(const struct firmware *firmware, size_t file)
{
    if (!names_a_runtime(firmware_content(firmware, file)))
        return NULL;
    struct variables *variables = variables_open(firmware_content(firmware, file));
    const struct debug_info info = debug_info_open(variables_elf(variables));
    struct async_tasks *found = must_calloc(1, sizeof *found);
    struct search search = {firmware, firmware_offset(firmware, file), .found = found};
    search_dwarf(&search, info.dwarf);
    debug_info_close(&info);
    variables_close(variables);
    for (size_t i = 0; i < search.pool_count; i++) {
        assign_pool(found, &search.pools[i]);
        free(search.pools[i].path);
    }
    free(search.pools);
    free(search.future_types);
    if (!found->range_count) {
        async_tasks_free(found);
        return NULL;
    }
    tell_namesakes_apart(found);
    qsort(found->ranges, found->range_count, sizeof *found->ranges, by_address);
    found->calls = async_calls_find(firmware, found);
    return found;
}

void async_tasks_free(struct async_tasks *found)
{
    if (!found)
        return;
    for (size_t i = 0; i < found->count; i++) {
        free(found->tasks[i].name);
        free(found->tasks[i].path);
    }
    for (size_t i = 0; i < found->await_count; i++)
        free(found->awaits[i].file);
    async_calls_free(found->calls);
    free(found->futures);
    free(found->awaits);
    free(found->ranges);
    free(found);
}
