#include "firmware/demo/console.h"

#include <stdbool.h>

#include "firmware/demo/board.h"

enum {
    MAX_POLLS = 2000
};

static bool port_is_open(void)
{
    return (ITM_TCR & ITM_TCR_ITMENA) && (ITM_TER & 1);
}

/* Gives up if the port stays full: losing text is better than stalling. */
static bool put_char(char character)
{
    for (int polls = 0; polls < MAX_POLLS && port_is_open(); polls++) {
        if (ITM_PORT0 & 1) {
            ITM_PORT0_BYTE = (uint8_t)character;
            return true;
        }
    }
    return false;
}

static bool put_number(uint32_t value)
{
    uint32_t place = 1;

    while (value / place >= 10)
        place *= 10;
    for (; place != 0; place /= 10)
        if (!put_char((char)('0' + value / place % 10)))
            return false;
    return true;
}

void console_log(const char *format, const uint32_t *values)
{
    for (; *format != '\0'; format++)
        if (!(*format == '%' ? put_number(*values++) : put_char(*format)))
            return;
    put_char('\n');
}
