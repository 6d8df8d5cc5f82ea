#include "src/symbols/image_store.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "src/elf/svd.h"
#include "src/symbols/line_reader.h"

#include <libiberty/hashtab.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#define BUILD_COUNT (UINT16_MAX + 1)
/* While a backlog lasts, its progress is announced this often. */
#define ANNOUNCE_INTERVAL_NS (30 * NS_PER_MS)

struct stored_build {
    struct firmware *firmware;
    _Atomic(struct call_graph *) call_graph;
    struct line_reader *readers[]; /* one for each file, opened by the worker at its first look-up */
};

enum entry_state {
    ENTRY_QUEUED,
    ENTRY_IN_WORK,
    ENTRY_RESOLVED
};

struct entry {
    uint32_t address;
    uint16_t build;
    uint16_t file; /* of the build, that holds the address */
    bool awaited;
    enum entry_state state;
    struct location location;
    LIST_ENTRY(entry) queue_link;
};

struct image_store {
    _Atomic(struct stored_build *) *builds; /* by number; each is set once, and read without the lock */
    struct firmware *bare;                  /* has no files, only the SVD's names; NULL without an SVD */
    struct wakeup wakeup;
    pthread_t worker;
    struct string_pool strings; /* the worker's */

    pthread_mutex_t lock; /* guards all below, and is never held during a look-up */
    pthread_cond_t queued, resolved;
    htab_t entries;
    LIST_HEAD(, entry) queue; /* the newest request first */
    bool closing;
};

static const struct location nowhere = {0};

static struct stored_build *build_of(struct image_store *store, uint16_t number)
{
    return atomic_load_explicit(&store->builds[number], memory_order_acquire);
}

static void resolve(struct image_store *store, struct entry *entry)
{
    struct stored_build *build = build_of(store, entry->build);
    struct frame frames[FRAME_LIMIT];
    if (!build->readers[entry->file])
        build->readers[entry->file] = line_reader_open(build->firmware, entry->file);
    const size_t depth =
        line_reader_locate(build->readers[entry->file], entry->address, &store->strings, frames);
    entry->location = (struct location){depth, depth ? must_copy(frames, depth, sizeof *frames) : NULL};
}

static void *work(void *argument)
{
    struct image_store *store = argument;
    uint64_t announced = host_now_ns();
    pthread_mutex_lock(&store->lock);
    while (!store->closing) {
        struct entry *entry = LIST_FIRST(&store->queue);
        if (!entry) {
            pthread_cond_wait(&store->queued, &store->lock);
            announced = host_now_ns();
            continue;
        }
        LIST_REMOVE(entry, queue_link);
        entry->state = ENTRY_IN_WORK;
        pthread_mutex_unlock(&store->lock);
        resolve(store, entry);
        const uint64_t now = host_now_ns();
        pthread_mutex_lock(&store->lock);

        entry->state = ENTRY_RESOLVED;
        if (entry->awaited)
            pthread_cond_broadcast(&store->resolved);
        if (LIST_EMPTY(&store->queue) || now - announced >= ANNOUNCE_INTERVAL_NS) {
            wakeup_signal(&store->wakeup);
            announced = now;
        }
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static hashval_t hash_entry(const void *item)
{
    const struct entry *entry = item;
    return (hashval_t)(((uint64_t)entry->build << 32 | entry->address) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static int is_same_entry(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->address == b->address && a->build == b->build;
}

static void free_entry(void *item)
{
    struct entry *entry = item;
    free((void *)entry->location.frames);
    free(entry);
}

static struct entry *find_or_queue(struct image_store *store, struct entry key)
{
    void **slot = htab_find_slot(store->entries, &key, INSERT);
    if (*slot)
        return *slot;
    struct entry *entry = *slot = must_copy(&key, 1, sizeof key);
    LIST_INSERT_HEAD(&store->queue, entry, queue_link);
    pthread_cond_signal(&store->queued);
    return entry;
}

const struct location *image_store_locate(struct image_store *store, uint16_t build, uint32_t address,
                                          enum lookup_mode mode)
{
    /* Entries are never freed, so only code gets one: noise would bring new addresses for ever. */
    const struct firmware *firmware = image_store_firmware(store, build);
    size_t file;
    if (!firmware_file_at(firmware, address, &file) || !firmware_has_lines(firmware, file) ||
        firmware_is_withheld(firmware, file))
        return &nowhere;
    pthread_mutex_lock(&store->lock);
    struct entry *entry =
        find_or_queue(store, (struct entry){.address = address, .build = build, .file = (uint16_t)file});
    /* A waiter keeps its place, so that a batch queued beforehand costs one wait and not one each. */
    if (mode == LOOKUP_NO_WAIT && entry->state == ENTRY_QUEUED) {
        LIST_REMOVE(entry, queue_link);
        LIST_INSERT_HEAD(&store->queue, entry, queue_link);
    }
    while (mode == LOOKUP_WAIT && entry->state != ENTRY_RESOLVED) {
        entry->awaited = true;
        pthread_cond_wait(&store->resolved, &store->lock);
    }
    const struct location *location = entry->state == ENTRY_RESOLVED ? &entry->location : NULL;
    pthread_mutex_unlock(&store->lock);
    return location;
}

static void free_image_store(struct image_store *store)
{
    for (size_t number = 0; number < BUILD_COUNT; number++) {
        struct stored_build *build = build_of(store, (uint16_t)number);
        if (!build)
            continue;
        for (size_t file = 0; file < firmware_file_count(build->firmware); file++)
            line_reader_close(build->readers[file]);
        call_graph_free(build->call_graph);
        firmware_close(build->firmware);
        free(build);
    }
    firmware_close(store->bare);
    htab_delete(store->entries);
    string_pool_clear(&store->strings);
    pthread_cond_destroy(&store->resolved);
    pthread_cond_destroy(&store->queued);
    pthread_mutex_destroy(&store->lock);
    wakeup_close(&store->wakeup);
    free(store->builds);
    free(store);
}

struct image_store *image_store_open(struct error *error)
{
    struct wakeup wakeup;
    if (!wakeup_open(&wakeup, error))
        return NULL;
    struct image_store *store = must_calloc(1, sizeof *store);
    store->wakeup = wakeup;
    store->builds = must_calloc(BUILD_COUNT, sizeof *store->builds);
    store->entries = htab_create_alloc(1024, hash_entry, is_same_entry, free_entry, must_calloc, free);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->queued, NULL);
    pthread_cond_init(&store->resolved, NULL);
    if (host_start_thread(&store->worker, work, store, error))
        return store;
    free_image_store(store);
    return NULL;
}

void image_store_close(struct image_store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_signal(&store->queued);
    pthread_mutex_unlock(&store->lock);
    pthread_join(store->worker, NULL);
    free_image_store(store);
}

void image_store_set_svd(struct image_store *store, const struct svd *svd)
{
    struct error unused; /* with no files, nothing can fail */
    store->bare = firmware_open(NULL, 0, &unused);
    firmware_set_svd(store->bare, svd);
}

void image_store_add(struct image_store *store, uint16_t build, struct firmware *firmware)
{
    if (!firmware)
        return;
    if (store->bare)
        firmware_set_svd(firmware, firmware_svd(store->bare));
    struct stored_build *added = must_calloc(1, sizeof *added + firmware_file_count(firmware) *
                                                                    sizeof(struct line_reader *)),
                        *none = NULL;
    added->firmware = firmware;
    if (!atomic_compare_exchange_strong(&store->builds[build], &none, added)) {
        firmware_close(firmware);
        free(added);
    }
}

const struct firmware *image_store_firmware(struct image_store *store, uint16_t build)
{
    const struct stored_build *found = build_of(store, build);
    return found ? found->firmware : NULL;
}

static bool is_any_withheld(const struct firmware *firmware)
{
    for (size_t file = 0; file < firmware_file_count(firmware); file++)
        if (firmware_is_withheld(firmware, file))
            return true;
    return false;
}

const struct call_graph *image_store_call_graph(struct image_store *store, uint16_t build)
{
    struct stored_build *found = build_of(store, build);
    if (!found || is_any_withheld(found->firmware))
        return NULL;
    struct call_graph *made = found->call_graph ? NULL : call_graph_make(found->firmware), *none = NULL;
    /* It lacks the calls of a file that was withheld meanwhile. */
    if (made && (is_any_withheld(found->firmware) ||
                 !atomic_compare_exchange_strong(&found->call_graph, &none, made)))
        call_graph_free(made);
    return found->call_graph;
}

const struct firmware *image_store_names(struct image_store *store, uint16_t build)
{
    const struct firmware *firmware = image_store_firmware(store, build);
    return firmware || !svd_has_names(firmware_svd(store->bare)) ? firmware : store->bare;
}

int image_store_fd(const struct image_store *store)
{
    return store->wakeup.listen_fd;
}

void image_store_acknowledge(struct image_store *store)
{
    wakeup_clear(&store->wakeup);
}
