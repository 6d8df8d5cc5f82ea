#include "ui/views/grouping.h"

#include "probe/base/memory.h"

#include <inttypes.h>

void grouping_add(struct sample_groups *groups, struct group_row row)
{
    APPEND(groups->rows, groups->count, groups->capacity, row);
    groups->heaviest = MAX_OF(groups->heaviest, row.weight);
}

uint64_t grouping_identify(uint64_t outer, uint64_t inner)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t spread = outer * golden;
    const uint64_t hash = (spread ^ spread >> 32 ^ inner) * golden;
    /* The top bit is for the rows that a comparison adds. */
    return hash >> 2 | UINT64_C(1) << 62;
}

uint64_t grouping_identify_function(const struct hot_function *function)
{
    return (uint64_t)function->build << 32 | function->address;
}

void grouping_fill_line(struct field *field, enum role role, const char *file, uint32_t line)
{
    field_print(field, role, "%.256s:%" PRIu32, file, line);
    field->ends_in_line = true;
    field->sort_text = file;
    field->value = line;
}
