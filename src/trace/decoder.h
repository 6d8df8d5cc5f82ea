/* Decodes one ITM stream to events. It keeps alignment, and gives each packet its local timestamp's time. */
#ifndef ITMTOP_SRC_TRACE_DECODER_H
#define ITMTOP_SRC_TRACE_DECODER_H

#include "probe/record/record.h"
#include "src/trace/event.h"

struct decoder;

/* With `every_packet`, no timestamp is folded into the event before it. That is slower. */
struct decoder *decoder_new(struct event_sink sink, bool every_packet);
void decoder_free(struct decoder *decoder);

/* A timestamp stands for (its value + bias) * prescaler cycles. */
void decoder_set_timebase(struct decoder *decoder, uint32_t prescaler, uint32_t bias);

/* The events do not depend on how the bytes are cut into calls. */
void decoder_feed(struct decoder *decoder, const uint8_t *bytes, size_t size);
/* Hands the sink every event that has its time. */
void decoder_deliver(struct decoder *decoder);
/* The link is slow or silent: decides on the bytes at hand, without waiting for more. */
void decoder_hurry(struct decoder *decoder);
/* The bytes so far are followed by none, or by others that do not join them. */
void decoder_end(struct decoder *decoder);
void decoder_gap(struct decoder *decoder, enum gap_cause cause, uint64_t bytes);
/* Like decoder_end(), but bytes are being dropped, so the sink hears of a loss unless it just has. */
void decoder_break(struct decoder *decoder);

/* Noise was cut from before the next bytes, and the last of it may be among them. */
void decoder_after_noise(struct decoder *decoder);

/* Bytes passed over since alignment was lost; 0 while it holds. */
uint64_t decoder_bytes_adrift(const struct decoder *decoder);

/*
 * Inside frames an invalid packet may mean that the frames have slipped, and then what follows is subtly
 * wrong. A wary decoder pauses there. While paused it keeps what it is fed, which must stay under
 * DECODER_PAUSE_LIMIT.
 */
#define DECODER_PAUSE_LIMIT 8192
void decoder_set_wary(struct decoder *decoder, bool wary);
void decoder_pause(struct decoder *decoder);
bool decoder_is_paused(const struct decoder *decoder);
/* With `trust`, decodes the bytes kept in the pause. Else drops them, and the last few packets too. */
void decoder_resume(struct decoder *decoder, bool trust);

#endif
