#include "tests/board/model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unicorn/unicorn.h>

#define CYCCNT_ADDRESS (DWT_BASE + 4)
#define FUNCTION_LIMIT 256
#define DEPTH_LIMIT 32
#define EVENT_LIMIT 20000

enum hook {
    HOOK_NONE,
    HOOK_ENTER,
    HOOK_EXIT,
    HOOK_BEGIN,
    HOOK_END,
    HOOK_COUNT,
    HOOK_RATIO,
};

static const char *const hook_names[] = {
    [HOOK_ENTER] = "__cyg_profile_func_enter",
    [HOOK_EXIT] = "__cyg_profile_func_exit",
    [HOOK_BEGIN] = "span_begin",
    [HOOK_END] = "span_end",
    [HOOK_COUNT] = "span_count",
    [HOOK_RATIO] = "span_ratio",
};

struct hook_event {
    enum hook hook;
    uint32_t arguments[4], caller;
    unsigned exception;
    uint64_t cycle, wall, inclusive, self;
};

/* A task, or a level of interrupts. */
struct lane {
    struct hook_event pending; /* its hook has not yet read the counter */
    unsigned depth;
    struct open_call {
        uint32_t function;
        uint64_t cycle, own_cycles, in_callees;
    } calls[DEPTH_LIMIT];
};

struct call_ledger {
    bool full;
    uint64_t entries[FUNCTION_LIMIT];
    struct lane lanes[LEDGER_TASK_LIMIT + EXCEPTION_LIMIT];
    size_t event_count;
    struct hook_event events[EVENT_LIMIT];
};

void call_ledger_open(struct board *board)
{
    free(board->calls);
    board->calls = model_allocate(1, sizeof *board->calls);
}

static struct lane *current_lane(const struct board *board)
{
    const struct ledger *ledger = &board->ledger;

    return &board->calls->lanes[ledger->depth ? LEDGER_TASK_LIMIT + ledger->depth - 1 : ledger->task];
}

/* How long the current task, or the current run of a handler, has had the core. */
static uint64_t own_cycles(struct board *board)
{
    const struct ledger *ledger = &board->ledger;
    uint64_t cycles = 0;

    ledger_settle(board);
    if (ledger->depth)
        return ledger->runs[ledger->depth - 1].self;
    for (unsigned page = 0; page <= ledger->marks; page++)
        cycles += ledger->pages[page]->task_cycles[ledger->task];
    return cycles;
}

void call_ledger_arrive(struct board *board, uint32_t address)
{
    const size_t index = image_function_at(&board->image, address);

    if (index >= MIN_OF(board->image.function_count, FUNCTION_LIMIT))
        return;
    board->calls->entries[index]++;
    for (enum hook hook = HOOK_ENTER; hook <= HOOK_RATIO; hook++)
        if (strcmp(board->image.functions[index].name, hook_names[hook]) == 0)
            current_lane(board)->pending = (struct hook_event){
                .hook = hook,
                .arguments = {core_get(board, UC_ARM_REG_R0), core_get(board, UC_ARM_REG_R1),
                              core_get(board, UC_ARM_REG_R2), core_get(board, UC_ARM_REG_R3)}};
}

static void finish_call(struct board *board, struct lane *lane, struct hook_event *event)
{
    const struct open_call *call = &lane->calls[--lane->depth];

    event->exception = board->ledger.depth ? board->ledger.runs[board->ledger.depth - 1].number : 0;
    event->wall = event->cycle - call->cycle;
    event->inclusive = own_cycles(board) - call->own_cycles;
    event->self = event->inclusive - call->in_callees;
    if (lane->depth) {
        event->caller = lane->calls[lane->depth - 1].function;
        lane->calls[lane->depth - 1].in_callees += event->inclusive;
    }
}

void call_ledger_load(struct board *board, uint32_t address)
{
    struct call_ledger *ledger = board->calls;

    if (!ledger || address != CYCCNT_ADDRESS)
        return;

    struct lane *lane = current_lane(board);
    struct hook_event event = lane->pending;

    lane->pending.hook = HOOK_NONE;
    event.cycle = board->clock.cycles;
    ledger->full |= lane->depth == DEPTH_LIMIT || ledger->event_count == EVENT_LIMIT;
    if (ledger->full || event.hook == HOOK_NONE || (event.hook == HOOK_EXIT && !lane->depth))
        return;
    if (event.hook == HOOK_ENTER) {
        lane->calls[lane->depth++] =
            (struct open_call){event.arguments[0], event.cycle, own_cycles(board), 0};
        return;
    }
    if (event.hook == HOOK_EXIT)
        finish_call(board, lane, &event);
    ledger->events[ledger->event_count++] = event;
}

static const char *function_name(const struct image *image, uint32_t address)
{
    const size_t index = image_function_at(image, address & ~1U);

    return index < image->function_count ? image->functions[index].name : "";
}

static const char *string_at(const struct board *board, uint32_t address)
{
    const uint8_t *bytes = bus_memory(board, address, 64);

    return bytes && memchr(bytes, 0, 64) ? (const char *)bytes : "";
}

static void print_event(const struct board *board, const struct hook_event *event, FILE *out)
{
    const uint32_t *arguments = event->arguments;

    if (event->hook == HOOK_EXIT)
        fprintf(out,
                "\"call\",\"name\":\"%s\",\"caller\":\"%s\",\"exception\":%u,\"wall\":%" PRIu64
                ",\"inclusive\":%" PRIu64 ",\"self\":%" PRIu64,
                function_name(&board->image, arguments[0]), function_name(&board->image, event->caller),
                event->exception, event->wall, event->inclusive, event->self);
    else if (event->hook <= HOOK_END)
        fprintf(out, "\"%s\",\"unit\":\"%s\",\"id\":%" PRIu32 ",\"cycle\":%" PRIu64,
                event->hook == HOOK_BEGIN ? "begin" : "end", string_at(board, arguments[0]), arguments[1],
                event->cycle);
    else
        fprintf(out, "\"count\",\"unit\":\"%s\",\"name\":\"%s\",\"amount\":%" PRIu32 ",\"whole\":%" PRIu32,
                string_at(board, arguments[0]), string_at(board, arguments[1]), arguments[2],
                event->hook == HOOK_RATIO ? arguments[3] : 0);
}

bool call_ledger_print(const struct board *board, FILE *out)
{
    const struct call_ledger *ledger = board->calls;
    const char *separator = "";

    if (!ledger || ledger->full)
        return false;
    fputc('[', out);
    for (size_t i = 0; i < MIN_OF(board->image.function_count, FUNCTION_LIMIT); i++) {
        fprintf(out, "%s{\"kind\":\"entry\",\"name\":\"%s\",\"count\":%" PRIu64 "}", separator,
                board->image.functions[i].name, ledger->entries[i]);
        separator = ",";
    }
    for (size_t i = 0; i < ledger->event_count; i++) {
        fputs(",{\"kind\":", out);
        print_event(board, &ledger->events[i], out);
        fputc('}', out);
    }
    fputs("]\n", out);
    return true;
}
