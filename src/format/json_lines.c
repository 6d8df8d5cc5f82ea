#include "src/format/json_lines.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *json_quote(const char *raw)
{
    char *plain = text_plain(raw, ""), *quoted = must_calloc(strlen(plain) + 2, 2), *to = quoted;
    *to++ = '"';
    for (const char *from = plain; *from; from++) {
        if (*from == '"' || *from == '\\')
            *to++ = '\\';
        *to++ = *from;
    }
    *to = '"';
    free(plain);
    return quoted;
}

void json_line_begin(FILE *to, bool timed, uint64_t cycle, double seconds, bool exact)
{
    fprintf(to, "{\"exact\":%s", timed && exact ? "true" : "false");
    json_line_number(to, "cycle", timed, cycle);
    if (timed && seconds >= 0)
        fprintf(to, ",\"seconds\":%.9f", seconds);
    else
        json_line_text(to, "seconds", NULL);
}

void json_line_text(FILE *to, const char *key, const char *raw)
{
    char *quoted = raw ? json_quote(raw) : NULL;
    fprintf(to, ",\"%s\":%s", key, quoted ? quoted : "null");
    free(quoted);
}

void json_line_number(FILE *to, const char *key, bool known, uint64_t value)
{
    if (known)
        fprintf(to, ",\"%s\":%" PRIu64, key, value);
    else
        json_line_text(to, key, NULL);
}

void json_line_end(FILE *to)
{
    fputs("}\n", to);
}
