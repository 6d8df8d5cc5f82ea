/* A Black Magic Probe: its trace endpoint, and as much of a GDB server as a set-up script needs. */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "tests/board/probes/tty.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKET_LIMIT 1024
#define PACKETS_IN_A_ROW 32
#define DEFAULT_BAUD 2250000
#define MANCHESTER_LIMIT 100000
#define REGISTER_DIGITS 336
#define REPEATED_RING 256
#define USB_BYTE_NS 2000

struct blackmagic {
    struct tty tty;
    size_t size;
    char packet[PACKET_LIMIT + 1];
    uint64_t lost_before, repeating_since; /* the latter is 0 unless it is repeating */
    size_t repeated;
};

static void power_on(struct probe *probe)
{
    tty_open(&((struct blackmagic *)probe->tracer_state)->tty, probe);
}

static void power_off(struct probe *probe)
{
    tty_close(&((struct blackmagic *)probe->tracer_state)->tty, probe);
}

/* Firmware 2 has both encodings, and NRZ unless told. Firmware 1 on this hardware has only Manchester. */
static bool monitor(struct probe *probe, const char *line)
{
    const bool old = probe->kind->firmware_version == 1;
    const char *verb = old ? "traceswo" : "swo enable";
    if (strncmp(line, verb, strlen(verb)) != 0)
        return false;
    const char *digits = line + strcspn(line, "0123456789");
    const uint32_t baud = *digits ? (uint32_t)strtoul(digits, NULL, 10) : DEFAULT_BAUD;
    if (strstr(line, "decode"))
        probe_violation(probe, "decoding sends nothing to the trace endpoint");
    probe->swo.manchester = probe->swo.self_clocked = old || strstr(line, "manchester");
    swo_start(probe, probe->swo.manchester ? MANCHESTER_LIMIT : swo_nearest_baud(probe, baud),
              probe->kind->swo_buffer_size);
    ((struct blackmagic *)probe->tracer_state)->lost_before = probe->swo.lost;
    return true;
}

static size_t from_hex(const char *text, uint8_t *bytes)
{
    size_t size = 0;
    for (; isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1]); text += 2)
        bytes[size++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    return size;
}

/* The board's own command, which answers with a number, nothing or an error. */
static bool access_word(struct probe *probe, uint32_t address, uint32_t *value, bool write)
{
    char line[64], text[128] = "";
    FILE *answer = fmemopen(text, sizeof text - 1, "w");
    if (!answer)
        return false;
    if (write)
        snprintf(line, sizeof line, "poke %" PRIu32 " %" PRIu32, address, *value);
    else
        snprintf(line, sizeof line, "peek %" PRIu32, address);
    board_command(probe->board, line, answer);
    fclose(answer);
    *value = (uint32_t)strtoul(text, NULL, 10);
    return !strstr(text, "error");
}

static const char *read_memory(struct probe *probe, const char *request, char *reply)
{
    char *comma;
    const uint32_t address = (uint32_t)strtoul(request, &comma, 16);
    const size_t size = *comma ? strtoul(comma + 1, NULL, 16) : 0;
    for (size_t i = 0; i < size && i < PACKET_LIMIT / 2; i++) {
        const uint32_t at = address + (uint32_t)i;
        uint32_t word = 0;
        if (!access_word(probe, at & ~3U, &word, false))
            return "E01";
        snprintf(reply + 2 * i, 3, "%02" PRIx32, word >> 8 * (at % 4) & 0xff);
    }
    return reply;
}

static const char *write_memory(struct probe *probe, const char *request)
{
    uint8_t bytes[PACKET_LIMIT];
    const char *colon = strchr(request, ':');
    if (!colon || from_hex(colon + 1, bytes) != 4)
        return "E01";
    uint32_t word = load_le32(bytes);
    return access_word(probe, (uint32_t)strtoul(request, NULL, 16), &word, true) ? "OK" : "E01";
}

/* `reply` is zeros, with room for a packet. */
static const char *answer_packet(struct probe *probe, const char *packet, char *reply)
{
    if (strncmp(packet, "qRcmd,", strlen("qRcmd,")) == 0) {
        from_hex(packet + strlen("qRcmd,"), (uint8_t *)reply);
        return monitor(probe, reply) ? "OK" : "";
    }
    switch (*packet) {
    case '?':
        return "S05";
    case 'g':
        return memset(reply, '0', REGISTER_DIGITS);
    case 'm':
        return read_memory(probe, packet + 1, reply);
    case 'M':
        return write_memory(probe, packet + 1);
    case '!':
    case 'D':
    case 'H':
        return "OK";
    default:
        return "";
    }
}

static void reply_to(struct probe *probe, const struct blackmagic *server)
{
    char room[PACKET_LIMIT + 1] = "";
    const char *reply = answer_packet(probe, server->packet, room);
    unsigned sum = 0;
    for (const char *at = reply; *at; at++)
        sum += (uint8_t)*at;
    dprintf(server->tty.device, "+$%s#%02x", reply, sum & 0xff);
}

/* Nothing is damaged on this line, so checksums and acknowledgements are passed over. */
static bool serve_gdb(struct probe *probe, struct blackmagic *server)
{
    char text[PACKET_LIMIT];
    const ssize_t size = read(server->tty.device, text, sizeof text);
    for (ssize_t i = 0; i < size; i++) {
        server->packet[server->size] = '\0';
        if (text[i] == '$')
            server->size = 0;
        else if (text[i] == '#')
            reply_to(probe, server);
        else if (server->size < PACKET_LIMIT)
            server->packet[server->size++] = text[i];
    }
    return size > 0;
}

/* A script takes a thousand packets, so GDB is not made to wait a turn for each. */
static void tick(struct probe *probe, bool patient)
{
    struct blackmagic *server = probe->tracer_state;
    struct pollfd port = {.fd = server->tty.device, .events = POLLIN};
    (void)patient;
    for (int round = 0; round < PACKETS_IN_A_ROW && serve_gdb(probe, server); round++)
        poll(&port, 1, 1);
}

/* For each byte lost, firmware 2 sends an old one again, as fast as USB goes. Returns 0 if none is owed. */
static int repeat_packet(struct probe *probe, uint8_t *packet)
{
    struct blackmagic *state = probe->tracer_state;
    const size_t full = probe_usb_packet_size(probe);
    if (state->repeated + full > MIN_OF(probe->swo.lost - state->lost_before, (uint64_t)UINT16_MAX)) {
        state->lost_before = probe->swo.lost;
        state->repeating_since = state->repeated = 0;
        return 0;
    }
    if (!state->repeating_since)
        state->repeating_since = host_now_ns();
    if (host_now_ns() < state->repeating_since + state->repeated * USB_BYTE_NS)
        return NAK;
    for (size_t i = 0; i < full; i++)
        packet[i] = probe->swo.bytes[(probe->swo.first + state->repeated++ % REPEATED_RING) % MAX_SWO_BUFFER];
    return (int)full;
}

/* NRZ goes in whole packets only. */
static int trace_packet(struct probe *probe, uint8_t *packet)
{
    const int repeated = probe->kind->firmware_version == 1 ? 0 : repeat_packet(probe, packet);
    if (repeated)
        return repeated;
    const size_t full = probe_usb_packet_size(probe), size = MIN_OF(probe->swo.count, full);
    if (size < (probe->swo.manchester ? full / 4 : full))
        return NAK;
    swo_take(probe, packet, size);
    return (int)size;
}

const struct tracer blackmagic_tracer = {.state_size = sizeof(struct blackmagic),
                                         .power_on = power_on,
                                         .power_off = power_off,
                                         .tick = tick,
                                         .packet = trace_packet};
