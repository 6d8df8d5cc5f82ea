/* The ELF files that run together on a core: their symbols and vector table. Any thread may query it. */
#ifndef ITMTOP_SRC_ELF_FIRMWARE_H
#define ITMTOP_SRC_ELF_FIRMWARE_H

#include "probe/base/error.h"
#include "probe/record/firmware_info.h"

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define FIRMWARE_FILE_LIMIT_MIB 512

struct firmware_file {
    const char *path;
    uint32_t offset; /* added to every address in the file, modulo 2^32 */
};

/* An ELF that is already in memory. */
struct firmware_content {
    const uint8_t *bytes;
    size_t size;
};

struct function {
    const char *name; /* demangled; raw text */
    uint32_t address; /* with the Thumb bit clear */
    uint32_t size;
    const char *file; /* a short name of its ELF file, if another has a function of this name; else NULL */
};

struct handler {
    const char *names[HANDLER_LIMIT]; /* NULL after the last. A default that stands in for missing ones is
                                         left out. */
    bool shared;  /* with other interrupts, so that the names alone do not tell them apart */
    bool is_live; /* the names are those of the live handlers, and not from a file's table */
};

enum stretch_kind {
    STRETCH_UNMARKED, /* no mapping symbol ($t or $d) says which */
    STRETCH_DATA,
    STRETCH_THUMB,
};

/* Bytes that are all code or all data. */
struct stretch {
    const uint8_t *bytes;
    uint32_t size;
    uint32_t before; /* how many bytes of the same kind precede `bytes` */
    enum stretch_kind kind;
    bool big_endian; /* of data; code never is */
};

struct async_tasks;
struct firmware;
struct svd;

/* Whether a regular file starts like an ELF. It reads nothing from a FIFO or a device. */
bool firmware_is_elf(const char *path);

/*
 * Each file is read whole, so a later rebuild cannot change what is shown. An Intel HEX or S-record file only
 * says which bytes were flashed in place of the ELF files' code, and has no number as a `file` below.
 */
struct firmware *firmware_open(const struct firmware_file *files, size_t count, struct error *error);
/* The same from copies of `contents`, one for each ELF file. The paths only name them. */
struct firmware *firmware_open_memory(const struct firmware_file *files,
                                      const struct firmware_content *contents, size_t count,
                                      struct error *error);
/* NULL is allowed. */
void firmware_close(struct firmware *firmware);
/* Before another thread has the firmware. `svd` may be NULL, and outlives it. */
void firmware_set_svd(struct firmware *firmware, const struct svd *svd);
const struct svd *firmware_svd(const struct firmware *firmware);

/* Here and in every look-up by address or exception, NULL counts as a firmware with no files. */
size_t firmware_file_count(const struct firmware *firmware);
const char *firmware_path(const struct firmware *firmware, size_t file);
uint32_t firmware_offset(const struct firmware *firmware, size_t file);
struct firmware_content firmware_content(const struct firmware *firmware, size_t file);
/* Of all its ELF files, in bytes. */
size_t firmware_size(const struct firmware *firmware);
/* Whether the path leads to one of its ELF or HEX files. */
bool firmware_is_read_from(const struct firmware *firmware, const char *path);
/* Whether the ELF files are the same to the byte, and so is what HEX files make of their code. */
bool firmware_equals(const struct firmware *one, const struct firmware *other);
/* When the file was last written; 0 for one that came from memory. */
time_t firmware_modified(const struct firmware *firmware, size_t file);
bool firmware_has_symbols(const struct firmware *firmware, size_t file);
bool firmware_has_lines(const struct firmware *firmware, size_t file);

/* Which file has code or data at the address. Where files overlap, here and below, the first one answers. */
bool firmware_file_at(const struct firmware *firmware, uint32_t address, size_t *file);

/* These return NULL if there is no answer. What they return lives as long as the firmware. */
const struct function *firmware_function_at(const struct firmware *firmware, uint32_t address);
/* The variable that starts at or holds the address, and how far into it the address lies. */
const char *firmware_variable_at(const struct firmware *firmware, uint32_t address, uint32_t *offset);
/*
 * `live` is from the running target's tables, which may have moved or been changed. If it is NULL or leads to
 * no function, the files' tables count: that of the application, which lies above its bootloader, and with
 * TrustZone the Secure one too.
 */
struct handler firmware_handler(const struct firmware *firmware, uint16_t exception,
                                const struct handlers *live);
/* For struct handler_info. */
bool firmware_follow_vector(const struct firmware *firmware, const struct word_reader *memory,
                            uint16_t exception, struct handlers *handlers);
bool firmware_is_default_handler(const struct firmware *firmware, uint32_t address);
/* The first word of the file's vector table, or 0. */
uint32_t firmware_initial_stack(const struct firmware *firmware, size_t file);
bool firmware_has_secure_file(const struct firmware *firmware);
/* The file at that place in a search for variables: the application's first, since a bootloader may have the
 * same ones. */
size_t firmware_file_by_rank(const struct firmware *firmware, size_t rank);

/* Those of the first file by rank that has any. NULL if there are none, or that file is withheld. */
const struct async_tasks *firmware_async_tasks(const struct firmware *firmware);

/* By its linkage name, in the first file by rank that has it. */
bool firmware_symbol(const struct firmware *firmware, const char *name, uint32_t *address);
bool firmware_symbol_range(const struct firmware *firmware, const char *name, struct address_range *range);
/* The code that does not change once it is flashed. Returns how many ranges, up to `most`. */
size_t firmware_code(const struct firmware *firmware, struct code_range *ranges, size_t most);
/* Sets `info->code` to those ranges as they were flashed: with the bytes of any HEX file. */
void firmware_expect_in_flash(const struct firmware *firmware, struct firmware_info *info);
/* The code or data that starts at the address. Its size is 0 if no file has content there. */
struct stretch firmware_stretch_at(const struct firmware *firmware, uint32_t address);

/* These leave out the files that are withheld. The second has each section with content in the target. */
void firmware_visit_functions(const struct firmware *firmware,
                              void (*visit)(void *context, const struct function *function), void *context);
void firmware_visit_sections(const struct firmware *firmware,
                             void (*visit)(void *context, const struct firmware *firmware,
                                           struct code_range section),
                             void *context);
/* The writable sections that adjoin one another around the address. Both are 0 if it lies in none. */
void firmware_ram_around(const struct firmware *firmware, uint32_t address, uint32_t *start, uint32_t *end);

/* Whether the code has a WFI or a WFE. */
bool firmware_has_wait(const struct firmware *firmware);
/* Whether the instruction that starts at the address is a WFI or a WFE. */
bool firmware_waits_at(const struct firmware *firmware, uint32_t address);
/* Whether an ISB follows each WFI and WFE. True if the code has neither, false if there is no code. */
bool firmware_waits_are_followed_by_isb(const struct firmware *firmware);

/* Where in the ELF files a PC sample's address lies. */
enum spot {
    SPOT_ELSEWHERE, /* in no file, or in data that may hold undescribed code */
    SPOT_INSTRUCTION,
    SPOT_BETWEEN,  /* inside an instruction */
    SPOT_UNLIKELY, /* on a function's data, or mid-instruction where there is no mapping symbol */
    SPOT_KIND_COUNT
};

enum spot firmware_spot(const struct firmware *firmware, uint32_t address, size_t *file);
/* The size in bytes of the function that starts at the address, or 0. Like the spot, never withheld. */
uint32_t firmware_size_from(const struct firmware *firmware, size_t file, uint32_t address);

/*
 * Whether a file is the code that runs. A withheld one has no functions, variables, handlers, lines, content
 * or waits to give to a look-up by address or exception, so no output can show its names.
 */
enum trust {
    TRUST_WHOLE,
    TRUST_REGAINED,      /* other code ran earlier */
    TRUST_MISMATCHED,    /* the samples contradict it; withheld, as are those below */
    TRUST_FLASH_DIFFERS, /* the flash check found other code */
    TRUST_OUTSIDE,       /* most samples lie outside every file */
};

/* Trust is all that changes in an open firmware. It is atomic, so any thread may read it meanwhile. */
void firmware_set_trust(const struct firmware *firmware, size_t file, enum trust trust);
enum trust firmware_trust(const struct firmware *firmware, size_t file);
bool firmware_is_withheld(const struct firmware *firmware, size_t file);

#endif
