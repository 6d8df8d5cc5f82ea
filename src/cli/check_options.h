/* The options of check, for the table in options.c, and the rules that they give. */
#ifndef ITMTOP_SRC_CLI_CHECK_OPTIONS_H
#define ITMTOP_SRC_CLI_CHECK_OPTIONS_H

#include "src/cli/options.h"

option_taker take_limit, take_limits, take_allowance;

/* False if one is bad, or there is none. Free the list whatever comes of it. */
bool check_options_load(const struct options *options, struct rule_list *list, struct error *error);

#endif
