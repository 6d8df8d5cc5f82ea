#include "probe/os/uart_chip.h"

#include "probe/base/memory.h"

#define FTDI(product, release) 0x0403, product, release
#define FULL_SPEED_FTDI 16, 4, 24000000, 3000000, 3000000
#define HIGH_SPEED_FTDI 16, 4, 96000000, 8000000, 12000000
#define CH340(vendor, product) vendor, product, 0, 9, 2, 12000000, 2000000, 3000000

static const struct uart_chip chips[] = {
    {FTDI(0x6001, 0), FULL_SPEED_FTDI},      /* FT232R */
    {FTDI(0x6015, 0), FULL_SPEED_FTDI},      /* FT-X */
    {FTDI(0x6010, 0x0500), FULL_SPEED_FTDI}, /* FT2232C and D */
    {FTDI(0x6010, 0), HIGH_SPEED_FTDI},      /* FT2232H */
    {FTDI(0x6011, 0), HIGH_SPEED_FTDI},      /* FT4232H */
    {FTDI(0x6014, 0), HIGH_SPEED_FTDI},      /* FT232H */
    {CH340(0x1a86, 0x7523)},
    {CH340(0x1a86, 0x7522)},
    {CH340(0x1a86, 0x5523)},
    {CH340(0x4348, 0x5523)},
    {.clock = 12000000, .trusted = 2000000, .highest = 12000000},
};

const struct uart_chip *uart_chip_of(struct uart_identity identity)
{
    const struct uart_chip *chip = chips;
    while (chip->vendor && (chip->vendor != identity.vendor || chip->product != identity.product ||
                            (chip->release && chip->release != identity.release)))
        chip++;
    return chip;
}

uint32_t uart_chip_rate(const struct uart_chip *chip, uint32_t baud)
{
    uint32_t divisor = MAX_OF((chip->clock + baud / 2) / baud, chip->clock / chip->highest);
    if (divisor < chip->fine_from)
        divisor = (divisor + chip->coarse_step / 2) / chip->coarse_step * chip->coarse_step;
    return chip->clock / divisor;
}
