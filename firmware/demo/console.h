#ifndef DEMO_CONSOLE_H
#define DEMO_CONSOLE_H

#include <stddef.h>
#include <stdint.h>

/* Writes a line to stimulus port 0, with the next of `values` for each %. For one task only. */
void console_log(const char *format, const uint32_t *values);

#endif
