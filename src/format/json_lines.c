#include "src/format/json_lines.h"

#include "probe/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* Writes a JSON string, in which control characters are spelled out as by text_plain(). NULL is null. */
static void write_text(FILE *to, const char *raw)
{
    if (!raw) {
        fputs("null", to);
        return;
    }
    /* An export writes a name for each event, and nearly all names need no escape. */
    const char *end = raw;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (!*end) {
        fprintf(to, "\"%s\"", raw);
        return;
    }
    char *plain = text_plain(raw, "");
    fputc('"', to);
    for (const char *at = plain; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', to);
        fputc(*at, to);
    }
    fputc('"', to);
    free(plain);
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
    fprintf(to, ",\"%s\":", key);
    write_text(to, raw);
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
