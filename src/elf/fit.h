/* Whether PC samples come from the code of an ELF file. They do only if they lie on its instructions. */
#ifndef ITMTOP_SRC_ELF_FIT_H
#define ITMTOP_SRC_ELF_FIT_H

#include "src/elf/firmware.h"

/* One address of a fair pick from the samples. */
struct fit_sample {
    uint32_t address;
    uint64_t count; /* of the samples that were taken there */
    uint64_t share; /* of the samples that it stands for in the pick */
};

enum fit {
    FIT_UNKNOWN,
    FIT_PLAUSIBLE, /* samples lie on its instructions, but on so few that other code might too */
    FIT_GOOD,
    FIT_COARSE,   /* they fill whole functions, as a simulator's may and no core's do, so they tell nothing */
    FIT_DOUBTFUL, /* some lie between them, more than damage explains */
    FIT_BAD,      /* many do */
};

/* The addresses must rise. */
enum fit fit_of_file(const struct firmware *firmware, size_t file, const struct fit_sample *samples,
                     size_t count);
/* Whether most lie outside every file, and not as those of a bootloader or of code in ROM or RAM would. */
bool fit_is_outside(const struct firmware *firmware, const struct fit_sample *samples, size_t count);

#endif
