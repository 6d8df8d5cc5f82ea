/* What a Black Magic Probe must be told in GDB, since itmtop leaves its GDB server alone. */
#ifndef ITMTOP_PROBE_DRIVERS_BLACKMAGIC_H
#define ITMTOP_PROBE_DRIVERS_BLACKMAGIC_H

#include "probe/debug/adapter.h"
#include "probe/record/firmware_info.h"

/* Firmware that takes the same commands. */
struct blackmagic_series {
    const char *name; /* as --blackmagic takes it */
    const char *nrz,
        *manchester;      /* the monitor commands that start capture; the first is followed by the rate */
    bool owes_every_byte; /* it sends as many as it has captured, even once its buffer has wrapped */
};

/* NULL if there is none. */
const struct blackmagic_series *blackmagic_series_named(const char *name);
/* What every build can do, and the rate beyond which none can. */
struct swo_abilities blackmagic_abilities(enum swo_encoding encoding);
uint32_t blackmagic_fastest_build(enum swo_encoding encoding);

/* Why this probe is not attached through, and the commands that set up trace instead. */
void blackmagic_explain(const struct adapter *adapter, const struct reader_options *options,
                        struct error *advice);

#endif
