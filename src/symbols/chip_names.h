/* The vendor's names belong to the chip, so they hold for every image in a catalog, with or without an ELF.
 */
#ifndef ITMTOP_SRC_SYMBOLS_CHIP_NAMES_H
#define ITMTOP_SRC_SYMBOLS_CHIP_NAMES_H

#include "src/elf/svd.h"
#include "src/symbols/image_store.h"

/* Before any image is added. `svd` outlives the catalog. */
void chip_names_set(struct image_store *store, const struct svd *svd);
/* image_store_add(), giving the firmware those names. */
void chip_names_add_image(struct image_store *store, uint16_t image, struct firmware *firmware);
/* What to name interrupts by: the image's firmware, else one of no files that has those names, else NULL. */
const struct firmware *chip_names_firmware(struct image_store *store, uint16_t image);

#endif
