/* The arguments of the options that steer target set-up, for the table in options.c. */
#ifndef ITMTOP_SRC_CLI_TARGET_OPTIONS_H
#define ITMTOP_SRC_CLI_TARGET_OPTIONS_H

#include "src/cli/options.h"

option_taker take_chip, take_ap, take_swd_clock, take_trace_clock, take_sample_period, take_ports;
option_taker take_encoding, take_uart, take_blackmagic;

#endif
