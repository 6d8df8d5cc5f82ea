#include "tests/board/model/model.h"

#include <inttypes.h>
#include <string.h>
#include <unicorn/unicorn.h>

#define OPEN_CALL_LIMIT 512
#define FUNCTION_LIMIT 512 /* the last stands for no function */
#define NOBODY (FUNCTION_LIMIT - 1)

struct caller_ledger {
    struct open_call {
        size_t function, caller;
        uint32_t sp, return_address;
    } calls[OPEN_CALL_LIMIT]; /* of all stacks */
    size_t count;
    uint32_t last;  /* the instruction before */
    unsigned depth; /* of exceptions, then */
    size_t function, caller;
    uint64_t began; /* in ticks */
    uint64_t cycles[FUNCTION_LIMIT][FUNCTION_LIMIT];
};

void caller_ledger_open(struct board *board)
{
    if (!board->callers)
        board->callers = model_allocate(1, sizeof *board->callers);
    memset(board->callers->cycles, 0, sizeof board->callers->cycles);
    board->callers->began = board->clock.ticks;
}

/* A call ends when its return address is reached with its stack, or when another begins on that stack. */
static void end_calls(struct caller_ledger *ledger, uint32_t sp, uint32_t address, bool begins)
{
    for (size_t i = ledger->count; i--;)
        if (ledger->calls[i].sp == sp && (begins || ledger->calls[i].return_address == address))
            ledger->calls[i] = ledger->calls[--ledger->count];
}

void caller_ledger_step(struct board *board, uint32_t address)
{
    struct caller_ledger *ledger = board->callers;
    const size_t found = image_function_at(&board->image, address);
    const size_t function = found < board->image.function_count ? MIN_OF(found, NOBODY) : NOBODY;
    const bool is_straight = address - ledger->last - 1 < 4 && function == ledger->function;
    const bool is_exception = board->nvic.depth != ledger->depth;
    ledger->last = address;
    ledger->depth = board->nvic.depth;
    if (is_straight)
        return;

    const uint32_t sp = core_get(board, UC_ARM_REG_SP), link = core_get(board, UC_ARM_REG_LR) & ~BIT(0);
    const bool is_resumed = is_exception && link < 0xffffff00;
    const bool begins = function != NOBODY && address == board->image.functions[function].start &&
                        !is_resumed && (function != ledger->function || link - 4 == board->core.executing);
    end_calls(ledger, sp, address, begins);
    if (begins && ledger->count < OPEN_CALL_LIMIT)
        ledger->calls[ledger->count++] =
            (struct open_call){function, is_exception ? NOBODY : ledger->function, sp, link};
    /* Of this function's calls, the one that is nearest above on the stack. */
    const struct open_call *nearest = NULL;
    for (const struct open_call *call = ledger->calls; call < ledger->calls + ledger->count; call++)
        if (call->function == function && call->sp >= sp && (!nearest || call->sp < nearest->sp))
            nearest = call;
    ledger->function = function;
    ledger->caller = nearest ? nearest->caller : NOBODY;
}

void caller_ledger_spend(struct board *board, unsigned cycles)
{
    board->callers->cycles[board->callers->function][board->callers->caller] += cycles;
}

bool caller_ledger_print(const struct board *board, FILE *out)
{
    const struct caller_ledger *ledger = board->callers;
    const size_t count = MIN_OF(board->image.function_count, NOBODY);
    const char *separator = "[";

    for (size_t function = 0; ledger && function < count; function++) {
        for (size_t caller = 0; caller < count; caller++) {
            if (!ledger->cycles[function][caller])
                continue;
            fprintf(out, "%s{\"function\":\"%s\",\"caller\":\"%s\",\"share\":%.6f}", separator,
                    board->image.functions[function].name, board->image.functions[caller].name,
                    (double)ledger->cycles[function][caller] / (double)(board->clock.ticks - ledger->began));
            separator = ",";
        }
    }
    if (ledger)
        fputs(*separator == '[' ? "[]\n" : "]\n", out);
    return ledger;
}
