/* Finding a chip's row, by what the chip says or by its name. */
#include "probe/chips/vendors.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const struct chip *const vendors[] = {chips_st,     chips_nordic,  chips_nxp,         chips_microchip,
                                             chips_silabs, chips_renesas, chips_raspberry_pi};

const struct chip chip_generic = {.name = "generic",
                                  .trace_clocks = {CORE_OVER(1), CORE_OVER(2), CORE_OVER(4)}};

const struct chip *chip_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        for (const struct chip *chip = vendors[i]; chip->name; chip++)
            if (index-- == 0)
                return chip;
    return index == 0 ? &chip_generic : NULL;
}

static bool may_hold(const struct chip *chip, const struct core *core)
{
    bool fits = !chip->cores[0];
    for (size_t i = 0; i < CHIP_CORES && chip->cores[i]; i++)
        fits |= chip->cores[i] == core->part;
    return fits && !chip->needs_name && chip->designer == core->designer &&
           (!chip->signed_part || chip->signed_part == core->signed_part);
}

static bool has_id(const struct chip *chip, uint32_t id)
{
    for (size_t i = 0; i < CHIP_IDS && chip->ids[i]; i++)
        if (chip->ids[i] == (id & chip->id_mask))
            return true;
    return false;
}

static bool has_too_many_interrupts(struct bus *bus, const struct chip *chip)
{
    uint32_t groups;
    return chip->most_interrupts && bus_try_words(bus, ICTR, &groups, 1) &&
           32 * ((groups & 0xf) + 1) > chip->most_interrupts;
}

const struct chip *chip_detect(struct bus *bus, const struct core *core)
{
    uint32_t address = 0, id = 0;
    const struct chip *chip;
    for (size_t i = 0; (chip = chip_at(i)) != &chip_generic; i++) {
        const struct chip_second_id *second = &chip->second_id;
        if (!may_hold(chip, core))
            continue;
        if (chip->id_address && chip->id_address != address && !bus_try_words(bus, chip->id_address, &id, 1))
            id = 0;
        address = chip->id_address;
        if ((!chip->id_address || has_id(chip, id)) &&
            (!second->address || register_is(bus, second->address, second->mask, second->value)) &&
            !has_too_many_interrupts(bus, chip))
            break;
    }
    return chip;
}

bool chip_may_be_hidden(const struct core *core)
{
    for (size_t i = 0; chip_at(i) != &chip_generic; i++)
        if (may_hold(chip_at(i), core))
            return true;
    return !core->designer;
}

static bool begins_with(const char *name, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const int letter = tolower((unsigned char)name[i]);
        if (word[i] == '#' ? !isdigit(letter) : letter != tolower((unsigned char)word[i]))
            return false;
    }
    return true;
}

static bool is_called(const struct chip *chip, const char *name)
{
    for (const char *word = chip->parts ? chip->parts : chip->name; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (begins_with(name, word, length))
            return true;
        word += length;
    }
    return strcasecmp(chip->name, name) == 0;
}

const struct chip *chip_named(const char *name)
{
    for (size_t i = 0; chip_at(i); i++)
        if (is_called(chip_at(i), name))
            return chip_at(i);
    return NULL;
}

unsigned chip_count_trace_clocks(const struct chip *chip)
{
    unsigned count = 1;
    while (count < CHIP_TRACE_CLOCKS && (chip->trace_clocks[count].hertz || chip->trace_clocks[count].over))
        count++;
    return count;
}

uint32_t chip_trace_clock(const struct chip *chip, uint32_t core_clock, unsigned guess)
{
    const struct chip_clock *clock = &chip->trace_clocks[guess];
    if (!clock->over)
        return clock->hertz ? clock->hertz : core_clock;
    return (uint32_t)MIN_OF((uint64_t)core_clock * clock->times / clock->over, UINT32_MAX);
}

uint32_t chip_fastest_core(const struct chip *chip, uint32_t trace_clock)
{
    uint64_t divisor = 1;
    for (size_t i = 0; i < CHIP_TRACE_CLOCKS; i++)
        divisor = MAX_OF(divisor, chip->trace_clocks[i].over);
    return chip->fastest_core ? chip->fastest_core : (uint32_t)MIN_OF(trace_clock * divisor, UINT32_MAX);
}
