#include "src/session/elf_watch.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/system.h"
#include "src/session/images.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Files are read once two looks in a row find them alike. */
#define LOOK_INTERVAL_MS 200

/* All zeros for a missing file. */
struct file_stamp {
    int64_t device, inode, size;
    int64_t changed_seconds, changed_ns; /* of the inode, which no tool can set back */
};

struct elf_watch {
    struct firmware_file *files;
    size_t file_count;
    struct firmware_info_options option;
    struct build_limits limits;
    struct image_store *store;
    struct build_supply supply;

    pthread_t thread;
    bool thread_runs;
    struct wakeup closing;
    atomic_bool asked;

    pthread_mutex_t look_lock; /* guards these, and is held while files load */
    struct file_stamp *seen;
    bool unread;           /* the files have changed since they were last read */
    struct build **builds; /* by number */
    size_t build_count, build_capacity, bytes;
    struct build nameless; /* stands for every build past the limits */
    struct error refusal;

    pthread_mutex_t list_lock;
    struct build_list list;
};

/* Returns whether they differ from the last ones. */
static bool take_stamps(struct elf_watch *watch)
{
    bool changed = false;
    for (size_t i = 0; i < watch->file_count; i++) {
        struct stat file;
        struct file_stamp stamp = {0};
        if (stat(watch->files[i].path, &file) == 0)
            stamp = (struct file_stamp){(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                                        system_change_time(&file).tv_sec, system_change_time(&file).tv_nsec};
        changed |= memcmp(&stamp, &watch->seen[i], sizeof stamp) != 0;
        watch->seen[i] = stamp;
    }
    watch->unread |= changed;
    return changed;
}

static const struct build *add_build(struct elf_watch *watch, const struct firmware *firmware)
{
    struct build *build = must_calloc(1, sizeof *build);
    struct error ignored;
    build->build = (uint16_t)watch->build_count;
    build->code_sum = images_code_sum(firmware);
    /* A build that has lost the user's task variable still has names to give. */
    if (!firmware_info_gather(&build->info, firmware, watch->option, &ignored))
        firmware_info_gather(&build->info, firmware,
                             (struct firmware_info_options){.variables = watch->option.variables}, &ignored);
    watch->bytes += firmware_size(firmware);
    APPEND(watch->builds, watch->build_count, watch->build_capacity, build);
    return build;
}

/* Takes the firmware over. */
static const struct build *find_or_add_build(struct elf_watch *watch, struct firmware *firmware)
{
    const struct build *build = NULL;
    for (size_t number = 0; !build && number < watch->build_count; number++)
        if (firmware_equals(firmware, image_store_firmware(watch->store, (uint16_t)number)))
            build = watch->builds[number];
    if (build || watch->build_count >= watch->limits.count ||
        watch->bytes + firmware_size(firmware) > watch->limits.bytes) {
        firmware_close(firmware);
        return build ? build : &watch->nameless;
    }
    build = add_build(watch, firmware);
    image_store_add(watch->store, build->build, firmware);
    return build;
}

static void offer(struct elf_watch *watch, const struct build *build)
{
    struct build_list list = {0};
    pthread_mutex_lock(&watch->list_lock);
    for (size_t i = watch->list.count == BUILD_LIST_SIZE; i < watch->list.count; i++)
        if (watch->list.items[i] != build)
            list.items[list.count++] = watch->list.items[i];
    list.items[list.count++] = build;
    watch->list = list;
    pthread_mutex_unlock(&watch->list_lock);
}

static void load(struct elf_watch *watch)
{
    struct error ignored; /* a build in progress is nothing to complain of */
    watch->unread = false;
    struct firmware *firmware = firmware_open(watch->files, watch->file_count, &ignored);
    if (take_stamps(watch))
        firmware_close(firmware);
    else if (firmware)
        offer(watch, find_or_add_build(watch, firmware));
}

static void look(struct elf_watch *watch, bool hasty)
{
    pthread_mutex_lock(&watch->look_lock);
    const bool changing = take_stamps(watch);
    if (watch->unread && (hasty || !changing))
        load(watch);
    pthread_mutex_unlock(&watch->look_lock);
}

static void *run(void *context)
{
    struct elf_watch *watch = context;
    while (!wakeup_wait(&watch->closing, LOOK_INTERVAL_MS))
        if (atomic_exchange(&watch->asked, false))
            look(watch, false);
    return NULL;
}

static struct build_list list_builds(void *context, bool afresh)
{
    struct elf_watch *watch = context;
    atomic_store(&watch->asked, true);
    if (afresh)
        look(watch, true);
    pthread_mutex_lock(&watch->list_lock);
    const struct build_list list = watch->list;
    pthread_mutex_unlock(&watch->list_lock);
    return list;
}

struct elf_watch *elf_watch_new(const struct firmware_file *files, size_t count,
                                struct firmware_info_options option, struct build_limits limits)
{
    struct elf_watch *watch = must_calloc(1, sizeof *watch);
    watch->files = must_copy(files, count, sizeof *files);
    watch->file_count = count;
    watch->option = option;
    watch->limits = limits;
    watch->closing = (struct wakeup){-1, -1};
    watch->seen = must_calloc(count, sizeof *watch->seen);
    error_set(
        &watch->refusal,
        "The firmware was rebuilt more than itmtop can keep, which is %zu builds or %zu MiB of ELF files, "
        "so addresses stand in for names from here on. Start itmtop again.",
        limits.count, limits.bytes >> 20);
    watch->nameless = (struct build){.build = (uint16_t)limits.count, .refusal = watch->refusal.message};
    pthread_mutex_init(&watch->look_lock, NULL);
    pthread_mutex_init(&watch->list_lock, NULL);
    take_stamps(watch);
    watch->unread = false;
    return watch;
}

const struct build_supply *elf_watch_start(struct elf_watch *watch, struct image_store *store,
                                           struct error *error)
{
    watch->store = store;
    watch->supply =
        (struct build_supply){add_build(watch, image_store_firmware(store, 0)), list_builds, watch};
    offer(watch, watch->supply.first);
    watch->thread_runs =
        wakeup_open(&watch->closing, error) && host_start_thread(&watch->thread, run, watch, error);
    return watch->thread_runs ? &watch->supply : NULL;
}

void elf_watch_free(struct elf_watch *watch)
{
    if (!watch)
        return;
    if (watch->thread_runs) {
        wakeup_signal(&watch->closing);
        pthread_join(watch->thread, NULL);
    }
    wakeup_close(&watch->closing);
    pthread_mutex_destroy(&watch->look_lock);
    pthread_mutex_destroy(&watch->list_lock);
    for (size_t i = 0; i < watch->build_count; i++)
        free(watch->builds[i]);
    free(watch->builds);
    free(watch->seen);
    free(watch->files);
    free(watch);
}
