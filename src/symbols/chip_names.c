#include "src/symbols/chip_names.h"

/* Far above the number of builds that a capture may have. */
#define IMAGE_OF_BARE_CHIP UINT16_MAX

void chip_names_set(struct image_store *store, const struct svd *svd)
{
    struct error unused; /* with no files, nothing can fail */
    struct firmware *bare = firmware_open(NULL, 0, &unused);
    firmware_set_svd(bare, svd);
    image_store_add(store, IMAGE_OF_BARE_CHIP, bare);
}

void chip_names_add_image(struct image_store *store, uint16_t image, struct firmware *firmware)
{
    if (firmware)
        firmware_set_svd(firmware, firmware_svd(image_store_firmware(store, IMAGE_OF_BARE_CHIP)));
    image_store_add(store, image, firmware);
}

const struct firmware *chip_names_firmware(struct image_store *store, uint16_t image)
{
    const struct firmware *firmware = image_store_firmware(store, image);
    return firmware ? firmware : image_store_firmware(store, IMAGE_OF_BARE_CHIP);
}
