#include "probe/drivers/stlink/stlink_command.h"

#include "probe/base/bytes.h"
#include "probe/base/host.h"

enum {
    STATUS_NO_POWER_UP = 0x0b,
    STATUS_AP_FAULT = 0x11,
    STATUS_DAMAGED_WRITE = 0x18,
    WAIT_RETRIES = 8,
};

bool stlink_ask(struct stlink *stlink, struct command command, size_t size, struct error *error)
{
    struct channel *channel = stlink->channel;
    size_t got = 0;
    if (!channel_send(channel, command.bytes, sizeof command.bytes, error) ||
        (size && !channel_receive(channel, IN_ENDPOINT_REPLY, stlink->reply, channel_room_for(channel, size),
                                  &got, error)))
        return false;
    return got == size || channel_reject(channel, error, "%zu bytes in place of %zu, to command %02x %02x",
                                         got, size, command.bytes[0], command.bytes[1]);
}

static enum adi_ack ack_of_reply(struct stlink *stlink, struct error *error)
{
    const uint8_t status = stlink->status = stlink->reply[0];
    switch (status) {
    case STATUS_OK:
        return ADI_OK;
    case 0x10: /* from the access port */
    case 0x14: /* from the debug port */
        return ADI_WAIT;
    case 0x01: /* unspecified */
    case 0x0c: /* write */
    case 0x0d: /* verify */
    case STATUS_AP_FAULT:
    case 0x15:                 /* from the debug port */
    case STATUS_DAMAGED_WRITE: /* also seen for an address that is merely refused */
    case 0x19:                 /* a sticky error */
    case 0x1a:                 /* a sticky overrun */
    case STATUS_BAD_AP:
    case 0x81:
        return ADI_FAULT;
    case 0x13: /* parity, at either port */
    case 0x17:
        return ADI_GARBLED;
    case 0x06: /* the probe's own: an internal error, a bad command, or another mode */
    case 0x08:
    case 0x0e:
        break;
    default:
        /* The other low codes tell of a missing target, or of no valid acknowledgement. */
        if (status > 0x01 && status < STATUS_NO_SWO)
            return ADI_SILENT;
    }
    channel_reject(stlink->channel, error, "status %02x", status);
    return ADI_BROKEN;
}

static bool attempt(struct stlink *stlink, const struct access *access, struct error *error)
{
    if (access->reply_size)
        return stlink_ask(stlink, access->command, access->reply_size, error);
    if (!stlink_ask(stlink, access->command, access->words ? access->size : 0, error) ||
        (access->data && !channel_send(stlink->channel, access->data, access->size, error)))
        return false;
    for (size_t i = 0; access->words && i < access->size / 4; i++)
        access->words[i] = load_le32(stlink->reply + 4 * i);
    return stlink_ask(stlink, DEBUG(LAST_STATUS), 12, error);
}

static bool wait_beside_trace(struct stlink *stlink, unsigned ms, struct error *error)
{
    for (; ms; ms--) {
        host_sleep_ns(NS_PER_MS);
        if (!stlink_collect_trace(stlink, error))
            return false;
    }
    return true;
}

enum adapter_status stlink_recover(struct stlink *stlink, enum adi_ack ack, struct error *error)
{
    struct command command = DEBUG(WRITE_REGISTER, 0, 0, DP_ABORT, 0, adi_abort_after(ack));
    store_le16(command.bytes + 2, DEBUG_PORT);
    return stlink_ask(stlink, command, 2, error) ? adi_explain(ack, error) : ADAPTER_BROKEN;
}

static enum adapter_status perform_once(struct stlink *stlink, struct access access, struct error *error)
{
    enum adi_ack ack = ADI_WAIT;
    bool waited = false;
    for (unsigned round = 0; ack == ADI_WAIT && round <= WAIT_RETRIES; round++) {
        if (!(round ? wait_beside_trace(stlink, 1U << (round - 1), error) : stlink_keep_up(stlink, error)) ||
            !attempt(stlink, &access, error))
            return ADAPTER_BROKEN;
        ack = ack_of_reply(stlink, error);
        /* Some firmware calls it a fault when the transfer that had it wait is still under way. */
        const bool excused = waited && stlink->status == STATUS_AP_FAULT;
        waited = ack == ADI_WAIT;
        ack = excused && round < WAIT_RETRIES ? ADI_WAIT : ack;
    }
    if (stlink->entered && (ack == ADI_WAIT || ack == ADI_FAULT))
        return stlink_recover(stlink, ack, error);
    if (ack == ADI_SILENT && stlink->status == STATUS_NO_POWER_UP)
        return adi_explain_no_power(error);
    return adi_explain(ack, error);
}

/* The debug port has dropped a write that the wire damaged. It tells so one transfer late, so only a whole
 * memory access is safe to repeat: by registers, the write that was lost may be that of the address. */
enum adapter_status stlink_perform(struct stlink *stlink, struct access access, struct error *error)
{
    const enum adapter_status outcome = perform_once(stlink, access, error);
    return outcome == ADAPTER_FAULT && stlink->status == STATUS_DAMAGED_WRITE && !access.reply_size
               ? perform_once(stlink, access, error)
               : outcome;
}

enum adapter_status stlink_order(struct stlink *stlink, struct command command, size_t reply_size,
                                 struct error *error)
{
    return stlink_perform(stlink, (struct access){.command = command, .reply_size = reply_size}, error);
}

enum adapter_status stlink_needs_newer_firmware(const struct stlink *stlink, const char *job,
                                                struct error *error)
{
    error_set(error, "the %s's firmware, %s, is too old to %s. Update it " STLINK_UPDATERS ".",
              stlink->channel->name, stlink->adapter.firmware, job);
    return ADAPTER_FAULT;
}
