/*
 * Every firmware that has run during a capture, by build number, and the source lines of their addresses.
 * Lines come from a worker thread that alone reads DWARF, since one look-up can take tens of milliseconds.
 */
#ifndef ITMTOP_SRC_SYMBOLS_IMAGE_STORE_H
#define ITMTOP_SRC_SYMBOLS_IMAGE_STORE_H

#include "src/elf/call_graph.h"

/* The strings are interned: equal text is the same pointer, for as long as the store lives. */
struct frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;
    uint32_t line;
};

struct location {
    size_t depth;               /* 0 if the address has no line */
    const struct frame *frames; /* the innermost inlined frame first, the ELF function last */
};

enum lookup_mode {
    LOOKUP_WAIT,
    LOOKUP_NO_WAIT,
};

struct image_store;

struct image_store *image_store_open(struct error *error);
/* NULL is allowed. */
void image_store_close(struct image_store *store);

/* Before any build is added. The vendor's names are the chip's, so every build gets them. `svd` outlives the
 * store. */
void image_store_set_svd(struct image_store *store, const struct svd *svd);
/* Takes the firmware over. Any thread may add while another looks up. A build keeps its first firmware. */
void image_store_add(struct image_store *store, uint16_t build, struct firmware *firmware);
/* NULL if that build came with no ELF. */
const struct firmware *image_store_firmware(struct image_store *store, uint16_t build);
/* It is made when it is first asked for. NULL with no ELF, or while one is withheld. */
const struct call_graph *image_store_call_graph(struct image_store *store, uint16_t build);
/* For names of interrupts: the build's firmware, else an empty one with the SVD's names, else NULL. */
const struct firmware *image_store_names(struct image_store *store, uint16_t build);

/*
 * With LOOKUP_NO_WAIT, an address that is not resolved yet goes to the head of the queue, and gives NULL.
 * To wait for many addresses, queue them all with LOOKUP_NO_WAIT first.
 */
const struct location *image_store_locate(struct image_store *store, uint16_t build, uint32_t address,
                                          enum lookup_mode mode);

/* Readable when queued addresses have been resolved, until image_store_acknowledge(). */
int image_store_fd(const struct image_store *store);
void image_store_acknowledge(struct image_store *store);

#endif
