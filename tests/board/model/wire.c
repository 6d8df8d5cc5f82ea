#include "tests/board/model/model.h"

#include <math.h>

#define TOLERANCE 0.03
/* Perfect edges would let a UART get away with 5%, so a small mismatch is made this large. */
#define LEAST_MISMATCH 0.08
#define STOP_BIT 9

static void deliver(struct wire *wire, uint8_t byte)
{
    wire->receiver.receive(wire->receiver.context, byte);
}

/* The UART samples the middle of each bit. It passes a byte on even if its stop bit is wrong. */
static void sample_until(struct wire *wire, double time)
{
    while (wire->receiving && wire->next_sample < time) {
        if (wire->bit == STOP_BIT && !wire->level && wire->receiver.misframed)
            wire->receiver.misframed(wire->receiver.context);
        if (wire->bit == STOP_BIT)
            deliver(wire, (uint8_t)(wire->shift >> 1));
        wire->receiving = wire->bit < STOP_BIT && !(wire->bit == 0 && wire->level);
        wire->shift |= (unsigned)wire->level << wire->bit++;
        wire->next_sample += wire->bit_time;
    }
}

static void drive(struct wire *wire, bool level, double time)
{
    sample_until(wire, time);
    if (!wire->receiving && wire->level && !level) {
        wire->receiving = true;
        wire->bit = wire->shift = 0;
        wire->next_sample = time + wire->bit_time / 2;
    }
    wire->level = level;
}

static void drive_nrz(struct wire *wire, uint8_t byte, double start, double period)
{
    const unsigned bits = 1U << STOP_BIT | (unsigned)byte << 1;

    wire->level = true;
    for (unsigned i = 0; i <= STOP_BIT; i++)
        drive(wire, bits >> i & 1, start + i * period);
}

/* A start bit of 1, each bit followed by its inverse, and a line that rests low. */
static void drive_manchester(struct wire *wire, uint8_t byte, double start, double period)
{
    const unsigned bits = (unsigned)byte << 1 | 1;

    for (unsigned half = 0; half < 18; half++)
        drive(wire, (bits >> half / 2 ^ half) & 1, start + half * period);
    drive(wire, false, start + 18 * period);
}

/* Edges that come at the wrong times make a decoder give up on most bytes, and get the others wrong. */
static void decode_manchester(struct wire *wire, uint8_t byte, double bit_rate, bool manchester)
{
    const double excess = bit_rate / wire->receiver.baud - 1;

    if (manchester && (wire->receiver.self_clocked ? excess : fabs(excess)) <= TOLERANCE)
        deliver(wire, byte);
    else if (next_random(&wire->noise) % 2)
        deliver(wire, (uint8_t)(next_random(&wire->noise) >> 8));
}

void wire_send(struct wire *wire, uint8_t byte, double start, double baud, bool manchester)
{
    if (wire->cut || !wire->receiver.baud || wire->receiver.width)
        return;
    if (wire->limit && baud > wire->limit && next_random(&wire->noise) % 4 == 0)
        byte ^= (uint8_t)(1 << next_random(&wire->noise) % 8);
    if (wire->receiver.manchester) {
        decode_manchester(wire, byte, baud / 2, manchester);
        return;
    }

    const double mismatch = wire->receiver.baud / baud - 1;

    if (!manchester && fabs(mismatch) <= TOLERANCE) {
        wire->receiving = false;
        deliver(wire, byte);
        return;
    }
    wire->bit_time = 1 / (baud * (1 + copysign(fmax(fabs(mismatch), LEAST_MISMATCH), mismatch)));
    (manchester ? drive_manchester : drive_nrz)(wire, byte, start, 1 / baud);
}

void wire_send_parallel(struct wire *wire, const uint8_t *bytes, size_t size, unsigned width)
{
    for (size_t i = 0; i < size && wire->receiver.width == width; i++)
        deliver(wire, bytes[i]);
}

void wire_rest(struct wire *wire, double now)
{
    sample_until(wire, now);
}
