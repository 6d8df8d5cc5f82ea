#include "src/export/export.h"

#include "probe/base/memory.h"

#include <string.h>

static const struct export_format raw_format = {.name = "raw", .input = EXPORT_BYTES, .unit = "bytes"};

static const struct export_format *const formats[] = {
    &ctf_format,        &perfetto_format, &callgrind_format, &folded_format,
    &flamegraph_format, &csv_format,      &raw_format,
};

const struct export_format *export_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}
