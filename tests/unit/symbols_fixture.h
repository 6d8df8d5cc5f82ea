/* For unit tests: the firmware that `make check` builds, and a scratch folder. */
#ifndef ITMTOP_TESTS_UNIT_SYMBOLS_FIXTURE_H
#define ITMTOP_TESTS_UNIT_SYMBOLS_FIXTURE_H

#include "src/symbols/image_store.h"

#define FIXTURE_FLASH UINT32_C(0x08000000)
#define FIXTURE_ASSEMBLY UINT32_C(0x08010000)
#define FIXTURE_RAM UINT32_C(0x20000000)
#define FIXTURE_TASKS UINT32_C(0x20000400)
/* All compiled code in flash lies this close to its start. */
#define FIXTURE_CODE_SIZE 0x400

struct path {
    char text[1024];
};

/* These skip the test if the fixture was not built, so call them before allocating anything. */
struct path fixture_path(const char *name);
struct firmware *fixture_open(const char *name);
/* With the fixture as build 0. */
struct image_store *fixture_store(const char *name);

/* Fails the test unless there is such a function in the code from `base` on. */
const struct function *fixture_function(const struct firmware *firmware, uint32_t base, const char *name);
/* The line of a fixture's source whose comment reads "mark: NAME". */
uint32_t fixture_marked_line(const char *source, const char *name);

/* A group's set-up and tear-down. The state is the folder. */
int scratch_create(void **state);
int scratch_remove(void **state);
struct path scratch_path(void **state, const char *name);
/* Makes the folders in `name` too. */
struct path scratch_write(void **state, const char *name, const void *bytes, size_t size);

void assert_contains(const char *text, const char *part);

#endif
