/* Listings of packets in order. They print on the decoder thread, and each struct starts as zeros. */
#ifndef ITMTOP_SRC_LISTING_LISTING_H
#define ITMTOP_SRC_LISTING_LISTING_H

#include "probe/base/error.h"
#include "probe/base/text.h"
#include "src/log/log_text.h"
#include "src/pipeline/sink.h"
#include "src/snapshot/console.h"

#include <stdio.h>

/* A line for each packet. */
struct listing {
    uint64_t offset; /* in bytes of the ITM stream, with any framing removed */
    bool has_heading;
};

void listing_print(struct listing *listing, FILE *to, const struct event_batch *batch);
/* Prints the time in cycles and, with a clock, in seconds. "~" marks a late timestamp, "?" a doubted one. */
void listing_print_time(FILE *to, const struct event *event, struct epoch epoch);

/* A line for each exception entry, exit and return, indented by its nesting, and one for each loss. */
struct exception_listing {
    bool json, has_heading;
    bool depth_is_known; /* a return to thread mode has been seen since the last loss */
    unsigned depth;
    struct listed_run {
        uint16_t number;
        bool exact; /* its entry was seen, and stamped on time */
        uint64_t entered;
    } runs[EXCEPTION_COUNT + BANKED_EXCEPTION_COUNT];
};

void exception_listing_print(struct exception_listing *listing, FILE *to, const struct event_batch *batch);

struct port_options {
    const char *folder; /* for a file for each port; NULL for standard output */
    bool force, has_port, json;
    uint8_t port;
    bool is_raw; /* defmt's frames stay bytes */
    bool is_rtt;
    const char *rtt_channel; /* its name or number; NULL for the first */
};

/* The bytes of one stimulus port on standard output, or of each port in a file of its own. */
struct port_listing {
    struct port_options options;
    bool on_terminal, failed;
    struct text_filter filter;
    uint64_t bytes[PORT_COUNT];
    FILE *files[PORT_COUNT];
    struct error failure;
    struct log_text *log;
    char channels[RTT_CHANNEL_LIMIT][RTT_NAME_SIZE + 4]; /* the number and name of each that has had bytes */
    bool has_chosen_channel, is_incomplete;
};

/* Checks the folder before any trace is read, so that a refusal loses none. */
bool port_listing_open(struct port_listing *listing, struct port_options options, struct error *error);
/* False once a file cannot be written. */
bool port_listing_print(struct port_listing *listing, const struct event_batch *batch);
/* Says which ports were written to. False if the user needs no such message. */
bool port_listing_summarize(const struct port_listing *listing, struct error *summary);
/* Text for standard output. */
void port_listing_put(struct port_listing *listing, const char *text, size_t size);
struct text_sink port_listing_sink(struct port_listing *listing);
/* rtt_listing.c: the same two for a channel of RTT. */
void rtt_listing_print(struct port_listing *listing, const struct rtt_piece *piece, struct image_store *store,
                       uint16_t build, double seconds);
bool rtt_listing_summarize(const struct port_listing *listing, struct error *summary);
/* False if any file could not be written. */
bool port_listing_close(struct port_listing *listing, struct error *error);

#endif
