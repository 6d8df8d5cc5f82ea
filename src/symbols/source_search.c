#include "src/symbols/source_search.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SEPARATORS "/\\"

enum {
    PART_LIMIT = 64,
    LEVELS_ABOVE_ELF = 4,      /* as from target/thumbv7em-none-eabi/release/examples */
    LEVELS_FOR_BARE_NAME = 1,  /* further up, a main.c is likely to be another project's */
    CASE_SEARCH_LIMIT = 50000, /* entries of folders read, in one search, for a name in another case */
};

/* A path of either system, without its "." and "..". A drive letter is a part like any other. */
struct parts {
    char text[PATH_MAX];
    const char *names[PART_LIMIT];
    size_t count;
};

struct search {
    struct parts wanted;
    size_t entries_left;
};

struct match {
    size_t length; /* in parts; 0 for none */
    const char *path, *rival;
};

static void split(struct parts *parts, const char *path)
{
    parts->count = 0;
    if (snprintf(parts->text, sizeof parts->text, "%s", path) >= (int)sizeof parts->text)
        return;
    char *rest = NULL;
    for (const char *name = strtok_r(parts->text, SEPARATORS, &rest); name;
         name = strtok_r(NULL, SEPARATORS, &rest)) {
        if (strcmp(name, "..") == 0) {
            parts->count -= parts->count > 0;
        } else if (name[0] && name[1] == ':' && (name[2] == '\0')) {
            /* Some tools put the build folder before a Windows path that they take for a relative one. */
            parts->names[0] = name;
            parts->count = 1;
        } else if (strcmp(name, ".") != 0) {
            if (parts->count == PART_LIMIT)
                memmove(parts->names, parts->names + 1, --parts->count * sizeof *parts->names);
            parts->names[parts->count++] = name;
        }
    }
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* Appends the entry of that name: as it is spelled, or else the only one that differs just in case. */
static bool descend(struct search *search, char path[PATH_MAX], const char *name)
{
    size_t end = strlen(path);
    const size_t size = strlen(name) + 1;
    if (end + 1 + size > PATH_MAX)
        return false;
    if (end && path[end - 1] != '/')
        path[end++] = '/';
    memcpy(path + end, name, size);
    if (exists(path))
        return true;
    path[end] = '\0';
    DIR *folder = opendir(end ? path : ".");
    if (!folder)
        return false;
    size_t matches = 0;
    for (const struct dirent *entry; search->entries_left && (entry = readdir(folder));
         search->entries_left--)
        if (strcasecmp(entry->d_name, name) == 0 && matches++ == 0)
            memcpy(path + end, entry->d_name, size);
    closedir(folder);
    return matches == 1;
}

static bool find_under(struct search *search, const char *root, size_t length, char found[PATH_MAX])
{
    if (snprintf(found, PATH_MAX, "%s", root) >= PATH_MAX)
        return false;
    for (size_t i = search->wanted.count - length; i < search->wanted.count; i++)
        if (!descend(search, found, search->wanted.names[i]))
            return false;
    return exists(found);
}

static bool find_by_map(struct search *search, const struct source_map *map, char found[PATH_MAX])
{
    struct parts from;
    split(&from, map->from);
    if (from.count > search->wanted.count)
        return false;
    for (size_t i = 0; i < from.count; i++)
        if (strcasecmp(from.names[i], search->wanted.names[i]) != 0)
            return false;
    return find_under(search, map->to, search->wanted.count - from.count, found);
}

/* The ELF's folder, then those above it. Returns how many. */
static size_t list_roots(const char *elf, char roots[LEVELS_ABOVE_ELF + 1][PATH_MAX])
{
    const char *slash = strrchr(elf, '/');
    snprintf(roots[0], PATH_MAX, "%.*s", slash ? (int)(slash + 1 - elf) : 0, elf);
    char above[PATH_MAX];
    size_t count = 1;
    if (!realpath(slash ? roots[0] : ".", above))
        return count;
    for (char *end; count <= LEVELS_ABOVE_ELF && (end = strrchr(above, '/')) && end != above; count++) {
        *end = '\0';
        memcpy(roots[count], above, sizeof above);
    }
    return count;
}

/* The longest end goes first, as it is the least likely to name another file. Returns its length, or 0. */
static size_t find_near_elf(struct search *search, const char *elf, char found[PATH_MAX])
{
    char roots[LEVELS_ABOVE_ELF + 1][PATH_MAX];
    const size_t count = elf ? list_roots(elf, roots) : 0;
    for (size_t length = search->wanted.count; length > 0; length--)
        for (size_t level = 0; level < count && (length > 1 || level <= LEVELS_FOR_BARE_NAME); level++)
            if (find_under(search, roots[level], length, found))
                return length;
    return 0;
}

static size_t shared_end(const struct parts *wanted, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!wanted->count || strcasecmp(slash ? slash + 1 : path, wanted->names[wanted->count - 1]) != 0)
        return 0;
    struct parts parts;
    split(&parts, path);
    size_t length = 0;
    while (length < MIN_OF(parts.count, wanted->count) &&
           strcasecmp(parts.names[parts.count - 1 - length], wanted->names[wanted->count - 1 - length]) == 0)
        length++;
    return length;
}

static struct match find_in_listing(const struct parts *wanted, const struct source_listing *listing)
{
    struct match best = {0};
    for (size_t i = 0; listing && i < listing->count; i++) {
        const char *path = listing->paths[i];
        const size_t length = shared_end(wanted, path);
        if (length > best.length)
            best = (struct match){length, path, NULL};
        else if (length && length == best.length && !best.rival && !path_is_same_file(path, best.path))
            best.rival = path;
    }
    return best;
}

static void explain_absence(const char *elf, const char *file, const struct source_listing *listing,
                            struct error *error)
{
    if (listing && listing->cut_short)
        error_set(error,
                  "cannot find %s: --source-dir holds more than the %d files and folders that are searched. "
                  "Give a smaller folder, or --source-map FROM=TO.",
                  file, SOURCE_INDEX_LIMIT);
    else
        error_set(error,
                  "cannot find %s, there%s or beside %s. Give its folder with --source-dir DIR, or its new "
                  "place with --source-map FROM=TO.",
                  file, listing ? ", under --source-dir" : "", elf ? elf : "the ELF");
}

enum source_result source_search(struct source_places places, const char *elf, const char *file,
                                 char found[PATH_MAX], struct error *error)
{
    struct search search = {.entries_left = CASE_SEARCH_LIMIT};
    split(&search.wanted, file);
    for (size_t i = 0; places.hints && i < places.hints->map_count; i++)
        if (find_by_map(&search, &places.hints->maps[i], found))
            return SOURCE_FOUND;
    /* The build folder may be gone from a path such as /project/Debug/../main.c. */
    if (file[0] == '/' && ((snprintf(found, PATH_MAX, "%s", file) < PATH_MAX && exists(found)) ||
                           find_under(&search, "/", search.wanted.count, found)))
        return SOURCE_FOUND;

    const struct source_listing *listing = places.index ? source_index_listing(places.index) : NULL;
    if (places.index && !listing) {
        error_set(error, "Looking for %s under --source-dir.", file);
        return SOURCE_PENDING;
    }
    const struct match listed = find_in_listing(&search.wanted, listing);
    const size_t near = find_near_elf(&search, elf, found);
    if (near > listed.length || (near == listed.length && listed.rival))
        return SOURCE_FOUND;
    if (listed.rival) {
        error_set(error,
                  "%s could be %s or %s. Choose with a narrower --source-dir, or with --source-map FROM=TO.",
                  file, listed.path, listed.rival);
        return SOURCE_MISSING;
    }
    /* A relative path may also start from the current folder. */
    if (snprintf(found, PATH_MAX, "%s", listed.length ? listed.path : file) < PATH_MAX && exists(found))
        return SOURCE_FOUND;
    explain_absence(elf, file, listing, error);
    return SOURCE_MISSING;
}
