#include "src/symbols/source_text.h"

#include "probe/base/memory.h"
#include "src/symbols/whole_file.h"
#include "src/util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SHOWN_NUL "\\x00"

struct source_text {
    char *path;
    char *text; /* every line, each with a NUL after it */
    size_t size, capacity;
    uint32_t *starts; /* of the lines in `text` */
    size_t start_capacity;
    uint32_t line_count;
};

static void append(struct source_text *text, const char *from, size_t count)
{
    text->text = must_reserve(text->text, &text->capacity, text->size + count, 1);
    memcpy(text->text + text->size, from, count);
    text->size += count;
}

/* `from` has a NUL at `end`, and may have others before. */
static void add_line(struct source_text *text, const char *from, const char *end)
{
    text->starts =
        must_reserve(text->starts, &text->start_capacity, text->line_count + 1, sizeof *text->starts);
    text->starts[text->line_count++] = (uint32_t)text->size;
    for (size_t column = 0; from < end;) {
        const char *start = from;
        size_t width;
        if (*from == '\t') {
            width = TAB_WIDTH - column % TAB_WIDTH;
            append(text, "        ", width);
            from++;
        } else if (*from == '\0') {
            width = strlen(SHOWN_NUL);
            append(text, SHOWN_NUL, width);
            from++;
        } else {
            width = (size_t)text_next_glyph(&from, false).width;
            append(text, start, (size_t)(from - start));
        }
        column += width;
    }
    append(text, "", 1);
}

/* As for a compiler, a line ends at LF, CRLF or a lone CR. */
static void split_lines(struct source_text *text, const struct whole_file *content)
{
    char *from = (char *)content->bytes;
    const char *const end = from + content->size;
    if (strncmp(from, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        from += strlen(BYTE_ORDER_MARK);
    while (from < end) {
        char *stop = from;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        const size_t ending = stop == end ? 0 : stop[0] == '\r' && stop[1] == '\n' ? 2 : 1;
        *stop = '\0';
        add_line(text, from, stop);
        from = stop + ending;
    }
}

struct search {
    struct source_text *found;
    struct error *error;
    bool explained; /* a file was there but would not do, and `error` says why */
};

static bool try_path(struct search *search, const char *path)
{
    struct whole_file content;
    const int failure = whole_file_read(path, (size_t)SOURCE_TEXT_LIMIT_MIB << 20, &content);
    if (!failure) {
        search->found = must_calloc(1, sizeof *search->found);
        search->found->path = must_strdup(path);
        split_lines(search->found, &content);
        free(content.bytes);
        return true;
    }
    if (search->explained || failure == ENOENT || failure == ENOTDIR || failure == ENAMETOOLONG)
        return false;
    search->explained = true;
    if (failure == EFBIG)
        return error_set(search->error,
                         "%s is larger than the limit of %d MiB for a source. Open it in an editor.", path,
                         SOURCE_TEXT_LIMIT_MIB);
    if (failure == EISDIR || failure == ENODEV)
        return error_set(search->error, "%s is not a regular file. Put the source beside the ELF.", path);
    return error_set(search->error,
                     "cannot read %s: %s. Check its permissions, or put a copy beside the ELF.", path,
                     errno_text(failure).text);
}

static bool try_beside(struct search *search, const char *elf, const char *suffix)
{
    const char *slash = strrchr(elf, '/');
    const size_t directory = slash ? (size_t)(slash + 1 - elf) : 0;
    const size_t size = directory + strlen(suffix) + 1;
    char *path = must_calloc(size, 1);
    snprintf(path, size, "%.*s%s", (int)directory, elf, suffix);
    for (char *c = path + directory; *c; c++)
        if (*c == '\\')
            *c = '/';
    const bool found = try_path(search, path);
    free(path);
    return found;
}

/* The longest suffix goes first, as it is the least likely to name another file of the same name. */
static bool try_suffixes(struct search *search, const struct firmware *firmware, const char *file)
{
    for (const char *suffix = file + strspn(file, "/\\"); *suffix; suffix += strspn(suffix, "/\\")) {
        for (size_t i = 0; i < firmware_file_count(firmware); i++)
            if (try_beside(search, firmware_path(firmware, i), suffix))
                return true;
        suffix += strcspn(suffix, "/\\");
    }
    return false;
}

struct source_text *source_text_open(const struct firmware *firmware, const char *file, struct error *error)
{
    struct search search = {.error = error};
    if (try_path(&search, file) || try_suffixes(&search, firmware, file) || search.explained)
        return search.found;
    const size_t elves = firmware_file_count(firmware);
    error_set(error, "cannot find %s, there or beside %s. Put the source, or its folder, beside the ELF.",
              file, elves == 1 ? firmware_path(firmware, 0) : "any ELF");
    return NULL;
}

void source_text_close(struct source_text *text)
{
    if (!text)
        return;
    free(text->starts);
    free(text->text);
    free(text->path);
    free(text);
}

const char *source_text_path(const struct source_text *text)
{
    return text->path;
}

uint32_t source_text_line_count(const struct source_text *text)
{
    return text->line_count;
}

const char *source_text_line(const struct source_text *text, uint32_t line)
{
    return line >= 1 && line <= text->line_count ? text->text + text->starts[line - 1] : "";
}
