/* Watches the command line's ELF files on a thread of its own, and adds each new build to the store. */
#ifndef ITMTOP_SRC_SESSION_ELF_WATCH_H
#define ITMTOP_SRC_SESSION_ELF_WATCH_H

#include "probe/inspect/builds.h"
#include "src/kernel/firmware_info.h"
#include "src/symbols/image_store.h"

/* Of all the builds together, since old samples need theirs to the end. */
struct build_limits {
    size_t count, bytes;
};

#define BUILD_LIMITS ((struct build_limits){1000, (size_t)1 << 30})

struct elf_watch;

/* Before the files are first read, so that no change is missed. The arguments' texts outlive the watch. */
struct elf_watch *elf_watch_new(const struct firmware_file *files, size_t count,
                                struct firmware_info_options option, struct build_limits limits);
/* Call once build 0 is in the store. The files are looked at only while the reader asks for new builds. */
const struct build_supply *elf_watch_start(struct elf_watch *watch, struct image_store *store,
                                           struct error *error);
/* NULL is allowed. */
void elf_watch_free(struct elf_watch *watch);

#endif
