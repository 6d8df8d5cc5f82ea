#include "src/session/images.h"

#include "probe/base/memory.h"
#include "probe/recording/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FILE_LIMIT = 16,
    PATH_LIMIT = 4096,
};

#define FILE_SIZE_LIMIT ((size_t)FIRMWARE_FILE_LIMIT_MIB << 20)
#define IMAGE_SIZE_LIMIT (2 * FILE_SIZE_LIMIT)

/* Memory grows with the bytes that come, never with the size that is claimed. */
struct arriving_file {
    char path[PATH_LIMIT];
    uint32_t offset;
    uint8_t *bytes;
    size_t size, claimed, capacity;
};

struct images {
    struct catalog *catalog;
    struct diagnostic_list *notices;
    char *beside;
    bool settled; /* the first image is in the catalog, or never will be */
    struct arriving_file files[FILE_LIMIT];
    size_t count, claimed;
};

static void note_what_firmware_lacks(struct diagnostic_list *notices, const struct firmware *firmware)
{
    if (!firmware) {
        diagnostics_set(
            notices, "no-elf", SEVERITY_NOTE,
            "There is no ELF file, so addresses stand in for names. Add the firmware's to the command line.");
        return;
    }
    diagnostics_withdraw(notices, "no-elf");
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        if (!firmware_has_symbols(firmware, file))
            diagnostics_set(
                notices, "no-symbols", SEVERITY_WARNING,
                "%s is stripped, so addresses stand in for names. Give the ELF file as the linker made it.",
                firmware_path(firmware, file));
        else if (!firmware_has_lines(firmware, file))
            diagnostics_set(
                notices, "no-lines", SEVERITY_NOTE,
                "%s has no debug information, so there are no source lines. Build it with -g, which does "
                "not change the code.",
                firmware_path(firmware, file));
    }
}

struct images *images_new(struct catalog *catalog, struct diagnostic_list *notices, const char *beside)
{
    struct images *images = must_calloc(1, sizeof *images);
    images->catalog = catalog;
    images->notices = notices;
    images->beside = beside ? must_strdup(beside) : NULL;
    images->settled = catalog_firmware(catalog, 0);
    note_what_firmware_lacks(notices, catalog_firmware(catalog, 0));
    return images;
}

static void drop_files(struct images *images)
{
    while (images->count)
        free(images->files[--images->count].bytes);
}

void images_free(struct images *images)
{
    if (!images)
        return;
    drop_files(images);
    free(images->beside);
    free(images);
}

static void begin_file(struct images *images, const struct image_piece *piece)
{
    if (piece->file != images->count || images->count == FILE_LIMIT || piece->amount > FILE_SIZE_LIMIT ||
        images->claimed + piece->amount > IMAGE_SIZE_LIMIT)
        return;
    struct arriving_file *file = &images->files[images->count++];
    *file = (struct arriving_file){.offset = piece->offset, .claimed = piece->amount};
    images->claimed += piece->amount;
    const char *slash = images->beside ? strrchr(images->beside, '/') : NULL;
    snprintf(file->path, sizeof file->path, "%.*s%.*s", slash ? (int)(slash + 1 - images->beside) : 0,
             slash ? images->beside : "", (int)piece->tail_size, (const char *)piece->tail);
}

static void extend_file(struct images *images, const struct image_piece *piece)
{
    struct arriving_file *file = piece->file < images->count ? &images->files[piece->file] : NULL;
    if (!file || !piece->tail_size || piece->amount != file->size ||
        piece->tail_size > file->claimed - file->size)
        return;
    file->bytes = must_reserve(file->bytes, &file->capacity, file->size + piece->tail_size, 1);
    memcpy(file->bytes + file->size, piece->tail, piece->tail_size);
    file->size += piece->tail_size;
}

static struct firmware *assemble(const struct images *images, size_t count, struct error *error)
{
    struct firmware_file files[FILE_LIMIT];
    struct firmware_content contents[FILE_LIMIT];
    bool whole = count == images->count;
    for (size_t i = 0; i < images->count; i++) {
        const struct arriving_file *file = &images->files[i];
        files[i] = (struct firmware_file){file->path, file->offset};
        contents[i] = (struct firmware_content){file->bytes, file->size};
        whole &= file->size == file->claimed;
    }
    if (whole)
        return firmware_open_memory(files, contents, count, error);
    error_set(error, "Part of it is missing, or it is past the limits in itmtop-recording(5).");
    return NULL;
}

static void settle(struct images *images, size_t count)
{
    struct error error;
    struct firmware *firmware = count ? assemble(images, count, &error) : NULL;
    if (count && !firmware)
        diagnostics_set(
            images->notices, "recording-elf", SEVERITY_WARNING,
            "The firmware in the recording cannot be used; add its ELF file to the command line. %s",
            error.message);
    catalog_add(images->catalog, 0, firmware);
    note_what_firmware_lacks(images->notices, firmware);
    drop_files(images);
    images->settled = true;
}

void images_take(struct images *images, const struct record *record)
{
    struct image_piece piece;
    if (!image_decode(record, &piece))
        return;
    if (piece.image && piece.step == IMAGE_RUNS)
        diagnostics_set(
            images->notices, "firmware-changed", SEVERITY_WARNING,
            "The firmware changed during the recording, but all names come from one ELF file. Keep "
            "one firmware's part with --time.");
    if (piece.image || images->settled)
        return;
    if (piece.step == IMAGE_FILE)
        begin_file(images, &piece);
    else if (piece.step == IMAGE_DATA)
        extend_file(images, &piece);
    else if (piece.step == IMAGE_RUNS)
        settle(images, piece.file);
}
