#include "tests/board/model/model.h"

#define SYSTICK_ENABLE BIT(0)
#define SYSTICK_INTERRUPT BIT(1)
#define SYSTICK_CORE_CLOCK BIT(2)
#define SYSTICK_WRAPPED BIT(16)
#define RANDOM_SEED UINT32_C(0x2545f491)

enum offset {
    TIMER_PERIOD = 0,
    TIMER_IRQ = 4,
    TIMER_STRIDE = 0x10,
    RANDOM_WORD = 0x100,
    CORE_HZ = 0x104,
    TICKS = 0x108,
    MICROSECONDS = 0x10c,
    NOTE = 0x110,
};

enum systick_offset {
    SYST_CSR = 0x10,
    SYST_RVR = 0x14,
    SYST_CVR = 0x18,
};

uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

void timers_reset(struct timers *timers)
{
    *timers = (struct timers){.systick.expiry = NEVER, .random = RANDOM_SEED};
    for (size_t i = 0; i < TIMER_COUNT; i++)
        timers->timers[i].expiry = NEVER;
}

uint32_t timers_read(struct board *board, uint32_t offset)
{
    if (offset == RANDOM_WORD)
        return next_random(&board->timers.random);
    if (offset == CORE_HZ)
        return board->clock.hz;
    if (offset == TICKS)
        return (uint32_t)board->clock.ticks;
    if (offset == MICROSECONDS)
        return (uint32_t)(board_nanoseconds(board) / 1000);
    if (offset / TIMER_STRIDE >= TIMER_COUNT)
        return 0;

    const struct timer *timer = &board->timers.timers[offset / TIMER_STRIDE];

    if (offset % TIMER_STRIDE == TIMER_PERIOD)
        return timer->period;
    return offset % TIMER_STRIDE == TIMER_IRQ ? timer->irq : 0;
}

void timers_write(struct board *board, uint32_t offset, uint32_t value)
{
    if (offset == CORE_HZ && value)
        clock_set_hz(board, value);
    if (offset == NOTE)
        history_note(board, "note", value);
    if (offset / TIMER_STRIDE >= TIMER_COUNT)
        return;

    struct timer *timer = &board->timers.timers[offset / TIMER_STRIDE];

    if (offset % TIMER_STRIDE == TIMER_IRQ) {
        timer->irq = value & 0x1ff;
    } else if (offset % TIMER_STRIDE == TIMER_PERIOD) {
        timer->period = value;
        timer->expiry = value ? board->clock.ticks + value : NEVER;
    }
}

static uint64_t ticks_per_count(const struct systick *systick)
{
    return systick->control & SYSTICK_CORE_CLOCK ? 1 : 8;
}

static uint32_t systick_count(const struct systick *systick, uint64_t now)
{
    if (systick->expiry == NEVER)
        return systick->held;

    const uint64_t left = (systick->expiry - now + ticks_per_count(systick) - 1) / ticks_per_count(systick);

    return left > systick->highest ? 0 : (uint32_t)left;
}

/* From 0, the counter takes one step to reload. */
static void systick_count_from(struct systick *systick, uint32_t count, uint64_t now)
{
    const bool runs = (systick->control & SYSTICK_ENABLE) && (count || systick->reload);

    systick->held = count;
    systick->highest = count ? count : systick->reload;
    systick->expiry = runs ? now + (count ? count : systick->reload + 1) * ticks_per_count(systick) : NEVER;
}

bool systick_read(struct board *board, uint32_t offset, uint32_t *value)
{
    struct systick *systick = &board->timers.systick;

    switch (offset) {
    case SYST_CSR:
        *value = systick->control | (systick->wrapped ? SYSTICK_WRAPPED : 0);
        return true;
    case SYST_RVR:
        *value = systick->reload;
        return true;
    case SYST_CVR:
        *value = systick_count(systick, board->clock.ticks);
        return true;
    default:
        return false;
    }
}

void systick_note_load(struct board *board, uint32_t offset)
{
    if (offset / 4 == SYST_CSR / 4)
        board->timers.systick.wrapped = false;
}

bool systick_write(struct board *board, uint32_t offset, uint32_t value)
{
    struct systick *systick = &board->timers.systick;
    uint32_t count = systick_count(systick, board->clock.ticks);

    switch (offset) {
    case SYST_CSR:
        systick->control = value & 7;
        break;
    case SYST_RVR:
        systick->reload = value & 0xffffff;
        break;
    case SYST_CVR:
        count = 0;
        systick->wrapped = false;
        break;
    default:
        return false;
    }
    systick_count_from(systick, count, board->clock.ticks);
    return true;
}

void systick_hold(struct systick *systick, uint64_t ticks)
{
    if (systick->expiry != NEVER)
        systick->expiry += ticks;
}

uint64_t timers_next_event(const struct board *board)
{
    uint64_t next = board->timers.systick.expiry;

    if (board->core.state == CORE_HALTED)
        next = NEVER;
    for (size_t i = 0; i < TIMER_COUNT; i++)
        next = MIN_OF(next, board->timers.timers[i].expiry);
    return next;
}

void timers_fire(struct board *board)
{
    struct systick *systick = &board->timers.systick;
    const uint64_t now = board->clock.ticks;

    if (systick->expiry <= now) {
        systick->wrapped = true;
        systick_count_from(systick, 0, now);
        if (systick->control & SYSTICK_INTERRUPT)
            nvic_pend(board, VECTOR_SYSTICK);
    }
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        struct timer *timer = &board->timers.timers[i];

        if (timer->expiry <= now) {
            timer->expiry += timer->period;
            nvic_pend(board, FIRST_IRQ + timer->irq);
        }
    }
}
