/* Text that is not plain writes to a port: from RTT, and from defmt's frames. It goes on as steps. */
#include "probe/base/bytes.h"
#include "src/log/log_text.h"
#include "src/pipeline/core_pipeline.h"
#include "src/snapshot/console.h"
#include "src/symbols/image_store.h"

#include <string.h>

struct source {
    struct core_pipeline *core;
    uint16_t number;
    uint64_t time;
};

static void add_text(void *context, const char *text, size_t size)
{
    const struct source *source = context;
    struct step steps[64];
    size_t done = 0;
    do {
        size_t count = 0;
        for (; count < COUNT_OF(steps) && (done < size || !count); count++) {
            uint8_t word[4] = {0};
            const size_t length = MIN_OF(size - done, sizeof word);
            if (length)
                memcpy(word, text + done, length);
            steps[count] =
                (struct step){source->time, load_le32(word), source->number, STEP_STIMULUS, (uint8_t)length};
            done += length;
        }
        core_hand_out(source->core, steps, count);
    } while (done < size);
}

static struct log_text *log_of(struct core_pipeline *core)
{
    struct image_store *store = core->options.store;
    core->log = core->log ? core->log : log_text_new();
    log_text_use(core->log, store ? image_store_firmware(store, core->header.build) : NULL);
    return core->log;
}

static void tell_of_trouble(struct core_pipeline *core)
{
    const char *trouble = log_text_trouble(core->log);
    if (trouble && trouble != core->log_trouble)
        diagnostics_set(&core->notices, "defmt", SEVERITY_WARNING, "%s", trouble);
    core->log_trouble = trouble;
}

void core_take_rtt(struct core_pipeline *core, const struct rtt_piece *piece)
{
    if (!core_begin(core) || !core->in_range)
        return;
    const struct rtt_sink sink = core->options.rtt_sink;
    struct source source = {core, (uint16_t)(CONSOLE_FIRST_RTT + piece->channel), core->now};
    core->has_events = true;
    if (piece->flags & (RTT_AFTER_LOSS | RTT_WAS_FULL))
        diagnostics_set(
            &core->notices, "rtt-loss", SEVERITY_NOTE,
            "An RTT buffer filled up, so text may be missing; the Console marks where. A larger buffer "
            "or a faster probe helps.");
    if (sink.take)
        sink.take(sink.context, piece, core->options.store, core->header.build,
                  (double)core->link->host_now / 1e9);
    if (!core->screen_history && !core->options.step_sink.take)
        return;
    screen_history_note_host_time(core->screen_history, (double)core->link->host_now / 1e9);
    log_text_take_rtt(log_of(core), piece, (struct text_sink){add_text, &source, core->screen_history});
    tell_of_trouble(core);
}

void core_pass_steps(void *context, const struct step *steps, size_t count)
{
    struct core_pipeline *core = context;
    if (!core->screen_history && !core->options.step_sink.take)
        return;
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        if (steps[i].kind == STEP_LOSS && steps[i].value != LOSS_END && core->log)
            log_text_break_port(core->log);
        if (steps[i].kind != STEP_STIMULUS || steps[i].context || !log_text_has_port(log_of(core)))
            continue;
        struct source source = {core, CONSOLE_DEFMT, steps[i].time};
        struct step write = steps[i];
        write.detail |= STIMULUS_IS_BINARY;
        core_hand_out(core, steps + passed, i - passed);
        core_hand_out(core, &write, 1);
        passed = i + 1;
        log_text_take_port(core->log, (const uint8_t[]){BYTES_LE32(write.value)}, stimulus_size(&write),
                           (struct text_sink){add_text, &source, core->screen_history});
        tell_of_trouble(core);
    }
    core_hand_out(core, steps + passed, count - passed);
}
