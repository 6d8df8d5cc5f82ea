#include "src/symbols/source_index.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <dirent.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct path_list {
    char **paths;
    size_t count, capacity;
};

struct source_index {
    struct path_list folders, files;
    size_t limit;
    struct source_listing listing;
    struct wakeup wakeup;
    pthread_t thread;
    bool started;
    atomic_bool ready, closing;
};

static void add_path(struct path_list *list, const char *path)
{
    APPEND(list->paths, list->count, list->capacity, must_strdup(path));
}

static void free_paths(const struct path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
}

static bool is_passed_over(const char *name)
{
    static const char *const names[] = {".", "..", ".git", ".hg", ".svn"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* A link to a folder is not followed, since it may lead in a circle. */
static bool is_folder(const struct dirent *entry, const char *path)
{
    struct stat status;
    return entry->d_type == DT_UNKNOWN ? lstat(path, &status) == 0 && S_ISDIR(status.st_mode)
                                       : entry->d_type == DT_DIR;
}

static bool goes_on(struct source_index *index)
{
    return !index->listing.cut_short && !atomic_load(&index->closing);
}

static void list_folder(struct source_index *index, const char *folder)
{
    DIR *stream = opendir(folder);
    if (!stream)
        return;
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; goes_on(index) && (entry = readdir(stream));) {
        char path[PATH_MAX];
        if (is_passed_over(entry->d_name) ||
            snprintf(path, sizeof path, "%s%s%s", folder, separator, entry->d_name) >= (int)sizeof path)
            continue;
        if (index->folders.count + index->files.count >= index->limit)
            index->listing.cut_short = true;
        else
            add_path(is_folder(entry, path) ? &index->folders : &index->files, path);
    }
    closedir(stream);
}

static void *list_all(void *context)
{
    struct source_index *index = context;
    for (size_t i = 0; i < index->folders.count && goes_on(index); i++)
        list_folder(index, index->folders.paths[i]);
    index->listing.paths = index->files.paths;
    index->listing.count = index->files.count;
    atomic_store(&index->ready, true);
    wakeup_signal(&index->wakeup);
    return NULL;
}

struct source_index *source_index_open(const char *const *folders, size_t count, size_t limit,
                                       struct error *error)
{
    struct source_index *index = must_calloc(1, sizeof *index);
    index->limit = limit;
    index->wakeup = (struct wakeup){-1, -1};
    for (size_t i = 0; i < count; i++)
        add_path(&index->folders, folders[i]);
    index->started =
        wakeup_open(&index->wakeup, error) && host_start_thread(&index->thread, list_all, index, error);
    if (index->started)
        return index;
    source_index_close(index);
    return NULL;
}

void source_index_close(struct source_index *index)
{
    if (!index)
        return;
    atomic_store(&index->closing, true);
    if (index->started)
        pthread_join(index->thread, NULL);
    wakeup_close(&index->wakeup);
    free_paths(&index->folders);
    free_paths(&index->files);
    free(index);
}

int source_index_fd(const struct source_index *index)
{
    return index->wakeup.listen_fd;
}

const struct source_listing *source_index_listing(const struct source_index *index)
{
    return atomic_load(&index->ready) ? &index->listing : NULL;
}
