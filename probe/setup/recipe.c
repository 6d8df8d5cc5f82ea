#include "probe/setup/recipe.h"

#include "probe/debug/registers.h"

static void add(struct change_list *list, const char *name, enum change_kind kind, uint32_t address,
                uint32_t mask, uint32_t value)
{
    change_add(list, (struct change){name, kind, address, mask, value, 0});
}

void recipe_counter(struct change_list *list, bool has_itm)
{
    add(list, "DEMCR", CHANGE_FOR_GOOD, DEMCR, DEMCR_TRCENA, DEMCR_TRCENA);
    if (!has_itm)
        return;
    change_add(list, (struct change){"DWT_LAR", CHANGE_UNLOCK, DWT_BASE, 0, 0, CHANGE_OPTIONAL});
    change_add(list, (struct change){"DWT_CTRL", CHANGE_FOR_GOOD, DWT_CTRL, DWT_CYCCNTENA, DWT_CYCCNTENA,
                                     CHANGE_OPTIONAL});
}

void recipe_vendor(struct change_list *list, const struct chip *chip, bool takes_pin)
{
    change_add_table(list, chip->clock_for_itm);
    change_add_table(list, chip->changes);
    if (takes_pin)
        change_add_table(list, chip->pin_taking);
}

void recipe_quiet(struct change_list *list)
{
    change_add(list, (struct change){"ITM_LAR", CHANGE_UNLOCK, ITM_BASE, 0, 0, CHANGE_OPTIONAL});
    add(list, "DWT_CTRL", CHANGE_BITS, DWT_CTRL, DWT_PCSAMPLENA, 0);
    add(list, "DWT_CTRL", CHANGE_BITS, DWT_CTRL, DWT_EXCTRCENA | DWT_EVENTS, 0);
    add(list, "ITM_TCR", CHANGE_BITS, ITM_TCR, TCR_ITMENA, 0);
    add(list, "ITM_TCR", CHANGE_AWAIT, ITM_TCR, TCR_BUSY, 0);
}

void recipe_pin(struct change_list *list, const struct chip *chip, uint32_t tpiu, uint32_t divisor,
                enum swo_encoding encoding)
{
    const uint32_t protocol = encoding == SWO_NRZ ? SPPR_NRZ : SPPR_MANCHESTER;
    const uint32_t unit = chip->swo_unit;
    if (unit) {
        const unsigned flags = chip->swo_unit_is_cores ? 0 : CHANGE_ON_SYSTEM_PORT;
        change_add(list, (struct change){"SWO_LAR", CHANGE_UNLOCK, unit, 0, 0, flags});
        change_add(list, (struct change){"SWO_CODR", CHANGE_FIELD, unit + TPIU_ACPR, TPIU_ACPR_MOST,
                                         divisor - 1, flags});
        change_add(list, (struct change){"SWO_SPPR", CHANGE_FIELD, unit + TPIU_SPPR, 3, protocol, flags});
        return;
    }
    change_add(
        list, (struct change){"TPIU_CSPSR", CHANGE_FIELD, tpiu + TPIU_CSPSR, UINT32_MAX, 1, CHANGE_OPTIONAL});
    add(list, "TPIU_ACPR", CHANGE_FIELD, tpiu + TPIU_ACPR, 0xffff, divisor - 1);
    add(list, "TPIU_SPPR", CHANGE_FIELD, tpiu + TPIU_SPPR, 3, protocol);
    /* Where the formatter cannot be bypassed, its frames are detected and taken off. */
    change_add(list, (struct change){"TPIU_FFCR", CHANGE_BITS, tpiu + TPIU_FFCR, FFCR_FORMATTER, 0,
                                     CHANGE_OPTIONAL});
}

void recipe_frames(struct change_list *list, uint32_t tpiu)
{
    add(list, "TPIU_FFCR", CHANGE_BITS, tpiu + TPIU_FFCR, FFCR_FORMATTER, FFCR_FORMATTER);
}

void recipe_parallel_port(struct change_list *list, uint32_t tpiu, unsigned width)
{
    add(list, "TPIU_CSPSR", CHANGE_FIELD, tpiu + TPIU_CSPSR, UINT32_MAX, 1U << (width - 1));
    add(list, "TPIU_ACPR", CHANGE_FIELD, tpiu + TPIU_ACPR, 0xffff, 0);
    recipe_frames(list, tpiu);
    add(list, "TPIU_SPPR", CHANGE_FIELD, tpiu + TPIU_SPPR, 3, 0);
}

void recipe_itm(struct change_list *list, uint32_t port_mask, uint32_t ports, uint32_t prescaler)
{
    /* SWOENA would count timestamps in bit times, and STALLENA would hold the core up. */
    const uint32_t on = TCR_TSENA | TCR_SYNCENA | TCR_TXENA, off = TCR_SWOENA | TCR_STALLENA;
    add(list, "ITM_TCR", CHANGE_FIELD, ITM_TCR, TCR_BUS_ID, ITM_BUS_ID << 16);
    /* Not every core has the prescaler, so the caller reads it back. */
    change_add(list, (struct change){"ITM_TCR", CHANGE_FIELD, ITM_TCR, TCR_PRESCALE | TCR_GTSFREQ,
                                     prescaler > 1 ? (uint32_t)__builtin_ctz(prescaler) / 2 << 8 : 0,
                                     prescaler > 1 ? CHANGE_OPTIONAL : 0});
    add(list, "ITM_TCR", CHANGE_BITS, ITM_TCR, on | off, prescaler ? on : on & ~TCR_TSENA);
    /* A Cortex-M3 takes TER only once it is enabled. */
    add(list, "ITM_TCR", CHANGE_BITS, ITM_TCR, TCR_ITMENA, TCR_ITMENA);
    recipe_ports(list, port_mask, ports);
}

void recipe_ports(struct change_list *list, uint32_t port_mask, uint32_t ports)
{
    if (port_mask)
        add(list, "ITM_TER", CHANGE_BITS, ITM_TER, port_mask, ports & port_mask);
    if (ports)
        add(list, "ITM_TPR", CHANGE_BITS, ITM_TPR, 0xf, 0);
}

/* The same number means "halt the core" on the other architecture. */
uint32_t comparator_function(enum architecture architecture)
{
    return architecture == ARMV7M_EARLY ? 0x002 : architecture == ARMV7M ? 0x00d : 0x82d;
}

uint32_t comparator_function_mask(enum architecture architecture)
{
    return is_armv7m(architecture) ? 0x1af : 0xc3f;
}

uint32_t comparator_size_code(uint32_t size)
{
    return size / 2;
}

bool comparator_traces_writes(enum architecture architecture, uint32_t function)
{
    /* With or without the PC or the address, and reads too. */
    const uint32_t match = function & 0xf;
    if (is_armv7m(architecture))
        return !(function & 0x180) &&
               (match == 2 || match == 3 || (architecture == ARMV7M && (match == 0xd || match == 0xf)));
    return function & 0x20 && (match == 0xc || match == 0xd);
}

void recipe_comparator(struct change_list *list, enum architecture architecture, unsigned number,
                       uint32_t address, uint32_t size)
{
    const uint32_t code = comparator_size_code(size), for_word = comparator_function(architecture);
    add(list, "DWT_COMP", CHANGE_FIELD, DWT_COMP(number), UINT32_MAX, address);
    if (is_armv7m(architecture))
        add(list, "DWT_MASK", CHANGE_FIELD, DWT_MASK(number), 0x1f, code);
    add(list, "DWT_FUNCTION", CHANGE_FIELD, DWT_FUNCTION(number), comparator_function_mask(architecture),
        is_armv7m(architecture) ? for_word : (for_word & ~DWT_DATAVSIZE) | code << DWT_DATAVSIZE_SHIFT);
}

void recipe_instruction_match(struct change_list *list, unsigned number, uint32_t address)
{
    add(list, "DWT_COMP", CHANGE_FIELD, DWT_COMP(number), UINT32_MAX, address);
    add(list, "DWT_FUNCTION", CHANGE_FIELD, DWT_FUNCTION(number), comparator_function_mask(ARMV8M_MAINLINE),
        DWT_TRACES_INSTRUCTION);
}

void recipe_exceptions(struct change_list *list, bool traces_exceptions)
{
    add(list, "DWT_CTRL", CHANGE_FIELD, DWT_CTRL, DWT_SYNCTAP, 1U << 10);
    recipe_event_counters(list, 0, traces_exceptions);
}

/* The journal knows a change by its mask, so these bits are always written together. */
void recipe_event_counters(struct change_list *list, uint32_t set, bool traces_exceptions)
{
    add(list, "DWT_CTRL", CHANGE_BITS, DWT_CTRL, DWT_EXCTRCENA | DWT_EVENTS,
        (traces_exceptions ? DWT_EXCTRCENA : 0) | set << DWT_FIRST_EVENT);
}

void recipe_sampling(struct change_list *list, uint32_t period)
{
    /* The period may be changed only while sampling is off. */
    add(list, "DWT_CTRL", CHANGE_BITS, DWT_CTRL, DWT_PCSAMPLENA, 0);
    if (!period)
        return;
    const uint32_t bits = period > 1024 ? (period / 1024 - 1) << 1 | DWT_CYCTAP : (period / 64 - 1) << 1;
    add(list, "DWT_CTRL", CHANGE_FIELD, DWT_CTRL, DWT_PERIOD, bits);
    add(list, "DWT_CTRL", CHANGE_BITS, DWT_CTRL, DWT_PCSAMPLENA, DWT_PCSAMPLENA);
}

void recipe_off(struct change_list *list)
{
    change_add(list, (struct change){"DWT_LAR", CHANGE_UNLOCK, DWT_BASE, 0, 0, CHANGE_OPTIONAL});
    change_add(list, (struct change){"ITM_LAR", CHANGE_UNLOCK, ITM_BASE, 0, 0, CHANGE_OPTIONAL});
    /* Firmware that looks at TER alone would wait for ever at a port of a disabled ITM. */
    change_add(list, (struct change){"ITM_TER", CHANGE_BITS, ITM_TER, UINT32_MAX, 0, CHANGE_OPTIONAL});
    recipe_quiet(list);
}

void recipe_comparator_off(struct change_list *list, enum architecture architecture, unsigned number)
{
    add(list, "DWT_FUNCTION", CHANGE_FIELD, DWT_FUNCTION(number), comparator_function_mask(architecture), 0);
}

uint32_t sample_period_of(uint32_t control)
{
    return control & DWT_PCSAMPLENA ? ((control >> 1 & 0xf) + 1) * (control & DWT_CYCTAP ? 1024 : 64) : 0;
}
