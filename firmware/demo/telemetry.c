/* The serial link: commands come in, and a frame of measurements is kept ready for the host. */
#include "firmware/demo/telemetry.h"

#include <stdbool.h>
#include <stddef.h>

#include "firmware/demo/board.h"
#include "firmware/demo/crc.h"
#include "firmware/demo/kernel.h"
#include "firmware/demo/motor.h"
#include "firmware/itmtop.h"

enum {
    FRAME_PERIOD = 10, /* ticks */
    WAVEFORM_LENGTH = 64,
    CRC_SEED = 0xFFFF,
    SET_SPEED = 'S',
    RPM_PER_UNIT = 16,
};

struct command {
    uint8_t code;
    uint8_t value;
    uint16_t crc;
};

struct frame {
    uint32_t sequence;
    int16_t speed;
    uint16_t rms_current[PHASES];
    int16_t waveform[WAVEFORM_LENGTH];
    uint16_t crc;
};

static struct frame frame;
static volatile bool sending; /* the frame is on its way until the host next speaks */

void USART1_IRQHandler(void)
{
    union {
        uint32_t word;
        struct command command;
    } received = {NOISE};
    const struct command *command = &received.command;

    if (sending) {
        itmtop_span_end("uart");
        sending = false;
    }
    if (crc16(CRC_SEED, command, offsetof(struct command, crc)) != command->crc)
        return;
    if (command->code == SET_SPEED)
        motor.speed_target = command->value * RPM_PER_UNIT;
}

static void copy_waveform(const struct history *history)
{
    uint32_t first = history->count - WAVEFORM_LENGTH;

    for (uint32_t i = 0; i < WAVEFORM_LENGTH; i++)
        frame.waveform[i] = history->samples[(first + i) % HISTORY_LENGTH];
}

void telemetry_task(void)
{
    for (;;) {
        frame.sequence++;
        frame.speed = (int16_t)motor.speed;
        for (int phase = 0; phase < PHASES; phase++)
            frame.rms_current[phase] = (uint16_t)history_rms(&motor.phase_current[phase]);
        copy_waveform(&motor.torque_current);
        frame.crc = crc16(CRC_SEED, &frame, offsetof(struct frame, crc));
        itmtop_span_begin("uart");
        itmtop_span_ratio("uart", "payload", sizeof frame.waveform, "bytes", sizeof frame);
        sending = true;
        task_wait_period(FRAME_PERIOD);
    }
}

uint32_t telemetry_frames(void)
{
    return frame.sequence;
}
