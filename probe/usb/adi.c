#include "probe/usb/adi.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

enum {
    DP_DPIDR = 0x0,
    DP_ABORT = 0x0,
    DP_CTRL_STAT = 0x4,
    DP_SELECT = 0x8,
    DP_RDBUFF = 0xc,
    AP_CSW = 0x00,
    AP_TAR = 0x04,
    AP_DRW = 0x0c,

    CSW_WORD = 0x02,
    CSW_INCREMENT = 0x10,
    TAR_SPAN = 1024, /* TAR is only sure to increment within this */
    POWER_UP_POLLS = 250,
    FIRST_ADIV6_VERSION = 3,
};

#define POWER_REQUESTS UINT32_C(0x50000000)
#define POWER_ACKS UINT32_C(0xa0000000)
#define CSW_DEBUGGER_ACCESS UINT32_C(0xa2000000)
#define CSW_CACHEABLE (UINT32_C(1) << 27)
#define CSW_NONSECURE (UINT32_C(1) << 30)

#define LINE_RESET 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff
#define SELECTION_ALERT                                                                                      \
    0x92, 0xf3, 0x09, 0x62, 0x95, 0x2d, 0x85, 0x86, 0xe9, 0xaf, 0xdd, 0xe3, 0xa2, 0x0e, 0xbc, 0x19

static const uint8_t jtag_to_swd[] = {LINE_RESET, 0x9e, 0xe7, LINE_RESET, 0x00};
static const uint8_t dormant_to_swd[] = {0xff, SELECTION_ALERT, 0xa0, 0xf1, 0xff, LINE_RESET, 0x00};

struct queue {
    struct adi_transfer transfers[ADI_QUEUE_LIMIT];
    size_t count;
};

uint32_t adi_csw_for(struct memory_port port)
{
    return CSW_DEBUGGER_ACCESS | (port.cacheable ? CSW_CACHEABLE : 0) | (port.nonsecure ? CSW_NONSECURE : 0);
}

size_t adi_burst(uint32_t address, bool increment, size_t count)
{
    const size_t words = MIN_OF(count, (size_t)ADI_BURST_WORDS);
    const size_t to_boundary = (TAR_SPAN - address % TAR_SPAN + 3) / 4;
    return increment ? MIN_OF(words, to_boundary) : words;
}

enum outcome adi_explain(enum adi_ack ack, struct error *error)
{
    switch (ack) {
    case ADI_OK:
        return OUTCOME_OK;
    case ADI_WAIT:
        error_set(error, "the target's bus stayed busy. The core may be in deep sleep, or held in reset.");
        return OUTCOME_FAULT;
    case ADI_FAULT:
        error_set(error, "the target refused an access. Nothing is at that address, or the chip is locked.");
        return OUTCOME_FAULT;
    case ADI_SILENT:
        error_set(error,
                  "the target does not answer on SWD. Check its power and the SWDIO, SWCLK and ground wires, "
                  "and that its firmware neither reuses those pins nor sleeps deeply.");
        return OUTCOME_NO_TARGET;
    case ADI_BROKEN:
        break;
    }
    return OUTCOME_BROKEN;
}

enum outcome adi_explain_no_power(struct error *error)
{
    error_set(error,
              "the target's debug port answers, but its debug logic does not power up. Switch the target "
              "off and on again.");
    return OUTCOME_NO_TARGET;
}

static void queue_write(struct queue *queue, unsigned request, uint32_t value)
{
    queue->transfers[queue->count++] = (struct adi_transfer){.request = (uint8_t)request, .value = value};
}

static void queue_read(struct queue *queue, unsigned request, uint32_t *into, size_t count)
{
    queue->transfers[queue->count++] =
        (struct adi_transfer){.request = (uint8_t)(request | ADI_READ), .into = into, .count = count};
}

static void queue_if_changed(struct queue *queue, unsigned request, struct adi_cached *cached, uint32_t value)
{
    if (!cached->known || cached->value != value)
        queue_write(queue, request, value);
    *cached = (struct adi_cached){.known = true, .value = value};
}

static void queue_select(struct adi *adi, struct queue *queue, uint8_t ap, uint8_t offset)
{
    if (adi->select.value >> 24 != ap)
        adi->csw.known = adi->tar.known = false;
    queue_if_changed(queue, DP_SELECT, &adi->select, (uint32_t)ap << 24 | (offset & 0xf0U));
}

static void queue_address(struct adi *adi, struct queue *queue, struct memory_port port, uint32_t mode,
                          uint32_t address)
{
    queue_select(adi, queue, port.ap, AP_CSW);
    queue_if_changed(queue, ADI_AP | AP_CSW, &adi->csw, adi_csw_for(port) | mode);
    queue_if_changed(queue, ADI_AP | AP_TAR, &adi->tar, address);
}

static void forget(struct adi *adi)
{
    adi->select.known = adi->csw.known = adi->tar.known = false;
}

/* After a failure, leaves the debug port fit for the next access if it can. */
static enum outcome run(struct adi *adi, const struct queue *queue, struct error *error)
{
    enum adi_ack ack = adi->wire->run(adi->probe, queue->transfers, queue->count, error);
    if (ack != ADI_OK)
        forget(adi);
    if (ack == ADI_WAIT || ack == ADI_FAULT) {
        const struct adi_transfer clear = {.request = DP_ABORT,
                                           .value = ADI_ABORT_STICKY_ERRORS |
                                                    (ack == ADI_WAIT ? ADI_ABORT_TRANSFER : 0)};
        const enum adi_ack cleared = adi->wire->run(adi->probe, &clear, 1, error);
        if (cleared == ADI_SILENT || cleared == ADI_BROKEN)
            ack = cleared;
    }
    return adi_explain(ack, error);
}

static enum outcome read_dp(struct adi *adi, unsigned address, uint32_t *value, struct error *error)
{
    struct queue queue = {0};
    queue_read(&queue, address, value, 1);
    return run(adi, &queue, error);
}

static enum outcome wake(struct adi *adi, const uint8_t *sequence, size_t size, uint32_t *dpidr,
                         struct error *error)
{
    if (!adi->wire->sequence(adi->probe, sequence, size, error))
        return OUTCOME_BROKEN;
    const enum outcome outcome = read_dp(adi, DP_DPIDR, dpidr, error);
    /* Bit 0 of every DPIDR is set, and a real debug port never refuses to give it. */
    if (outcome == OUTCOME_FAULT || (outcome == OUTCOME_OK && !(*dpidr & 1)))
        return adi_explain(ADI_SILENT, error);
    return outcome;
}

static enum outcome power_up(struct adi *adi, struct error *error)
{
    struct queue queue = {0};
    queue_write(&queue, DP_ABORT, ADI_ABORT_STICKY_ERRORS);
    queue_select(adi, &queue, 0, 0);
    queue_write(&queue, DP_CTRL_STAT, POWER_REQUESTS);
    enum outcome outcome = run(adi, &queue, error);
    /* An earlier program may have left a transfer hanging, which run() has now aborted. */
    if (outcome == OUTCOME_FAULT)
        outcome = run(adi, &queue, error);
    for (int poll = 0; outcome == OUTCOME_OK && poll < POWER_UP_POLLS; poll++) {
        uint32_t status = 0;
        outcome = read_dp(adi, DP_CTRL_STAT, &status, error);
        if (outcome == OUTCOME_OK && (status & POWER_ACKS) == POWER_ACKS)
            return OUTCOME_OK;
        host_sleep_ns(NS_PER_MS);
    }
    return outcome == OUTCOME_OK || outcome == OUTCOME_FAULT ? adi_explain_no_power(error) : outcome;
}

enum outcome adi_connect(struct adi *adi, uint32_t *dpidr, struct error *error)
{
    forget(adi);
    enum outcome outcome = wake(adi, jtag_to_swd, sizeof jtag_to_swd, dpidr, error);
    if (outcome == OUTCOME_NO_TARGET)
        outcome = wake(adi, dormant_to_swd, sizeof dormant_to_swd, dpidr, error);
    if (outcome != OUTCOME_OK)
        return outcome;
    if ((*dpidr >> 12 & 0xf) >= FIRST_ADIV6_VERSION) {
        error_set(error,
                  "the target's debug port follows ADIv6, which itmtop cannot drive. Let a debug server "
                  "capture the trace, and read it with -i tcp:HOST:PORT.");
        return OUTCOME_NO_TARGET;
    }
    return power_up(adi, error);
}

enum outcome adi_read_ap(struct adi *adi, uint8_t ap, uint8_t offset, uint32_t *value, struct error *error)
{
    struct queue queue = {0};
    queue_select(adi, &queue, ap, offset);
    queue_read(&queue, ADI_AP | (offset & 0x0cU), value, 1);
    return run(adi, &queue, error);
}

static enum outcome read_burst(struct adi *adi, struct memory_port port, uint32_t address, bool increment,
                               uint32_t *words, size_t count, struct error *error)
{
    struct queue queue = {0};
    queue_address(adi, &queue, port, CSW_WORD | (increment ? CSW_INCREMENT : 0), address);
    queue_read(&queue, ADI_AP | AP_DRW, words, count);
    if (increment) {
        adi->tar.value += 4 * (uint32_t)count;
        adi->tar.known = adi->tar.value % TAR_SPAN != 0;
    }
    return run(adi, &queue, error);
}

enum outcome adi_read(struct adi *adi, struct memory_port port, uint32_t address, bool increment,
                      uint32_t *words, size_t count, struct error *error)
{
    /* A lone word is often polled, and then TAR can stay as it is. */
    increment = increment && count > 1;
    for (size_t done = 0; done < count;) {
        if (done && !adi->wire->breathe(adi->probe, error))
            return OUTCOME_BROKEN;
        const uint32_t from = increment ? address + 4 * (uint32_t)done : address;
        const size_t burst = adi_burst(from, increment, count - done);
        const enum outcome outcome = read_burst(adi, port, from, increment, words + done, burst, error);
        if (outcome != OUTCOME_OK)
            return outcome;
        done += burst;
    }
    return OUTCOME_OK;
}

enum outcome adi_write(struct adi *adi, struct memory_port port, uint32_t address, uint32_t value,
                       unsigned width, struct error *error)
{
    struct queue queue = {0};
    uint32_t ignored;
    queue_address(adi, &queue, port, width / 2, address);
    queue_write(&queue, ADI_AP | AP_DRW, value << 8 * (address & 3));
    /* A write is posted: only the next transfer tells whether it failed. */
    queue_read(&queue, DP_RDBUFF, &ignored, 1);
    return run(adi, &queue, error);
}
