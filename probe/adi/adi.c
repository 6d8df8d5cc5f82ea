#include "probe/adi/adi_queue.h"
#include "probe/base/memory.h"

enum {
    WDATAERR = 1 << 7,

    CSW_WORD = 0x02,
    CSW_INCREMENT = 0x10,
    TAR_SPAN = 1024,      /* TAR is only sure to increment within this */
    V6_REGISTERS = 0xd00, /* where those of ADIv5 lie in an access port of ADIv6 */
};

#define CSW_DEBUGGER_ACCESS UINT32_C(0xa3000000) /* to data, and privileged */
#define CSW_CACHEABLE (UINT32_C(1) << 27)
#define CSW_LOOKUP_AND_SHAREABLE (UINT32_C(1) << 28 | UINT32_C(1) << 15)
#define CSW_NONSECURE (UINT32_C(1) << 30)

uint32_t adi_csw_for(struct memory_port port)
{
    const uint32_t cacheable = CSW_CACHEABLE | (port.has_full_hprot ? CSW_LOOKUP_AND_SHAREABLE : 0);
    return CSW_DEBUGGER_ACCESS | (port.cacheable ? cacheable : 0) | (port.nonsecure ? CSW_NONSECURE : 0);
}

size_t adi_burst(uint32_t address, bool increment, size_t count)
{
    const size_t words = MIN_OF(count, (size_t)ADI_BURST_WORDS);
    const size_t to_boundary = (TAR_SPAN - address % TAR_SPAN + 3) / 4;
    return increment ? MIN_OF(words, to_boundary) : words;
}

uint8_t adi_abort_after(enum adi_ack ack)
{
    return ADI_ABORT_STICKY_ERRORS | (ack == ADI_WAIT ? ADI_ABORT_TRANSFER : 0);
}

enum adapter_status adi_explain(enum adi_ack ack, struct error *error)
{
    switch (ack) {
    case ADI_OK:
        return ADAPTER_OK;
    case ADI_WAIT:
        error_set(error, "the target's bus stayed busy. The core may be in deep sleep, or held in reset.");
        error->kind = ERROR_BUSY;
        return ADAPTER_FAULT;
    case ADI_FAULT:
        error_set(error, "the target refused an access. Nothing is at that address, or the chip is locked.");
        return ADAPTER_FAULT;
    case ADI_GARBLED:
        error_set(error, "bits are damaged on SWD. Give a lower --swd-clock, or use shorter wires with a "
                         "ground beside them.");
        return ADAPTER_NO_TARGET;
    case ADI_SILENT:
        error_set(error,
                  "the target does not answer on SWD. Check its power and the SWDIO, SWCLK and ground wires, "
                  "and that its firmware neither reuses those pins nor sleeps deeply.");
        return ADAPTER_NO_TARGET;
    case ADI_BROKEN:
        break;
    }
    return ADAPTER_BROKEN;
}

enum adapter_status adi_explain_no_power(struct error *error)
{
    error_set(error,
              "the target's debug port answers, but its debug logic does not power up. Switch the target "
              "off and on again.");
    return ADAPTER_NO_TARGET;
}

void adi_queue_write(struct adi_queue *queue, unsigned request, uint32_t value)
{
    queue->transfers[queue->count++] = (struct adi_transfer){.request = (uint8_t)request, .value = value};
}

void adi_queue_read(struct adi_queue *queue, unsigned request, uint32_t *into, size_t count)
{
    queue->transfers[queue->count++] =
        (struct adi_transfer){.request = (uint8_t)(request | ADI_READ), .into = into, .count = count};
}

static void queue_if_changed(struct adi_queue *queue, unsigned request, struct adi_cached *cached,
                             uint32_t value)
{
    if (!cached->known || cached->value != value)
        adi_queue_write(queue, request, value);
    *cached = (struct adi_cached){.known = true, .value = value};
}

void adi_queue_select(struct adi *adi, struct adi_queue *queue, uint32_t select)
{
    queue_if_changed(queue, DP_SELECT, &adi->select, select);
}

static bool has_port(const struct adi *adi, uint8_t ap)
{
    return !adi->is_v6 || ap < adi->port_count;
}

static void queue_port(struct adi *adi, struct adi_queue *queue, uint8_t ap, uint8_t offset)
{
    if (adi->ap != ap)
        adi->csw.known = adi->tar.known = false;
    adi->ap = ap;
    adi_queue_select(adi, queue,
                     (adi->is_v6 ? adi->ports[ap] + V6_REGISTERS : (uint32_t)ap << 24) | (offset & 0xf0U));
}

static void queue_address(struct adi *adi, struct adi_queue *queue, struct memory_port port, uint32_t mode,
                          uint32_t address)
{
    queue_port(adi, queue, port.ap, AP_CSW);
    queue_if_changed(queue, ADI_AP | AP_CSW, &adi->csw, adi_csw_for(port) | mode);
    queue_if_changed(queue, ADI_AP | AP_TAR, &adi->tar, address);
}

void adi_forget(struct adi *adi)
{
    adi->select.known = adi->csw.known = adi->tar.known = false;
}

/* Leaves the debug port fit for the next access. `lost_write` says that a fault was no bus's, but the wire's.
 */
static enum adi_ack recover(struct adi *adi, enum adi_ack ack, bool *lost_write, struct error *error)
{
    uint32_t status = 0;
    const struct adi_transfer steps[] = {{.request = DP_CTRL_STAT | ADI_READ, .into = &status, .count = 1},
                                         {.request = DP_ABORT, .value = adi_abort_after(ack)}};
    /* Only then is bank 0 sure to be selected, and the port sure to answer. */
    const bool asks = ack == ADI_FAULT && adi->is_connected;
    const enum adi_ack cleared = adi->wire->run(adi->probe, steps + !asks, 1 + asks, error);
    *lost_write = status & WDATAERR && !(status & STICKYERR);
    return cleared == ADI_OK || cleared == ADI_WAIT || cleared == ADI_FAULT ? ack : cleared;
}

/* A write that the port has dropped stops all that follows it, so the whole queue can be run again. */
enum adapter_status adi_run(struct adi *adi, const struct adi_queue *queue, struct error *error)
{
    for (int tries = 0; tries < 2; tries++) {
        bool lost_write = false;
        enum adi_ack ack = adi->wire->run(adi->probe, queue->transfers, queue->count, error);
        if (ack != ADI_OK)
            adi_forget(adi);
        if (ack == ADI_WAIT || ack == ADI_FAULT)
            ack = recover(adi, ack, &lost_write, error);
        if (ack != ADI_FAULT || !lost_write)
            return adi_explain(ack, error);
    }
    return adi_explain(ADI_GARBLED, error);
}

enum adapter_status adi_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                struct error *error)
{
    struct adi *adi = adapter->adi;
    struct adi_queue queue = {0};
    if (!has_port(adi, ap))
        return adi_explain(ADI_FAULT, error);
    queue_port(adi, &queue, ap, offset);
    adi_queue_read(&queue, ADI_AP | (offset & 0x0cU), value, 1);
    return adi_run(adi, &queue, error);
}

static enum adapter_status read_burst(struct adi *adi, struct memory_port port, uint32_t address,
                                      bool increment, uint32_t *words, size_t count, struct error *error)
{
    struct adi_queue queue = {0};
    queue_address(adi, &queue, port, CSW_WORD | (increment ? CSW_INCREMENT : 0), address);
    adi_queue_read(&queue, ADI_AP | AP_DRW, words, count);
    if (increment) {
        adi->tar.value += 4 * (uint32_t)count;
        adi->tar.known = adi->tar.value % TAR_SPAN != 0;
    }
    return adi_run(adi, &queue, error);
}

static enum adapter_status read_words(struct adi *adi, struct memory_port port, uint32_t address,
                                      bool increment, uint32_t *words, size_t count, struct error *error)
{
    if (!has_port(adi, port.ap))
        return adi_explain(ADI_FAULT, error);
    /* A lone word is often polled, and then TAR can stay as it is. */
    increment = increment && count > 1;
    for (size_t done = 0; done < count;) {
        if (done && !adi->wire->breathe(adi->probe, error))
            return ADAPTER_BROKEN;
        const uint32_t from = increment ? address + 4 * (uint32_t)done : address;
        const size_t burst = adi_burst(from, increment, count - done);
        const enum adapter_status outcome =
            read_burst(adi, port, from, increment, words + done, burst, error);
        if (outcome != ADAPTER_OK)
            return outcome;
        done += burst;
    }
    return ADAPTER_OK;
}

enum adapter_status adi_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                             uint32_t *words, size_t count, struct error *error)
{
    return read_words(adapter->adi, port, address, true, words, count, error);
}

enum adapter_status adi_read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                      uint32_t *words, size_t count, struct error *error)
{
    return read_words(adapter->adi, port, address, false, words, count, error);
}

enum adapter_status adi_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                              uint32_t value, unsigned width, struct error *error)
{
    struct adi *adi = adapter->adi;
    struct adi_queue queue = {0};
    uint32_t ignored;
    if (!has_port(adi, port.ap))
        return adi_explain(ADI_FAULT, error);
    queue_address(adi, &queue, port, width / 2, address);
    adi_queue_write(&queue, ADI_AP | AP_DRW, value << 8 * (address & 3));
    /* A write is posted: only the next transfer tells whether it failed. */
    adi_queue_read(&queue, DP_RDBUFF, &ignored, 1);
    return adi_run(adi, &queue, error);
}
