#include "probe/adapters.h"

#include "probe/base/memory.h"

#include <stdio.h>
#include <string.h>

static struct adapter *open_usb(const char *serial, struct adapter_search *search, struct error *error)
{
    struct adapter *adapter = probes_open(serial, &search->trouble, error);
    if (adapter)
        snprintf(search->again, sizeof search->again, "usb:%s", adapter->serial);
    return adapter;
}

static const struct way {
    const char *name;
    /* `address` is what follows the name and a colon, or NULL. */
    struct adapter *(*open)(const char *address, struct adapter_search *search, struct error *error);
} ways[] = {
    {"usb", open_usb},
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
    return way->open(address, search, error);
}
