/* J-Link: what the probe can do, and the debug port over its raw SWD. */
#include "probe/drivers/jlink/jlink.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ASSUMED_SWD_HZ = 4000000,
    MOST_KHZ = JAYLINK_SPEED_ADAPTIVE_CLOCKING - 1,
};

#define SETTLE_NS (3 * NS_PER_MS)

static bool clock_bits(void *probe, const uint8_t *driven, const uint8_t *out, uint8_t *in, size_t bits,
                       struct error *error)
{
    struct jlink *jlink = probe;
    return JLINK_CALL(jlink, "SWD", error, jaylink_swd_io, driven, out, in, (uint16_t)bits);
}

static bool send_sequence(void *probe, const uint8_t *bytes, size_t size, struct error *error)
{
    return raw_swd_sequence(&jlink_of(probe)->swd, bytes, size, error);
}

static enum adi_ack run_transfers(void *probe, const struct adi_transfer *transfers, size_t count,
                                  struct error *error)
{
    return raw_swd_run(&jlink_of(probe)->swd, transfers, count, error);
}

static bool breathe(void *probe, struct error *error)
{
    return jlink_swo_collect(probe, error);
}

static const struct adi_wire jlink_wire = {
    .sequence = send_sequence, .run = run_transfers, .breathe = breathe};

static enum adapter_status measure_voltage(struct adapter *adapter, double *volts, struct error *error)
{
    struct jlink *jlink = jlink_of(adapter);
    struct jaylink_hardware_status status = {0};
    if (!JLINK_CALL(jlink, "voltage", error, jaylink_get_hardware_status, &status))
        return ADAPTER_BROKEN;
    *volts = status.target_voltage / 1000.0;
    adapter->sees_reset = !status.tres;
    return ADAPTER_OK;
}

/* A probe that keeps a list of its users may serve no others. */
static bool sign_in(struct jlink *jlink, struct error *error)
{
    struct jaylink_connection ours = {.hid = "0.0.0.0"}, listed[JAYLINK_MAX_CONNECTIONS] = {0};
    size_t count = 0;
    if (!jlink_can(jlink, JAYLINK_DEV_CAP_REGISTER) || jlink->connection.handle)
        return true;
    if (!JLINK_CALL(jlink, "registering", error, jaylink_register, &ours, listed, &count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (listed[i].handle == ours.handle)
            jlink->connection = ours;
    return jlink->connection.handle ||
           error_set(error, "the %s has too many users. Close the other programs, or plug it in again.",
                     jlink->channel.name);
}

static bool enter_swd(struct jlink *jlink, struct error *error)
{
    if (jlink->in_swd)
        return true;
    if (!sign_in(jlink, error) ||
        !JLINK_CALL(jlink, "selecting SWD", error, jaylink_select_interface, JAYLINK_TIF_SWD, NULL))
        return false;
    host_sleep_ns(SETTLE_NS);
    jlink->in_swd = jlink_swo_end(jlink, error);
    return jlink->in_swd;
}

static enum adapter_status connect_swd(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                       struct error *error)
{
    struct jlink *jlink = jlink_of(adapter);
    struct jaylink_speed fastest = {.freq = ASSUMED_SWD_HZ, .div = 1};
    if (!enter_swd(jlink, error) || (jlink_can(jlink, JAYLINK_DEV_CAP_GET_SPEEDS) &&
                                     !JLINK_CALL(jlink, "SWD clocks", error, jaylink_get_speeds, &fastest)))
        return ADAPTER_BROKEN;
    const uint32_t khz = MIN_OF(swd_hz, fastest.freq / fastest.div) / 1000;
    if (!khz) {
        error_set(error, "the %s cannot clock SWD at %lu Hz. Choose another SWD clock.", jlink->channel.name,
                  (unsigned long)swd_hz);
        return ADAPTER_NO_TARGET;
    }
    if (!JLINK_CALL(jlink, "SWD clock", error, jaylink_set_speed, (uint16_t)MIN_OF(khz, (uint32_t)MOST_KHZ)))
        return ADAPTER_BROKEN;
    return adi_connect(&jlink->adi, &adapter->path, dpidr, error);
}

static void close_jlink(struct adapter *adapter)
{
    struct jlink *jlink = jlink_of(adapter);
    struct jaylink_connection listed[JAYLINK_MAX_CONNECTIONS];
    size_t count;
    struct error ignored;
    jlink_swo_stop(adapter, &ignored);
    raw_swd_leave(&jlink->swd);
    if (jlink->connection.handle)
        JLINK_CALL(jlink, "unregistering", &ignored, jaylink_unregister, &jlink->connection, listed, &count);
    jlink_release(jlink);
    free(jlink);
}

static const struct memory_ops memory_ops = {
    .connect = connect_swd,
    ADI_MEMORY_OPS,
};

static const struct port_ops port_ops = {.voltage = measure_voltage, .read_ap = adi_read_ap};

static const struct capture_ops capture_ops = {
    .nearest_baud = jlink_swo_nearest_baud,
    .start = jlink_swo_start,
    .read = jlink_swo_read,
    .stop = jlink_swo_stop,
};

/* A firmware has no number, only a date: "J-Link V11 compiled Dec  4 2023 10:22:45". */
static bool learn_firmware(struct jlink *jlink, struct error *error)
{
    static const char marker[] = " compiled ";
    char *text = NULL;
    size_t size = 0;
    if (!JLINK_CALL(jlink, "version", error, jaylink_get_firmware_version, &text, &size))
        return false;
    if (!text)
        return true;
    const char *date = strstr(text, marker);
    if (date)
        snprintf(jlink->adapter.firmware, sizeof "Dec  4 2023", "%.11s", date + strlen(marker));
    else
        snprintf(jlink->adapter.firmware, sizeof jlink->adapter.firmware, "%.31s", text);
    free(text);
    return true;
}

static bool learn_abilities(struct jlink *jlink, struct error *error)
{
    uint32_t interfaces = 0;
    if (!JLINK_CALL(jlink, "capabilities", error, jaylink_get_caps, jlink->capabilities) ||
        (jlink_can(jlink, JAYLINK_DEV_CAP_GET_EXT_CAPS) &&
         !JLINK_CALL(jlink, "capabilities", error, jaylink_get_extended_caps, jlink->capabilities)) ||
        !jlink_learn_memory(jlink, error) ||
        (jlink_can(jlink, JAYLINK_DEV_CAP_SELECT_TIF) &&
         !JLINK_CALL(jlink, "interfaces", error, jaylink_get_available_interfaces, &interfaces)))
        return false;
    if (!(interfaces & 1U << JAYLINK_TIF_SWD))
        return error_set(
            error, "the %s cannot do SWD, which trace needs. Update its firmware, or use another probe.",
            jlink->channel.name);
    return jlink_swo_learn_abilities(jlink, error);
}

struct adapter *jlink_open(struct libusb_device *source, const struct probe_match *match, struct error *error)
{
    struct jlink *jlink = must_calloc(1, sizeof *jlink);
    jlink->adapter = (struct adapter){&memory_ops, &port_ops, &capture_ops, .close = close_jlink};
    memcpy(jlink->adapter.name, match->name, sizeof jlink->adapter.name);
    memcpy(jlink->adapter.serial, match->serial, sizeof jlink->adapter.serial);
    jlink->channel.name = jlink->adapter.name;
    jlink->channel.packet_size = match->route.reply.packet_size;
    jlink->swd = (struct raw_swd){.clock = clock_bits, .probe = jlink};
    jlink->adi = (struct adi){.wire = &jlink_wire, .probe = jlink};
    jlink->adapter.adi = &jlink->adi;
    if (jlink_claim(jlink, source, error) && learn_firmware(jlink, error) && learn_abilities(jlink, error))
        return &jlink->adapter;
    close_jlink(&jlink->adapter);
    return NULL;
}
