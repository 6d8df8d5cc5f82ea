#include "src/pipeline/trigger_names.h"

#include "probe/base/memory.h"
#include "src/query/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    NEAREST_COUNT = 3,
    COMPARED_LENGTH = 64,
};

static struct interrupt_figures row_of(const struct vector_names *names, uint16_t number)
{
    return (struct interrupt_figures){.number = number, .handler = names->handlers[number]};
}

/* Levenshtein distance, ignoring case, to the nearest prefix of `known`: "tim2" is 0 from TIM2_IRQHandler. */
static size_t edit_distance(const char *typed, const char *known)
{
    const size_t length = strnlen(typed, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1], least = length;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced = diagonal + (tolower((uint8_t)typed[i - 1]) != tolower((uint8_t)*known));
            diagonal = row[i];
            row[i] = MIN_OF(replaced, MIN_OF(row[i], row[i - 1]) + 1);
        }
        least = MIN_OF(least, row[length]);
    }
    return least;
}

/* Those that have only a number are left out. */
static void list_nearest(const char *name, const struct vector_names *names, char *list, size_t size)
{
    size_t distances[EXCEPTION_COUNT];
    struct name_buffer buffer;
    for (uint16_t number = 0; number < EXCEPTION_COUNT; number++) {
        const struct interrupt_figures row = row_of(names, number);
        const char *known = name_interrupt_row(names->firmware, &row, &buffer);
        const bool numbered = strncmp(known, "IRQ ", 4) == 0 || strncmp(known, "exception ", 10) == 0;
        distances[number] = number < 2 || numbered ? SIZE_MAX : edit_distance(name, known);
    }
    for (size_t place = 0, used = 0; place < NEAREST_COUNT && used < size; place++) {
        uint16_t best = 0;
        for (uint16_t number = 0; number < EXCEPTION_COUNT; number++)
            best = distances[number] < distances[best] ? number : best;
        distances[best] = SIZE_MAX;
        const struct interrupt_figures row = row_of(names, best);
        used += (size_t)snprintf(list + used, size - used, "%s%.60s", place ? ", " : "",
                                 name_interrupt_row(names->firmware, &row, &buffer));
    }
}

bool trigger_name_check(const char *name, const struct vector_names *names, struct error *error)
{
    for (uint16_t number = 1; number < EXCEPTION_COUNT; number++) {
        const struct interrupt_figures row = row_of(names, number);
        if (name_fits_interrupt(name, names->firmware, &row))
            return true;
    }
    char nearest[NEAREST_COUNT * COMPARED_LENGTH];
    list_nearest(name, names, nearest, sizeof nearest);
    return error_usage(
        error, "--trigger names %.100s, which is no interrupt %s. The nearest names are %s. %s", name,
        firmware_file_count(names->firmware) ? "of this firmware" : "known without an ELF file", nearest,
        firmware_file_count(names->firmware) ? "A number serves too, as in 'IRQ 28'."
                                             : "Give the ELF file, or a number, as in 'IRQ 28'.");
}
