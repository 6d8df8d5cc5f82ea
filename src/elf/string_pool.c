#include "src/elf/string_pool.h"

#include "probe/base/memory.h"
#include "src/elf/demangle.h"

#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct pooled {
    const char *text;
    const char *as_name, *as_path; /* NULL until first asked for */
    char storage[];
};

static int compare_pooled(const void *left, const void *right)
{
    const struct pooled *a = left, *b = right;
    return strcmp(a->text, b->text);
}

static struct pooled *intern(struct string_pool *pool, const char *text)
{
    const struct pooled key = {.text = text};
    struct pooled *const *found = tfind(&key, &pool->tree, compare_pooled);
    if (found)
        return *found;
    const size_t size = strlen(text) + 1;
    struct pooled *fresh = must_calloc(1, sizeof *fresh + size);
    fresh->text = memcpy(fresh->storage, text, size);
    if (!tsearch(fresh, &pool->tree, compare_pooled))
        abort(); /* out of memory */
    return fresh;
}

void string_pool_clear(struct string_pool *pool)
{
    while (pool->tree) {
        struct pooled *root = *(struct pooled **)pool->tree;
        tdelete(root, &pool->tree, compare_pooled);
        free(root);
    }
}

const char *string_pool_name(struct string_pool *pool, const char *name)
{
    struct pooled *pooled = intern(pool, name);
    if (!pooled->as_name) {
        char *demangled = demangle(name);
        pooled->as_name = demangled ? intern(pool, demangled)->text : pooled->text;
        free(demangled);
    }
    return pooled->as_name;
}

static void simplify_path(char *path)
{
    char *floor = path + strspn(path, "/"); /* ".." removes nothing before this */
    char *to = floor;
    for (const char *from = floor; *from;) {
        const size_t length = strcspn(from, "/");
        const bool last = from[length] == '\0';
        const bool up = length == 2 && from[0] == '.' && from[1] == '.';
        const bool stay = length == 0 || (length == 1 && from[0] == '.');
        /* A part with backslashes is several directories of a Windows path. */
        const bool fixed = up || memchr(from, '\\', length);
        const size_t taken = length + !last;
        if (up && to > floor) {
            for (to--; to > floor && to[-1] != '/';)
                to--;
        } else if (!stay) {
            memmove(to, from, taken);
            to += taken;
            if (fixed)
                floor = to;
        }
        from += taken;
    }
    *to = '\0';
}

const char *string_pool_path(struct string_pool *pool, const char *path)
{
    struct pooled *pooled = intern(pool, path);
    if (!pooled->as_path) {
        char *simple = must_strdup(path);
        simplify_path(simple);
        pooled->as_path = intern(pool, simple)->text;
        free(simple);
    }
    return pooled->as_path;
}
