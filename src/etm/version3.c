/* By the ETM Architecture Specification, ETMv1.0 to ETMv3.5. A Cortex-M traces no data, contexts or cycles.
 */
#include "src/etm/packets.h"

enum header {
    I_SYNC = 0x08,
    TRIGGER = 0x0c,
    TIMESTAMP = 0x42,
    TIMESTAMP_OF_NEW_CLOCK = 0x46,
    IGNORE = 0x66,
    EXCEPTION_EXIT = 0x76,
};

#define CONTINUES 0x80U
#define HAS_EXCEPTION 0x40U
#define CANCELS 0x20U
#define IS_RESUME_BYTE 0x40U

static uint16_t exception_number(uint32_t code)
{
    static const uint8_t low[] = {0,  17, 18, 19, 20, 21, 22, 23, 16, 6, 2, 11,
                                  12, 4,  14, 15, 0,  1,  0,  3,  0,  5, 0, 0};
    return (uint16_t)(code < sizeof low ? low[code] : code);
}

static struct etm_packet parse_exception(struct etm_reader *reader, struct etm_packet packet)
{
    uint32_t byte = etm_read(reader), code = byte >> 1 & 0xf;
    packet.cancels = byte & CANCELS;
    for (unsigned more = 2; byte & CONTINUES && more--;) {
        byte = etm_read(reader);
        code |= byte & IS_RESUME_BYTE ? 0 : (byte & 0x1f) << 4;
    }
    /* With no code it only says where an interrupted LDM or STM goes on. */
    if (!code)
        return packet;
    packet.kind = ETM_EXCEPTION;
    packet.exception = exception_number(code);
    packet.is_entry = true;
    return packet.exception ? packet : etm_gap_packet(TRACE_GAP_BAD_PACKET);
}

/* In the alternative encoding, whose last byte has 6 bits of the address. */
static struct etm_packet parse_branch(struct etm_reader *reader, uint32_t byte, uint32_t *address)
{
    *address = etm_replace_bits(*address, byte >> 1, 1, 6);
    unsigned first = 7;
    for (; byte & CONTINUES && first < 28; first += 7) {
        byte = etm_read(reader);
        *address = etm_replace_bits(*address, byte, first, byte & CONTINUES ? 7 : 6);
    }
    if (byte & CONTINUES) {
        byte = etm_read(reader);
        *address = etm_replace_bits(*address, byte, 28, 4);
        if ((byte & 0xb0) != 0x10) /* Thumb */
            return etm_gap_packet(TRACE_GAP_BAD_PACKET);
    }
    const struct etm_packet packet = {ETM_ADDRESS, .has_address = true, .address = *address};
    return first > 7 && byte & HAS_EXCEPTION ? parse_exception(reader, packet) : packet;
}

static struct etm_packet parse_atoms(uint32_t header)
{
    const uint32_t executed = header >> 2 & 0xf;
    if (!(header & 2))
        return (struct etm_packet){ETM_ATOMS, .atom_count = executed + (header >> 6 & 1),
                                   .atoms = (1U << executed) - 1};
    return header & 0x70 ? etm_gap_packet(TRACE_GAP_BAD_PACKET)
                         : (struct etm_packet){ETM_ATOMS, .atom_count = 2,
                                               .atoms = (header & 8 ? 0 : 1) | (header & 4 ? 0 : 2)};
}

static struct etm_packet parse_sync(struct etm_reader *reader, uint32_t *address)
{
    static const enum trace_gap causes[] = {[1] = TRACE_GAP_OFF, TRACE_GAP_OVERFLOW, TRACE_GAP_HALT};
    const uint32_t information = etm_read(reader), reason = information >> 5 & 3;
    uint32_t word = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        word |= etm_read(reader) << shift;
    if ((information & 0x95) != 1 || !(word & 1))
        return etm_gap_packet(TRACE_GAP_BAD_PACKET);
    *address = word - 1;
    return (struct etm_packet){reason ? ETM_GAP : ETM_SYNC, causes[reason], true, .address = *address};
}

struct etm_packet etm3_parse(struct etm_reader *reader, uint32_t addresses[3])
{
    const uint32_t header = etm_read(reader);
    if (header & 1)
        return parse_branch(reader, header, addresses);
    if (header & 0x80)
        return parse_atoms(header);
    if (header == I_SYNC)
        return parse_sync(reader, addresses);
    if (header == TIMESTAMP || header == TIMESTAMP_OF_NEW_CLOCK)
        etm_read_continued(reader, 9);
    else if (header != TRIGGER && header != IGNORE && header != EXCEPTION_EXIT)
        return etm_gap_packet(TRACE_GAP_BAD_PACKET);
    return (struct etm_packet){.kind = header == EXCEPTION_EXIT ? ETM_RETURN : ETM_OTHER};
}
