/* The debug probes on USB. A kind of probe is one file in this folder, and one row in probes.c. */
#ifndef ITMTOP_PROBE_USB_PROBES_H
#define ITMTOP_PROBE_USB_PROBES_H

#include "probe/adapter.h"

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

#endif
