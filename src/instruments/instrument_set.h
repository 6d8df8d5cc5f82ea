/*
 * Decodes what firmware sends on purpose: calls, spans, event counters and watched variables. It reads the
 * profile's steps, adds its own, and passes all on to `out`. For the decoder thread.
 */
#ifndef ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_SET_H
#define ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_SET_H

#include "src/instruments/instrument.h"
#include "src/profile/profile.h"

struct instrument_set;

/* The settings and the notices stay the caller's. */
struct instrument_set *instrument_set_new(const struct settings *settings, struct diagnostic_list *notices,
                                          struct step_sink out);
void instrument_set_free(struct instrument_set *instruments);

/* Until this call, steps pass through untouched, so that firmware with no instrument pays nothing. */
void instrument_set_wake(struct instrument_set *instruments, const struct profile_waking *waking);
void instrument_set_take(struct instrument_set *instruments, const struct step *steps, size_t count);
/* Call with each STEP_CLOCK and STEP_BUILD, also before instrument_set_wake(). */
void instrument_set_rebase(struct instrument_set *instruments, struct epoch epoch, uint16_t build,
                           const struct firmware *firmware);
/* Takes a MESSAGE_VARIABLE or MESSAGE_ENUMERATOR. Returns whether a comparator now traces something else. */
bool instrument_set_watch(struct instrument_set *instruments, const struct message *message);
/* Whether the message says nothing new. */
bool instrument_set_is_matching(const struct instrument_set *instruments, const struct match_message *match);
void instrument_set_match(struct instrument_set *instruments, const struct match_message *match);
/* The same for the state of a task, which has that context. */
bool instrument_set_traces_wakes(const struct instrument_set *instruments, const struct wake_trace *trace);
void instrument_set_trace_wakes(struct instrument_set *instruments, const struct wake_trace *trace,
                                uint16_t context);
/* They change with the steps, for as long as the set lives. */
const struct instrument_findings *instrument_set_findings(const struct instrument_set *instruments);
/* Only once it is awake. */
void instrument_set_take_sweep(struct instrument_set *instruments, const struct sweep *sweep);
void instrument_set_take_samples(struct instrument_set *instruments, const struct variable_samples *samples);
void instrument_set_close_window(struct instrument_set *instruments, uint64_t now);
void instrument_set_share(const struct instrument_set *instruments, struct snapshot *snapshot);

#endif
