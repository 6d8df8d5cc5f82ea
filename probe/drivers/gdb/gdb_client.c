/* Only the packets m and M are sent. A `?`, a `qSupported` or a detach may change whether the core runs. */
#include "probe/drivers/gdb/gdb_client.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/debug/hidden_port.h"
#include "probe/debug/registers.h"
#include "probe/os/connection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    WORDS_AT_ONCE = 128, /* within every server's packet size */
    REPLY_LIMIT = 8 * WORDS_AT_ONCE,
    UNASKED_LIMIT = 1000, /* packets before a reply */
    LEAST_REPEAT = 29,
};

struct client {
    struct adapter adapter;
    struct connection *connection;
    unsigned events;
    char reply[REPLY_LIMIT + 1];
};

static unsigned checksum(const char *text)
{
    unsigned sum = 0;
    while (*text)
        sum += (unsigned char)*text++;
    return sum & 0xff;
}

/* A star repeats the character before it. What does not fit is cut, and so is no reply to a read. */
static void expand(const char *packet, char reply[REPLY_LIMIT + 1])
{
    size_t size = 0;
    for (; *packet; packet++) {
        const bool repeats = *packet == '*' && size && packet[1] > LEAST_REPEAT;
        const char character = *(repeats ? &reply[size - 1] : packet);
        for (int left = repeats ? *++packet - LEAST_REPEAT : 1; left && size < REPLY_LIMIT; left--)
            reply[size++] = character;
    }
    reply[size] = '\0';
}

static bool take_packet(struct client *client, struct error *error)
{
    struct connection *connection = client->connection;
    const char *text = connection_take_until(connection, '#', error);
    const char *start = text ? strpbrk(text, "$%") : NULL;
    if (!start)
        return text && connection_reject(connection, error);
    char sum[3];
    const bool is_notification = *start == '%';
    snprintf(sum, sizeof sum, "%02x", checksum(start + 1));
    expand(is_notification ? "T" : start + 1, client->reply);
    const char *given = connection_take(connection, 2, error);
    if (given && ((given[0] | ' ') != sum[0] || (given[1] | ' ') != sum[1]))
        return connection_reject(connection, error);
    return given && (is_notification || connection_send(connection, "+", 1, error));
}

/* Console output and stop replies may come before the reply. */
static bool ask(struct client *client, const char *request, struct error *error)
{
    char packet[64];
    const int size = snprintf(packet, sizeof packet, "$%s#%02x", request, checksum(request));
    if (!connection_send(client->connection, packet, (size_t)size, error))
        return false;
    for (int packets = 0; packets < UNASKED_LIMIT; packets++) {
        if (!take_packet(client, error))
            return false;
        const bool is_stop = client->reply[0] == 'S' || client->reply[0] == 'T';
        client->events |= is_stop ? ADAPTER_SAW_HALT : 0;
        if (!is_stop && (client->reply[0] != 'O' || client->reply[1] == 'K'))
            return true;
    }
    return connection_reject(client->connection, error);
}

static enum adapter_status refuse(uint32_t address, struct error *error)
{
    error_set(error, "the GDB server refused an access to 0x%08" PRIx32 ".", address);
    return ADAPTER_FAULT;
}

static enum adapter_status read_words(struct client *client, uint32_t address, uint32_t *words, size_t count,
                                      struct error *error)
{
    char request[32];
    snprintf(request, sizeof request, "m%" PRIx32 ",%zx", address, 4 * count);
    if (!ask(client, request, error))
        return ADAPTER_BROKEN;
    if (strlen(client->reply) != 8 * count || strspn(client->reply, HEX_DIGITS) != 8 * count)
        return refuse(address, error);
    for (size_t i = 0; i < count; i++) {
        char digits[9] = "";
        memcpy(digits, client->reply + 8 * i, 8);
        words[i] = __builtin_bswap32((uint32_t)strtoul(digits, NULL, 16));
    }
    return ADAPTER_OK;
}

static enum adapter_status read_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                       uint32_t *words, size_t count, struct error *error)
{
    enum adapter_status outcome = hidden_port_reach(port, &address, error);
    for (size_t done = 0, step; done < count && outcome == ADAPTER_OK; done += step) {
        step = port.fixed_address ? 1 : MIN_OF(count - done, (size_t)WORDS_AT_ONCE);
        outcome =
            read_words((struct client *)adapter, address + (port.fixed_address ? 0 : 4 * (uint32_t)done),
                       words + done, step, error);
    }
    return outcome;
}

static enum adapter_status write_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                        uint32_t value, unsigned width, struct error *error)
{
    struct client *client = (struct client *)adapter;
    char request[32];
    if (hidden_port_reach(port, &address, error) != ADAPTER_OK)
        return ADAPTER_FAULT;
    snprintf(request, sizeof request, "M%" PRIx32 ",%x:%0*" PRIx32, address, width,
             2 * (int)MIN_OF(width, 4U), __builtin_bswap32(value) >> (32 - 8 * width));
    if (port.at_random)
        dither_wait(&adapter->dither);
    if (!ask(client, request, error))
        return ADAPTER_BROKEN;
    return strcmp(client->reply, "OK") == 0 ? ADAPTER_OK : refuse(address, error);
}

static enum adapter_status reach_core(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                      struct error *error)
{
    uint32_t cpuid = 0;
    const enum adapter_status outcome = read_words((struct client *)adapter, CPUID, &cpuid, 1, error);
    (void)swd_hz;
    *dpidr = 0;
    if (outcome == ADAPTER_BROKEN || cpuid)
        return outcome;
    error_set(error, "the GDB server gives no access to the core. Check the board's power and the wires, and "
                     "that this server can read memory while the core runs.");
    return ADAPTER_NO_TARGET;
}

static unsigned take_events(struct adapter *adapter)
{
    struct client *client = (struct client *)adapter;
    const unsigned events = client->events;
    client->events = 0;
    return events;
}

static void close_client(struct adapter *adapter)
{
    connection_close(((struct client *)adapter)->connection);
    free(adapter);
}

struct adapter *gdb_client_open(const char *address, bool *is_halted, struct error *error)
{
    static const struct memory_ops memory_ops = {reach_core, read_memory, write_memory, take_events,
                                                 hidden_port_sample};
    static const struct port_ops port_ops = {.read_ap = hidden_port_read_first};
    struct connection *connection = connection_open(
        address, "the GDB server", "Start it, and check that this is its port for GDB", error);
    if (!connection)
        return NULL;
    struct client *client = must_calloc(1, sizeof *client);
    client->adapter =
        (struct adapter){&memory_ops,
                         &port_ops,
                         .close = close_client,
                         .name = "GDB server",
                         .is_shared = true,
                         .why_no_swo = "A GDB port carries no SWO. Give the server's --swo-port, or --uart.",
                         .has_servers_memory_type = true,
                         .sampling = {8, 1, .are_apart = true}};
    client->connection = connection;
    uint32_t status = 0;
    if (!connection_send(connection, "+", 1, error) ||
        read_words(client, DHCSR, &status, 1, error) == ADAPTER_BROKEN) {
        error_set(error, "%s A server may also take only one client.", error->message);
        close_client(&client->adapter);
        return NULL;
    }
    *is_halted = status & DHCSR_S_HALT;
    return &client->adapter;
}
