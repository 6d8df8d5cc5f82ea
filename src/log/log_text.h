/* Makes text of what comes on one RTT channel or stimulus port: as it is, or from defmt's frames. */
#ifndef ITMTOP_SRC_LOG_LOG_TEXT_H
#define ITMTOP_SRC_LOG_LOG_TEXT_H

#include "probe/record/rtt_piece.h"
#include "src/log/defmt_table.h"

struct text_sink {
    /* With a size of 0: text is missing here, or may be. */
    void (*take)(void *context, const char *text, size_t size);
    void *context;
    bool has_colours;
};

struct log_text;

struct log_text *log_text_new(void);
/* NULL is allowed. */
void log_text_free(struct log_text *log);
/* The firmware that the next bytes are from. It may be NULL. */
void log_text_use(struct log_text *log, const struct firmware *firmware);

/* Whether stimulus port 0 carries defmt, as it does in firmware that has defmt and no RTT. */
bool log_text_has_port(const struct log_text *log);
void log_text_take_port(struct log_text *log, const uint8_t *bytes, size_t size, struct text_sink sink);
/* Trace was lost. */
void log_text_break_port(struct log_text *log);
void log_text_take_rtt(struct log_text *log, const struct rtt_piece *piece, struct text_sink sink);

/* Why some frames could not be shown, with the cure; or NULL. */
const char *log_text_trouble(const struct log_text *log);

#endif
