#include "src/symbols/chip_names.h"

/* Far above the number of builds that a capture may have. */
#define IMAGE_OF_BARE_CHIP UINT16_MAX

void chip_names_set(struct catalog *catalog, const struct svd *svd)
{
    struct error unused; /* with no files, nothing can fail */
    struct firmware *bare = firmware_open(NULL, 0, &unused);
    firmware_set_svd(bare, svd);
    catalog_add(catalog, IMAGE_OF_BARE_CHIP, bare);
}

void chip_names_add_image(struct catalog *catalog, uint16_t image, struct firmware *firmware)
{
    if (firmware)
        firmware_set_svd(firmware, firmware_svd(catalog_firmware(catalog, IMAGE_OF_BARE_CHIP)));
    catalog_add(catalog, image, firmware);
}

const struct firmware *chip_names_firmware(struct catalog *catalog, uint16_t image)
{
    const struct firmware *firmware = catalog_firmware(catalog, image);
    return firmware ? firmware : catalog_firmware(catalog, IMAGE_OF_BARE_CHIP);
}
