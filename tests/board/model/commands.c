/* What a test can ask of the board, or do to it. The README describes each command. */
#include "tests/board/model/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LINE_LIMIT 256
#define ARGUMENT_LIMIT 2

struct request {
    struct board *board;
    FILE *answer;
    const char *path;
    double values[ARGUMENT_LIMIT]; /* each from 0 to UINT32_MAX; `on` is 1 and `off` is 0 */
    unsigned count;
};

static uint32_t word(const struct request *request, unsigned index)
{
    return (uint32_t)request->values[index];
}

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

/* Each of these returns NULL, or what was wrong. */

static const char *mark(const struct request *request)
{
    struct board *board = request->board;

    if (board->ledger.marks == MARK_LIMIT)
        return "too many marks";
    if (!mark_now(board))
        return "the core is never awake in thread mode";
    fprintf(request->answer, "%u\n", board->ledger.marks);
    return NULL;
}

static const char *order_mark(const struct request *request)
{
    struct board *board = request->board;

    if (board->ledger.marks == MARK_LIMIT || board->mark.is_on)
        return "too many marks";
    mark_soon(board);
    fprintf(request->answer, "%u\n", board->ledger.marks + 1);
    return NULL;
}

static const char *ledger(const struct request *request)
{
    const unsigned marks = request->board->ledger.marks;
    const unsigned first = request->count > 0 ? word(request, 0) : 0;
    const unsigned end = request->count > 1 ? word(request, 1) : marks + 1;

    if (first > marks || end < first || (request->count > 1 && end > marks))
        return "no such marks";
    ledger_print(request->board, first, end, request->answer);
    return NULL;
}

static void print_trace_registers(const struct board *board, FILE *out)
{
    fprintf(out,
            ",\"ITM_TCR\":%" PRIu32 ",\"ITM_TER\":%" PRIu32 ",\"ITM_TPR\":%" PRIu32 ",\"TPIU_CSPSR\":%" PRIu32
            ",\"TPIU_ACPR\":%" PRIu32 ",\"TPIU_SPPR\":%" PRIu32 ",\"TPIU_FFCR\":%" PRIu32,
            board->itm.tcr, board->itm.ter, board->itm.tpr, board->tpiu.cspsr, board->tpiu.acpr,
            board->tpiu.sppr, board->tpiu.ffcr);
}

static const char *registers(const struct request *request)
{
    const struct board *board = request->board;
    const struct vendor_register *vendor = board->chip->registers;
    FILE *out = request->answer;

    fprintf(out, "{\"DHCSR\":%" PRIu32 ",\"DEMCR\":%" PRIu32 ",\"FP_CTRL\":%d,\"DWT_CTRL\":%" PRIu32,
            board->debug.control, board->debug.demcr, board->debug.fpb_enabled, board->dwt.ctrl);
    for (unsigned n = 0; n < FPB_COMPARATORS; n++)
        fprintf(out, ",\"FP_COMP%u\":%" PRIu32, n, board->debug.fpb[n]);
    for (unsigned n = 0; n < COMPARATOR_COUNT; n++) {
        const struct comparator *comparator = &board->dwt.comparators[n];

        fprintf(out, ",\"DWT_COMP%u\":%" PRIu32 ",\"DWT_MASK%u\":%" PRIu32 ",\"DWT_FUNCTION%u\":%" PRIu32, n,
                comparator->address, n, comparator->mask, n, comparator->function);
    }
    fprintf(out, ",\"DebugMonitor's priority\":%u", board->nvic.priority[VECTOR_DEBUG_MONITOR]);
    if (board->chip->architecture != ARMV6_M)
        print_trace_registers(board, out);
    etm_unit_print_registers(board, out);
    if (board->mtb.is_fitted)
        fprintf(out, ",\"MTB\":[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]", board->mtb.position, board->mtb.master,
                board->mtb.flow);
    if (board->chip->has_etf || board->etf.is_etb)
        fprintf(out,
                ",\"CSTF_CTRL\":%" PRIu32 ",\"ETF_CTL\":%" PRIu32 ",\"ETF_MODE\":%" PRIu32
                ",\"ETF_FFCR\":%" PRIu32,
                board->etf.funnel, board->etf.ctl, board->etf.mode, board->etf.ffcr);
    for (size_t i = 0; vendor[i].name; i++)
        if (vendor[i].writable && vendor[i].address % BLOCK_SIZE != LOCK_ACCESS)
            fprintf(out, ",\"%s\":%" PRIu32, vendor[i].name, board->vendor[i]);
    fputs("}\n", out);
    return NULL;
}

static const char *show_log(const struct request *request)
{
    log_print(&request->board->log, request->answer);
    return NULL;
}

static const char *status(const struct request *request)
{
    const struct board *board = request->board;

    fprintf(request->answer,
            "{\"chip\":\"%s\",\"nanoseconds\":%" PRIu64 ",\"cycles\":%" PRIu64 ",\"clock_hz\":%" PRIu32
            ",\"halted\":%s,\"asleep\":%s,\"pc\":%" PRIu32 ",\"swo_bytes\":%" PRIu64 ",\"overflows\":%" PRIu64
            ",\"dropped_packets\":%" PRIu64 ",\"late_timestamps\":%" PRIu64
            ",\"baud\":%.0f,\"marks\":%u,\"task_pointer\":%" PRIu32 "}\n",
            board->chip->name, board_nanoseconds(board), board->clock.cycles, board->clock.hz,
            json_bool(board->core.state == CORE_HALTED), json_bool(board->core.state == CORE_ASLEEP),
            board->core.pc, board->tpiu.bytes_sent, board->itm.overflows, board->itm.dropped_packets,
            board->itm.late_timestamps, tpiu_baud(board), board->ledger.marks, board->ledger.task_pointer);
    return NULL;
}

static const char *etf_status(const struct request *request)
{
    const struct board *board = request->board;

    fprintf(request->answer,
            "{\"captures\":%s,\"stalls\":%s,\"bytes\":%" PRIu64 ",\"misuses\":%" PRIu64 "}\n",
            json_bool(etf_captures(board)), json_bool(etf_stalls(board)), board->etf.bytes_taken,
            board->etf.misuses);
    return NULL;
}

static const char *peek(const struct request *request)
{
    uint32_t value;

    if (word(request, 0) % 4 || !board_bus_read(request->board, word(request, 0), 4, &value))
        return "no word at that address";
    fprintf(request->answer, "%" PRIu32 "\n", value);
    return NULL;
}

static const char *repeats(const struct request *request)
{
    uint32_t first, value, count = 0;

    if (word(request, 0) % 4 || !board_bus_read(request->board, word(request, 0), 4, &first))
        return "no word at that address";
    while (board_bus_read(request->board, word(request, 0) + 4 * count, 4, &value) && value == first)
        count++;
    fprintf(request->answer, "%" PRIu32 "\n", count);
    return NULL;
}

static const char *dump(const struct request *request)
{
    static const uint32_t regions[][2] = {
        {0x08000000, 64 << 10}, {0x20000000, 128 << 10}, {0xe0000000, 1 << 20}};
    FILE *file = fopen(request->path, "wb");

    if (!file)
        return "cannot write that file";
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        for (uint32_t offset = 0, value; offset < regions[i][1]; offset += 4) {
            if (!board_bus_read(request->board, regions[i][0] + offset, 4, &value))
                value = 0;
            fwrite(&value, sizeof value, 1, file);
        }
    }
    return fclose(file) ? "cannot write that file" : NULL;
}

static const char *poke(const struct request *request)
{
    struct board *board = request->board;
    const uint32_t address = word(request, 0);

    if (address % 4 || !board_bus_write(board, address, 4, word(request, 1)))
        return "no word at that address";
    core_stored(board, address, 4, word(request, 1));
    core_obey(board);
    return NULL;
}

static const char *halt(const struct request *request)
{
    debug_halt(request->board);
    return NULL;
}

static const char *resume(const struct request *request)
{
    debug_resume(request->board);
    return NULL;
}

static const char *pause_core(const struct request *request)
{
    struct board *board = request->board;

    if (board->pause.stage != PAUSE_NONE)
        return "the last one is not over";
    board->pause = (struct pause){PAUSE_WANTED, word(request, 1),
                                  (uint64_t)(request->values[0] * board->clock.hz / 1e3)};
    return NULL;
}

static const char *history(const struct request *request)
{
    return history_open(request->board, request->path) ? NULL : "cannot write that file";
}

static const char *trace_instructions(const struct request *request)
{
    if (word(request, 0) != 3 && word(request, 0) != 4)
        return "the version is 3 or 4";
    return etm_open(request->board, request->path, word(request, 0), word(request, 1))
               ? NULL
               : "cannot write that file";
}

static const char *fit_etm(const struct request *request)
{
    if (word(request, 0) != 3 && word(request, 0) != 4)
        return "the version is 3 or 4";
    etm_unit_fit(request->board, word(request, 0));
    return NULL;
}

static const char *fit_etb(const struct request *request)
{
    request->board->etf.is_etb = true;
    return NULL;
}

static const char *fit_mtb(const struct request *request)
{
    request->board->mtb.is_fitted = true;
    return NULL;
}

static const char *show_etm(const struct request *request)
{
    const struct etm_unit *unit = &request->board->etm_unit;

    fprintf(request->answer, "{\"on\":%s,\"misuses\":%" PRIu64 ",\"stalled_cycles\":%" PRIu64 "}\n",
            unit->encoder ? "true" : "false", unit->misuses, unit->stalled_cycles);
    return NULL;
}

static const char *end_instructions(const struct request *request)
{
    etm_close(request->board);
    return NULL;
}

static const char *reset(const struct request *request)
{
    request->board->core.reset_requested = true;
    core_obey(request->board);
    return NULL;
}

static const char *reflash(const struct request *request)
{
    struct board *board = request->board;

    if (!board_flash(board, request->path))
        return "that is no firmware for this board";
    reset(request);
    board->debug.was_reset = request->count == 0 || word(request, 0);
    return NULL;
}

static const char *set_clock(const struct request *request)
{
    if (word(request, 0) == 0)
        return "the clock must run";
    clock_set_hz(request->board, word(request, 0));
    return NULL;
}

static const char *set_voltage(const struct request *request)
{
    request->board->voltage = request->values[0];
    return NULL;
}

static const char *set_lock(const struct request *request)
{
    request->board->port.locked = word(request, 0);
    return NULL;
}

static const char *set_wire(const struct request *request)
{
    request->board->wire.cut = !word(request, 0);
    return NULL;
}

static const char *set_limit(const struct request *request)
{
    request->board->wire.limit = word(request, 0);
    return NULL;
}

static const char *set_waits(const struct request *request)
{
    request->board->port.wait_every = word(request, 0);
    return NULL;
}

static const char *set_stuck(const struct request *request)
{
    request->board->port.stuck_address = word(request, 0);
    return NULL;
}

static const char *set_gating(const struct request *request)
{
    request->board->clock.gating = word(request, 0) ? GATING_ALWAYS : GATING_NEVER;
    return NULL;
}

static const char *set_fifo(const struct request *request)
{
    if (word(request, 0) < FIFO_SMALLEST || word(request, 0) > FIFO_LARGEST)
        return "the FIFO holds 16 to 65536 bytes";
    request->board->itm.capacity = word(request, 0);
    return NULL;
}

static const char *set_ports_stuck(const struct request *request)
{
    request->board->itm.ports_stuck = word(request, 0);
    return NULL;
}

static const char *set_ports_roomy(const struct request *request)
{
    request->board->itm.ports_roomy = word(request, 0);
    return NULL;
}

static const char *follow_calls(const struct request *request)
{
    call_ledger_open(request->board);
    return NULL;
}

static const char *calls(const struct request *request)
{
    return call_ledger_print(request->board, request->answer) ? NULL : "they are not followed, or too many";
}

static const char *follow_callers(const struct request *request)
{
    caller_ledger_open(request->board);
    return NULL;
}

static const char *callers(const struct request *request)
{
    return caller_ledger_print(request->board, request->answer) ? NULL : "they are not followed";
}

static const char *set_task_pointer(const struct request *request)
{
    ledger_watch_tasks(request->board, word(request, 0));
    return NULL;
}

static const char *set_variable(const struct request *request)
{
    request->board->ledger.variable = word(request, 0);
    return NULL;
}

static const char *set_counters(const struct request *request)
{
    request->board->dwt.lacks_counters = !word(request, 0);
    return NULL;
}

static const char *set_matches(const struct request *request)
{
    request->board->dwt.lacks_matches = !word(request, 0);
    return NULL;
}

static const char *follow_function(const struct request *request)
{
    return history_follow_function(request->board, word(request, 0))
               ? NULL
               : "there is no history, or no room in it";
}

static const char *second_core(const struct request *request)
{
    struct board *board = request->board;

    if (board->other || board->is_second || !(board->chip->second_ap || board->chip->multidrop))
        return "there is none to start";
    if (!(board->other = board_open(board->chip->name, request->path)))
        return "bad firmware";
    board->other->is_second = true;
    return NULL;
}

static const char *run(const struct request *request)
{
    board_run(request->board, (uint64_t)(request->values[0] * 1e6));
    return NULL;
}

static const struct command {
    const char *name;
    const char *(*perform)(const struct request *request);
    unsigned least, most; /* arguments */
    bool answers;         /* the others say "ok" */
} commands[] = {
    {"mark", mark, 0, 0, true},
    {"mark-soon", order_mark, 0, 0, true},
    {"ledger", ledger, 0, 2, true},
    {"registers", registers, 0, 0, true},
    {"log", show_log, 0, 0, true},
    {"status", status, 0, 0, true},
    {"etf", etf_status, 0, 0, true},
    {"peek", peek, 1, 1, true},
    {"repeats", repeats, 1, 1, true},
    {"dump", dump, 0, 0, false},
    {"poke", poke, 2, 2, false},
    {"halt", halt, 0, 0, false},
    {"resume", resume, 0, 0, false},
    {"pause", pause_core, 2, 2, false},
    {"history", history, 0, 0, false},
    {"reset", reset, 0, 0, false},
    {"reflash", reflash, 0, 1, false},
    {"clock", set_clock, 1, 1, false},
    {"voltage", set_voltage, 1, 1, false},
    {"lock", set_lock, 1, 1, false},
    {"swo-wire", set_wire, 1, 1, false},
    {"swo-limit", set_limit, 1, 1, false},
    {"waits", set_waits, 1, 1, false},
    {"stuck", set_stuck, 1, 1, false},
    {"sleep-stops-clock", set_gating, 1, 1, false},
    {"fifo", set_fifo, 1, 1, false},
    {"ports-stuck", set_ports_stuck, 1, 1, false},
    {"ports-roomy", set_ports_roomy, 1, 1, false},
    {"follow-calls", follow_calls, 0, 0, false},
    {"calls", calls, 0, 0, true},
    {"etm", trace_instructions, 1, 2, false},
    {"etm-unit", fit_etm, 1, 1, false},
    {"etm-status", show_etm, 0, 0, true},
    {"etb", fit_etb, 0, 0, false},
    {"mtb", fit_mtb, 0, 0, false},
    {"etm-end", end_instructions, 0, 0, false},
    {"follow-callers", follow_callers, 0, 0, false},
    {"callers", callers, 0, 0, true},
    {"task-pointer", set_task_pointer, 1, 1, false},
    {"variable", set_variable, 1, 1, false},
    {"counters", set_counters, 1, 1, false},
    {"matches", set_matches, 1, 1, false},
    {"follow-function", follow_function, 1, 1, false},
    {"second-core", second_core, 0, 0, false},
    {"run", run, 1, 1, false},
};

static bool parse_value(const char *text, double *value)
{
    char *end;

    if (strcmp(text, "on") == 0 || strcmp(text, "off") == 0) {
        *value = strcmp(text, "on") == 0;
        return true;
    }
    *value = strtod(text, &end);
    return !*end && *value >= 0 && *value <= UINT32_MAX;
}

static const char *perform(const struct command *command, struct request *request, char **rest)
{
    if ((command->perform == reflash || command->perform == second_core || command->perform == history ||
         command->perform == trace_instructions || command->perform == dump) &&
        !(request->path = strtok_r(NULL, " \t\r\n", rest)))
        return "wrong arguments";
    for (const char *text; (text = strtok_r(NULL, " \t\r\n", rest));)
        if (request->count == command->most || !parse_value(text, &request->values[request->count++]))
            return "wrong arguments";
    return request->count < command->least ? "wrong arguments" : command->perform(request);
}

bool board_command(struct board *board, const char *line, FILE *answer)
{
    char copy[LINE_LIMIT];
    char *rest;
    const bool fits = snprintf(copy, sizeof copy, "%s", line) < LINE_LIMIT;
    const char *name = fits ? strtok_r(copy, " \t\r\n", &rest) : NULL;

    if (name && board->other && strcmp(name, "other") == 0) {
        board = board->other;
        name = strtok_r(NULL, " \t\r\n", &rest);
    }
    for (size_t i = 0; name && i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;

        const char *problem =
            perform(&commands[i], &(struct request){.board = board, .answer = answer}, &rest);

        if (problem)
            fprintf(answer, "error: %s: %s\n", name, problem);
        else if (!commands[i].answers)
            fputs("ok\n", answer);
        return true;
    }
    return false;
}
