/* The protocol of ST-Link V2, V2-1 and V3, whose firmware drives the debug port and the access ports itself.
 */
#ifndef ITMTOP_PROBE_DRIVERS_STLINK_STLINK_H
#define ITMTOP_PROBE_DRIVERS_STLINK_STLINK_H

#include "probe/usb/channel.h"

#define ST_VENDOR 0x0483
#define STLINK_UPDATERS "with ST's STLinkUpgrade or STM32CubeProgrammer"
#define STLINK_IN_BOOTLOADER                                                                                 \
    "the ST-Link is in its bootloader. Unplug it and plug it in again; if it stays there, reinstall its "    \
    "firmware " STLINK_UPDATERS "."

/* See struct probe_driver. */
struct adapter *stlink_open(struct channel *channel, struct error *error);

#endif
