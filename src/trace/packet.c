/* The formats are those of the Armv7-M manual's appendix D4 and the Armv8-M manual's chapter on the same
 * protocol. */
#include "src/trace/packet.h"

static const struct packet incomplete = {0};

static struct packet whole(enum packet_kind kind, unsigned id, uint32_t value, size_t length)
{
    return (struct packet){
        .value = value, .kind = (uint8_t)kind, .id = (uint8_t)id, .length = (uint8_t)length};
}

static struct packet invalid(const uint8_t *bytes)
{
    return whole(PACKET_INVALID, 0, bytes[0], 1);
}

/*
 * Reads the 7-bit groups after the header, least significant first, and returns the packet's length: 0 if
 * more bytes are needed, and past `most` + 1 if the last allowed byte says that another follows.
 */
static size_t read_groups(const uint8_t *bytes, size_t size, size_t most, uint64_t *value)
{
    *value = 0;
    for (size_t i = 1; i <= most; i++) {
        if (i == size)
            return 0;
        *value |= (uint64_t)(bytes[i] & 0x7f) << 7 * (i - 1);
        if (!(bytes[i] & 0x80))
            return i + 1;
    }
    return most + 2;
}

static struct packet parse_zeros(const uint8_t *bytes, size_t size)
{
    for (size_t i = 1; i < PACKET_SYNC_LENGTH; i++) {
        if (i == size)
            return incomplete;
        if (bytes[i])
            return i == PACKET_SYNC_LENGTH - 1 && bytes[i] == 0x80 ? whole(PACKET_SYNC, 0, 0, i + 1)
                                                                   : invalid(bytes);
    }
    return whole(PACKET_PADDING, 0, 0, 1);
}

static struct packet parse_local_timestamp(const uint8_t *bytes, size_t size)
{
    uint64_t ticks;
    const size_t length = read_groups(bytes, size, 4, &ticks);
    return length > 5 ? invalid(bytes) : whole(PACKET_TIMESTAMP, bytes[0] >> 4 & 3, (uint32_t)ticks, length);
}

static struct packet parse_global_low(const uint8_t *bytes, size_t size)
{
    uint64_t bits;
    const size_t length = read_groups(bytes, size, 4, &bits);
    return length > 5 ? invalid(bytes)
                      : whole(PACKET_GLOBAL_LOW, (unsigned)(bits >> 26), bits & 0x3ffffff, length);
}

static struct packet parse_global_high(const uint8_t *bytes, size_t size)
{
    uint64_t bits;
    const size_t length = read_groups(bytes, size, 6, &bits);
    if (length != 0 && length != 5 && length != 7)
        return invalid(bytes);
    return whole(PACKET_GLOBAL_HIGH, bits >> 32 & 0x3f, (uint32_t)bits, length);
}

static struct packet parse_extension(const uint8_t *bytes, size_t size)
{
    const unsigned from_hardware = bytes[0] >> 2 & 1;
    const uint32_t low = bytes[0] >> 4 & 7;
    if (!(bytes[0] & 0x80))
        return whole(from_hardware ? PACKET_EXTENSION : PACKET_PAGE, from_hardware, low, 1);
    uint64_t high;
    size_t length = read_groups(bytes, size, 4, &high);
    if (length > 5) { /* the fourth byte has eight bits of data */
        high |= 1U << 28;
        length = 5;
    }
    return whole(PACKET_EXTENSION, from_hardware, (uint32_t)high << 3 | low, length);
}

static struct packet parse_protocol(const uint8_t *bytes, size_t size)
{
    const uint8_t header = bytes[0];
    if (header == 0)
        return parse_zeros(bytes, size);
    if (header == 0x70)
        return whole(PACKET_OVERFLOW, 0, 0, 1);
    if ((header & 0x8f) == 0)
        return whole(PACKET_TIMESTAMP, 0, header >> 4, 1);
    if ((header & 0xcf) == 0xc0)
        return parse_local_timestamp(bytes, size);
    if (header == 0x94)
        return parse_global_low(bytes, size);
    if (header == 0xb4)
        return parse_global_high(bytes, size);
    return header & 0x08 ? parse_extension(bytes, size) : invalid(bytes);
}

static enum packet_kind data_trace_kind(unsigned discriminator, uint32_t payload, size_t length)
{
    if (discriminator >= 16)
        return discriminator & 1 ? PACKET_DATA_WRITE : PACKET_DATA_READ;
    if (discriminator & 1)
        return PACKET_DATA_ADDRESS;
    return length == 2 && payload & 1 ? PACKET_DATA_MATCH : PACKET_DATA_PC;
}

static struct packet parse_hardware(const uint8_t *bytes, uint32_t payload, size_t length)
{
    const unsigned discriminator = bytes[0] >> 3;
    if (discriminator >= 8 && discriminator < 24)
        return whole(data_trace_kind(discriminator, payload, length), discriminator >> 1 & 3, payload,
                     length);
    switch (bytes[0]) {
    case 0x05:
        return whole(PACKET_COUNTER, 0, payload, length);
    case 0x0e:
        return payload & 0x3000 ? whole(payload >> 12 & 3, 0, payload & 0x1ff, length) : invalid(bytes);
    case 0x15:
        if (payload != 0 && payload != 0xff)
            return invalid(bytes);
        return whole(payload ? PACKET_PROHIBITED : PACKET_SLEEP, 0, 0, length);
    case 0x17:
        return payload & 1 ? invalid(bytes) : whole(PACKET_SAMPLE, 0, payload, length);
    case 0x1d:
        return whole(PACKET_PMU, 0, payload, length);
    default:
        return invalid(bytes);
    }
}

struct packet packet_parse(const uint8_t *bytes, size_t size)
{
    static const uint8_t source_length[] = {0, 2, 3, 5};
    const size_t length = source_length[bytes[0] & 3];
    if (!length)
        return parse_protocol(bytes, size);
    if (size < length)
        return incomplete;
    uint32_t payload = 0;
    for (size_t i = length - 1; i > 0; i--)
        payload = payload << 8 | bytes[i];
    if (bytes[0] & 4)
        return parse_hardware(bytes, payload, length);
    return whole(PACKET_STIMULUS, bytes[0] >> 3, payload, length);
}

bool packet_is_doubtful(const uint8_t *bytes, struct packet packet)
{
    switch (packet.kind) {
    case PACKET_ENTER:
    case PACKET_EXIT:
    case PACKET_RETURN:
        return bytes[2] & 0x8e;
    case PACKET_COUNTER:
        return packet.value == 0 || packet.value > 0x3f;
    case PACKET_DATA_PC:
        return packet.value & 1;
    case PACKET_EXTENSION:
        return true;
    default:
        return false;
    }
}
