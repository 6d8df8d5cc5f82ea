#include "src/listing/sample_history.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/json_lines.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CONTEXT_WIDTH = 20
};

/* A sample, a loss, or the entry to a fault. */
struct entry {
    struct step step;
    struct epoch epoch;
    uint16_t build;
};

struct sample_history {
    FILE *to;
    const struct history_options *options;
    const struct selection *selection;
    const struct step_namer *namer;
    bool ascii, started, faulted, has_heading, after_loss;
    struct epoch epoch;
    uint16_t build;
    struct entry *held; /* a ring with room for the last samples, a loss before each, and a fault */
    uint64_t first, end;
    size_t samples_held;
};

static size_t ring_size(const struct sample_history *history)
{
    return 2 * history->options->last + 4;
}

struct sample_history *sample_history_new(FILE *to, const struct history_options *options,
                                          const struct selection *selection, const struct step_namer *namer)
{
    struct sample_history *history = must_calloc(1, sizeof *history);
    *history = (struct sample_history){.to = to,
                                       .options = options,
                                       .selection = selection,
                                       .namer = namer,
                                       .ascii = !text_locale_is_utf8()};
    history->held = options->last ? must_calloc(ring_size(history), sizeof *history->held) : NULL;
    return history;
}

void sample_history_free(struct sample_history *history)
{
    free(history->held);
    free(history);
}

static struct hot_function code_of(const struct sample_history *history, const struct entry *entry)
{
    const uint32_t address = entry->step.value;
    const struct firmware *firmware = image_store_firmware(history->namer->store, entry->build);
    const bool named = address % 2 == 0 && !history->options->numeric;
    return (struct hot_function){.function = named ? firmware_function_at(firmware, address) : NULL,
                                 .address = address};
}

static void print_json(const struct sample_history *history, const struct entry *entry, const char *context)
{
    const struct step *step = &entry->step;
    const struct hot_function code = code_of(history, entry);
    FILE *to = history->to;
    json_line_begin(to, step->time, step->time, epoch_seconds(entry->epoch, step->time),
                    !(step->detail & STEP_LATE));
    if (step->kind == STEP_LOSS) {
        json_line_text(to, "event", "loss");
        json_line_text(to, "cause", loss_name(step->value));
    } else {
        json_line_text(to, "event",
                       step->kind == STEP_ENTER       ? "fault"
                       : step->value == ADDRESS_SLEEP ? "sleep"
                       : step->value % 2              ? "prohibited"
                                                      : "sample");
        json_line_text(to, "context", step->context == CONTEXT_UNKNOWN ? NULL : context);
    }
    if (step->kind == STEP_SAMPLE && step->value % 2 == 0) {
        json_line_number(to, "address", true, step->value);
        json_line_text(to, "function", code.function ? code.function->name : NULL);
        json_line_number(to, "offset", code.function,
                         code.function ? step->value - code.function->address : 0);
    }
    json_line_end(to);
}

static void print_text(struct sample_history *history, const struct entry *entry, const char *context)
{
    const struct step *step = &entry->step;
    const char *mark = step->detail & STEP_LATE ? "~" : "";
    FILE *to = history->to;
    char time[40] = "-";
    if (step->time && entry->epoch.clock_hz)
        snprintf(time, sizeof time, "%s%.9f s", mark, epoch_seconds(entry->epoch, step->time));
    else if (step->time)
        snprintf(time, sizeof time, "%s%" PRIu64 " cy", mark, step->time);
    if (!history->has_heading)
        fprintf(to, "# %16s  %-*s  PC\n", "TIME", CONTEXT_WIDTH, "CONTEXT");
    history->has_heading = true;
    if (step->kind == STEP_LOSS) {
        fprintf(to, "# trace lost: %s\n", loss_name(step->value));
        return;
    }
    fprintf(to, step->kind == STEP_ENTER ? "# %16s  " : "%18s  ", time);
    const int used = text_print(to, context, history->ascii);
    fprintf(to, "%*s  ", MAX_OF(CONTEXT_WIDTH - used, 0), "");
    const struct hot_function code = code_of(history, entry);
    struct name_buffer buffer;
    text_print(to, step->kind == STEP_ENTER ? "was entered" : name_function(&code, &buffer), history->ascii);
    if (step->kind == STEP_SAMPLE && code.function)
        fprintf(to, "+0x%" PRIx32, step->value - code.function->address);
    fputc('\n', to);
}

static void print(struct sample_history *history, const struct entry *entry)
{
    struct name_buffer buffer;
    const char *context = history->namer->name(history->namer->pipeline, entry->step.context, &buffer);
    if (history->options->json)
        print_json(history, entry, context);
    else
        print_text(history, entry, context);
}

static void add(struct sample_history *history, const struct step *step)
{
    const struct entry entry = {*step, history->epoch, history->build};
    history->after_loss = step->kind == STEP_LOSS;
    if (!history->held) {
        print(history, &entry);
        return;
    }
    history->held[history->end++ % ring_size(history)] = entry;
    history->samples_held += step->kind == STEP_SAMPLE;
    while (history->samples_held > history->options->last)
        history->samples_held -=
            history->held[history->first++ % ring_size(history)].step.kind == STEP_SAMPLE;
}

static bool is_wanted(const struct sample_history *history, uint16_t context)
{
    const struct history_options *options = history->options;
    const bool in_interrupt = context_is_interrupt(context);
    if ((options->interrupts || options->threads) &&
        (context == CONTEXT_UNKNOWN || !(in_interrupt ? options->interrupts : options->threads)))
        return false;
    return step_namer_selects(history->namer, history->selection, context);
}

bool sample_history_take(struct sample_history *history, const struct step *steps, size_t count)
{
    for (const struct step *step = steps; step < steps + count && !history->faulted; step++) {
        const bool is_fault = step->kind == STEP_ENTER && exception_is_fault(step->context);
        const bool is_loss = step->kind == STEP_LOSS && step->value != LOSS_END && !history->after_loss;
        if (step->kind == STEP_CLOCK)
            history->epoch = epoch_after(history->epoch, step->time, step_wide_value(step));
        if (step->kind == STEP_BUILD)
            history->build = step->context;
        history->started |= step->kind == STEP_START;
        if (history->started &&
            (is_fault || is_loss || (step->kind == STEP_SAMPLE && is_wanted(history, step->context))))
            add(history, step);
        history->faulted = history->started && is_fault && history->held;
    }
    return !history->faulted;
}

void sample_history_end(struct sample_history *history)
{
    for (; history->first < history->end; history->first++)
        print(history, &history->held[history->first % ring_size(history)]);
}
