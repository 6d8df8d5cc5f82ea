/*
 * Transfers under pyOCD's lock. pyOCD remembers what it last wrote to SELECT and to each CSW, so both are put
 * back before the lock is let go.
 */
#include "probe/base/host.h"
#include "probe/drivers/pyocd/remote.h"

#include <inttypes.h>

#define MARKER UINT32_C(0x17707070) /* for TAR, which pyOCD writes before each access */
#define IDR_CLASS 0x1e000
#define IDR_MEMORY_PORT 0x10000

enum {
    BANK_OF_IDR = 0xf0,
    LOCK_TRIES = 50,
};

/* One hold of the lock. Its first failure sticks. */
struct hold {
    struct remote *remote;
    enum adi_ack ack;
    struct error *error;
    uint32_t select; /* as it is now */
    bool has_csw, csw_is_changed;
    uint32_t csw, csw_select; /* the CSW that was found, and where */
};

static void write_register(struct hold *hold, unsigned request, uint32_t value)
{
    if (hold->ack == ADI_OK)
        hold->ack = remote_call(hold->remote, hold->error, request & ADI_AP ? "write_ap" : "write_dp",
                                "[%u,%" PRIu32 "]", request & 0xcU, value);
}

static void read_words(struct hold *hold, unsigned request, uint32_t *words, size_t count)
{
    struct remote *remote = hold->remote;
    if (hold->ack != ADI_OK)
        return;
    hold->ack = count > 1
                    ? remote_call(remote, hold->error, "read_ap_multiple", "[%u,%zu]", request & 0xcU, count)
                    : remote_call(remote, hold->error, request & ADI_AP ? "read_ap" : "read_dp", "[%u]",
                                  request & 0xcU);
    hold->ack = remote_words(remote, hold->ack, words, count, hold->error);
}

static uint32_t read_ap(struct hold *hold, unsigned offset)
{
    uint32_t value = 0;
    read_words(hold, ADI_AP | offset, &value, 1);
    return value;
}

static void select_bank(struct hold *hold, uint32_t select)
{
    if (select != hold->select)
        write_register(hold, DP_SELECT, select);
    hold->select = select;
}

static uint8_t find_memory_ports(struct hold *hold)
{
    uint8_t ports = 0;
    for (uint32_t ap = 0; ap < ADI_PORT_LIMIT; ap++) {
        select_bank(hold, ap << 24 | BANK_OF_IDR);
        ports |= (uint8_t)(((read_ap(hold, AP_IDR) & IDR_CLASS) == IDR_MEMORY_PORT) << ap);
    }
    return hold->ack == ADI_OK ? ports : 0;
}

/* SELECT cannot be read. But a mark that is left in the selected port's TAR can be looked for. */
static void find_selected_port(struct hold *hold)
{
    struct remote *remote = hold->remote;
    const uint32_t address = read_ap(hold, AP_TAR);
    write_register(hold, ADI_AP | AP_TAR, MARKER);
    hold->select = UINT32_MAX;
    if (!remote->memory_ports)
        remote->memory_ports = find_memory_ports(hold);
    for (uint32_t i = 0; i < ADI_PORT_LIMIT; i++) {
        const uint32_t ap = (remote->selected + i) % ADI_PORT_LIMIT;
        if (!(remote->memory_ports >> ap & 1))
            continue;
        select_bank(hold, ap << 24);
        if (read_ap(hold, AP_TAR) == MARKER) {
            remote->selected = (uint8_t)ap;
            write_register(hold, ADI_AP | AP_TAR, address);
            return;
        }
    }
}

/* False if pyOCD has selected anything but the first bank of a memory port, as it does only in passing. */
static bool learn_state(struct hold *hold)
{
    struct remote *remote = hold->remote;
    hold->csw = read_ap(hold, AP_CSW);
    if (!(hold->csw & CSW_DEVICE_ENABLED))
        return false;
    if (__builtin_popcount(remote->memory_ports) != 1)
        find_selected_port(hold);
    select_bank(hold, (uint32_t)remote->selected << 24);
    hold->csw_select = hold->select;
    hold->has_csw = true;
    return true;
}

static void do_transfer(struct hold *hold, const struct adi_transfer *transfer)
{
    if (transfer->request == DP_SELECT) {
        select_bank(hold, transfer->value);
    } else if (transfer->request & ADI_READ) {
        read_words(hold, transfer->request, transfer->into, transfer->count);
    } else {
        /* A queue is for one port. */
        if (transfer->request == (ADI_AP | AP_CSW) && hold->csw_select != hold->select) {
            hold->csw = read_ap(hold, AP_CSW);
            hold->csw_select = hold->select;
        }
        hold->csw_is_changed |= transfer->request == (ADI_AP | AP_CSW) && hold->ack == ADI_OK;
        write_register(hold, transfer->request, transfer->value);
    }
}

/* A sticky error would fail pyOCD's next access. */
static void put_back(struct hold *failed)
{
    struct error ignored;
    struct hold hold = *failed;
    hold.ack = ADI_OK;
    hold.error = &ignored;
    if (failed->ack != ADI_OK) {
        write_register(&hold, DP_ABORT, adi_abort_after(failed->ack));
        hold.select = UINT32_MAX;
    }
    if (hold.csw_is_changed) {
        select_bank(&hold, hold.csw_select);
        write_register(&hold, ADI_AP | AP_CSW, hold.csw);
    }
    if (hold.has_csw)
        select_bank(&hold, (uint32_t)hold.remote->selected << 24);
    remote_call(hold.remote, &ignored, "unlock", "[]");
}

enum adi_ack remote_run(void *probe, const struct adi_transfer *transfers, size_t count, struct error *error)
{
    struct remote *remote = probe;
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        struct hold hold = {remote, remote_call(remote, error, "lock", "[]"), error,
                            .select = (uint32_t)remote->selected << 24};
        if (hold.ack != ADI_OK)
            return hold.ack;
        const bool is_ready = learn_state(&hold);
        for (size_t i = 0; i < count && is_ready; i++)
            do_transfer(&hold, &transfers[i]);
        put_back(&hold);
        if (is_ready || hold.ack != ADI_OK)
            return hold.ack;
        host_sleep_ns(2 * NS_PER_MS);
    }
    return ADI_SILENT;
}
