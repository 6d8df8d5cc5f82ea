/* All the instruments, between the accountant's steps and whoever wants those. For the decoder thread. */
#ifndef ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_SET_H
#define ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_SET_H

#include "src/instruments/instrument.h"
#include "src/profile/profile.h"

struct bench;

/* The settings and the notices stay the caller's. */
struct bench *bench_new(const struct settings *settings, struct diagnostic_list *notices,
                        struct step_sink out);
void bench_free(struct bench *bench);

/* Until this, steps pass through untouched: most firmware has no instrument, and should not pay for them. */
void bench_wake(struct bench *bench, const struct profile_waking *waking);
void bench_take(struct bench *bench, const struct step *steps, size_t count);
/* With each STEP_CLOCK and STEP_IMAGE, awake or not. */
void bench_rebase(struct bench *bench, uint64_t time, uint64_t clock_hz, uint16_t image,
                  const struct firmware *firmware);
/* Returns whether the label changes what a comparator traces. */
bool bench_label(struct bench *bench, const struct note *label);
void bench_close_window(struct bench *bench, uint64_t now);
void bench_share(const struct bench *bench, struct snapshot *snapshot);

#endif
