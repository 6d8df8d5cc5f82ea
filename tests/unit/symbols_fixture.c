#include "tests/unit/symbols_fixture.h"

#include "probe/base/memory.h"
#include "tests/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct path path_under(const char *variable, const char *fallback, const char *folder,
                              const char *name)
{
    const char *top = getenv(variable);
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", top ? top : fallback, folder, name);
    return path;
}

struct path fixture_path(const char *name)
{
    const struct path path = path_under("TOP_BUILDDIR", ".", "tests/fixtures/", name);
    if (access(path.text, R_OK) != 0) {
        print_message("%s was not built: install the Debian package gcc-arm-none-eabi\n", name);
        skip();
    }
    return path;
}

struct firmware *fixture_open(const char *name)
{
    const struct path path = fixture_path(name);
    struct error error;
    struct firmware *firmware = firmware_open(&(struct firmware_file){path.text, 0}, 1, &error);
    if (!firmware)
        fail_msg("%s", error.message);
    return firmware;
}

struct image_store *fixture_store(const char *name)
{
    struct firmware *firmware = fixture_open(name);
    struct error error;
    struct image_store *store = image_store_open(&error);
    assert_non_null(store);
    image_store_add(store, 0, firmware);
    return store;
}

const struct function *fixture_function(const struct firmware *firmware, uint32_t base, const char *name)
{
    for (uint32_t address = base; address < base + FIXTURE_CODE_SIZE; address += 2) {
        const struct function *function = firmware_function_at(firmware, address);
        if (function && strcmp(function->name, name) == 0)
            return function;
    }
    fail_msg("there is no function %s", name);
    abort();
}

uint32_t fixture_marked_line(const char *source, const char *name)
{
    const struct path path = path_under("TOP_SRCDIR", "..", "tests/fixtures/", source);
    FILE *file = fopen(path.text, "r");
    assert_non_null(file);
    char mark[64], text[256];
    snprintf(mark, sizeof mark, "mark: %s", name);
    uint32_t found = 0;
    for (uint32_t line = 1; !found && fgets(text, sizeof text, file); line++)
        if (strstr(text, mark))
            found = line;
    fclose(file);
    assert_int_not_equal(found, 0);
    return found;
}

int scratch_create(void **state)
{
    struct path path = path_under("TMPDIR", "/tmp", "", "itmtop-test-XXXXXX");
    if (!mkdtemp(path.text))
        return -1;
    *state = must_strdup(path.text);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int scratch_remove(void **state)
{
    const int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

struct path scratch_path(void **state, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", (const char *)*state, name);
    return path;
}

struct path scratch_write(void **state, const char *name, const void *bytes, size_t size)
{
    struct path path = scratch_path(state, name);
    for (char *slash = path.text + strlen(*state); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path.text, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}
