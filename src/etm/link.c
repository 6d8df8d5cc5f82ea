#include "src/etm/link.h"

#include "src/trace/detect.h"
#include "src/trace/oflow.h"
#include "src/trace/tpiu.h"

#include <stdlib.h>

enum {
    WINDOW = 8192, /* bytes that are judged; an ETM sends a sync for each 1,024 of its own */
    MOST_IDS = 6,  /* frames that are read at another offset, or are none, show more */
    PACKETS_FOR_A_FAULT = 50,
};

struct way {
    enum framing framing;
    unsigned fill, version;
    uint8_t stream;
};

struct etm_link {
    uint8_t wanted_stream;
    struct way way;   /* its version is 0 while it is sought */
    bool has_company; /* the last feed had bytes of another stream, or of no known one */
    struct etm_parser parser;
    struct tpiu tpiu;
    struct oflow oflow;
    struct streams streams;
    size_t held;
    uint8_t window[WINDOW];
};

struct etm_link *etm_link_new(struct etm_sink sink, uint8_t stream)
{
    struct etm_link *link = must_calloc(1, sizeof *link);
    link->wanted_stream = stream;
    link->parser.sink = sink;
    return link;
}

void etm_link_free(struct etm_link *link)
{
    free(link);
}

struct score {
    size_t syncs, flow, faults;
};

static void score_packet(void *context, unsigned version, const struct etm_packet *packet)
{
    struct score *score = context;
    (void)version;
    score->syncs += packet->kind == ETM_SYNC || (packet->kind == ETM_GAP && packet->has_address);
    score->flow += packet->kind == ETM_ATOMS || packet->kind == ETM_ADDRESS;
    score->faults += packet->kind == ETM_GAP && packet->gap == TRACE_GAP_BAD_PACKET;
}

/* An ITM's sync looks like that of version 3, but no I-sync follows it before a bad packet does. */
static unsigned find_version(const uint8_t *bytes, size_t size)
{
    for (unsigned version = 4; version >= 3; version--) {
        struct score score = {0};
        struct etm_parser parser = {version, {score_packet, &score}, .is_aligned = false};
        etm_parser_feed(&parser, bytes, size);
        if (score.syncs > score.faults && score.flow > PACKETS_FOR_A_FAULT * score.faults)
            return version;
    }
    return 0;
}

static bool find_stream(struct etm_link *link, struct way *way)
{
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE && !way->version; id++) {
        way->stream = id;
        if (!link->wanted_stream || id == link->wanted_stream)
            way->version = find_version(link->streams.bytes[id], link->streams.held[id]);
    }
    return way->version;
}

static void start_frames(struct etm_link *link, struct way way)
{
    tpiu_start(&link->tpiu, way.fill);
    oflow_start(&link->oflow);
    streams_clear(&link->streams);
}

/* Returns the bytes taken. `is_sound` is cleared if frames were damaged, or have slipped, at their end. */
static size_t unwrap(struct etm_link *link, enum framing framing, const uint8_t *bytes, size_t size,
                     bool *is_sound)
{
    enum tpiu_sign sign = TPIU_FINE;
    bool is_damaged = false;
    const uint32_t dirty = link->tpiu.dirty_padding;
    link->tpiu.newest_id = 0;
    const size_t taken = framing == FRAMING_TPIU
                             ? tpiu_feed(&link->tpiu, bytes, size, &link->streams, &sign)
                             : oflow_feed(&link->oflow, bytes, size, &link->streams, &is_damaged);
    const bool is_new_source = link->tpiu.newest_id && link->tpiu.newest_id != TPIU_TRIGGER_ID &&
                               link->tpiu.newest_id != TPIU_FLUSH_ID;
    *is_sound = !is_damaged && sign != TPIU_SLIPPED && !is_new_source && link->tpiu.dirty_padding == dirty;
    return taken;
}

/* Returns how many streams the window has, if it is read in that way. */
static unsigned unwrap_window(struct etm_link *link, struct way way)
{
    bool is_sound;
    unsigned ids = 0;
    start_frames(link, way);
    for (size_t at = 0; at < link->held;)
        at += unwrap(link, way.framing, link->window + at, link->held - at, &is_sound);
    for (size_t id = 1; id < TPIU_NO_ID; id++)
        ids += link->streams.held[id] || link->tpiu.id_uses[id];
    return ids;
}

static struct way find_way(struct etm_link *link)
{
    struct way best = {FRAMING_OFLOW, 0, 0, 0};
    unsigned fewest = MOST_IDS + 1;
    if (detect_framing(link->window, link->held, FRAMING_AUTO, &link->streams).framing == FRAMING_OFLOW) {
        unwrap_window(link, best);
        find_stream(link, &best);
        return best;
    }
    for (unsigned fill = 0; fill < TPIU_FRAME_SIZE; fill++) {
        struct way way = {FRAMING_TPIU, fill, 0, 0};
        const unsigned ids = unwrap_window(link, way);
        if (ids < fewest && find_stream(link, &way)) {
            best = way;
            fewest = ids;
        }
    }
    return best.version || link->wanted_stream
               ? best
               : (struct way){FRAMING_ITM, 0, find_version(link->window, link->held), 0};
}

static void parse_stream(struct etm_link *link)
{
    for (size_t id = 1; id <= STREAM_LAST_SOURCE; id++)
        link->has_company |= link->streams.held[id] && id != link->way.stream;
    etm_parser_feed(&link->parser, link->streams.bytes[link->way.stream],
                    link->streams.held[link->way.stream]);
    streams_clear(&link->streams);
}

/* A window that gives no way keeps its second half, in which the frames may have come right. */
static void judge_window(struct etm_link *link)
{
    const size_t kept = link->held == WINDOW ? WINDOW / 2 : 0;
    link->way = find_way(link);
    if (!link->way.version) {
        memmove(link->window, link->window + link->held - kept, kept);
        link->held = kept;
        return;
    }
    link->parser.version = link->way.version;
    if (link->way.framing == FRAMING_ITM) {
        etm_parser_feed(&link->parser, link->window, link->held);
    } else {
        unwrap_window(link, link->way);
        parse_stream(link);
    }
    link->held = 0;
}

static void lose_way(struct etm_link *link)
{
    etm_parser_break(&link->parser);
    link->way.version = 0;
    link->has_company = true;
}

/* A frame's worth at a time, so that none that is in doubt is parsed, however the bytes arrive. */
static void take_frame(struct etm_link *link)
{
    bool is_sound = true;
    for (size_t at = 0; at < link->held && is_sound;)
        at += unwrap(link, link->way.framing, link->window + at, link->held - at, &is_sound);
    link->held = 0;
    if (is_sound)
        parse_stream(link);
    else
        lose_way(link);
}

static void take_held(struct etm_link *link)
{
    if (link->way.version)
        take_frame(link);
    else
        judge_window(link);
}

void etm_link_feed(struct etm_link *link, const uint8_t *bytes, size_t size)
{
    link->has_company = !link->way.version;
    for (size_t at = 0, taken; at < size; at += taken) {
        if (link->way.version && link->way.framing == FRAMING_ITM) {
            etm_parser_feed(&link->parser, bytes + at, size - at);
            return;
        }
        const size_t wanted = link->way.version ? TPIU_FRAME_SIZE : WINDOW;
        taken = MIN_OF(size - at, wanted - link->held);
        memcpy(link->window + link->held, bytes + at, taken);
        link->held += taken;
        if (link->held == wanted)
            take_held(link);
    }
}

void etm_link_flush(struct etm_link *link, bool is_gap)
{
    if (link->held)
        take_held(link);
    link->held = 0;
    if (is_gap)
        lose_way(link);
}

void etm_link_hurry(struct etm_link *link)
{
    if (link->held && (link->way.version || find_way(link).version))
        take_held(link);
}

bool etm_link_is_alone(const struct etm_link *link)
{
    return link->way.version && !link->has_company;
}
