#include "src/symbols/source_text.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/base/whole_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define TAB_WIDTH 8
#define SHOWN_NUL "\\x00"

struct source_text {
    char *path;
    char *text; /* every line, each with a NUL after it */
    size_t size, capacity;
    uint32_t *starts; /* of the lines in `text` */
    size_t start_capacity;
    uint32_t line_count;
    bool newer;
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
    APPEND(text->starts, text->line_count, text->start_capacity, (uint32_t)text->size);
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

static void explain(int failure, const char *path, struct error *error)
{
    if (failure == EFBIG)
        error_set(error, "%s is larger than the limit of %d MiB for a source. Open it in an editor.", path,
                  SOURCE_TEXT_LIMIT_MIB);
    else if (failure == EISDIR || failure == ENODEV)
        error_set(error, "%s is not a regular file. Point to the source with --source-map FROM=TO.", path);
    else
        error_set(error,
                  "cannot read %s: %s. Check its permissions, or point to a copy with --source-map FROM=TO.",
                  path, errno_text(failure).text);
}

static struct source_text *read_text(const char *path, time_t built, struct error *error)
{
    struct whole_file content;
    const int failure = whole_file_read(path, (size_t)SOURCE_TEXT_LIMIT_MIB << 20, &content);
    if (failure) {
        explain(failure, path, error);
        return NULL;
    }
    struct source_text *text = must_calloc(1, sizeof *text);
    struct stat status;
    text->path = must_strdup(path);
    text->newer = built && stat(path, &status) == 0 && status.st_mtime > built;
    text_make_utf8(&content);
    split_lines(text, &content);
    free(content.bytes);
    return text;
}

enum source_result source_text_open(struct source_text **text, struct source_places places,
                                    struct source_origin origin, struct error *error)
{
    /* Beside another ELF there may well be a main.c too, but not this one. */
    size_t elf;
    const bool owned = firmware_file_at(origin.firmware, origin.address, &elf);
    char path[PATH_MAX];
    const enum source_result result =
        source_search(places, owned ? firmware_path(origin.firmware, elf) : NULL, origin.file, path, error);
    *text = result == SOURCE_FOUND
                ? read_text(path, owned ? firmware_modified(origin.firmware, elf) : 0, error)
                : NULL;
    return result == SOURCE_FOUND && !*text ? SOURCE_MISSING : result;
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

bool source_text_is_newer(const struct source_text *text)
{
    return text->newer;
}

uint32_t source_text_line_count(const struct source_text *text)
{
    return text->line_count;
}

const char *source_text_line(const struct source_text *text, uint32_t line)
{
    return line >= 1 && line <= text->line_count ? text->text + text->starts[line - 1] : "";
}
