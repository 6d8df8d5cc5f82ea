#include "probe/adapters.h"

#include "probe/base/memory.h"
#include "probe/openocd/openocd.h"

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
    const struct error busy = *error;
    struct error why;
    struct adapter *adapter = open_openocd(NULL, search, &why);
    if (adapter)
        snprintf(search->remark, sizeof search->remark,
                 "The probe is in use, so itmtop shares it through OpenOCD at %s.",
                 openocd_default_address());
    else
        error_set(error, "%s OpenOCD was tried too: %s", busy.message, why.message);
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

struct adapter *adapters_open(const char *input, struct adapter_search *search, struct error *error)
{
    const char *address;
    const struct way *way = way_of(input ? input : "usb", &address);
    *search = (struct adapter_search){.trouble = PROBE_ABSENT};
    if (!way) {
        error_usage(error, "%s gives no access to the target. Give -i usb or -i openocd.", input);
        return NULL;
    }
    struct adapter *adapter = way->open(address, search, error);
    return !adapter && !input && search->trouble == PROBE_BUSY ? share_busy_probe(search, error) : adapter;
}
