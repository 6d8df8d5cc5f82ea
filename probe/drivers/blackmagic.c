/* Black Magic Probe: only its trace interface. Its GDB server halts the core to attach. */
#include "probe/drivers/adapters.h"

#include "probe/base/memory.h"
#include "probe/chips/chips.h"
#include "probe/usb/driver.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME "Black Magic Probe"

enum {
    VENDOR = 0x1d50,
    PRODUCT = 0x6018,
    TRACE_SUBCLASS = 0xff,
    BUFFER_SIZE = 8192, /* the largest of any build */
    STALE_MS = 40,      /* USB empties that several times over */
    /* Firmware 2 counts unsent bytes in 16 bits, and repeats its small buffer until that many are sent. */
    REPEATED_SIZE = 65536,
    REPEATED_MS = 300, /* at full speed, while new trace takes half of the link */

    /* Builds between the two releases are numbered by their commits since 1.10.0. */
    FIRST_WITH_ENABLE = 917,
    FIRST_LIKE_2 = 1262,

    NRZ = 1 << SWO_NRZ,
    MANCHESTER = 1 << SWO_MANCHESTER,
};

enum {
    SERIES_1,
    SERIES_BETWEEN,
    SERIES_2,
};

/* A 2.0 build with only NRZ would take the word "uart" for the rate, and one with both needs no word. */
static const struct blackmagic_series all_series[] = {
    [SERIES_1] = {"1.10", "traceswo", "traceswo", false},
    [SERIES_BETWEEN] = {"1.10-dev", "traceswo enable", "traceswo enable", false},
    [SERIES_2] = {"2.0", "swo enable", "swo enable manchester", true},
};

/* The encodings of each platform's usual build, before 2.0 and since. The last row is for all the others. */
static const struct platform {
    const char *mark;
    uint8_t encodings[2];
} platforms[] = {
    {"ST-Link/v2", {NRZ, NRZ | MANCHESTER}},
    {"STLINK/V2", {NRZ, NRZ | MANCHESTER}},
    {"SWLINK", {NRZ, NRZ | MANCHESTER}},
    {"STLINK-V3", {NRZ, NRZ}},
    {"ST-Link v3", {NRZ, NRZ}},
    {"Launchpad", {NRZ, NRZ}},
    {"-IF)", {MANCHESTER, MANCHESTER}},
    {"F4Discovery", {MANCHESTER, MANCHESTER}},
    {"HydraBus", {MANCHESTER, MANCHESTER}},
    {"", {MANCHESTER, NRZ | MANCHESTER}},
};

struct blackmagic {
    struct adapter adapter;
    struct channel *channel;
    const struct blackmagic_series *series;
    bool capturing;
    bool is_native;
    struct backlog backlog;
};

static struct blackmagic *blackmagic_of(struct adapter *adapter)
{
    return (struct blackmagic *)adapter;
}

const struct blackmagic_series *blackmagic_series_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(all_series); i++)
        if (strcmp(all_series[i].name, name) == 0)
            return &all_series[i];
    return NULL;
}

/* The version ends the probe's name, not always after a space. Empty if there is none. */
static const char *version_in(const char *name)
{
    for (const char *at = name; *at; at++)
        if (strchr(" )", at[0]) && at[1] == 'v' && isdigit((unsigned char)at[2]) && at[3] == '.')
            return at + 1;
    return "";
}

static const struct blackmagic_series *series_of(const char *name)
{
    static const char between[] = "v1.10.0-";
    const char *version = version_in(name);
    const unsigned long commits =
        strncmp(version, between, strlen(between)) == 0 ? strtoul(version + strlen(between), NULL, 10) : 0;
    if (strncmp(version, "v1.", strlen("v1.")) != 0 || commits >= FIRST_LIKE_2)
        return &all_series[SERIES_2];
    return &all_series[commits >= FIRST_WITH_ENABLE ? SERIES_BETWEEN : SERIES_1];
}

/* The firmware decodes Manchester in an interrupt handler, edge by edge. */
struct swo_abilities blackmagic_abilities(enum swo_encoding encoding)
{
    return (struct swo_abilities){.highest_baud = encoding == SWO_NRZ ? 2250000 : 100000,
                                  .trusted_baud = encoding == SWO_NRZ ? 2000000 : 100000,
                                  .buffer_size = BUFFER_SIZE};
}

uint32_t blackmagic_fastest_build(enum swo_encoding encoding)
{
    return encoding == SWO_NRZ ? 27000000 : 200000;
}

void blackmagic_explain(const struct adapter *adapter, const struct reader_options *options,
                        struct error *advice)
{
    const struct blackmagic *probe = (const struct blackmagic *)adapter;
    const struct blackmagic_series *series = probe->series;
    const bool nrz = adapter->quirks.encoding == SWO_NRZ;
    const uint64_t hertz = settings_get(&options->settings, SETTING_CLOCK_HZ, 0);
    /* One firmware serves all of that hardware, and only its GDB server tells which it is on. */
    const char *caveat = nrz && probe->is_native
                             ? " Hardware before 2.3 has no NRZ, so give --encoding manchester if `monitor "
                               "version` shows a hardware version below 6."
                             : "";
    char clock[24] = "HZ";
    if (hertz)
        snprintf(clock, sizeof clock, "%" PRIu64, hertz);
    error_set(
        advice,
        "A " NAME
        " halts the core to attach, so trace is set up from GDB. Run `itmtop setup --print gdb --blackmagic "
        "%s --encoding %s --chip %s --clock %s app.elf >trace.gdb`, and in GDB `source trace.gdb`, which "
        "begins with `monitor %s%s`. Its heading has the options to read the trace with.%s",
        series->name, encoding_word(adapter->quirks.encoding),
        options->target.chip ? options->target.chip->name : "CHIP", clock,
        nrz ? series->nrz : series->manchester, nrz ? " BAUD" : "", caveat);
}

/* The monitor command does the choosing, so this only changes the advice. */
static enum adapter_status use_encoding(struct adapter *adapter, enum swo_encoding encoding,
                                        struct error *error)
{
    (void)error;
    adapter->swo = blackmagic_abilities(encoding);
    adapter->quirks = (struct swo_quirks){.encoding = encoding, .has_other_encoding = true};
    return ADAPTER_OK;
}

static enum adapter_status stop(struct adapter *adapter, struct error *error)
{
    struct blackmagic *probe = blackmagic_of(adapter);
    (void)error;
    probe->capturing = false;
    probe->channel->ops->stop_stream(probe->channel);
    return ADAPTER_OK;
}

/* With no reader the probe's buffer has wrapped, so the first bytes are old and out of order. */
static enum adapter_status start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct blackmagic *probe = blackmagic_of(adapter);
    (void)baud;
    stop(adapter, error);
    probe->capturing = channel_start_afresh(probe->channel, &probe->backlog,
                                            probe->series->owes_every_byte ? REPEATED_MS : STALE_MS, error);
    return probe->capturing ? ADAPTER_OK : ADAPTER_BROKEN;
}

static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    struct blackmagic *probe = blackmagic_of(adapter);
    struct channel *channel = probe->channel;
    if (probe->capturing && !channel->broken)
        channel_check(channel, channel->ops->poll_stream(channel), error);
    return channel_hand_over(channel, &probe->backlog, bytes, capacity, size, overrun, error);
}

static void close_blackmagic(struct adapter *adapter)
{
    struct channel *channel = blackmagic_of(adapter)->channel;
    channel->ops->close(channel);
    free(adapter);
}

/* Its name tells all that can be known, as in "Black Magic Probe (ST-Link/v2) v1.10.2". */
static struct adapter *open_blackmagic(struct channel *channel, struct error *error)
{
    static const struct capture_ops ops = {
        .use_encoding = use_encoding,
        .start = start,
        .read = read_trace,
        .stop = stop,
    };
    struct blackmagic *probe = must_calloc(1, sizeof *probe);
    struct adapter *adapter = &probe->adapter;
    (void)error;
    snprintf(adapter->firmware, sizeof adapter->firmware, "%s", version_in(channel->name));
    probe->series = series_of(channel->name);
    const struct platform *platform = platforms;
    while (!strstr(channel->name, platform->mark))
        platform++;
    const uint8_t encodings = platform->encodings[probe->series == &all_series[SERIES_2]];
    adapter->capture = &ops;
    adapter->close = close_blackmagic;
    adapter->quirks.hides_overruns = probe->series == &all_series[SERIES_2];
    adapter->quirks.encoding = encodings & NRZ ? SWO_NRZ : SWO_MANCHESTER;
    adapter->swo = blackmagic_abilities(adapter->quirks.encoding);
    adapter->quirks.has_other_encoding = encodings == (NRZ | MANCHESTER);
    probe->channel = channel;
    probe->is_native = strncmp(channel->name, NAME " v", strlen(NAME " v")) == 0;
    return adapter;
}

static bool recognize(const struct usb_device *device, struct probe_match *match)
{
    if (device->vendor != VENDOR || device->product != PRODUCT)
        return false;
    const struct usb_interface *trace = usb_find_trace_interface(device, TRACE_SUBCLASS);
    if (!*match->name)
        snprintf(match->name, sizeof match->name, NAME);
    if (!trace) {
        match->refusal =
            "this " NAME "'s firmware has no trace interface. Wire SWO to a UART adapter, set up "
            "trace with `itmtop setup --print gdb`, and give the adapter's port to -i.";
        return true;
    }
    match->route.interface = trace->number;
    usb_route_trace(&match->route, trace,
                    series_of(match->name)->owes_every_byte ? REPEATED_SIZE : BUFFER_SIZE);
    return true;
}

const struct probe_driver blackmagic_driver = {
    .models = NAME ", with set-up from GDB",
    .recognize = recognize,
    .open = open_blackmagic,
};
