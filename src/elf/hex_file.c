#include "src/elf/hex_file.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/base/whole_file.h"
#include "src/elf/libbfd.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PEEK_SIZE 256

/* libbfd takes no spaces, no lower-case S and no DOS end-of-file mark. Every line keeps its number. */
static void normalise(struct whole_file *text)
{
    text_make_utf8(text);
    uint8_t *to = text->bytes;
    for (const uint8_t *from = text->bytes; from < text->bytes + text->size; from++)
        if (*from != ' ' && *from != '\t' && *from != 0x1a && (*from != '\r' || from[1] != '\n'))
            *to++ = *from == '\r' ? '\n' : *from == 's' ? 'S' : *from;
    *to = '\0';
    text->size = (size_t)(to - text->bytes);
}

static bool is_record(const char *line)
{
    return (line[0] == ':' || line[0] == 'S') && strspn(line + 1, "0123456789ABCDEFabcdef") >= 9;
}

static const char *first_line(const struct whole_file *text)
{
    return (const char *)text->bytes + strspn((const char *)text->bytes, "\n");
}

const char *hex_file_format(const char *path)
{
    struct whole_file text = {must_calloc(PEEK_SIZE + 1, 1), 0};
    text.size = whole_file_peek(path, text.bytes, PEEK_SIZE);
    normalise(&text);
    const char *line = first_line(&text);
    const char *format = !is_record(line) ? NULL : *line == ':' ? "an Intel HEX image" : "an S-record image";
    free(text.bytes);
    return format;
}

bool hex_file_check_input(const char *path, struct error *error)
{
    const char *format = hex_file_format(path);
    return !format || error_set(error,
                                "%s is firmware, not trace: it is %s, which has no symbols. Give the ELF "
                                "file, and this one after -e if it is what was flashed.",
                                path, format);
}

static bool refuse_line(const char *path, const struct whole_file *text, const char *place, const char *cause,
                        struct error *error)
{
    size_t line = 1;
    for (const char *at = (const char *)text->bytes; at < place; at++)
        line += *at == '\n';
    return error_set(error, "%s, line %zu: %s", path, line, cause);
}

static bool read_sections(struct hex_file *file, bfd *parsed)
{
    file->ranges = must_calloc(bfd_count_sections(parsed), sizeof *file->ranges);
    for (asection *section = parsed->sections; section; section = section->next) {
        uint8_t *bytes = must_calloc((size_t)section->size, 1);
        file->ranges[file->count++] =
            (struct code_range){(uint32_t)section->lma, (uint32_t)section->size, bytes};
        if (!bfd_get_section_contents(parsed, section, bytes, 0, section->size))
            return false;
    }
    return true;
}

static bool parse(struct hex_file *file, const char *path, const struct whole_file *text, struct error *error)
{
    const char *first = first_line(text);
    const uint8_t *start = (const uint8_t *)first;
    struct libbfd_input input = {.content = {start, text->size - (size_t)(start - text->bytes)}};
    libbfd_lock();
    bfd *parsed = libbfd_open(&input, *first == ':' ? "ihex" : "srec");
    const char *last = first + input.last_read; /* in the end record, or in the one at fault */
    const bool whole = parsed && read_sections(file, parsed);
    const char *cause = "this is not a whole record. Make or copy the file again.";
    if (strstr(libbfd_complaint(), "checksum"))
        cause = "the record's checksum is wrong. Make or copy the file again.";
    else if (!*libbfd_complaint() && strcmp(last, "\n") == 0)
        cause = "no end record follows, so the file may be cut short. Make or copy it again.";
    if (parsed)
        bfd_close(parsed);
    libbfd_unlock();
    if (!whole)
        return refuse_line(path, text, last, cause, error);
    for (const char *end = last; (end = strchr(end, '\n')); end++)
        if (is_record(end + 1))
            return refuse_line(path, text, end + 1,
                               "this comes after the end record, so it may not have been flashed. If files "
                               "were joined, give each with its own -e.",
                               error);
    return true;
}

/* With no start address, srec_cat ends a file with the count of records, S5 or S6. libbfd wants an S9. */
static void end_after_count(struct whole_file *text)
{
    static const char end[] = "\nS9030000FC\n";
    const char *last = strrchr((const char *)text->bytes, 'S');
    if (!last || (last[1] != '5' && last[1] != '6'))
        return;
    text->bytes = must_realloc(text->bytes, text->size + sizeof end, 1);
    memcpy(text->bytes + text->size, end, sizeof end);
    text->size += sizeof end - 1;
}

bool hex_file_read(struct hex_file *file, const char *path, struct error *error)
{
    *file = (struct hex_file){0};
    struct whole_file text;
    const int failure = whole_file_read(path, (size_t)HEX_FILE_LIMIT_MIB << 20, &text);
    if (failure == EFBIG)
        return error_set(error, "%s is larger than the limit of %d MiB for a HEX file. Check the path.", path,
                         HEX_FILE_LIMIT_MIB);
    if (failure)
        return error_set(error, "cannot read %s: %s. Check the path.", path, errno_text(failure).text);
    normalise(&text);
    end_after_count(&text);
    const bool parsed = parse(file, path, &text, error);
    free(text.bytes);
    return parsed;
}

void hex_file_free(const struct hex_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        free((void *)file->ranges[i].bytes);
    free(file->ranges);
}
