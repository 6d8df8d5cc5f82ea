/* By the ETM Architecture Specification, ETMv4. */
#include "src/etm/packets.h"

enum header {
    TRACE_INFO = 0x01,
    TIMESTAMP = 0x02,
    TIMESTAMP_AND_CYCLES = 0x03,
    TRACE_ON = 0x04,
    FUNCTION_RETURN = 0x05,
    EXCEPTION = 0x06,
    EXCEPTION_RETURN = 0x07,
    CYCLES_OF_ONE_BYTE = 0x0c, /* and the next */
    LONG_CYCLES = 0x0e,        /* and the next, for a count that is unknown */
    CYCLES_IN_HEADER = 0x10,   /* to 0x1f */
    COMMIT = 0x2d,
    IGNORE = 0x70, /* and events, to 0x7f */
    SAME_CONTEXT = 0x80,
    CONTEXT = 0x81,
    WORD_ADDRESS_AND_CONTEXT = 0x82,
    ADDRESS_AND_CONTEXT = 0x83,
    EXACT_MATCH = 0x90, /* and the next two */
    SHORT_WORD_ADDRESS = 0x95,
    SHORT_ADDRESS = 0x96,
    LONG_WORD_ADDRESS = 0x9a,
    LONG_ADDRESS = 0x9b,
    FIRST_ATOM = 0xc0,
};

#define INFO_TRACES_CONDITIONS 0x0eU
#define FIRST_HIGH_IRQ 0x208U /* IRQ 8 */

static struct etm_packet atoms(uint32_t count, uint32_t pattern)
{
    return (struct etm_packet){ETM_ATOMS, .atom_count = count, .atoms = pattern};
}

static struct etm_packet parse_atoms(uint32_t header)
{
    static const uint8_t of_four[] = {0xe, 0x0, 0xa, 0x5}, of_five[] = {[1] = 0x00, 0x0a, 0x15};
    const uint32_t low = header & 0x1f;
    if (low <= 0x14) /* so many more than three are taken, and one follows */
        return atoms(low + 4, ((1U << (low + 3)) - 1) | (header & 0x20 ? 0 : 1U << (low + 3)));
    if (header >= 0xf8)
        return atoms(3, header & 7);
    if (header >= 0xf5)
        return header == 0xf5 ? atoms(5, 0x1e) : atoms(1, header & 1);
    if (header >= 0xdc)
        return atoms(4, of_four[header & 3]);
    return header >= 0xd8 ? atoms(2, header & 3) : atoms(5, of_five[header & 3]);
}

/* A Cortex-M has no identifiers, which would follow. */
static bool parse_context(struct etm_reader *reader)
{
    return !(etm_read(reader) & 0xc0);
}

/* False if the header is of no address. */
static bool parse_address(struct etm_reader *reader, uint32_t header, uint32_t addresses[3])
{
    const bool of_words =
        header == SHORT_WORD_ADDRESS || header == LONG_WORD_ADDRESS || header == WORD_ADDRESS_AND_CONTEXT;
    const bool has_context = header == WORD_ADDRESS_AND_CONTEXT || header == ADDRESS_AND_CONTEXT;
    const unsigned first = of_words ? 2 : 1;
    uint32_t address = addresses[0] >> first << first;
    if (header - EXACT_MATCH < 3) {
        address = addresses[header - EXACT_MATCH];
    } else if (header == SHORT_WORD_ADDRESS || header == SHORT_ADDRESS) {
        const uint32_t byte = etm_read(reader);
        address = etm_replace_bits(address, byte, first, 7);
        address = byte & 0x80 ? etm_replace_bits(address, etm_read(reader), first + 7, 8) : address;
    } else if (header == LONG_WORD_ADDRESS || header == LONG_ADDRESS || has_context) {
        address = (etm_read(reader) & 0x7f) << first;
        address = etm_replace_bits(address, etm_read(reader), first + 7, 9 - first);
        address |= etm_read(reader) << 16;
        address |= etm_read(reader) << 24;
    } else {
        return false;
    }
    addresses[2] = addresses[1];
    addresses[1] = addresses[0];
    addresses[0] = address;
    return !has_context || parse_context(reader);
}

static struct etm_packet parse_exception(struct etm_reader *reader, uint32_t addresses[3])
{
    const uint32_t byte = etm_read(reader);
    const uint32_t code = (byte >> 1 & 0x1f) | (byte & 0x80 ? (etm_read(reader) & 0x1f) << 5 : 0);
    if (!parse_address(reader, etm_read(reader), addresses))
        return etm_gap_packet(TRACE_GAP_BAD_PACKET);
    const bool is_entry = code < 0x18 || code >= FIRST_HIGH_IRQ;
    return (struct etm_packet){ETM_EXCEPTION,
                               .has_address = true,
                               .is_also_target = (byte & 0x41) == 0x40,
                               .is_entry = is_entry,
                               .exception =
                                   (uint16_t)(code >= FIRST_HIGH_IRQ ? code - FIRST_HIGH_IRQ + 24 : code),
                               .address = addresses[0]};
}

/* Its first byte has a bit for each field that follows. */
static struct etm_packet parse_trace_info(struct etm_reader *reader, struct etm_context *context)
{
    const uint32_t fields = etm_read_continued(reader, 2);
    const uint32_t information = fields & 1 ? etm_read_continued(reader, 5) : 0;
    uint32_t last = 0;
    for (unsigned field = 1; field < 4; field++)
        last = fields >> field & 1 ? etm_read_continued(reader, 5) : 0;
    *context = (struct etm_context){.least_count = last, .commits = context->commits};
    return information & INFO_TRACES_CONDITIONS ? etm_gap_packet(TRACE_GAP_UNDECODED)
                                                : (struct etm_packet){.kind = ETM_SYNC};
}

static struct etm_packet parse_cycles(struct etm_reader *reader, uint32_t header,
                                      const struct etm_context *context)
{
    const bool has_commit = context->commits == COMMITS_IN_COUNTS;
    struct etm_packet packet = {ETM_CYCLES, .cycles = context->least_count, .is_current = true};
    if (header >= CYCLES_IN_HEADER) {
        packet.cycles += header & 3;
    } else if (header < LONG_CYCLES) {
        const uint32_t byte = etm_read(reader);
        packet.cycles += byte & 0xf;
        /* With bit 0, the field counts from 15 below the most that may be uncommitted, which is 1. */
        packet.is_current = !has_commit || !(header & 1) || byte >> 4 == 0xf;
    } else if (context->commits == COMMITS_UNKNOWN) {
        return etm_gap_packet(TRACE_GAP_UNDECODED);
    } else {
        packet.is_current = !has_commit || etm_read_continued(reader, 5);
        packet.cycles = header & 1 ? 0 : packet.cycles + etm_read_continued(reader, 3);
    }
    return packet;
}

/* False if the packet may bear on the flow, or its length depends on the core. */
static bool skip(struct etm_reader *reader, uint32_t header)
{
    if (header == TIMESTAMP || header == TIMESTAMP_AND_CYCLES)
        etm_read_continued(reader, 9);
    if (header == TIMESTAMP_AND_CYCLES || header == COMMIT)
        etm_read_continued(reader, header == COMMIT ? 5 : 3);
    return (header & ~1U) == TIMESTAMP || header == COMMIT || (header & 0xf0) == IGNORE ||
           header == FUNCTION_RETURN || header == SAME_CONTEXT ||
           (header == CONTEXT && parse_context(reader));
}

struct etm_packet etm4_parse(struct etm_reader *reader, struct etm_context *context)
{
    uint32_t *addresses = context->addresses;
    const uint32_t header = etm_read(reader);
    if (header >= FIRST_ATOM)
        return parse_atoms(header);
    if (header == EXCEPTION)
        return parse_exception(reader, addresses);
    if (header == TRACE_INFO)
        return parse_trace_info(reader, context);
    if (header >= CYCLES_OF_ONE_BYTE && header < CYCLES_IN_HEADER + 0x10)
        return parse_cycles(reader, header, context);
    if (header == TRACE_ON)
        return etm_gap_packet(TRACE_GAP_OFF);
    if (header == EXCEPTION_RETURN)
        return (struct etm_packet){.kind = ETM_RETURN};
    if (parse_address(reader, header, addresses))
        return (struct etm_packet){ETM_ADDRESS, .has_address = true, .address = addresses[0]};
    return skip(reader, header) ? (struct etm_packet){.kind = ETM_OTHER}
                                : etm_gap_packet(TRACE_GAP_UNDECODED);
}
