/* The options for instrumented firmware. Each is an option_taker. */
#ifndef ITMTOP_SRC_CLI_GRAPH_OPTIONS_H
#define ITMTOP_SRC_CLI_GRAPH_OPTIONS_H

#include "src/cli/options.h"

option_taker take_call_port, take_span_port, take_graph_function, take_graph_depth, take_min_duration;

#endif
