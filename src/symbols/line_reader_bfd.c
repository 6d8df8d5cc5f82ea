/* Lines for a build without libdw. */
#include "src/symbols/line_reader.h"

#ifndef HAVE_DW

#include "probe/base/memory.h"
#include "src/symbols/line_table.h"

#include <bfd.h>
#include <ctype.h>
#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* libbfd 2.40 loses a few file names while it parses a unit, and no caller can free them. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LEAKS_ARE_CHECKED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(LEAKS_ARE_CHECKED)
#include <sanitizer/lsan_interface.h>
#define EXCUSE_LEAKS(statement) (__lsan_disable(), (statement), __lsan_enable())
#else
#define EXCUSE_LEAKS(statement) (statement)
#endif

struct line_reader {
    struct firmware_content content;
    bfd *file;            /* NULL if libbfd rejected it */
    uint32_t suspect_end; /* below this, libbfd may answer with the lines of discarded code */
    /*
     * Given symbols, libbfd names inlined C++ functions after the symbol around them. Given NULL instead of
     * this empty table, it cannot read compressed sections.
     */
    asymbol *no_symbols[1];
};

/* libbfd keeps state for the whole process, so the workers of two catalogs must take turns. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void ignore_complaint(const char *format, va_list arguments)
{
    (void)format;
    (void)arguments;
}

static void *open_content(bfd *file, void *content)
{
    (void)file;
    return content;
}

static file_ptr read_content(bfd *file, void *stream, void *to, file_ptr count, file_ptr offset)
{
    (void)file;
    /* bfd_check_format() puts in a handler of its own, which prints, and then starts by reading. */
    bfd_set_error_handler(ignore_complaint);
    const struct firmware_content *content = stream;
    if (count < 0 || offset < 0 || (uint64_t)offset >= content->size)
        return 0;
    const size_t size = (size_t)MIN_OF((uint64_t)count, content->size - (uint64_t)offset);
    memcpy(to, content->bytes + offset, size);
    return (file_ptr)size;
}

static int stat_content(bfd *file, void *stream, struct stat *status)
{
    (void)file;
    const struct firmware_content *content = stream;
    *status = (struct stat){.st_mode = S_IFREG, .st_size = (off_t)content->size};
    return 0;
}

static bfd *open_file(struct firmware_content *content)
{
    bfd_init();
    bfd_set_error_handler(ignore_complaint);
    /* Naming the target keeps libbfd from trying all the others, and from loading linker plug-ins. */
    const char *target = content->bytes[EI_DATA] == ELFDATA2MSB ? "elf32-big" : "elf32-little";
    bfd *file = bfd_openr_iovec("firmware", target, open_content, content, read_content, NULL, stat_content);
    if (!file)
        return NULL;
    file->flags |= BFD_DECOMPRESS;
    if (bfd_check_format(file, bfd_object))
        return file;
    bfd_close(file);
    return NULL;
}

/* Linkers leave the lines of discarded code at address 0. */
static uint32_t end_of_lines_at_zero(bfd *file)
{
    asection *section = bfd_get_section_by_name(file, ".debug_line");
    if (!section)
        section = bfd_get_section_by_name(file, ".zdebug_line");
    bfd_byte *bytes = NULL;
    if (!section || !bfd_malloc_and_get_section(file, section, &bytes))
        return UINT32_MAX;
    const struct line_sections sections = {.lines = {bytes, (size_t)section->size},
                                           .big_endian = bfd_big_endian(file)};
    uint32_t end = 0;
    for (size_t offset = 0; offset < sections.lines.size;) {
        struct line_table table;
        offset = line_table_read(&table, &sections, offset);
        for (size_t i = 0; i < table.sequence_count; i++)
            if (table.sequences[i].low == 0)
                end = MAX_OF(end, table.sequences[i].high);
        line_table_free(&table);
    }
    free(bytes);
    return end;
}

struct line_reader *line_reader_open(struct firmware_content content, const struct function *at_zero)
{
    (void)at_zero; /* libbfd cannot be told which lines are that function's */
    struct line_reader *reader = must_calloc(1, sizeof *reader);
    reader->content = content;
    pthread_mutex_lock(&library_lock);
    reader->file = open_file(&reader->content);
    if (reader->file)
        reader->suspect_end = end_of_lines_at_zero(reader->file);
    pthread_mutex_unlock(&library_lock);
    return reader;
}

void line_reader_close(struct line_reader *reader)
{
    if (reader && reader->file) {
        pthread_mutex_lock(&library_lock);
        bfd_close(reader->file);
        pthread_mutex_unlock(&library_lock);
    }
    free(reader);
}

static asection *section_at(const bfd *file, uint32_t address)
{
    const flagword wanted = SEC_ALLOC | SEC_HAS_CONTENTS;
    for (asection *section = file->sections; section; section = section->next)
        if ((section->flags & wanted) == wanted && address - section->vma < section->size)
            return section;
    return NULL;
}

/* libbfd takes a path with a drive letter for a relative one, and puts directories before it. */
static const char *from_last_drive(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (isalpha((unsigned char)slash[1]) && slash[2] == ':' && (slash[3] == '/' || slash[3] == '\\'))
            path = slash + 1;
    return path;
}

static size_t read_frames(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame *frames)
{
    bfd *file = reader->file;
    asection *section = section_at(file, address);
    if (!section)
        return 0;
    const char *path = NULL, *function = NULL;
    unsigned line = 0;
    bool found;
    EXCUSE_LEAKS(found = bfd_find_nearest_line(file, section, reader->no_symbols, address - section->vma,
                                               &path, &function, &line));
    if (!found || !path || line == 0)
        return 0;
    size_t depth = 0;
    do {
        depth = MIN_OF(depth + 1, FRAME_LIMIT);
        frames[depth - 1] = (struct frame){
            .function = function && function[0] ? string_pool_name(strings, function) : NULL,
            .file = string_pool_path(strings, from_last_drive(path)),
            .line = line,
        };
    } while (bfd_find_inliner_info(file, &path, &function, &line) && path);
    return depth;
}

size_t line_reader_locate(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame frames[FRAME_LIMIT])
{
    if (!reader->file || address < reader->suspect_end)
        return 0;
    pthread_mutex_lock(&library_lock);
    const size_t depth = read_frames(reader, address, strings, frames);
    pthread_mutex_unlock(&library_lock);
    return depth;
}

#endif
