/* Fills the image store with builds, from the command line or a recording. It says what their ELF files lack.
 */
#ifndef ITMTOP_SRC_SESSION_IMAGES_H
#define ITMTOP_SRC_SESSION_IMAGES_H

#include "probe/record/message.h"
#include "src/snapshot/diagnostics.h"
#include "src/symbols/image_store.h"

struct images;

/*
 * A build that the store has already replaces the first one in the records. With `beside`, the path of some
 * file, each ELF file in the records is taken to lie in that file's folder.
 */
struct images *images_new(struct image_store *store, struct diagnostic_list *notices, const char *beside);
/* The same records will come again from their start. */
void images_rewind(struct images *images, struct diagnostic_list *notices);
void images_free(struct images *images);

/* True if another build runs on core 0 from this message on. */
bool images_take(struct images *images, const struct message *message);
uint16_t images_running_build(const struct images *images);

/* Tells builds apart where their ELF files are not at hand. Never 0. */
uint32_t images_code_sum(const struct firmware *firmware);

#endif
