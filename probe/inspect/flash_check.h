/* Compares the code in the ELF files with the target's memory, a block at a time. */
#ifndef ITMTOP_PROBE_INSPECT_FLASH_CHECK_H
#define ITMTOP_PROBE_INSPECT_FLASH_CHECK_H

#include "probe/debug/bus.h"
#include "probe/record/firmware_info.h"

enum flash_result {
    FLASH_UNFINISHED,
    FLASH_MATCHES,
    FLASH_DIFFERS,
    FLASH_UNREADABLE,
};

/* One comparison, which starts as zeros. */
struct flash_check {
    enum flash_result result;
    uint32_t address;      /* of a difference */
    size_t turn, compared; /* in blocks */
    uint32_t same;         /* bytes at the start of this block that have matched */
    unsigned retries;
    bool has_hex_file; /* the difference is from a HEX file */
};

void flash_check_step(struct flash_check *check, struct bus *bus, const struct firmware_info *info);
/* Whether every block matched, and none was passed over as unreadable. */
bool flash_check_is_proof(const struct flash_check *check);
/* For FLASH_DIFFERS. */
void flash_check_explain(const struct flash_check *check, struct error *why);

/*
 * Whether the target holds the code of `rival` at a few places where that differs from the code of `holder`,
 * from the first to the last. True if there are none. `patient` reads again what looks like a sleeping chip's
 * zeros.
 */
bool flash_check_prefers(struct bus *bus, const struct firmware_info *rival,
                         const struct firmware_info *holder, bool patient);

/* The comparison that flash_job keeps going during a capture. All zeros is one that is not under way. */
struct flash_watch {
    struct flash_check check;
    bool is_under_way;
    bool has_differed; /* at some time since `build` took over */
    uint16_t build;
    uint64_t due_ns;
};

struct job_context;

/* Starts the comparison over, and does its first `most_ns` at once. The job does the rest, block by block. */
void flash_watch_restart(struct job_context *context, uint64_t most_ns);

#endif
