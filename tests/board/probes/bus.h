/* What the kernel shows of the probes: sysfs, device nodes and udev events, through umockdev. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_BUS_H
#define ITMTOP_TESTS_BOARD_PROBES_BUS_H

#include "tests/board/probes/probe.h"

struct bus;

/* Points UMOCKDEV_DIR at a new folder, which bus_close() removes with all that is in it. */
struct bus *bus_open(void);
void bus_close(struct bus *bus);

bool bus_plug(struct bus *bus, struct probe *probe);
void bus_unplug(struct bus *bus, struct probe *probe);

/* Whether `path` is the probe's usbfs node, or its hidraw node. */
bool bus_is_node(const struct probe *probe, bool hid, const char *path);

#endif
