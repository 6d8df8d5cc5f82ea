#include "src/session/images.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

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
    struct image_store *store;
    struct diagnostic_list *notices;
    char *beside;
    const struct firmware *given; /* on the command line */
    uint32_t given_sum, first_sum;
    uint16_t running, arriving;
    bool settled[UINT16_MAX + 1]; /* the build is in the store, or never will be */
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
    diagnostics_withdraw(notices, "no-symbols");
    diagnostics_withdraw(notices, "no-lines");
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

/* FNV-1a. */
static uint32_t add_to_sum(uint32_t sum, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * UINT32_C(0x01000193);
    return sum;
}

uint32_t images_code_sum(const struct firmware *firmware)
{
    struct code_range ranges[CODE_RANGE_LIMIT];
    const size_t count = firmware_code(firmware, ranges, CODE_RANGE_LIMIT);
    uint32_t sum = UINT32_C(0x811c9dc5);
    for (const struct code_range *range = ranges; range < ranges + count; range++) {
        uint8_t address[4];
        store_le32(address, range->address);
        sum = add_to_sum(add_to_sum(sum, address, sizeof address), range->bytes, range->size);
    }
    return MAX_OF(sum, 1);
}

struct images *images_new(struct image_store *store, struct diagnostic_list *notices, const char *beside)
{
    struct images *images = must_calloc(1, sizeof *images);
    images->store = store;
    images->notices = notices;
    images->beside = beside ? must_strdup(beside) : NULL;
    images->given = image_store_firmware(store, 0);
    images->given_sum = images->given ? images_code_sum(images->given) : 0;
    images->settled[0] = images->given;
    note_what_firmware_lacks(notices, images->given);
    return images;
}

static void drop_files(struct images *images)
{
    while (images->count)
        free(images->files[--images->count].bytes);
}

void images_rewind(struct images *images, struct diagnostic_list *notices)
{
    drop_files(images);
    images->notices = notices;
    images->running = images->arriving = 0;
    note_what_firmware_lacks(notices, images->given);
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
    if (piece->file != images->count || images->count == FILE_LIMIT || piece->file_size > FILE_SIZE_LIMIT ||
        images->claimed + piece->file_size > IMAGE_SIZE_LIMIT)
        return;
    struct arriving_file *file = &images->files[images->count++];
    *file = (struct arriving_file){.offset = piece->load_offset, .claimed = piece->file_size};
    images->claimed += piece->file_size;
    const char *slash = images->beside ? strrchr(images->beside, '/') : NULL;
    snprintf(file->path, sizeof file->path, "%.*s%.*s", slash ? (int)(slash + 1 - images->beside) : 0,
             slash ? images->beside : "", (int)piece->tail_size, (const char *)piece->tail);
}

static void extend_file(struct images *images, const struct image_piece *piece)
{
    struct arriving_file *file = piece->file < images->count ? &images->files[piece->file] : NULL;
    if (!file || !piece->tail_size || piece->position != file->size ||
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
    error_set(error, "Part of it is missing, or it is past the limits in docs/limits.md.");
    return NULL;
}

/* The store owns each firmware, so a second build needs a copy. */
static struct firmware *copy_firmware(const struct firmware *firmware, struct error *error)
{
    const size_t count = firmware_file_count(firmware);
    struct firmware_file *files = must_calloc(count, sizeof *files);
    struct firmware_content *contents = must_calloc(count, sizeof *contents);
    for (size_t i = 0; i < count; i++) {
        files[i] = (struct firmware_file){firmware_path(firmware, i), firmware_offset(firmware, i)};
        contents[i] = firmware_content(firmware, i);
    }
    struct firmware *copy = firmware_open_memory(files, contents, count, error);
    free(files);
    free(contents);
    return copy;
}

static bool is_given(const struct images *images, uint32_t sum)
{
    return images->given && sum == images->given_sum;
}

static void settle(struct images *images, const struct running_build *runs)
{
    struct error error;
    struct firmware *firmware = runs->file_count ? assemble(images, runs->file_count, &error) : NULL;
    if (runs->file_count && !firmware)
        diagnostics_set(
            images->notices, "recording-elf", SEVERITY_WARNING,
            "The firmware in the recording cannot be used; add its ELF file to the command line. %s",
            error.message);
    if (!firmware && is_given(images, runs->code_sum)) {
        images->claimed += firmware_size(images->given); /* a copy counts against the limit too */
        firmware = images->claimed <= IMAGE_SIZE_LIMIT ? copy_firmware(images->given, &error) : NULL;
    }
    image_store_add(images->store, runs->number, firmware);
    drop_files(images);
}

/* The command line's ELF names the first build whatever its code is, so say when it is known to be a later
 * one. */
static void judge_given(struct images *images, const struct running_build *runs)
{
    if (!runs->number)
        images->first_sum = runs->code_sum;
    else if (is_given(images, runs->code_sum) && images->first_sum && !is_given(images, images->first_sum))
        diagnostics_set(images->notices, "firmware-changed", SEVERITY_WARNING,
                        "The ELF file is that of a later build in the recording, so the names of build 0 are "
                        "wrong. Keep the later part with --time.");
    else if (images->given && runs->code_sum && !image_store_firmware(images->store, runs->number))
        diagnostics_set(images->notices, "build-unnamed", SEVERITY_WARNING,
                        "The firmware changed during the recording, which lacks the ELF file of build %u, so "
                        "addresses stand in for its names. Give that file, and keep its part with --time.",
                        runs->number);
}

static bool start_running(struct images *images, const struct running_build *runs)
{
    if (!images->settled[runs->number] && !image_store_firmware(images->store, runs->number))
        settle(images, runs);
    images->settled[runs->number] = true;
    judge_given(images, runs);
    const struct firmware *firmware = image_store_firmware(images->store, runs->number);
    if (firmware)
        note_what_firmware_lacks(images->notices, firmware);
    const bool changed = runs->number != images->running;
    images->running = runs->number;
    return changed;
}

bool images_take(struct images *images, const struct message *message)
{
    if (message->core || (message->type != MESSAGE_BUILD && message->type != MESSAGE_IMAGE_PIECE))
        return false;
    const struct image_piece *piece = &message->image_piece;
    const uint16_t build = message->type == MESSAGE_BUILD ? message->build.number : piece->build;
    if (build != images->arriving)
        drop_files(images);
    images->arriving = build;
    if (message->type == MESSAGE_BUILD)
        return start_running(images, &message->build);
    if (piece->step == IMAGE_FILE && !images->settled[build])
        begin_file(images, piece);
    else if (piece->step == IMAGE_DATA)
        extend_file(images, piece);
    return false;
}

uint16_t images_running_build(const struct images *images)
{
    return images->running;
}
