/* The ways to a target's debug port, by what -i says. A new one is a row in adapters.c. */
#ifndef ITMTOP_PROBE_DRIVERS_ADAPTERS_H
#define ITMTOP_PROBE_DRIVERS_ADAPTERS_H

#include "probe/debug/adapter.h"
#include "probe/record/firmware_info.h"

/* Begins the first argument of a process that undoes the set-up of a run that was killed. */
#define CLEAN_UP_PREFIX "--clean-up-after-"

/* probes.c: the debug probes on USB. A kind of probe is one file here, and one row in probes.c. */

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
    struct error why; /* unless `trouble` is PROBE_FINE */
};

/* Describes every probe, in an array to be freed. It disturbs neither a probe that is in use nor a target. */
size_t probes_list(struct probe_summary **summaries);

struct process;

/* The program that has that probe open. It fills the probe's name and serial number, and claims nothing. */
bool probes_find_holder(const char *serial, struct probe_summary *probe, struct process *holder);

/* What to tell a user who has no probe. */
void probes_explain_absence(struct error *error);

/* adapters.c */

struct adapter_search {
    enum probe_trouble trouble; /* after a failure */
    char again[320];            /* after a success: the input that opens this very one again */
    char remark[512];           /* a notice about the choice, or empty */
    char shared_serial[128];    /* of the probe, if its holder was found and is gone through; else empty */
};

bool adapters_claim(const char *input);
/* `input` is one that adapters_claim() takes, or NULL for the only probe. Applies --uart and --encoding. */
struct adapter *adapters_open(const char *input, const struct reader_options *options,
                              struct adapter_search *search, struct error *error);
/*
 * Opens what `before` led to. A debugger's server may be back on another port, and must find the probe free
 * when it starts, so a probe that was shared is never claimed.
 */
struct adapter *adapters_reopen(const struct adapter_search *before, const struct reader_options *options,
                                struct adapter_search *search, struct error *error);

/* Makes the server's port at `address`, which outlives the adapter, capture SWO in the probe's place. */
void port_receiver_fit(struct adapter *adapter, const char *address, uint32_t baud);

/*
 * Makes the serial port at `path`, which outlives the adapter, capture SWO in the probe's place. `any_rate`
 * is for a rate that itmtop cannot choose: a UART chip of an unknown kind is then trusted if it accepts the
 * rate.
 */
bool uart_receiver_fit(struct adapter *adapter, const char *path, bool any_rate, struct error *error);

/* blackmagic.c: what a Black Magic Probe must be told in GDB, since itmtop leaves its GDB server alone. */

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
