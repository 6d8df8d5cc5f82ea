#include "probe/adi/adi.h"

#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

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

/* Transfers that are gathered, and then run in one exchange with the probe. */
struct adi_queue {
    struct adi_transfer transfers[ADI_QUEUE_LIMIT];
    size_t count;
    bool is_at_random; /* see adi_wire.run_at_random() */
};

static void adi_queue_write(struct adi_queue *queue, unsigned request, uint32_t value)
{
    queue->transfers[queue->count++] = (struct adi_transfer){.request = (uint8_t)request, .value = value};
}

static void adi_queue_read(struct adi_queue *queue, unsigned request, uint32_t *into, size_t count)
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

/* Writes SELECT, unless it holds that value already. */
static void adi_queue_select(struct adi *adi, struct adi_queue *queue, uint32_t select)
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

/* Clears the sticky errors. `lost_write` says that the fault was WDATAERR: the wire damaged a write. */
static enum adi_ack recover(struct adi *adi, enum adi_ack ack, bool *lost_write, struct error *error)
{
    uint32_t status = 0;
    const struct adi_transfer steps[] = {{.request = DP_CTRL_STAT | ADI_READ, .into = &status, .count = 1},
                                         {.request = DP_ABORT, .value = adi_abort_after(ack)}};
    /* CTRL/STAT is read only once connected, when bank 0 is sure to be selected. */
    const bool asks = ack == ADI_FAULT && adi->is_connected;
    const enum adi_ack cleared = adi->wire->run(adi->probe, steps + !asks, 1 + asks, error);
    *lost_write = status & WDATAERR && !(status & STICKYERR);
    return cleared == ADI_OK || cleared == ADI_WAIT || cleared == ADI_FAULT ? ack : cleared;
}

/* A write that the port has dropped stops all that follows it, so the whole queue can be run again. */
static enum adapter_status adi_run(struct adi *adi, const struct adi_queue *queue, struct error *error)
{
    for (int tries = 0; tries < 2; tries++) {
        bool lost_write = false;
        enum adi_ack ack = (queue->is_at_random ? adi->wire->run_at_random : adi->wire->run)(
            adi->probe, queue->transfers, queue->count, error);
        if (ack != ADI_OK)
            adi->select.known = adi->csw.known = adi->tar.known = false;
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

enum adapter_status adi_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                             uint32_t *words, size_t count, struct error *error)
{
    struct adi *adi = adapter->adi;
    if (!has_port(adi, port.ap))
        return adi_explain(ADI_FAULT, error);
    /* A lone word is often polled, and then TAR can stay as it is. */
    const bool increment = !port.fixed_address && count > 1;
    for (size_t done = 0; done < count;) {
        if (done && !adi->wire->collect_trace(adi->probe, error))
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

enum adapter_status adi_sample(struct adapter *adapter, struct memory_port port, const uint32_t *addresses,
                               uint32_t *words, size_t count, struct error *error)
{
    enum {
        MOST_FOR_A_READ = 4 /* SELECT, CSW, TAR and DRW */
    };
    struct adi *adi = adapter->adi;
    enum adapter_status outcome = has_port(adi, port.ap) ? ADAPTER_OK : adi_explain(ADI_FAULT, error);
    for (size_t done = 0; done < count && outcome == ADAPTER_OK;) {
        struct adi_queue queue = {.is_at_random = adi->wire->run_at_random != NULL};
        while (done < count && queue.count + MOST_FOR_A_READ <= ADI_QUEUE_LIMIT) {
            size_t repeats = 1;
            while (done + repeats < count && addresses[done + repeats] == addresses[done])
                repeats++;
            queue_address(adi, &queue, port, CSW_WORD, addresses[done]);
            adi_queue_read(&queue, ADI_AP | AP_DRW, words + done, repeats);
            done += repeats;
        }
        if (!queue.is_at_random)
            dither_wait(&adapter->dither);
        outcome = adi_run(adi, &queue, error);
    }
    return outcome;
}

enum adapter_status adi_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                              uint32_t value, unsigned width, struct error *error)
{
    struct adi *adi = adapter->adi;
    struct adi_queue queue = {.is_at_random = port.at_random && adi->wire->run_at_random};
    uint32_t ignored;
    if (!has_port(adi, port.ap))
        return adi_explain(ADI_FAULT, error);
    queue_address(adi, &queue, port, width / 2, address);
    adi_queue_write(&queue, ADI_AP | AP_DRW, value << 8 * (address & 3));
    /* A write is posted: only the next transfer tells whether it failed. */
    adi_queue_read(&queue, DP_RDBUFF, &ignored, 1);
    if (port.at_random && !queue.is_at_random)
        dither_wait(&adapter->dither);
    return adi_run(adi, &queue, error);
}

/* Waking a debug port, choosing among those on one wire, powering it up, and finding its access ports. */

enum {
    POWER_UP_POLLS = 250,
    MULTIDROP_VERSION = 2,
    ADIV6_VERSION = 3,
    DPIDR_DESIGNER = 0xffe,
    DPIDR_MINIMAL = 1 << 16,

    /* A bank of the debug port, with the register's address above it. */
    DP_TARGETID = DP_CTRL_STAT << 4 | 2,
    DP_DPIDR1 = DP_DPIDR << 4 | 1,
    DP_BASEPTR0 = DP_DPIDR << 4 | 2,
    DP_SELECT1_BANK = 5,

    FORMAT_64_BITS = 1,
    ARCHITECTURE_MEMORY_PORT = 0x0a17,
    COMPONENT_LIMIT = 64,
};

#define POWER_REQUESTS UINT32_C(0x50000000)
#define POWER_ACKS UINT32_C(0xa0000000)
#define COMPONENT_MASK UINT32_C(0xfffff000)

/* Each core has a debug port of its own. A third, whose power-up resets the chip, must never be selected. */
#define RP2040_CORE_DPIDR UINT32_C(0x0bc12477)
#define RP2040_RESCUE_DPIDR UINT32_C(0x10212927)
#define RP2040_CORES 2

#define LINE_RESET 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff
#define SELECTION_ALERT                                                                                      \
    0x92, 0xf3, 0x09, 0x62, 0x95, 0x2d, 0x85, 0x86, 0xe9, 0xaf, 0xdd, 0xe3, 0xa2, 0x0e, 0xbc, 0x19

static const uint8_t jtag_to_swd[] = {LINE_RESET, 0x9e, 0xe7, LINE_RESET, 0x00};
static const uint8_t jtag_to_dormant[] = {0xff, 0xba, 0xbb, 0xbb, 0xb3};
static const uint8_t dormant_to_swd[] = {0xff, SELECTION_ALERT, 0xa0, 0xf1, 0xff, LINE_RESET, 0x00};
static const uint8_t line_reset[] = {LINE_RESET, 0x00};

static unsigned version_of(uint32_t dpidr)
{
    return dpidr >> 12 & 0xf;
}

bool adi_is_v6(uint32_t dpidr)
{
    return version_of(dpidr) >= ADIV6_VERSION;
}

static enum adapter_status read_dp(struct adi *adi, unsigned address, uint32_t *value, struct error *error)
{
    struct adi_queue queue = {0};
    adi_queue_read(&queue, address, value, 1);
    return adi_run(adi, &queue, error);
}

/* Bank 0 is selected again, since others who share the target count on finding CTRL/STAT. */
static enum adapter_status read_banked(struct adi *adi, unsigned place, uint32_t *value, struct error *error)
{
    struct adi_queue queue = {0};
    adi_queue_select(adi, &queue, place & 0xf);
    adi_queue_read(&queue, place >> 4, value, 1);
    adi_queue_select(adi, &queue, 0);
    return adi_run(adi, &queue, error);
}

static enum adapter_status wake(struct adi *adi, const uint8_t *sequence, size_t size, uint32_t *dpidr,
                                struct error *error)
{
    if (!adi->wire->sequence(adi->probe, sequence, size, error))
        return ADAPTER_BROKEN;
    const enum adapter_status outcome = read_dp(adi, DP_DPIDR, dpidr, error);
    /* Bit 0 of every DPIDR is set, and a real debug port never refuses to give it. */
    if (outcome == ADAPTER_FAULT || (outcome == ADAPTER_OK && !(*dpidr & 1)))
        return adi_explain(ADI_SILENT, error);
    return outcome;
}

/* TARGETSEL is never acknowledged, so it goes out as plain bits: request, 5 ones, data and parity. */
static enum adapter_status select_target(struct adi *adi, uint32_t target, uint32_t *dpidr,
                                         struct error *error)
{
    uint8_t sequence[] = {LINE_RESET, 0x00, 0, 0, 0, 0, 0, 0, 0, 0};
    store_le64(sequence + sizeof line_reset,
               0x1f99 | (uint64_t)target << 13 | (uint64_t)__builtin_parity(target) << 45);
    return wake(adi, sequence, sizeof sequence, dpidr, error);
}

/* Unselected, the ports on one wire all answer at once, and an RP2040's agree in these bits. */
static bool may_share_wire(uint32_t dpidr)
{
    return version_of(dpidr) == MULTIDROP_VERSION && dpidr & DPIDR_MINIMAL;
}

static enum adapter_status find_port(struct adi *adi, struct core_path *path, uint32_t *dpidr,
                                     struct error *error)
{
    enum adapter_status outcome = wake(adi, jtag_to_swd, sizeof jtag_to_swd, dpidr, error);
    if (outcome == ADAPTER_NO_TARGET) {
        /* A newer port leaves JTAG only by way of the dormant state. */
        if (!adi->wire->sequence(adi->probe, jtag_to_dormant, sizeof jtag_to_dormant, error))
            return ADAPTER_BROKEN;
        outcome = wake(adi, dormant_to_swd, sizeof dormant_to_swd, dpidr, error);
    }
    if (outcome == ADAPTER_BROKEN || (outcome == ADAPTER_OK && !may_share_wire(*dpidr)))
        return outcome;

    const bool answered = outcome == ADAPTER_OK;
    const uint8_t core = path->wanted < RP2040_CORES ? path->wanted : 0;
    outcome = select_target(adi, TARGET_ID_RP2040 | (uint32_t)core << 28, dpidr, error);
    if (outcome == ADAPTER_NO_TARGET && answered)
        return wake(adi, line_reset, sizeof line_reset, dpidr, error);
    path->is_fixed = outcome == ADAPTER_OK;
    path->number = core;
    return outcome;
}

/* An earlier program may have left a transfer hanging, which the first try aborts. */
static enum adapter_status run_first(struct adi *adi, const struct adi_queue *queue, struct error *error)
{
    const enum adapter_status outcome = adi_run(adi, queue, error);
    return outcome == ADAPTER_FAULT ? adi_run(adi, queue, error) : outcome;
}

/* Whether a DPIDR is what an RP2040's ports give when all answer at once: no DPIDR of Arm's. */
static bool is_rp2040_mix(uint32_t dpidr)
{
    const uint32_t changed = dpidr ^ RP2040_CORE_DPIDR, disputed = RP2040_CORE_DPIDR ^ RP2040_RESCUE_DPIDR;
    return id_is_same_part(changed & ~disputed, 0) && changed & DPIDR_DESIGNER;
}

/*
 * Nothing acknowledges TARGETSEL, so an answer after it proves little. An RP2040 that missed it answers with
 * its rescue port, or a mix of all three, and another maker's port may have ignored it.
 */
static enum adapter_status check_selection(struct adi *adi, struct core_path *path, uint32_t dpidr,
                                           struct error *error)
{
    bool is_rp2040 = id_is_same_part(dpidr, RP2040_RESCUE_DPIDR);
    if (!is_rp2040 && may_share_wire(dpidr)) {
        struct adi_queue queue = {0};
        adi_queue_write(&queue, DP_ABORT, ADI_ABORT_STICKY_ERRORS);
        /* If a write is refused, let it be one of zeros: a raw wire clocks its data out all the same. */
        adi_queue_select(adi, &queue, 0);
        adi_queue_select(adi, &queue, DP_TARGETID & 0xf);
        adi_queue_read(&queue, DP_TARGETID >> 4, &path->target_id, 1);
        adi_queue_select(adi, &queue, 0);
        const enum adapter_status outcome = run_first(adi, &queue, error);
        if (outcome != ADAPTER_OK)
            return outcome;
        is_rp2040 = id_is_same_part(path->target_id, TARGET_ID_RP2040) || is_rp2040_mix(dpidr);
    }
    path->is_fixed = path->is_fixed && is_rp2040 && id_is_same_part(dpidr, RP2040_CORE_DPIDR);
    if (path->is_fixed || !is_rp2040)
        return ADAPTER_OK;
    error_set(error,
              "the RP2040 answers, but its core cannot be selected, and going on would reset it. Check "
              "the SWDIO, SWCLK and ground wires, or try another probe.");
    return ADAPTER_NO_TARGET;
}

static enum adapter_status power_up(struct adi *adi, struct error *error)
{
    struct adi_queue queue = {0};
    adi_queue_write(&queue, DP_ABORT, ADI_ABORT_STICKY_ERRORS);
    adi_queue_select(adi, &queue, 0);
    adi_queue_write(&queue, DP_CTRL_STAT, POWER_REQUESTS);
    enum adapter_status outcome = run_first(adi, &queue, error);
    for (int poll = 0; outcome == ADAPTER_OK && poll < POWER_UP_POLLS; poll++) {
        uint32_t status = 0;
        outcome = read_dp(adi, DP_CTRL_STAT, &status, error);
        if (outcome == ADAPTER_OK && (status & POWER_ACKS) == POWER_ACKS)
            return ADAPTER_OK;
        host_sleep_ns(NS_PER_MS);
    }
    return outcome == ADAPTER_OK || outcome == ADAPTER_FAULT ? adi_explain_no_power(error) : outcome;
}

/* The first failure that is worse than a fault sticks. A fault reads as 0, which ends a table. */
struct walk {
    struct adi *adi;
    enum adapter_status outcome;
    struct error *error;
};

static uint32_t read_component(struct walk *walk, uint32_t address)
{
    struct adi_queue queue = {0};
    uint32_t value = 0;
    if (walk->outcome != ADAPTER_OK)
        return 0;
    adi_queue_select(walk->adi, &queue, address & ~0xfU);
    adi_queue_read(&queue, ADI_AP | (address & 0xcU), &value, 1);
    const enum adapter_status outcome = adi_run(walk->adi, &queue, walk->error);
    walk->outcome = outcome == ADAPTER_FAULT ? ADAPTER_OK : outcome;
    return outcome == ADAPTER_OK ? value : 0;
}

static unsigned class_of(struct walk *walk, uint32_t base)
{
    return read_component(walk, base + COMPONENT_CIDR1) >> 4 & 0xf;
}

static unsigned architecture_of(struct walk *walk, uint32_t base)
{
    const unsigned kind = class_of(walk, base);
    if (kind == CLASS_CORESIGHT)
        return read_component(walk, base + COMPONENT_DEVARCH) & 0xffff;
    return kind == CLASS_ROM_TABLE ? ARCHITECTURE_ROM_TABLE : 0;
}

/*
 * Lists a ROM table's components below 4 GiB. No power domain is asked to wake, since that would change the
 * target: a component that is off faults, and is passed over.
 */
static size_t list_entries(struct walk *walk, uint32_t table, uint32_t *components, size_t room)
{
    const bool wide = (read_component(walk, table + COMPONENT_DEVID) & 0xf) == FORMAT_64_BITS &&
                      class_of(walk, table) == CLASS_CORESIGHT;
    size_t count = 0;
    for (uint32_t i = 0; i < ROM_ENTRIES && count < room; i++) {
        const uint32_t place = table + (wide ? 8 : 4) * i, entry = read_component(walk, place);
        const uint64_t high = wide ? read_component(walk, place + 4) : 0;
        const uint64_t address = table + (high << 32 | (entry & COMPONENT_MASK));
        if (!entry)
            break;
        if (entry & 1 && (!wide || address <= UINT32_MAX))
            components[count++] = (uint32_t)address;
    }
    return count;
}

static bool is_among(const uint32_t *addresses, size_t count, uint32_t address)
{
    while (count && addresses[count - 1] != address)
        count--;
    return count;
}

/* Under ADIv6 access ports have addresses. They are numbered in the order in which ROM tables list them. */
static enum adapter_status list_ports(struct adi *adi, uint32_t top, struct error *error)
{
    struct walk walk = {adi, ADAPTER_OK, error};
    uint32_t components[COMPONENT_LIMIT] = {top};
    for (size_t next = 0, count = 1; next < count && adi->port_count < ADI_PORT_LIMIT; next++) {
        const uint32_t base = components[next];
        const unsigned architecture = is_among(components, next, base) ? 0 : architecture_of(&walk, base);
        if (architecture == ARCHITECTURE_MEMORY_PORT)
            adi->ports[adi->port_count++] = base;
        if (architecture == ARCHITECTURE_ROM_TABLE)
            count += list_entries(&walk, base, components + count, COMPONENT_LIMIT - count);
    }
    return walk.outcome;
}

static enum adapter_status find_addressed_ports(struct adi *adi, struct error *error)
{
    uint32_t sizes = 0, top = 0;
    enum adapter_status outcome = read_banked(adi, DP_DPIDR1, &sizes, error);
    if (outcome == ADAPTER_OK && (sizes & 0x7f) > 32) {
        struct adi_queue queue = {0};
        adi_queue_select(adi, &queue, DP_SELECT1_BANK);
        adi_queue_write(&queue, DP_CTRL_STAT, 0);
        outcome = adi_run(adi, &queue, error);
    }
    if (outcome == ADAPTER_OK)
        outcome = read_banked(adi, DP_BASEPTR0, &top, error);
    return outcome == ADAPTER_OK && top & 1 ? list_ports(adi, top & COMPONENT_MASK, error) : outcome;
}

/* The RP2350's ROM table leaves out a core that runs RISC-V, which must not renumber the other core. */
static void place_rp2350_ports(struct adi *adi)
{
    adi->ports[0] = 0x2000;
    adi->ports[1] = 0x4000;
    adi->ports[RP2350_RISC_V_PORT] = 0xa000;
    adi->port_count = RP2350_RISC_V_PORT + 1;
}

enum adapter_status adi_connect(struct adi *adi, struct core_path *path, uint32_t *dpidr, struct error *error)
{
    *adi = (struct adi){.wire = adi->wire, .probe = adi->probe};
    *path = (struct core_path){.has_option = path->has_option, .wanted = path->wanted};
    enum adapter_status outcome = find_port(adi, path, dpidr, error);
    if (outcome == ADAPTER_OK)
        outcome = check_selection(adi, path, *dpidr, error);
    if (outcome == ADAPTER_OK)
        outcome = power_up(adi, error);
    if (outcome == ADAPTER_OK && version_of(*dpidr) >= MULTIDROP_VERSION && !path->target_id)
        outcome = read_banked(adi, DP_TARGETID, &path->target_id, error);
    adi->is_v6 = outcome == ADAPTER_OK && adi_is_v6(*dpidr);
    if (adi->is_v6 && id_is_same_part(path->target_id, TARGET_ID_RP2350))
        place_rp2350_ports(adi);
    else if (adi->is_v6)
        outcome = find_addressed_ports(adi, error);
    adi->is_connected = outcome == ADAPTER_OK;
    return outcome;
}
