/*
 * What a J-Link says. libjaylink parses its replies, so that library is replaced by stand-ins that give any
 * value that it lets through. The bits of SWD are ours to parse.
 *
 * Input: a line with the plan of workout.h, then for each call a sign of STATUSES and the words that it
 * returns. A call for SWD goes on with a sign of ACKS for each packet. The last bytes repeat for ever.
 */
#include "probe/drivers/jlink/jlink.h"
#include "probe/base/host.h"
#include "tests/fuzz/workout.h"

#include <stdlib.h>
#include <string.h>

#define STATUSES "kkkkkkkkkkkkkkkktedp" /* good, a time-out, an error of USB, of the device, of protocol */
#define ACKS "kkkvvwfsp" /* OK and 0, OK and the next word, WAIT, FAULT, silence, wrong parity */

enum {
    EXCHANGE_NS = NS_PER_MS / 2,
    REPEATED_BYTES = 8,
    /* From the first bit of a packet that the probe does not drive. */
    READ_FLAG_BEFORE = 6,
    DATA_AT = 3,
    REST_OF_PACKET = 38,
};

typedef struct jaylink_device_handle handle;

static struct input script, ending;

__typeof__(jlink_claim) STAND_IN(jlink_claim);
__typeof__(jaylink_get_firmware_version) STAND_IN(jaylink_get_firmware_version);
__typeof__(jaylink_get_caps) STAND_IN(jaylink_get_caps);
__typeof__(jaylink_get_extended_caps) STAND_IN(jaylink_get_extended_caps);
__typeof__(jaylink_get_free_memory) STAND_IN(jaylink_get_free_memory);
__typeof__(jaylink_get_available_interfaces) STAND_IN(jaylink_get_available_interfaces);
__typeof__(jaylink_get_hardware_status) STAND_IN(jaylink_get_hardware_status);
__typeof__(jaylink_register) STAND_IN(jaylink_register);
__typeof__(jaylink_unregister) STAND_IN(jaylink_unregister);
__typeof__(jaylink_select_interface) STAND_IN(jaylink_select_interface);
__typeof__(jaylink_get_speeds) STAND_IN(jaylink_get_speeds);
__typeof__(jaylink_set_speed) STAND_IN(jaylink_set_speed);
__typeof__(jaylink_swo_get_speeds) STAND_IN(jaylink_swo_get_speeds);
__typeof__(jaylink_swo_start) STAND_IN(jaylink_swo_start);
__typeof__(jaylink_swo_stop) STAND_IN(jaylink_swo_stop);
__typeof__(jaylink_swo_read) STAND_IN(jaylink_swo_read);
__typeof__(jaylink_swd_io) STAND_IN(jaylink_swd_io);

static struct input *answers(void)
{
    if (!script.size)
        script = ending;
    return &script;
}

static uint32_t take_word(void)
{
    uint32_t word = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        word |= (uint32_t)take_byte(answers()) << shift;
    return word;
}

static int answer(const handle *probe)
{
    REQUIRE(!probe); /* there is none to be opened */
    workout_pass_time(EXCHANGE_NS);
    switch (take_one_of(answers(), STATUSES)) {
    case 't':
        return JAYLINK_ERR_TIMEOUT;
    case 'e':
        return JAYLINK_ERR_IO;
    case 'd':
        return JAYLINK_ERR_DEV;
    case 'p':
        return JAYLINK_ERR_PROTO;
    default:
        return JAYLINK_OK;
    }
}

bool STAND_IN(jlink_claim)(struct jlink *jlink, struct libusb_device *source, struct error *error)
{
    (void)source;
    return jlink_check(jlink, answer(NULL), "opening", error);
}

int STAND_IN(jaylink_get_firmware_version)(handle *probe, char **text, size_t *size)
{
    const int status = answer(probe);
    const struct input line = take_until(&script, '\n');
    if (status == JAYLINK_OK && (*size = line.size))
        *text = input_text(line);
    return status;
}

int STAND_IN(jaylink_get_caps)(handle *probe, uint8_t *capabilities)
{
    const int status = answer(probe);
    for (size_t i = 0; i < JAYLINK_DEV_CAPS_SIZE; i++)
        capabilities[i] = take_byte(answers());
    return status;
}

int STAND_IN(jaylink_get_extended_caps)(handle *probe, uint8_t *capabilities)
{
    memset(capabilities, 0xff, JAYLINK_DEV_EXT_CAPS_SIZE);
    return STAND_IN(jaylink_get_caps)(probe, capabilities);
}

int STAND_IN(jaylink_get_free_memory)(handle *probe, uint32_t *word)
{
    const int status = answer(probe);
    *word = take_word();
    return status;
}

int STAND_IN(jaylink_get_available_interfaces)(handle *probe, uint32_t *interfaces)
{
    return STAND_IN(jaylink_get_free_memory)(probe, interfaces);
}

int STAND_IN(jaylink_get_hardware_status)(handle *probe, struct jaylink_hardware_status *hardware)
{
    const int status = answer(probe);
    hardware->target_voltage = (uint16_t)take_word();
    return status;
}

int STAND_IN(jaylink_register)(handle *probe, struct jaylink_connection *ours,
                               struct jaylink_connection *listed, size_t *count)
{
    const int status = answer(probe);
    ours->handle = take_byte(answers());
    *count = take_byte(answers()) % (JAYLINK_MAX_CONNECTIONS + 1U);
    for (size_t i = 0; i < *count; i++)
        listed[i].handle = take_byte(answers());
    return status;
}

int STAND_IN(jaylink_unregister)(handle *probe, const struct jaylink_connection *ours,
                                 struct jaylink_connection *listed, size_t *count)
{
    REQUIRE(ours->handle);
    memset(listed, 0, JAYLINK_MAX_CONNECTIONS * sizeof *listed);
    *count = JAYLINK_MAX_CONNECTIONS;
    return answer(probe);
}

int STAND_IN(jaylink_select_interface)(handle *probe, enum jaylink_target_interface wanted,
                                       enum jaylink_target_interface *former)
{
    REQUIRE(wanted == JAYLINK_TIF_SWD && !former);
    return answer(probe);
}

int STAND_IN(jaylink_get_speeds)(handle *probe, struct jaylink_speed *fastest)
{
    const int status = answer(probe);
    fastest->freq = take_word();
    fastest->div = (uint16_t)take_word();
    return fastest->div ? status : JAYLINK_ERR_PROTO;
}

int STAND_IN(jaylink_set_speed)(handle *probe, uint16_t khz)
{
    REQUIRE(khz && khz != JAYLINK_SPEED_ADAPTIVE_CLOCKING);
    return answer(probe);
}

int STAND_IN(jaylink_swo_get_speeds)(handle *probe, enum jaylink_swo_mode mode,
                                     struct jaylink_swo_speed *rates)
{
    const int status = answer(probe);
    REQUIRE(mode == JAYLINK_SWO_MODE_UART);
    rates->freq = take_word();
    rates->min_div = take_word();
    rates->max_div = take_word();
    rates->min_prescaler = rates->max_prescaler = take_word();
    return rates->min_div && rates->min_div <= rates->max_div ? status : JAYLINK_ERR_PROTO;
}

int STAND_IN(jaylink_swo_start)(handle *probe, enum jaylink_swo_mode mode, uint32_t baud, uint32_t size)
{
    REQUIRE(mode == JAYLINK_SWO_MODE_UART && baud && size);
    return answer(probe);
}

int STAND_IN(jaylink_swo_stop)(handle *probe)
{
    return answer(probe);
}

int STAND_IN(jaylink_swo_read)(handle *probe, uint8_t *bytes, uint32_t *size)
{
    const int status = answer(probe);
    const uint32_t offered = take_word();
    memset(bytes, 0x15, *size);
    *size = MIN_OF(*size, offered);
    return status;
}

static bool bit_at(const uint8_t *bits, size_t at)
{
    return bits[at / 8] >> at % 8 & 1;
}

/* As the target sends them: the ACK, the data and its parity. */
static uint64_t take_reply(bool is_read)
{
    const char sign = take_one_of(answers(), ACKS);
    const uint32_t word = sign == 'v' && is_read ? take_word() : 0;
    const uint64_t parity = (uint64_t)__builtin_parity(word) ^ (sign == 'p');
    const uint64_t ack = sign == 'w' ? 2 : sign == 'f' ? 4 : sign == 's' ? 7 : 1;
    return ack | (word | parity << 32) << DATA_AT;
}

int STAND_IN(jaylink_swd_io)(handle *probe, const uint8_t *driven, const uint8_t *out, uint8_t *in,
                             uint16_t bits)
{
    const int status = answer(probe);
    REQUIRE(bits && bits <= 8 * RAW_SWD_MOST_BYTES);
    memset(in, 0, (bits + 7U) / 8);
    for (size_t at = 0; at < bits; at++) {
        if (bit_at(driven, at))
            continue;
        REQUIRE(at >= 8 && at + REST_OF_PACKET <= bits);
        const uint64_t reply = take_reply(bit_at(out, at - READ_FLAG_BEFORE));
        for (size_t i = 0; i < REST_OF_PACKET; i++)
            in[(at + i) / 8] |= (uint8_t)((reply >> i & 1) << (at + i) % 8);
        at += REST_OF_PACKET - 1;
    }
    return status;
}

void fuzz_one(struct input input)
{
    const struct input plan = take_until(&input, '\n');
    const struct probe_match match = {.name = "J-Link", .route.reply.packet_size = plan.size & 2 ? 512 : 64};
    struct error error = {0};
    script = ending = input;
    take_bytes(&ending, input.size - MIN_OF(input.size, REPEATED_BYTES));
    workout_begin_operation();
    struct adapter *adapter = jlink_open(NULL, &match, &error);
    REQUIRE(adapter || error.message[0]);
    if (adapter)
        workout(adapter, plan);
}
