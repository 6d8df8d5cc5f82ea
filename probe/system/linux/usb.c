#include "probe/usb/device.h"

#include "probe/os/process.h"

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEVICES "/sys/bus/usb/devices"

enum {
    FOLDER_SIZE = 128
};

static void *open_folder(const char *path)
{
    return opendir(path);
}

static struct dirent *read_folder(void *folder)
{
    return readdir(folder);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

/* Through the same calls as libusb, so that both see one bus even where a preloaded library supplies it. */
static glob_t find_paths(const char *pattern)
{
    glob_t paths = {.gl_opendir = open_folder,
                    .gl_readdir = read_folder,
                    .gl_closedir = close_folder,
                    .gl_stat = stat,
                    .gl_lstat = lstat};
    glob(pattern, GLOB_ALTDIRFUNC, NULL, &paths);
    return paths;
}

/* Leaves `text` alone if there is no such attribute. */
static void read_attribute(const char *folder, const char *name, char text[USB_TEXT_SIZE])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    size_t size = fread(text, 1, USB_TEXT_SIZE - 1, file);
    if (size && text[size - 1] == '\n')
        size--;
    text[size] = '\0';
    fclose(file);
}

static bool attribute_is(const char *folder, const char *name, unsigned long value)
{
    char text[USB_TEXT_SIZE] = "";
    read_attribute(folder, name, text);
    return *text && strtoul(text, NULL, 10) == value;
}

static bool find_folder(const struct usb_device *device, char folder[FOLDER_SIZE])
{
    glob_t all = find_paths(DEVICES "/*");
    bool found = false;
    for (size_t i = 0; i < all.gl_pathc && !found; i++)
        found = snprintf(folder, FOLDER_SIZE, "%s", all.gl_pathv[i]) < FOLDER_SIZE &&
                attribute_is(folder, "devnum", device->address) &&
                attribute_is(folder, "busnum", device->bus);
    globfree(&all);
    return found;
}

void system_fill_in_texts(struct usb_device *device)
{
    char folder[FOLDER_SIZE];
    if (!find_folder(device, folder))
        return;
    if (!*device->name)
        read_attribute(folder, "product", device->name);
    if (!*device->serial)
        read_attribute(folder, "serial", device->serial);
    for (size_t i = 0; i < device->interface_count; i++) {
        struct usb_interface *interface = &device->interfaces[i];
        char name[2 * FOLDER_SIZE];
        snprintf(name, sizeof name, "%s:1.%u/interface", folder + sizeof DEVICES, interface->number);
        if (!*interface->name)
            read_attribute(folder, name, interface->name);
    }
}

static enum hid_use find_hid_holder(const struct usb_device *device, struct process *holder)
{
    char folder[FOLDER_SIZE], pattern[2 * FOLDER_SIZE];
    if (!find_folder(device, folder))
        return HID_IDLE;
    snprintf(pattern, sizeof pattern, "%s/*:1.*/*/hidraw/hidraw*", folder);
    glob_t nodes = find_paths(pattern);
    enum hid_use use = nodes.gl_pathc && geteuid() != 0 ? HID_UNCERTAIN : HID_IDLE;
    for (size_t i = 0; i < nodes.gl_pathc && use != HID_IN_USE; i++) {
        char node[FOLDER_SIZE];
        snprintf(node, sizeof node, "/dev%s", strrchr(nodes.gl_pathv[i], '/'));
        if (process_holding(node, holder))
            use = HID_IN_USE;
    }
    globfree(&nodes);
    return use;
}

enum hid_use system_hid_use(const struct usb_device *device)
{
    struct process holder;
    return find_hid_holder(device, &holder);
}

bool system_find_holder(const struct usb_device *device, struct process *holder)
{
    char node[FOLDER_SIZE];
    snprintf(node, sizeof node, "/dev/bus/usb/%03u/%03u", device->bus, device->address);
    return process_holding(node, holder) || find_hid_holder(device, holder) == HID_IN_USE;
}
