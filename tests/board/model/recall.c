#include "tests/board/model/model.h"

#define DWT_PCSR UINT32_C(0xe000101c)
#define ICSR UINT32_C(0xe000ed04)
#define DHCSR UINT32_C(0xe000edf0)
#define VECTACTIVE UINT32_C(0x1ff)
#define S_SLEEP BIT(18)

/* The ring then spans 41 ms, which is several rounds of most firmware. */
#define MOMENT_SECONDS 20e-6
/* Reads that are further apart belong to different polls. */
#define POLL_SECONDS 400e-6
/* After so long, polling has ended. */
#define IDLE_SECONDS 0.2
/* The task pointer belongs to a poll if it is one of so many reads after ICSR. Otherwise it is read as it is.
 */
#define POINTER_READS 2

static uint64_t ticks_in(const struct board *board, double seconds)
{
    return (uint64_t)(seconds * board->clock.hz) + 1;
}

static uint32_t random_below(struct recall *recall, uint64_t limit)
{
    recall->random += !recall->random;
    return (uint32_t)(next_random(&recall->random) % limit);
}

uint64_t recall_next_event(const struct board *board)
{
    return board->recall.next_moment ? board->recall.next_moment : NEVER;
}

void recall_forget(struct recall *recall)
{
    recall->count = recall->next_moment = 0;
    recall->age = 0;
}

void recall_fire(struct board *board)
{
    struct recall *recall = &board->recall;
    const uint64_t now = board->clock.ticks;

    if (recall_next_event(board) > now)
        return;
    if (now > recall->last_poll + ticks_in(board, IDLE_SECONDS)) {
        recall_forget(recall);
        return;
    }

    struct moment *moment = &recall->moments[recall->count++ % MOMENT_LIMIT];

    *moment = (struct moment){.pc = board->core.executing,
                              .exception = (uint16_t)nvic_current(&board->nvic),
                              .asleep = board->core.state == CORE_ASLEEP};
    if (board->ledger.task_pointer)
        debug_port_read(board, board->ledger.task_pointer, 4, &moment->task);
    recall->next_moment = now + 1 + random_below(recall, ticks_in(board, 2 * MOMENT_SECONDS));
}

/* The reads of one poll go back by the same time, and so keep their distance. */
static void follow_poll(struct board *board, uint32_t address)
{
    struct recall *recall = &board->recall;
    const uint64_t now = board->clock.ticks;

    if (now > recall->last_poll + ticks_in(board, POLL_SECONDS) || (address == ICSR && recall->read_icsr) ||
        (address == DWT_PCSR && recall->read_pcsr)) {
        recall->age = recall->count ? random_below(recall, MIN_OF(recall->count, MOMENT_LIMIT)) : 0;
        recall->read_icsr = recall->read_pcsr = false;
    }
    if (address == DHCSR && !recall->read_icsr && !recall->read_pcsr)
        return;
    recall->read_icsr |= address == ICSR;
    recall->read_pcsr |= address == DWT_PCSR;
    recall->last_poll = now;
    if (!recall->next_moment) {
        recall->next_moment = now + 1;
        clock_reschedule(&board->clock);
    }
}

uint32_t recall_read(struct board *board, uint32_t address, uint32_t value)
{
    struct recall *recall = &board->recall;
    const bool is_pointer = recall->pointer_reads && address == board->ledger.task_pointer;

    if (!recall->on || board->core.state > CORE_ASLEEP)
        return value;
    recall->pointer_reads = address == ICSR ? POINTER_READS : recall->pointer_reads - !!recall->pointer_reads;
    if (address == ICSR || address == DWT_PCSR || address == DHCSR)
        follow_poll(board, address);
    if (!recall->count)
        return value;

    const struct moment *moment = &recall->moments[(recall->count - 1 - recall->age) % MOMENT_LIMIT];

    switch (address) {
    case ICSR:
        return merge_bits(value, moment->exception, VECTACTIVE);
    case DHCSR:
        return merge_bits(value, moment->asleep ? S_SLEEP : 0, S_SLEEP);
    case DWT_PCSR:
        return debug_trace_enabled(&board->debug) ? moment->pc : value;
    default:
        return is_pointer ? moment->task : value;
    }
}
