/* libbfd, for files that are in memory. Its state is the whole process's, so every use holds the lock. */
#ifndef ITMTOP_SRC_ELF_LIBBFD_H
#define ITMTOP_SRC_ELF_LIBBFD_H

#include "src/elf/firmware.h"

#include <bfd.h>

struct libbfd_input {
    struct firmware_content content;
    size_t last_read; /* the offset at which libbfd's latest read began, which locates an error */
};

void libbfd_lock(void);
void libbfd_unlock(void);

/* `target` is libbfd's name for the format. NULL if the input is not in it. The input outlives the result. */
bfd *libbfd_open(struct libbfd_input *input, const char *target);
/* The printf format of libbfd's latest complaint since then, or "". None is printed. */
const char *libbfd_complaint(void);

#endif
