#include "probe/drivers/adapters.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/gdb/gdb_client.h"
#include "probe/drivers/holder.h"
#include "probe/drivers/openocd/openocd.h"
#include "probe/drivers/pyocd/pyocd.h"
#include "probe/drivers/stlink/stlink.h"

#include <stdio.h>
#include <string.h>

#define CLEAN_UP_PATIENCE_NS (10 * NS_PER_SECOND)

static struct adapter *open_usb(const char *serial, struct adapter_search *search, struct error *error)
{
    return probes_open(serial, &search->trouble, error);
}

static struct adapter *open_openocd(const char *address, struct adapter_search *search, struct error *error)
{
    (void)search;
    return openocd_open(address, error);
}

static struct adapter *open_stlink_server(const char *address, struct adapter_search *search,
                                          struct error *error)
{
    return stlink_server_open(address, search->shared_serial[0] ? search->shared_serial : NULL, error);
}

static struct adapter *open_pyocd(const char *address, struct adapter_search *search, struct error *error)
{
    struct process process;
    struct listening_port port;
    const bool takes_trace = holder_at(address, &process, &port) && holder_takes_trace(&process);
    if (takes_trace)
        snprintf(
            search->remark, sizeof search->remark,
            "pyOCD takes the trace itself. Start it without enable_swv, or give its port with --swo-port.");
    return pyocd_open(address, !takes_trace, error);
}

static struct adapter *open_gdb(const char *address, struct adapter_search *search, struct error *error)
{
    struct process process;
    struct listening_port port;
    const bool is_openocd = address && holder_at(address, &process, &port) && holder_is_openocd(&process);
    bool is_halted = false;
    if (!address)
        error_usage(error, "-i gdb wants the server's address, as in -i gdb:localhost:2331.");
    else if (is_openocd && port.has_client)
        error_usage(error,
                    "%s is OpenOCD's GDB port, where a second client deletes the first one's breakpoints. "
                    "Give -i openocd.",
                    address);
    struct adapter *adapter =
        address && !(is_openocd && port.has_client) ? gdb_client_open(address, &is_halted, error) : NULL;
    snprintf(
        search->remark, sizeof search->remark, "%s%s%s",
        is_halted ? "The core was halted after itmtop connected to the GDB server, which may have halted it. "
                    "Continue it in the debugger, and start the server so that it does not halt, as with "
                    "SEGGER's -nohalt."
                  : "",
        is_halted && is_openocd ? " " : "",
        is_openocd ? "This is OpenOCD's GDB port. Give -i openocd, which neither halts the core nor is in a "
                     "debugger's way."
                   : "");
    return adapter;
}

static const char *stlink_server_address(void)
{
    return "127.0.0.1:7184";
}

static const char *pyocd_address(void)
{
    return "127.0.0.1:5555";
}

static const struct way {
    const char *name;
    /* `address` is what follows the name and a colon, or else the usual one, or else NULL. */
    struct adapter *(*open)(const char *address, struct adapter_search *search, struct error *error);
    const char *(*usual_address)(void);
} ways[] = {
    {"usb", open_usb, NULL},
    {"openocd", open_openocd, openocd_default_address},
    {"stlink-server", open_stlink_server, stlink_server_address},
    {"pyocd", open_pyocd, pyocd_address},
    {"gdb", open_gdb, NULL},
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

/* `input` is one that adapters_claim() takes. */
static struct adapter *open_way(const char *input, struct adapter_search *search, struct error *error)
{
    const char *address;
    const struct way *way = way_of(input, &address);
    address = address || !way->usual_address ? address : way->usual_address();
    struct adapter *adapter = way->open(address, search, error);
    if (adapter) {
        search->trouble = PROBE_FINE;
        snprintf(search->again, sizeof search->again, "%s:%s", way->name,
                 way->open == open_usb ? adapter->serial : address);
    }
    return adapter;
}

/* `error` has the probe's own. Another user's program cannot be seen, and is most often OpenOCD. */
static struct adapter *share_busy_probe(const char *serial, struct adapter_search *search,
                                        struct error *error)
{
    struct probe_summary probe = {0};
    struct process holder;
    struct error why;
    const bool is_known = probes_find_holder(serial, &probe, &holder);
    struct holder_route route = is_known ? holder_route(&holder) : (struct holder_route){.name = "OpenOCD"};
    if (is_known ? holder_is_openocd(&holder) && !route.input[0] && openocd_has_given_address() : !serial)
        snprintf(route.input, sizeof route.input, "openocd");
    if (is_known)
        memcpy(search->shared_serial, probe.serial, sizeof search->shared_serial);
    struct adapter *adapter = route.input[0] ? open_way(route.input, search, &why) : NULL;
    char remark[sizeof search->remark];
    if (adapter) {
        snprintf(remark, sizeof remark,
                 "The probe is in use, so itmtop shares it through %s at %.100s.%s%.300s", route.name,
                 strchr(search->again, ':') + 1, search->remark[0] ? " " : "", search->remark);
        memcpy(search->remark, remark, sizeof remark);
    } else if (is_known) {
        error_set(error, "the %s is in use by %s (process %ld)%s %s", probe.name, route.name, holder.id,
                  route.input[0] ? ", and" : ".", route.input[0] ? why.message : route.cure);
    } else if (!serial) {
        error_set(error, "%s OpenOCD was tried too: %s", error->message, why.message);
    }
    return adapter;
}

/* A run that was killed leaves a process that holds the probe while it undoes the set-up. */
static struct adapter *await_clean_up(const char *input, const char *serial, struct adapter_search *search,
                                      struct error *error)
{
    const uint64_t deadline = host_now_ns() + CLEAN_UP_PATIENCE_NS;
    struct adapter *adapter = NULL;
    struct probe_summary probe;
    struct process holder;
    if (!probes_find_holder(serial, &probe, &holder) || !strstr(holder.command, " " CLEAN_UP_PREFIX))
        return NULL;
    while (!adapter && search->trouble == PROBE_BUSY && host_now_ns() < deadline) {
        host_sleep_ns(50 * NS_PER_MS);
        adapter = open_way(input, search, error);
    }
    return adapter;
}

static bool fit_port(struct adapter *adapter, const struct reader_options *options, struct error *error)
{
    if (!adapter->is_shared || options->target.uart || !settings_has(&options->settings, SETTING_BAUD))
        return error_usage(error, "--swo-port goes with a server, with --baud for the rate at which that "
                                  "captures, and not with --uart.");
    port_receiver_fit(adapter, options->target.swo_port,
                      (uint32_t)MIN_OF(settings_get(&options->settings, SETTING_BAUD, 0), UINT32_MAX));
    return true;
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
    return (!given->swo_port || fit_port(adapter, options, error)) &&
           (!given->uart || fit_uart(adapter, options, error)) &&
           (!given->has_encoding || fit_encoding(adapter, given->encoding, error));
}

static struct adapter *fitted(struct adapter *adapter, const struct reader_options *options,
                              struct adapter_search *search, struct error *error)
{
    if (!adapter || fit(adapter, options, error))
        return adapter;
    search->trouble = PROBE_UNUSABLE;
    adapter_close(adapter);
    return NULL;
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
    struct adapter *adapter = open_way(input ? input : "usb", search, error);
    /* Only the user's own choice: what undoes a run's set-up waits for the probe instead. */
    if (!adapter && input == options->input && search->trouble == PROBE_BUSY)
        adapter = await_clean_up(input ? input : "usb", address, search, error);
    if (!adapter && input == options->input && search->trouble == PROBE_BUSY && (!input || address))
        adapter = share_busy_probe(address, search, error);
    return fitted(adapter, options, search, error);
}

struct adapter *adapters_reopen(const struct adapter_search *before, const struct reader_options *options,
                                struct adapter_search *search, struct error *error)
{
    if (!before->shared_serial[0])
        return adapters_open(before->again, options, search, error);
    *search = (struct adapter_search){.trouble = PROBE_ABSENT};
    return fitted(share_busy_probe(before->shared_serial, search, error), options, search, error);
}
