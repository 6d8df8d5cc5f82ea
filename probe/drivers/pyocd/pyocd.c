/*
 * The probe is neither opened nor closed. Beside `pyocd gdbserver` the server counts only its own clients, so
 * the last of them to leave would close the probe under the debugger.
 */
#include "probe/drivers/pyocd/pyocd.h"

#include "probe/base/memory.h"
#include "probe/debug/backlog.h"
#include "probe/debug/hidden_port.h"
#include "probe/debug/registers.h"
#include "probe/drivers/pyocd/remote.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RP2040_DPIDR UINT32_C(0x0bc12477)

enum {
    LEAST_BUFFER = 2048, /* an ST-Link's; the server tells neither a buffer's size nor an overrun */
    READS_IN_A_ROW = 8,
    WHOLE_PACKET_LIMIT = 64,
};

struct pyocd {
    struct adapter adapter;
    struct remote remote;
    bool has_handle; /* the probe accesses memory by itself, as an ST-Link and a J-Link do */
    uint32_t handle;
    struct adi adi;
    bool is_capturing;
    /* Through a HID probe pyOCD passes a report's padding on as trace, so every read then fills a packet. */
    bool has_seen_short_read;
    unsigned whole_packets;
    struct backlog backlog;
};

static struct pyocd *pyocd_of(struct adapter *adapter)
{
    return (struct pyocd *)adapter;
}

/* SWO. */

static bool collect_trace(struct pyocd *pyocd, struct error *error)
{
    for (int reads = 0; pyocd->is_capturing && reads < READS_IN_A_ROW; reads++) {
        const enum adi_ack ack = remote_call(&pyocd->remote, error, "swo_read", "[]");
        const json_t *bytes = remote_result(&pyocd->remote);
        const size_t size = json_array_size(bytes);
        if (ack == ADI_BROKEN)
            return false;
        if (ack != ADI_OK || (pyocd->has_handle && size >= LEAST_BUFFER / 16 * 15))
            backlog_note_loss(&pyocd->backlog, size);
        for (size_t i = 0; i < size; i++)
            backlog_add(&pyocd->backlog, &(uint8_t){(uint8_t)json_integer_value(json_array_get(bytes, i))},
                        1);
        /* A probe with no trace endpoint gives a packet at a time: a multiple of 64 bytes, less its header.
         */
        const bool is_whole = !pyocd->has_handle && size % 64 == 60;
        pyocd->has_seen_short_read |= size && !is_whole;
        pyocd->whole_packets += is_whole;
        if (!is_whole)
            break;
    }
    return true;
}

static enum adapter_status status_of_request(enum adi_ack ack)
{
    return ack == ADI_OK ? ADAPTER_OK : ack == ADI_BROKEN ? ADAPTER_BROKEN : ADAPTER_FAULT;
}

static enum adapter_status stop_capture(struct adapter *adapter, struct error *error)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    const bool was_capturing = pyocd->is_capturing;
    pyocd->is_capturing = false;
    return was_capturing ? status_of_request(remote_call(&pyocd->remote, error, "swo_stop", "[]"))
                         : ADAPTER_OK;
}

static enum adapter_status start_capture(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    enum adapter_status outcome = stop_capture(adapter, error);
    if (outcome == ADAPTER_OK)
        outcome = status_of_request(remote_call(&pyocd->remote, error, "swo_start", "[%" PRIu32 "]", baud));
    pyocd->is_capturing = outcome == ADAPTER_OK;
    /* pyOCD may still have bytes of an earlier capture. */
    if (!collect_trace(pyocd, error))
        return ADAPTER_BROKEN;
    backlog_clear(&pyocd->backlog);
    return outcome;
}

static enum adapter_status read_capture(struct adapter *adapter, uint8_t *bytes, size_t capacity,
                                        size_t *size, bool *overrun, struct error *error)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    const bool is_whole = collect_trace(pyocd, error);
    *size = pyocd->has_seen_short_read ? backlog_take(&pyocd->backlog, bytes, capacity, overrun) : 0;
    if (!is_whole || pyocd->has_seen_short_read || pyocd->whole_packets < WHOLE_PACKET_LIMIT)
        return is_whole ? ADAPTER_OK : ADAPTER_BROKEN;
    adapter->swo = (struct swo_abilities){0};
    adapter->why_no_swo = "pyOCD damages this probe's trace. OpenOCD carries it whole.";
    error_set(error,
              "pyOCD damages this probe's trace, or cannot keep up with it, so itmtop does without. OpenOCD "
              "carries it whole.");
    return ADAPTER_NO_TARGET;
}

/* Memory, by the probe's own commands. */

static enum adapter_status read_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                       uint32_t *words, size_t count, struct error *error)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    enum adapter_status outcome = hidden_port_reach(port, &address, error);
    for (size_t done = 0, step; done < count && outcome == ADAPTER_OK; done += step) {
        const uint32_t from = address + (port.fixed_address ? 0 : 4 * (uint32_t)done);
        step = port.fixed_address ? 1 : adi_burst(from, true, count - done);
        if (done && !collect_trace(pyocd, error))
            return ADAPTER_BROKEN;
        const enum adi_ack ack = remote_call(&pyocd->remote, error, "read_block32",
                                             "[%" PRIu32 ",%" PRIu32 ",%zu]", pyocd->handle, from, step);
        outcome = adi_explain(remote_words(&pyocd->remote, ack, words + done, step, error), error);
    }
    return outcome;
}

static enum adapter_status write_memory(struct adapter *adapter, struct memory_port port, uint32_t address,
                                        uint32_t value, unsigned width, struct error *error)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    if (hidden_port_reach(port, &address, error) != ADAPTER_OK)
        return ADAPTER_FAULT;
    if (port.at_random)
        dither_wait(&adapter->dither);
    return adi_explain(remote_call(&pyocd->remote, error, "write_mem",
                                   "[%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%u]", pyocd->handle, address, value,
                                   8 * width),
                       error);
}

static enum adapter_status reach_memory(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                        struct error *error)
{
    uint32_t cpuid;
    (void)swd_hz;
    *dpidr = 0;
    const enum adapter_status outcome =
        read_memory(adapter, (struct memory_port){0}, CPUID, &cpuid, 1, error);
    return outcome == ADAPTER_FAULT ? adi_explain(ADI_SILENT, error) : outcome;
}

/* Memory, by the registers of the debug port. */

static enum adi_ack run_transfers(void *probe, const struct adi_transfer *transfers, size_t count,
                                  struct error *error)
{
    struct pyocd *pyocd = probe;
    /* All three are pyOCD's again by the next queue. */
    pyocd->adi.select.known = pyocd->adi.csw.known = pyocd->adi.tar.known = false;
    return remote_run(&pyocd->remote, transfers, count, error);
}

static bool collect_between_bursts(void *probe, struct error *error)
{
    return collect_trace(probe, error);
}

/* With either kind of port, what pyOCD has selected cannot be found out, and so not put back. */
static enum adapter_status reach_port(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                      struct error *error)
{
    struct remote *remote = &pyocd_of(adapter)->remote;
    const enum adi_ack ack = remote_call(remote, error, "read_dp", "[%d]", DP_DPIDR);
    const enum adapter_status outcome = adi_explain(remote_words(remote, ack, dpidr, 1, error), error);
    (void)swd_hz;
    if (outcome != ADAPTER_OK || (!adi_is_v6(*dpidr) && !id_is_same_part(*dpidr, RP2040_DPIDR)))
        return outcome;
    error_set(error, "pyOCD cannot safely share a chip with several debug ports or an ADIv6 one, such as the "
                     "RP2040 and RP2350. Debug through OpenOCD instead.");
    return ADAPTER_NO_TARGET;
}

static void close_pyocd(struct adapter *adapter)
{
    struct pyocd *pyocd = pyocd_of(adapter);
    struct error ignored;
    stop_capture(adapter, &ignored);
    connection_close(pyocd->remote.connection);
    json_decref(pyocd->remote.reply);
    free(pyocd);
}

static bool read_property(struct pyocd *pyocd, const char *name, struct error *error)
{
    return remote_call(&pyocd->remote, error, "readprop", "[\"%s\"]", name) == ADI_OK;
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)) &&
            strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

static bool learn_probe(struct pyocd *pyocd, bool may_capture, struct error *error)
{
    struct remote *remote = &pyocd->remote;
    if (remote_call(remote, error, "hello", "[1]") != ADI_OK || !read_property(pyocd, "wire_protocol", error))
        return false;
    if (!json_is_string(remote_result(remote)))
        return error_set(error,
                         "no debugger has opened pyOCD's probe. Start `pyocd gdbserver --probe-server`, or "
                         "close pyOCD and use -i usb.");
    if (!may_capture)
        pyocd->adapter.why_no_swo = "pyOCD captures SWO itself.";
    if (strcmp(json_string_value(remote_result(remote)), "JTAG") == 0)
        pyocd->adapter.why_no_swo = JTAG_HAS_THE_PIN;
    may_capture = !pyocd->adapter.why_no_swo;
    if (!read_property(pyocd, "capabilities", error))
        return false;
    may_capture &= lists(remote_result(remote), "SWO");
    if (remote_call(remote, error, "get_memory_interface_for_ap", "[1,0]") != ADI_OK)
        return false;
    pyocd->has_handle = json_is_integer(remote_result(remote));
    pyocd->handle = (uint32_t)json_integer_value(remote_result(remote));
    if (may_capture)
        pyocd->adapter.swo =
            (struct swo_abilities){pyocd->has_handle ? 2000000 : 8000000, 1000000, LEAST_BUFFER};
    return true;
}

struct adapter *pyocd_open(const char *address, bool may_capture, struct error *error)
{
    static const struct memory_ops by_commands = {reach_memory, read_memory, write_memory,
                                                  .sample = hidden_port_sample},
                                   by_registers = {reach_port, adi_read, adi_write, .sample = adi_sample};
    static const struct port_ops hidden = {.read_ap = hidden_port_read_first},
                                 visible = {.read_ap = adi_read_ap};
    static const struct capture_ops capture = {
        .start = start_capture, .read = read_capture, .stop = stop_capture};
    static const struct adi_wire wire = {.run = run_transfers, .collect_trace = collect_between_bursts};
    struct connection *connection = connection_open(
        address, "pyOCD",
        "Add --probe-server to `pyocd gdbserver`. If -R moves that from port 5555, give -i pyocd:HOST:PORT",
        error);
    if (!connection)
        return NULL;
    struct pyocd *pyocd = must_calloc(1, sizeof *pyocd);
    struct adapter *adapter = &pyocd->adapter;
    *adapter = (struct adapter){.capture = &capture,
                                .close = close_pyocd,
                                .name = "pyOCD",
                                .is_shared = true,
                                .sampling = {8, 1, .are_apart = true},
                                .quirks.hides_overruns = true};
    pyocd->remote.connection = connection;
    pyocd->adi = (struct adi){.wire = &wire, .probe = pyocd};
    if (!learn_probe(pyocd, may_capture, error)) {
        close_pyocd(adapter);
        return NULL;
    }
    adapter->memory = pyocd->has_handle ? &by_commands : &by_registers;
    adapter->port = pyocd->has_handle ? &hidden : &visible;
    adapter->adi = pyocd->has_handle ? NULL : &pyocd->adi;
    adapter->has_servers_memory_type = pyocd->has_handle;
    return adapter;
}
