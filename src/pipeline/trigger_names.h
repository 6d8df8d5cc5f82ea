/* Which interrupts a name in --trigger can mean, and what the user may have meant by one that fits none. */
#ifndef ITMTOP_SRC_PIPELINE_TRIGGER_NAMES_H
#define ITMTOP_SRC_PIPELINE_TRIGGER_NAMES_H

#include "src/elf/firmware.h"
#include "src/snapshot/snapshot.h"

struct vector_names {
    const struct firmware *firmware;    /* may be NULL */
    uint32_t handlers[EXCEPTION_COUNT]; /* in the running target's vector table, or 0 */
};

/* False, with a usage error that lists the nearest names, if the name fits no interrupt. */
bool trigger_name_check(const char *name, const struct vector_names *names, struct error *error);

#endif
