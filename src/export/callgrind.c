/* For KCachegrind and callgrind_annotate: samples by file, line and instruction. */
#include "probe/base/memory.h"
#include "src/export/stacks.h"
#include "src/util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum position {
    POSITION_OBJECT,
    POSITION_FILE,
    POSITION_FUNCTION,
    POSITION_COUNT
};

struct writer {
    struct export_job *job;
    char *current[POSITION_COUNT]; /* NULL before the first */
    char *inner_file;
    uint64_t names; /* written so far */
};

/* A name such as "(sleep)" or "(1) x" could pass for a reference to an earlier one, unless it has a number.
 */
static void write_name(struct writer *writer, const char *key, const char *name)
{
    fprintf(writer->job->to, "%s=(%" PRIu64 ") ", key, ++writer->names);
    text_write_plain(writer->job->to, name, "");
    fputc('\n', writer->job->to);
}

/* Returns whether it differs from the one before. */
static bool remember(char **current, const char *name)
{
    if (*current && strcmp(*current, name) == 0)
        return false;
    free(*current);
    *current = must_strdup(name);
    return true;
}

static void enter(struct writer *writer, const char *const names[POSITION_COUNT])
{
    static const char *const keys[POSITION_COUNT] = {"ob", "fl", "fn"};
    bool changed = false;
    for (size_t i = 0; i < POSITION_COUNT; i++)
        changed |= remember(&writer->current[i], names[i]);
    for (size_t i = 0; changed && i < POSITION_COUNT; i++)
        write_name(writer, keys[i], names[i]);
    if (changed)
        remember(&writer->inner_file, names[POSITION_FILE]);
}

static const char *object_of(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    return firmware && address % 2 == 0 && firmware_file_at(firmware, address, &file)
               ? firmware_path(firmware, file)
               : "???";
}

/* As objdump finds it in the ELF file. */
static uint32_t linked_address(const struct firmware *firmware, uint32_t address)
{
    size_t file;
    if (address % 2)
        return 0;
    return firmware && firmware_file_at(firmware, address, &file) ? address - firmware_offset(firmware, file)
                                                                  : address;
}

static void write_site(void *context, const struct site *site)
{
    struct writer *writer = context;
    const struct firmware *firmware = catalog_firmware(writer->job->cores->catalog, site->image);
    const struct location *location = site->location;
    const struct frame nowhere = {.file = "???"}, *inner = location->depth ? location->frames : &nowhere;
    const struct frame *outer = location->depth ? &location->frames[location->depth - 1] : &nowhere;
    if (!site->amount)
        return;
    enter(writer, (const char *[]){object_of(firmware, site->address), outer->file, site->function});
    if (remember(&writer->inner_file, inner->file))
        write_name(writer, "fi", inner->file);
    fprintf(writer->job->to, "0x%" PRIx32 " %" PRIu32 " %" PRIu64 "\n",
            linked_address(firmware, site->address), inner->line, site->amount);
}

static bool write_callgrind(struct export_job *job, struct error *error)
{
    struct writer writer = {.job = job};
    (void)error;
    fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: ", job->to);
    text_write_plain(job->to, job->cores->snapshot->source, "");
    fputs("\npositions: instr line\nevent: Samples : PC samples\nevents: Samples\n\n", job->to);
    sites_visit(job, write_site, &writer);
    fprintf(job->to, "\ntotals: %" PRIu64 "\n", job->written);
    for (size_t i = 0; i < POSITION_COUNT; i++)
        free(writer.current[i]);
    free(writer.inner_file);
    return true;
}

const struct export_format callgrind_format = {
    .name = "callgrind", .food = FOOD_FIGURES, .unit = "samples", .write = write_callgrind};
