/* What a Black Magic Probe must be told in GDB, since itmtop leaves its GDB server alone. */
#ifndef ITMTOP_PROBE_DRIVERS_BLACKMAGIC_H
#define ITMTOP_PROBE_DRIVERS_BLACKMAGIC_H

#include "probe/debug/adapter.h"
#include "probe/record/firmware_info.h"

/* Firmware that takes the same commands. */
struct blackmagic_series {
    const char *name;             /* as --blackmagic takes it */
    const char *nrz, *manchester; /* monitor commands; the rate follows the first */
    bool owes_every_byte;         /* it sends as many bytes as it captured, even after its buffer wrapped */
};

/* NULL if there is none. */
const struct blackmagic_series *blackmagic_series_named(const char *name);
/* What every build of the firmware can do, and the baud rate beyond which none can capture. */
struct swo_abilities blackmagic_abilities(enum swo_encoding encoding);
uint32_t blackmagic_fastest_build(enum swo_encoding encoding);

/* Why itmtop does not attach through this probe, and the commands that set up trace instead. */
void blackmagic_explain(const struct adapter *adapter, const struct reader_options *options,
                        struct error *advice);

#endif
