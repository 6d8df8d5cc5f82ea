/*
 * Every firmware that has run during a capture, by image number, and the source lines of their addresses.
 * Lines come from a worker thread that alone reads DWARF, since one look-up can take tens of milliseconds.
 */
#ifndef ITMTOP_SRC_SYMBOLS_IMAGE_STORE_H
#define ITMTOP_SRC_SYMBOLS_IMAGE_STORE_H

#include "src/elf/firmware.h"

/* The strings are interned: equal text is the same pointer, for as long as the catalog lives. */
struct frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;
    uint32_t line;
};

struct location {
    size_t depth; /* 0 if the address has no line */
    const struct frame
        *frames; /* the innermost inlined frame first; the last is in the ELF function itself */
};

enum lookup_mode {
    LOOKUP_WAIT,
    LOOKUP_NO_WAIT,
};

struct catalog;

struct catalog *catalog_open(struct error *error);
void catalog_close(struct catalog *catalog);

/* Takes the firmware over. Any thread may add while another looks up. An image keeps its first firmware. */
void catalog_add(struct catalog *catalog, uint16_t image, struct firmware *firmware);
/* NULL if that image came with no ELF. */
const struct firmware *catalog_firmware(struct catalog *catalog, uint16_t image);

/*
 * With LOOKUP_NO_WAIT, an address that is not resolved yet goes to the head of the queue, and gives NULL.
 * To wait for many, queue them all that way first.
 */
const struct location *catalog_locate(struct catalog *catalog, uint16_t image, uint32_t address,
                                      enum lookup_mode mode);

/* Readable when queued addresses have been resolved, until catalog_acknowledge(). */
int catalog_fd(const struct catalog *catalog);
void catalog_acknowledge(struct catalog *catalog);

#endif
