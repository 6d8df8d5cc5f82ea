#include "probe/drivers/adapters.h"

#include "probe/base/memory.h"
#include "probe/drivers/openocd/openocd.h"

#include <stdio.h>
#include <string.h>

static struct adapter *open_usb(const char *serial, struct adapter_search *search, struct error *error)
{
    struct adapter *adapter = probes_open(serial, &search->trouble, error);
    if (adapter)
        snprintf(search->again, sizeof search->again, "usb:%s", adapter->serial);
    return adapter;
}

static struct adapter *open_openocd(const char *address, struct adapter_search *search, struct error *error)
{
    if (!address)
        address = openocd_default_address();
    struct adapter *adapter = openocd_open(address, error);
    if (adapter) {
        search->trouble = PROBE_FINE;
        snprintf(search->again, sizeof search->again, "openocd:%s", address);
    }
    return adapter;
}

/* What holds a probe is most often OpenOCD. `error` has the probe's own. */
static struct adapter *share_busy_probe(struct adapter_search *search, struct error *error)
{
    struct error why;
    struct adapter *adapter = open_openocd(NULL, search, &why);
    if (adapter)
        snprintf(search->remark, sizeof search->remark,
                 "The probe is in use, so itmtop shares it through OpenOCD at %s.",
                 openocd_default_address());
    else
        error_set(error, "%s OpenOCD was tried too: %s", error->message, why.message);
    return adapter;
}

static const struct way {
    const char *name;
    /* `address` is what follows the name and a colon, or NULL. */
    struct adapter *(*open)(const char *address, struct adapter_search *search, struct error *error);
} ways[] = {
    {"usb", open_usb},
    {"openocd", open_openocd},
};

static const struct way *way_of(const char *input, const char **address)
{
    const size_t length = strcspn(input, ":");
    *address = input[length] && input[length + 1] ? input + length + 1 : NULL;
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (strlen(ways[i].name) == length && strncmp(ways[i].name, input, length) == 0)
            return &ways[i];
    return NULL;
}

bool adapters_claim(const char *input)
{
    const char *address;
    return way_of(input, &address);
}

static bool fit_uart(struct adapter *adapter, const struct reader_options *options, struct error *error)
{
    const bool any_rate = settings_has(&options->settings, SETTING_BAUD) || options->target.no_setup;
    return uart_receiver_fit(adapter, options->target.uart, any_rate, error);
}

static bool fit_encoding(struct adapter *adapter, enum swo_encoding encoding, struct error *error)
{
    if (adapter->quirks.encoding == encoding)
        return true;
    /* What a Black Magic Probe's build has is only a guess. */
    if (adapter->quirks.has_other_encoding || !adapter->memory)
        return adapter->capture->use_encoding(adapter, encoding, error) == ADAPTER_OK;
    return error_usage(error, "the %s cannot capture %s. Leave out --encoding.", adapter->name,
                       encoding_name(encoding));
}

static bool fit(struct adapter *adapter, const struct reader_options *options, struct error *error)
{
    const struct target_options *given = &options->target;
    const char *option = given->uart                ? "--uart"
                         : given->poll              ? "--poll"
                         : given->via == VIA_BUFFER ? "--via buffer"
                                                    : NULL;
    if (!adapter->memory && option) {
        struct error advice;
        blackmagic_explain(adapter, options, &advice);
        return error_usage(error, "%s needs the debug port. %s", option, advice.message);
    }
    if (given->instructions.parallel_width) {
        if (!adapter->capture || !adapter->capture->use_parallel_port)
            return error_usage(error, "the %s has no parallel trace port. --parallel needs an ORBTrace.",
                               adapter->name);
        if (reader_options_exclude_buffer(options) || given->via != VIA_AUTO)
            return error_usage(
                error,
                "--parallel goes with none of --baud, --encoding, --uart, --via, --poll and --no-setup.");
        adapter->capture->use_parallel_port(adapter, given->instructions.parallel_width);
    }
    return (!given->uart || fit_uart(adapter, options, error)) &&
           (!given->has_encoding || fit_encoding(adapter, given->encoding, error));
}

struct adapter *adapters_open(const char *input, const struct reader_options *options,
                              struct adapter_search *search, struct error *error)
{
    const char *address;
    const struct way *way = way_of(input ? input : "usb", &address);
    *search = (struct adapter_search){.trouble = PROBE_ABSENT};
    if (!way) {
        error_usage(error, "%s gives no access to the target. Give -i usb or -i openocd.", input);
        return NULL;
    }
    if (options->target.via == VIA_BUFFER && reader_options_exclude_buffer(options)) {
        error_usage(error,
                    "--via buffer goes with none of --baud, --encoding, --uart, --poll and --no-setup.");
        return NULL;
    }
    struct adapter *adapter = way->open(address, search, error);
    if (!adapter && !input && search->trouble == PROBE_BUSY)
        adapter = share_busy_probe(search, error);
    if (!adapter || fit(adapter, options, error))
        return adapter;
    search->trouble = PROBE_UNUSABLE;
    adapter_close(adapter);
    return NULL;
}
