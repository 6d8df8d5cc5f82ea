#include "src/cli/watch_options.h"

#include <string.h>

bool take_watch(struct options *options, char *argument, struct error *error)
{
    struct watch_options *given = &options->session.reader.target.variables;
    char *mark = strchr(argument, '@');
    const size_t length = strcspn(argument, "@");
    uint64_t comparator = 0;
    if (!length || (mark && !parse_unsigned(mark + 1, TRACING_COMPARATORS - 1, &comparator)))
        return false;
    if (length >= WATCH_NAME_SIZE)
        return error_usage(error, "--watch takes names of at most %d bytes.", WATCH_NAME_SIZE - 1);
    if (given->count == TRACING_COMPARATORS)
        return error_usage(error, "--watch can be given at most %d times.", TRACING_COMPARATORS);
    argument[length] = '\0';
    for (const struct watch_option *other = given->items; other < given->items + given->count; other++) {
        if (strcmp(other->name, argument) == 0)
            return error_usage(error, "--watch names %s twice.", argument);
        if (mark && other->has_comparator && other->comparator == comparator)
            return error_usage(error, "--watch gives one comparator to both %s and %s.", other->name,
                               argument);
    }
    given->items[given->count++] = (struct watch_option){argument, mark != NULL, (uint8_t)comparator};
    return true;
}
