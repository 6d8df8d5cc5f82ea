/* A UART adapter that captures SWO in a probe's place. */
#ifndef ITMTOP_PROBE_DRIVERS_UART_RECEIVER_H
#define ITMTOP_PROBE_DRIVERS_UART_RECEIVER_H

#include "probe/debug/adapter.h"

/*
 * Closing the adapter then closes the port too. `path` outlives it. With `any_rate` the rate is not ours to
 * choose, so an adapter of an unknown kind is believed when it accepts one.
 */
bool uart_receiver_fit(struct adapter *adapter, const char *path, bool any_rate, struct error *error);

#endif
