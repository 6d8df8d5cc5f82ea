#include "src/log/log_text.h"

#include "probe/base/memory.h"
#include "src/log/defmt_frame.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRAME_LIMIT = 16384,
    MOST_PADDING = 7, /* rzCOBS adds zeros to a frame's end */
    TERMINAL_SWITCH = 0xff,
};

struct frames {
    bool is_adrift; /* the next byte need not begin a frame */
    size_t size;
    uint8_t bytes[FRAME_LIMIT];
};

struct log_text {
    const struct firmware *firmware;
    bool is_withheld, has_rtt;
    struct defmt_table *table;
    const char *trouble;
    bool awaits_terminal; /* the last byte of channel 0 was TERMINAL_SWITCH */
    struct frames port, rtt;
};

struct log_text *log_text_new(void)
{
    return must_calloc(1, sizeof(struct log_text));
}

void log_text_free(struct log_text *log)
{
    if (log)
        defmt_table_close(log->table);
    free(log);
}

void log_text_use(struct log_text *log, const struct firmware *firmware)
{
    const bool is_withheld =
        firmware_file_count(firmware) && firmware_is_withheld(firmware, firmware_file_by_rank(firmware, 0));
    if (firmware == log->firmware && is_withheld == log->is_withheld)
        return;
    defmt_table_close(log->table);
    log->firmware = firmware;
    log->is_withheld = is_withheld;
    log->table = defmt_table_open(firmware);
    log->has_rtt = firmware && firmware_symbol(firmware, "_SEGGER_RTT", &(uint32_t){0});
    log->port.size = log->rtt.size = 0;
}

bool log_text_has_port(const struct log_text *log)
{
    return log->table && !log->has_rtt;
}

const char *log_text_trouble(const struct log_text *log)
{
    return log->trouble;
}

/* It is read from the end, and so fills `room` from the end. Returns where the frame starts, or NULL. */
static const uint8_t *undo_rzcobs(const struct frames *frames, uint8_t room[FRAME_LIMIT])
{
    size_t left = frames->size, at = FRAME_LIMIT;
    while (left) {
        const unsigned control = frames->bytes[--left];
        const unsigned count = control < 0x80 ? 7 : control < 0xff ? control - 0x80 + 8 : 134;
        for (unsigned i = 0; i < count; i++) {
            const bool is_zero = control < 0x80 ? control >> (6 - i) & 1 : control < 0xff && !i;
            if (!at || (!is_zero && !left))
                return NULL;
            room[--at] = is_zero ? 0 : frames->bytes[--left];
        }
    }
    return room + at;
}

static void give_line(struct defmt_text *text, struct text_sink sink)
{
    text->size = MIN_OF(text->size, sizeof text->bytes - 1);
    defmt_put(text, "\n", 1);
    sink.take(sink.context, text->bytes, text->size);
}

static void lose_frame(struct log_text *log, struct text_sink sink)
{
    log->trouble =
        log->table->is_unsupported
            ? "The firmware's defmt has a wire format other than 3 and 4, so its log is not shown."
        : log->table->is_raw
            ? "defmt's raw encoding cannot be followed after a loss. Leave out its feature encoding-raw."
            : "Some of defmt's frames were damaged, and are left out. If the log outruns its buffer, "
              "make that larger, as with DEFMT_RTT_BUFFER_SIZE.";
    sink.take(sink.context, NULL, 0);
}

/* Two frames that a loss has joined may still read as one, but then seldom end where the bytes do. */
static void end_frame(struct log_text *log, const struct frames *frames, struct text_sink sink)
{
    static const uint8_t padding[MOST_PADDING];
    uint8_t room[FRAME_LIMIT];
    struct defmt_text text;
    text.size = 0;
    const uint8_t *frame = undo_rzcobs(frames, room);
    const size_t whole = frame ? (size_t)(room + sizeof room - frame) : 0;
    size_t used = whole;
    if (frame && defmt_frame_spell(log->table, frame, &used, sink.has_colours, &text) == DEFMT_DONE &&
        whole - used <= MOST_PADDING && memcmp(frame + used, padding, whole - used) == 0)
        give_line(&text, sink);
    else
        lose_frame(log, sink);
}

static void take_rzcobs(struct log_text *log, struct frames *frames, uint8_t byte, struct text_sink sink)
{
    if (byte && frames->size < FRAME_LIMIT) {
        frames->bytes[frames->size++] = byte;
        return;
    }
    if (frames->size && (byte || frames->is_adrift))
        sink.take(sink.context, NULL, 0);
    else if (frames->size)
        end_frame(log, frames, sink);
    frames->size = 0;
    frames->is_adrift = byte;
}

static void take_raw(struct log_text *log, struct frames *frames, struct text_sink sink)
{
    size_t start = 0;
    enum defmt_result result = DEFMT_DONE;
    while (result == DEFMT_DONE && !frames->is_adrift) {
        struct defmt_text text;
        size_t used = frames->size - start;
        text.size = 0;
        result = defmt_frame_spell(log->table, frames->bytes + start, &used, sink.has_colours, &text);
        if (result == DEFMT_DONE)
            give_line(&text, sink);
        start += result == DEFMT_DONE ? used : 0;
    }
    frames->size -= start;
    memmove(frames->bytes, frames->bytes + start, frames->size);
    if (result == DEFMT_SHORT && frames->size < FRAME_LIMIT)
        return;
    lose_frame(log, sink);
    frames->is_adrift = true;
    frames->size = 0;
}

static void take_frames(struct log_text *log, struct frames *frames, const uint8_t *bytes, size_t size,
                        struct text_sink sink)
{
    for (size_t i = 0; i < size && !log->table->is_raw; i++)
        take_rzcobs(log, frames, bytes[i], sink);
    for (size_t done = 0, step; done < size && log->table->is_raw; done += step) {
        step = MIN_OF(size - done, FRAME_LIMIT - frames->size);
        memcpy(frames->bytes + frames->size, bytes + done, step);
        frames->size += step;
        take_raw(log, frames, sink);
    }
}

void log_text_take_port(struct log_text *log, const uint8_t *bytes, size_t size, struct text_sink sink)
{
    take_frames(log, &log->port, bytes, size, sink);
}

void log_text_break_port(struct log_text *log)
{
    log->port.is_adrift = true;
}

/* On channel 0, that byte and the digit after it choose among terminals, which are all shown as one. */
static void take_plain(struct log_text *log, const struct rtt_piece *piece, struct text_sink sink)
{
    for (size_t at = 0, end; at < piece->size; at = end + 1) {
        const uint8_t *found =
            piece->channel ? NULL : memchr(piece->bytes + at, TERMINAL_SWITCH, piece->size - at);
        end = found ? (size_t)(found - piece->bytes) : piece->size;
        at += !piece->channel && log->awaits_terminal;
        if (at < end)
            sink.take(sink.context, (const char *)piece->bytes + at, end - at);
        log->awaits_terminal = piece->channel ? log->awaits_terminal : found != NULL;
    }
}

void log_text_take_rtt(struct log_text *log, const struct rtt_piece *piece, struct text_sink sink)
{
    const bool is_defmt = strcmp(piece->name, "defmt") == 0;
    if (piece->flags & RTT_AFTER_LOSS)
        sink.take(sink.context, NULL, 0);
    /* A stream in rzCOBS begins with the end of a frame. */
    if (is_defmt && piece->flags & (RTT_STARTS | RTT_AFTER_LOSS)) {
        log->rtt.is_adrift = piece->flags & RTT_AFTER_LOSS || !log->table || !log->table->is_raw;
        log->rtt.size = 0;
    }
    if (!is_defmt)
        take_plain(log, piece, sink);
    else if (log->table)
        take_frames(log, &log->rtt, piece->bytes, piece->size, sink);
    else
        log->trouble =
            "The log is in defmt, which needs the ELF file of the firmware that runs, with its symbols.";
    if (piece->flags & RTT_WAS_FULL)
        sink.take(sink.context, NULL, 0);
}
