/* Whether PC samples come from the code of an ELF file. They do only if they lie on its instructions. */
#ifndef ITMTOP_SRC_ELF_FIT_H
#define ITMTOP_SRC_ELF_FIT_H

#include "src/elf/firmware.h"

/* One address in an unbiased selection from the PC samples. */
struct fit_sample {
    uint32_t address;
    uint64_t count; /* of all the samples at this address */
    uint64_t share; /* its weight in the selection, in samples */
};

enum fit {
    FIT_UNKNOWN,
    FIT_PLAUSIBLE, /* samples lie on its instructions, but on so few that other code might too */
    FIT_GOOD,
    FIT_COARSE,   /* they fill whole functions, as a simulator's may and no core's do, so they tell nothing */
    FIT_DOUBTFUL, /* some lie inside instructions, more than damaged trace explains */
    FIT_BAD,      /* many do */
};

/* `samples` is in order of address. */
enum fit fit_of_file(const struct firmware *firmware, size_t file, const struct fit_sample *samples,
                     size_t count);
/* Whether most samples lie outside every file, and no bootloader or code in ROM or RAM explains it. */
bool fit_is_outside(const struct firmware *firmware, const struct fit_sample *samples, size_t count);

#endif
