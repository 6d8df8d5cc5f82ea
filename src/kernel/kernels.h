/* The kernels that are known by their symbols, and where each keeps its tasks. */
#ifndef ITMTOP_SRC_KERNEL_KERNELS_H
#define ITMTOP_SRC_KERNEL_KERNELS_H

#include "probe/record/settings.h"
#include "src/elf/firmware.h"

struct kernel_tasks {
    uint32_t pointer; /* the address of the current task */
    struct task_layout layout;
    bool is_known; /* else the user named a variable of another kernel */
    bool is_smp;
    uint32_t pointers[SMP_CORE_LIMIT]; /* with SMP, the pointer of each core; 0 where it is unknown */
    struct wake_rule wake_rule;        /* for the member of a control block at `state_offset` */
    uint32_t state_offset;
};

/*
 * Searches the ELF files, the application's first. `option` is NULL for any known kernel, or a variable,
 * which may be followed by members, as in "os.run.current". Only an option that names no variable, or
 * several, is an error.
 */
bool kernels_find_tasks(const struct firmware *firmware, const char *option, struct kernel_tasks *tasks,
                        struct error *error);

struct variables;

/* How to read the next kernel whose variable the file has, or NULL. `place` starts at 0. */
const struct kernel_type *kernels_next_type(const struct variables *variables, size_t *place);

/* These need only the symbol table, not DWARF. */
bool kernels_is_known(const struct firmware *firmware);
bool kernels_sleeps_in_handler(const struct firmware *firmware);
enum null_task kernels_null_task(const struct firmware *firmware);

#endif
