#include "src/cli/target_options.h"

#include "probe/chips/chips.h"
#include "probe/drivers/blackmagic.h"
#include "probe/swo/sample_rate.h"

#include <string.h>

static struct target_options *options_of(struct options *options)
{
    return &options->session.reader.target;
}

bool take_chip(struct options *options, char *argument, struct error *error)
{
    options_of(options)->chip = chip_named(argument);
    error_usage(error,
                "there is no chip \"%s\". --chip wants one of these, or a part number that begins with one:",
                argument);
    for (size_t i = 0; chip_at(i); i++)
        error_usage(error, "%s%s %s", error->message, i ? "," : "", chip_at(i)->name);
    return options_of(options)->chip;
}

bool take_ap(struct options *options, char *argument, struct error *error)
{
    uint64_t ap = 0;
    (void)error;
    options_of(options)->has_ap = parse_unsigned(argument, UINT8_MAX, &ap);
    options_of(options)->ap = (uint8_t)ap;
    return options_of(options)->has_ap;
}

static bool parse_clock(const char *text, uint32_t *hertz)
{
    uint64_t value;
    if (!parse_frequency(text, &value) || value < 1000 || value > UINT32_MAX)
        return false;
    *hertz = (uint32_t)value;
    return true;
}

bool take_swd_clock(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_clock(argument, &options_of(options)->swd_hz);
}

bool take_trace_clock(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_clock(argument, &options_of(options)->trace_clock);
}

bool take_encoding(struct options *options, char *argument, struct error *error)
{
    struct target_options *given = options_of(options);
    (void)error;
    given->encoding = strcmp(argument, encoding_word(SWO_MANCHESTER)) == 0 ? SWO_MANCHESTER : SWO_NRZ;
    given->has_encoding = strcmp(argument, encoding_word(given->encoding)) == 0;
    return given->has_encoding || strcmp(argument, "auto") == 0;
}

// NOLINTBEGIN(readability-non-const-parameter): the table fixes the type
bool take_uart(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options_of(options)->uart = argument;
    return *argument;
}

bool take_blackmagic(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->blackmagic = blackmagic_series_named(argument);
    return options->blackmagic;
}
// NOLINTEND(readability-non-const-parameter)

bool take_sample_period(struct options *options, char *argument, struct error *error)
{
    uint64_t period = strcmp(argument, "off") == 0 ? SAMPLING_OFF : 0;
    (void)error;
    if (!period && strcmp(argument, "auto") != 0 &&
        (!parse_unsigned(argument, UINT16_MAX, &period) || sample_period_at_least((double)period) != period))
        return false;
    options_of(options)->sample_period = (uint32_t)period;
    return true;
}

bool take_ports(struct options *options, char *argument, struct error *error)
{
    char *rest;
    (void)error;
    for (char *item = strtok_r(argument, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest)) {
        char *dash = strchr(item, '-');
        uint64_t first, last;
        if (dash)
            *dash = '\0';
        if (!parse_unsigned(item, 31, &first) || !parse_unsigned(dash ? dash + 1 : item, 31, &last) ||
            last < first)
            return false;
        options_of(options)->ports |= (uint32_t)((UINT64_C(2) << last) - (UINT64_C(1) << first));
    }
    return options_of(options)->ports;
}
