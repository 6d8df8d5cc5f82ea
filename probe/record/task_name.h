/* A task's name as it is sent, whichever job has read it. */
#ifndef ITMTOP_PROBE_RECORD_TASK_NAME_H
#define ITMTOP_PROBE_RECORD_TASK_NAME_H

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/record/kernel_reader.h"

#include <stdio.h>
#include <string.h>

/* uC/OS gives these to a task that has no name. */
static inline bool task_name_is_missing(const char *name)
{
    return !name[0] || strcmp(name, "?") == 0 || strcmp(name, "?Task") == 0;
}

/* `size` bytes of it were read. It becomes empty if it is no text. */
static inline void task_name_trim(char name[TASK_NAME_SIZE], size_t size)
{
    name[text_printable_length(name, strlen(name) + 1 >= size)] = '\0';
}

/* A task with no name is called after its entry function, less any parameters. */
static inline void task_name_after_entry(char name[TASK_NAME_SIZE], const char *entry)
{
    snprintf(name, TASK_NAME_SIZE, "%.*s", (int)MIN_OF(strcspn(entry + 1, "(") + 1, TASK_NAME_SIZE - 1),
             entry);
    name[text_printable_length(name, true)] = '\0';
}

#endif
