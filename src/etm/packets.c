#include "src/etm/packets.h"

enum {
    SYNC_END = 0x80,
    V3_SYNC_ZEROS = 5,
    V4_SYNC_ZEROS = 11,
    V4_DISCARD = 0x03,
    V4_OVERFLOW = 0x05,
};

static void emit(struct etm_parser *parser, const struct etm_packet *packet)
{
    parser->sink.take(parser->sink.context, parser->version, packet);
    parser->is_aligned &= packet->kind != ETM_GAP ||
                          (packet->gap != TRACE_GAP_BAD_PACKET && packet->gap != TRACE_GAP_UNDECODED);
}

/* The byte that ends a run of zeros. In version 4 a single zero begins other packets too. */
static void end_zeros(struct etm_parser *parser, uint8_t byte)
{
    const bool is_extension = parser->version == 4 && parser->zeros == 1;
    if (byte == SYNC_END && parser->zeros >= (parser->version == 3 ? V3_SYNC_ZEROS : V4_SYNC_ZEROS)) {
        parser->is_aligned = true;
        emit(parser, &(struct etm_packet){.kind = ETM_ALIGNED});
    } else if (parser->is_aligned) {
        const struct etm_packet gap = etm_gap_packet(!is_extension         ? TRACE_GAP_BAD_PACKET
                                                     : byte == V4_OVERFLOW ? TRACE_GAP_OVERFLOW
                                                     : byte == V4_DISCARD  ? TRACE_GAP_OFF
                                                                           : TRACE_GAP_UNDECODED);
        emit(parser, &gap);
    }
    parser->zeros = 0;
}

/* Returns the packet's size, or 0 if it is cut short. */
static size_t take_packet(struct etm_parser *parser, const uint8_t *bytes, size_t size)
{
    struct etm_reader reader = {bytes, bytes + size, false};
    struct etm_context context = parser->context;
    const struct etm_packet packet =
        parser->version == 3 ? etm3_parse(&reader, context.addresses) : etm4_parse(&reader, &context);
    if (reader.is_short)
        return 0;
    parser->context = context;
    emit(parser, &packet);
    return (size_t)(reader.at - bytes);
}

void etm_parser_feed(struct etm_parser *parser, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0, taken; at < size; at += taken) {
        taken = 1;
        if (parser->held) {
            parser->bytes[parser->held++] = bytes[at];
            parser->held = take_packet(parser, parser->bytes, parser->held) ? 0 : parser->held;
        } else if (!bytes[at]) {
            parser->zeros += parser->zeros < V4_SYNC_ZEROS;
        } else if (parser->zeros) {
            end_zeros(parser, bytes[at]);
        } else if (parser->is_aligned && !(taken = take_packet(parser, bytes + at, size - at))) {
            parser->bytes[parser->held++] = bytes[at];
            taken = 1;
        }
    }
}

void etm_parser_break(struct etm_parser *parser)
{
    const struct etm_packet gap = etm_gap_packet(TRACE_GAP_LINK);
    if (parser->is_aligned)
        emit(parser, &gap);
    *parser = (struct etm_parser){parser->version, parser->sink, .is_aligned = false};
}
