#include "probe/drivers/adapters.h"

#include "probe/base/memory.h"
#include "probe/usb/device.h"
#include "probe/usb/driver.h"

#include <libusb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define RULES_NAME "60-itmtop.rules"
/* The tag uaccess serves only the user at the local seat. Newer udev takes only a system group. */
#define OVER_SSH                                                                                             \
    "Over SSH you must also be in the group plugdev; if there is none, `sudo groupadd --system plugdev` "    \
    "makes it."

/* An ORBTrace also speaks CMSIS-DAP, and so do some J-Links, more slowly. So that comes last. */
static const struct probe_driver *const drivers[] = {
    &stlink_driver, &jlink_driver, &orbtrace_driver, &blackmagic_driver, &cmsis_dap_driver,
};

struct candidate {
    libusb_device *source;
    struct usb_device device;
    const struct probe_driver *driver;
    struct probe_match match;
};

struct usb_scan {
    libusb_context *context; /* NULL on a host with no USB */
    libusb_device **sources;
    struct candidate *candidates;
    size_t count;
};

enum purpose {
    FOR_LISTING,
    FOR_USE,
};

static void copy_on_one_line(char *to, size_t size, const char *from)
{
    snprintf(to, size, "%.*s", (int)size - 1, from);
    for (char *newline = to; (newline = strchr(newline, '\n'));)
        *newline = ' ';
}

static bool recognize(struct candidate *candidate)
{
    const struct usb_device *device = &candidate->device;
    struct probe_match *match = &candidate->match;
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        *match = (struct probe_match){0};
        copy_on_one_line(match->name, sizeof match->name, device->name);
        copy_on_one_line(match->serial, sizeof match->serial, device->serial);
        if (!drivers[i]->recognize(device, match))
            continue;
        /* With no serial number, its place on the bus is the only way to choose it. */
        if (!*match->serial)
            snprintf(match->serial, sizeof match->serial, "%03u-%03u", device->bus, device->address);
        candidate->driver = drivers[i];
        return true;
    }
    return false;
}

static int by_serial(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return strcmp(a->match.serial, b->match.serial);
}

/* libusb does not start where the kernel has no USB, which is the same as having no probe. */
static struct usb_scan scan_usb(void)
{
    struct usb_scan scan = {0};
    if (libusb_init(&scan.context) != 0)
        return (struct usb_scan){0};
    const ssize_t count = libusb_get_device_list(scan.context, &scan.sources);
    if (count <= 0)
        return scan;
    scan.candidates = must_calloc((size_t)count, sizeof *scan.candidates);
    for (ssize_t i = 0; i < count; i++) {
        struct candidate *candidate = &scan.candidates[scan.count];
        candidate->source = scan.sources[i];
        usb_describe(candidate->source, &candidate->device);
        scan.count += recognize(candidate);
    }
    qsort(scan.candidates, scan.count, sizeof *scan.candidates, by_serial);
    return scan;
}

static void end_scan(struct usb_scan *scan)
{
    free(scan->candidates);
    if (scan->sources)
        libusb_free_device_list(scan->sources, true);
    if (scan->context)
        libusb_exit(scan->context);
}

void probes_explain_absence(struct error *error)
{
    error_set(error,
              "no debug probe was found on USB. Plug one in, and check that its cable carries data. These "
              "are supported:");
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        error_set(error, "%s\n  %s", error->message, drivers[i]->models);
    error_set(error,
              "%s\nWithout one, -i reads trace from a file, a serial port or a TCP port (tcp:HOST:PORT).",
              error->message);
}

static void append_choices(const struct usb_scan *scan, struct error *error)
{
    static const char more[] = "\n  and more, which `itmtop probes` lists";
    for (size_t i = 0; i < scan->count; i++) {
        const struct probe_match *match = &scan->candidates[i].match;
        char *end = strchr(error->message, '\0');
        const size_t room = sizeof error->message - (size_t)(end - error->message) - sizeof more;
        if ((size_t)snprintf(end, room, "\n  -i usb:%s  (%s)", match->serial, match->name) >= room) {
            memcpy(end, more, sizeof more);
            return;
        }
    }
}

static void explain_permission(const char *name, struct error *error)
{
    const char *rules = UDEV_RULES_DIR "/" RULES_NAME;
    const bool installed = access(rules, R_OK) == 0;
    error_set(
        error,
        "there is no permission to use the %s. The udev rules in " RULES_NAME " give it; `make install` "
        "puts them in " UDEV_RULES_DIR ". Run%s\n"
        "  sudo cp %s /etc/udev/rules.d/\n"
        "  sudo udevadm control --reload\n"
        "and plug the probe in again. " OVER_SSH,
        name, installed ? "" : ", in itmtop's source folder,", installed ? rules : "probe/usb/" RULES_NAME);
}

/* Two lines, since udev may drop one that names a group which the system lacks. */
static void explain_missing_rule(const struct candidate *candidate, struct error *error)
{
    char match[64];
    snprintf(match, sizeof match, "ATTR{idVendor}==\"%04x\", ATTR{idProduct}==\"%04x\"",
             candidate->device.vendor, candidate->device.product);
    error_set(error,
              "there is no permission to use the %s. Put these lines in /etc/udev/rules.d/60-probe.rules:\n"
              "  %s, MODE=\"0660\", TAG+=\"uaccess\"\n"
              "  %s, GROUP=\"plugdev\"\n"
              "Then run `sudo udevadm control --reload`, and plug the probe in again. " OVER_SSH,
              candidate->match.name, match, match);
}

static enum probe_trouble explain_status(int status, const struct candidate *candidate, struct error *error)
{
    const char *name = candidate->match.name;
    switch (status) {
    case LIBUSB_ERROR_ACCESS:
        if (candidate->match.lacks_rule)
            explain_missing_rule(candidate, error);
        else
            explain_permission(name, error);
        return PROBE_FORBIDDEN;
    case LIBUSB_ERROR_BUSY:
        error_set(
            error,
            "the %s is in use by another program. Close that program or, if it is OpenOCD, share the probe "
            "with -i openocd.",
            name);
        return PROBE_BUSY;
    case LIBUSB_ERROR_NO_DEVICE:
        channel_check(&(struct channel){.name = name}, TRANSFER_UNPLUGGED, error);
        return PROBE_ABSENT;
    default:
        error_set(error, "cannot open the %s: %s. Unplug it and plug it in again.", name,
                  libusb_strerror(status));
        return PROBE_UNUSABLE;
    }
}

/* For a listing, the result may be NULL with no trouble: asking the probe could have disturbed someone. */
static struct adapter *open_candidate(struct usb_scan *scan, const struct candidate *candidate,
                                      enum purpose purpose, enum probe_trouble *trouble, struct error *error)
{
    const struct probe_match *match = &candidate->match;
    if (match->refusal) {
        *trouble = PROBE_UNUSABLE;
        error_set(error, "%s", match->refusal);
        return NULL;
    }
    const enum hid_use use = system_hid_use(&candidate->device);
    int status = LIBUSB_ERROR_BUSY;
    struct channel *channel = NULL;
    if (use == HID_UNCERTAIN && purpose == FOR_LISTING && match->route.hid)
        status = usb_check_permission(candidate->source);
    else if (use != HID_IN_USE)
        channel =
            usb_channel_open(scan->context, candidate->source, &match->route, purpose == FOR_USE, &status);
    *trouble = status ? explain_status(status, candidate, error) : PROBE_FINE;
    if (!channel)
        return NULL;

    channel->name = match->name;
    struct adapter *adapter = candidate->driver->open(channel, error);
    if (!adapter) {
        *trouble = PROBE_UNUSABLE;
        channel->ops->close(channel);
        return NULL;
    }
    memcpy(adapter->name, match->name, sizeof adapter->name);
    memcpy(adapter->serial, match->serial, sizeof adapter->serial);
    channel->name = adapter->name;
    if (purpose == FOR_USE) {
        usb_channel_adopt_context(channel);
        scan->context = NULL;
    }
    return adapter;
}

static bool has_serial(const struct probe_match *match, const char *serial)
{
    while (match->serial_is_number && serial[0] == '0' && serial[1])
        serial++;
    return strcasecmp(serial, match->serial) == 0;
}

static const struct candidate *choose(const struct usb_scan *scan, const char *serial,
                                      enum probe_trouble *trouble, struct error *error)
{
    const struct candidate *chosen = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < scan->count; i++) {
        if (!serial || has_serial(&scan->candidates[i].match, serial)) {
            chosen = &scan->candidates[i];
            matches++;
        }
    }
    if (matches == 1)
        return chosen;

    *trouble = matches ? PROBE_SEVERAL : PROBE_ABSENT;
    if (scan->count == 0)
        probes_explain_absence(error);
    else if (matches == 0)
        error_set(error,
                  "no probe has the serial number %.128s. Choose one of those that are plugged in:", serial);
    else if (serial)
        error_usage(error,
                    "several probes have the serial number %.128s. Unplug all but one of them:", serial);
    else
        error_usage(error, "%zu probes are plugged in. Choose one:", matches);
    append_choices(scan, error);
    return NULL;
}

struct adapter *probes_open(const char *serial, enum probe_trouble *trouble, struct error *error)
{
    struct usb_scan scan = scan_usb();
    const struct candidate *chosen = choose(&scan, serial, trouble, error);
    struct adapter *adapter = chosen ? open_candidate(&scan, chosen, FOR_USE, trouble, error) : NULL;
    end_scan(&scan);
    return adapter;
}

size_t probes_list(struct probe_summary **summaries)
{
    struct usb_scan scan = scan_usb();
    *summaries = must_calloc(scan.count + 1, sizeof **summaries);
    for (size_t i = 0; i < scan.count; i++) {
        const struct candidate *candidate = &scan.candidates[i];
        struct probe_summary *summary = &(*summaries)[i];
        memcpy(summary->name, candidate->match.name, sizeof summary->name);
        memcpy(summary->serial, candidate->match.serial, sizeof summary->serial);
        struct adapter *adapter =
            open_candidate(&scan, candidate, FOR_LISTING, &summary->trouble, &summary->why);
        if (!adapter)
            continue;
        memcpy(summary->firmware, adapter->firmware, sizeof summary->firmware);
        summary->swo_known = true;
        summary->swo = adapter->swo;
        summary->quirks = adapter->quirks;
        adapter_close(adapter);
    }
    end_scan(&scan);
    return scan.count;
}

bool probes_find_holder(const char *serial, struct probe_summary *probe, struct process *holder)
{
    struct usb_scan scan = scan_usb();
    const struct candidate *chosen = choose(&scan, serial, &probe->trouble, &probe->why);
    const bool found = chosen && system_find_holder(&chosen->device, holder);
    if (chosen) {
        memcpy(probe->name, chosen->match.name, sizeof probe->name);
        memcpy(probe->serial, chosen->match.serial, sizeof probe->serial);
    }
    end_scan(&scan);
    return found;
}
