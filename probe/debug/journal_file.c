#include "probe/debug/journal.h"

#include "probe/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAGIC 0x324a5449U /* "ITJ2"; it changes with the layout */
#define FOLDER_SIZE (JOURNAL_PATH_SIZE / 2)

/* Only the same host reads it. It fits one page, so a kill cannot tear its write. */
struct content {
    uint32_t magic, count, unsure, system_ap, system_alias;
    struct journal_owner owner;
    struct {
        uint32_t kind, address, mask, value, flags, before, found, stale;
    } entries[JOURNAL_LIMIT];
};

struct journal_file {
    int fd;
    bool is_guarded;
    char path[JOURNAL_PATH_SIZE];
    struct content content;
};

/* Not on the heap, which may be what a crash has damaged. */
static char path_in_use[JOURNAL_PATH_SIZE];
static atomic_bool is_path_in_use;

static void (*start_guard)(const char *path);

/* A journal's content is written to a target, so no other user may be able to put a file in the folder. */
static bool make_private_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    if (lstat(path, &status) != 0)
        return false;
    errno = EACCES;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 022);
}

static bool find_folder(char folder[FOLDER_SIZE])
{
    const char *runtime = getenv("XDG_RUNTIME_DIR"); // NOLINT(concurrency-mt-unsafe): nothing sets variables
    if (runtime && *runtime == '/' &&
        snprintf(folder, FOLDER_SIZE, "%s/itmtop-journals", runtime) < FOLDER_SIZE &&
        make_private_folder(folder))
        return true;
    snprintf(folder, FOLDER_SIZE, "/tmp/itmtop-journals-%ju", (uintmax_t)geteuid());
    return make_private_folder(folder);
}

bool journal_file_open(struct journal *journal, const struct journal_owner *owner, struct error *error)
{
    char folder[FOLDER_SIZE];
    struct timespec now;
    journal_file_close(journal, false);
    struct journal_file *file = must_calloc(1, sizeof *file);
    const bool has_folder = find_folder(folder);
    /* The names sort by age. */
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(file->path, sizeof file->path, "%s/%012jd.%09ld-%jd", folder, (intmax_t)now.tv_sec, now.tv_nsec,
             (intmax_t)getpid());
    file->fd = has_folder ? open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file->fd < 0) {
        error_set(error,
                  "No file can be made in %s (%s), so after a crash or kill -9 the set-up would stay. Point "
                  "XDG_RUNTIME_DIR at a folder of your own.",
                  folder, errno_text(errno).text);
        free(file);
        return false;
    }
    flock(file->fd, LOCK_EX);
    file->content = (struct content){.magic = MAGIC, .owner = *owner};
    journal->file = file;
    journal_file_save(journal, NULL);
    memcpy(path_in_use, file->path, sizeof path_in_use);
    is_path_in_use = true;
    return true;
}

void journal_file_save(const struct journal *journal, const struct journal_entry *next)
{
    if (!journal->file)
        return;
    struct content *content = &journal->file->content;
    content->count = (uint32_t)journal->count;
    content->unsure = next ? (uint32_t)(next - journal->entries) : JOURNAL_LIMIT;
    content->system_ap = journal->system_port.ap;
    content->system_alias = journal->system_port.alias;
    for (size_t i = 0; i < journal->count; i++) {
        const struct journal_entry *entry = &journal->entries[i];
        content->entries[i].kind = entry->change.kind;
        content->entries[i].address = entry->change.address;
        content->entries[i].mask = entry->change.mask;
        content->entries[i].value = entry->change.value;
        content->entries[i].flags = entry->change.flags;
        content->entries[i].before = entry->before;
        content->entries[i].found = entry->found;
        content->entries[i].stale = entry->stale;
    }
    /* A full disk is no cause to stop: an orderly end needs no file. */
    const ssize_t written = pwrite(journal->file->fd, content, sizeof *content, 0);
    (void)written;
}

void journal_file_close(struct journal *journal, bool keep)
{
    if (!journal->file)
        return;
    is_path_in_use = false;
    if (!keep)
        unlink(journal->file->path);
    close(journal->file->fd);
    free(journal->file);
    journal->file = NULL;
}

void journal_file_set_guard(void (*start)(const char *path))
{
    start_guard = start;
}

void journal_file_guard(struct journal *journal)
{
    if (!journal->file || journal->file->is_guarded || !start_guard)
        return;
    journal->file->is_guarded = true;
    start_guard(journal->file->path);
}

const char *journal_file_in_use(void)
{
    return is_path_in_use ? path_in_use : NULL;
}

static bool load(const char *path, struct left_journal *left, bool *is_locked)
{
    struct content content;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    *is_locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
    const ssize_t size = read(fd, &content, sizeof content);
    close(fd);
    if (size != (ssize_t)sizeof content || content.magic != MAGIC || content.count > JOURNAL_LIMIT)
        return false;
    *left = (struct left_journal){
        .owner = content.owner,
        .journal = {.system_port = {.ap = (uint8_t)content.system_ap, .alias = content.system_alias},
                    .count = content.count},
        .unsure = content.unsure};
    left->owner.input[JOURNAL_INPUT_SIZE - 1] = '\0';
    snprintf(left->path, sizeof left->path, "%s", path);
    for (size_t i = 0; i < content.count; i++)
        left->journal.entries[i] = (struct journal_entry){
            {"a register", (enum change_kind)content.entries[i].kind, content.entries[i].address,
             content.entries[i].mask, content.entries[i].value, content.entries[i].flags},
            content.entries[i].before,
            content.entries[i].found,
            content.entries[i].stale};
    return true;
}

bool journal_file_read(const char *path, struct left_journal *left)
{
    bool is_locked;
    return load(path, left, &is_locked);
}

static bool is_same_core(const struct journal_owner *a, const struct journal_owner *b)
{
    return strcmp(a->input, b->input) == 0 && a->dpidr == b->dpidr && a->part == b->part && a->ap == b->ap &&
           a->core == b->core;
}

bool journal_file_find(const struct journal_owner *owner, struct left_journal *left, bool *is_in_use)
{
    char folder[FOLDER_SIZE], path[JOURNAL_PATH_SIZE];
    struct left_journal other;
    bool found = false, is_locked;
    *is_in_use = false;
    DIR *listing = find_folder(folder) ? opendir(folder) : NULL;
    if (!listing)
        return false;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing
    for (const struct dirent *item; (item = readdir(listing));) {
        snprintf(path, sizeof path, "%s/%s", folder, item->d_name);
        if (!load(path, &other, &is_locked) || !is_same_core(&other.owner, owner))
            continue;
        *is_in_use |= is_locked;
        if (!is_locked && (!found || strcmp(path, left->path) > 0)) {
            *left = other;
            found = true;
        }
    }
    closedir(listing);
    return found;
}
