/* The debug probes on USB. A kind of probe is one file in this folder, and one row in probes.c. */
#ifndef ITMTOP_PROBE_DRIVERS_PROBES_H
#define ITMTOP_PROBE_DRIVERS_PROBES_H

#include "probe/debug/adapter.h"

enum probe_trouble {
    PROBE_FINE,
    PROBE_ABSENT,
    PROBE_SEVERAL,
    PROBE_FORBIDDEN,
    PROBE_BUSY,
    PROBE_UNUSABLE, /* old firmware, a bootloader, or a reply that makes no sense */
};

/*
 * Opens the probe with this serial number, or with NULL the only one. It does not touch the target. On
 * failure the error has the cause and the cure; for several probes it lists them, a line each.
 */
struct adapter *probes_open(const char *serial, enum probe_trouble *trouble, struct error *error);

struct probe_summary {
    char name[64], serial[128], firmware[32]; /* raw text; empty where unknown */
    bool swo_known;
    struct swo_abilities swo;
    struct swo_quirks quirks;
    enum probe_trouble trouble;
    struct error why; /* unless it is fine */
};

/* Describes every probe, in an array to be freed. It disturbs neither a probe that is in use nor a target. */
size_t probes_list(struct probe_summary **summaries);

/* What to tell a user who has no probe. */
void probes_explain_absence(struct error *error);

#endif
