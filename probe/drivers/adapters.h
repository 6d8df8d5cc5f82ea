/* The ways to a target's debug port, by what -i says. A new one is a row in adapters.c. */
#ifndef ITMTOP_PROBE_DRIVERS_ADAPTERS_H
#define ITMTOP_PROBE_DRIVERS_ADAPTERS_H

#include "probe/debug/adapter.h"
#include "probe/drivers/probes.h"
#include "probe/record/firmware_info.h"

struct adapter_search {
    enum probe_trouble trouble; /* after a failure */
    char again[320];            /* after a success: the input that opens this very one again */
    char remark[256];           /* and what the user should be told of the choice, or nothing */
};

bool adapters_claim(const char *input);
/* `input` is one that they claim, or NULL for whichever is there. It captures as the options wish. */
struct adapter *adapters_open(const char *input, const struct reader_options *options,
                              struct adapter_search *search, struct error *error);

/*
 * Makes a UART adapter capture SWO in the probe's place. Closing the adapter then closes the port too. `path`
 * outlives it. With `any_rate` the rate is not ours to choose, so an adapter of an unknown kind is believed
 * when it accepts one.
 */
bool uart_receiver_fit(struct adapter *adapter, const char *path, bool any_rate, struct error *error);

#endif
