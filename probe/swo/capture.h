/*
 * The probe's SWO capture. Trouble is found by polling, after the bytes that it spoils have been read, so
 * bytes are held here until the caller has polled and can vouch for them.
 */
#ifndef ITMTOP_PROBE_SWO_CAPTURE_H
#define ITMTOP_PROBE_SWO_CAPTURE_H

#include "probe/record/feed.h"
#include "probe/setup/clock_meter.h"

/* Measures how long the core clock was stopped, in which time no trace was made. It starts as zeros. */
struct clock_stop_meter {
    struct counter_reading last; /* none while its times are 0 */
    double cycles, ns;           /* decaying sums, which give the counter's usual rate */
    uint64_t before_ns;
    unsigned long_ones; /* late readings in a row with a long stop */
    bool was_cleared;   /* the counter has been cleared */
};

/*
 * Reads DWT_CYCCNT. Returns how long, in ns, the core clock was stopped in the last two polling intervals,
 * beyond its usual sleep; 0 if the counter is off, was cleared or may have wrapped. `steady_hz` is the clock,
 * if that is known to run in sleep too.
 */
uint64_t clock_stop_meter_measure(struct clock_stop_meter *meter, struct bus *bus, uint32_t steady_hz);

/* All zeros is one that is off. */
struct capture {
    uint32_t baud; /* 0 while it is off */
    uint64_t starts;
    uint64_t passed; /* bytes given to the feed so far */
    uint64_t heard;  /* the same, with those that an overrun spoiled */
    bool overrun;
    bool is_hurried;                    /* what capture_read() last returned */
    struct swo_read_status read_status; /* of what is held */
    unsigned garbled, garbled_in_a_row; /* batches; the caller takes and clears these */
    struct clock_stop_meter clock_stop;
    size_t held;
    uint8_t bytes[RECORD_MAX_SIZE];
};

bool capture_start(struct capture *capture, struct bus *bus, uint32_t baud);
/* What is held is dropped. */
void capture_stop(struct capture *capture, struct bus *bus);

/* Takes what the probe has. Returns whether it is likely to have more at once. */
bool capture_read(struct capture *capture, struct bus *bus);
/* Waits for the bytes that are on their way. What follows an overrun or a garbled byte is dropped, and with
 * it that loss. Returns whether any bytes are held, and all of them sound. */
bool capture_read_rest(struct capture *capture, struct bus *bus);
/* Whether what is held must be passed on before the next read. */
bool capture_is_full(const struct capture *capture);
/* How long, in ms, the probe's buffer can safely go unread, up to this limit. */
#define CAPTURE_LONGEST_NAP_MS 10
int capture_patience_ms(const struct capture *capture, const struct bus *bus);
/* How long the probe can be kept from its trace, with a wide margin. */
uint64_t capture_spare_ns(const struct capture *capture, const struct bus *bus);

/* Counts missing trace as an overrun, unless the core clock was stopped meanwhile and so made none. */
void capture_audit(struct capture *capture, struct bus *bus, uint32_t steady_hz);

void capture_pass_on(struct capture *capture, struct feed *feed);
void capture_drop(struct capture *capture);

#endif
