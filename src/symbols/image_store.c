#include "src/symbols/image_store.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "src/symbols/line_reader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#define IMAGE_COUNT (UINT16_MAX + 1)
#define FIRST_BUCKET_BITS 10
/* While a backlog lasts, its progress is announced this often. */
#define ANNOUNCE_INTERVAL_NS (30 * NS_PER_MS)

struct image {
    struct firmware *firmware;
    SLIST_ENTRY(image) link;
    struct line_reader *readers[]; /* one for each file, opened by the worker at its first look-up */
};

enum entry_state {
    ENTRY_QUEUED,
    ENTRY_IN_WORK,
    ENTRY_RESOLVED
};

struct entry {
    uint32_t address;
    uint16_t image;
    bool awaited;
    enum entry_state state;
    struct location location;
    struct frame *frames;
    struct entry *next_in_bucket;
    LIST_ENTRY(entry) queue_link;
};

struct image_store {
    _Atomic(struct image *) *images; /* by number; each is set once, and read without the lock */
    struct wakeup wakeup;
    pthread_t worker;
    struct string_pool strings; /* the worker's */

    pthread_mutex_t lock; /* guards all below, and is never held during a look-up */
    pthread_cond_t queued, resolved;
    SLIST_HEAD(, image) image_list;
    struct entry **buckets;
    unsigned bucket_bits;
    size_t entry_count;
    LIST_HEAD(, entry) queue; /* the newest request first */
    bool closing;
};

static const struct location nowhere = {0};

static struct image *image_of(struct image_store *store, uint16_t number)
{
    return atomic_load_explicit(&store->images[number], memory_order_acquire);
}

static size_t find_frames(struct image_store *store, struct image *image, uint32_t address,
                          struct frame *frames)
{
    const struct firmware *firmware = image->firmware;
    size_t file;
    if (!firmware_file_at(firmware, address, &file) || !firmware_has_lines(firmware, file))
        return 0;
    if (!image->readers[file])
        image->readers[file] = line_reader_open(firmware, file);
    return line_reader_locate(image->readers[file], address, &store->strings, frames);
}

static void resolve(struct image_store *store, struct entry *entry)
{
    struct frame frames[FRAME_LIMIT];
    const size_t depth = find_frames(store, image_of(store, entry->image), entry->address, frames);
    entry->frames = depth ? must_copy(frames, depth, sizeof *frames) : NULL;
    entry->location = (struct location){depth, entry->frames};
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

static size_t bucket_count(const struct image_store *store)
{
    return (size_t)1 << store->bucket_bits;
}

static struct entry **bucket_of(const struct image_store *store, uint16_t image, uint32_t address)
{
    const uint64_t hash = ((uint64_t)image << 32 | address) * UINT64_C(0x9e3779b97f4a7c15);
    return &store->buckets[hash >> (64 - store->bucket_bits)];
}

static void insert(const struct image_store *store, struct entry *entry)
{
    struct entry **bucket = bucket_of(store, entry->image, entry->address);
    entry->next_in_bucket = *bucket;
    *bucket = entry;
}

static void double_buckets(struct image_store *store)
{
    struct entry **old = store->buckets;
    const size_t old_count = bucket_count(store);
    store->bucket_bits++;
    store->buckets = must_calloc(bucket_count(store), sizeof(struct entry *));
    for (size_t i = 0; i < old_count; i++) {
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            insert(store, entry);
        }
    }
    free(old);
}

static struct entry *find_or_queue(struct image_store *store, uint16_t image, uint32_t address)
{
    for (struct entry *entry = *bucket_of(store, image, address); entry; entry = entry->next_in_bucket)
        if (entry->address == address && entry->image == image)
            return entry;
    if (++store->entry_count > bucket_count(store))
        double_buckets(store);
    struct entry *entry = must_calloc(1, sizeof *entry);
    *entry = (struct entry){.address = address, .image = image, .state = ENTRY_QUEUED};
    insert(store, entry);
    LIST_INSERT_HEAD(&store->queue, entry, queue_link);
    pthread_cond_signal(&store->queued);
    return entry;
}

const struct location *image_store_locate(struct image_store *store, uint16_t image, uint32_t address,
                                          enum lookup_mode mode)
{
    /* Entries are never let go, so only code gets one: noise would bring new addresses for ever. */
    const struct firmware *firmware = image_store_firmware(store, image);
    size_t file;
    if (!firmware || !firmware_file_at(firmware, address, &file) || !firmware_has_lines(firmware, file) ||
        firmware_is_withheld(firmware, file))
        return &nowhere;
    pthread_mutex_lock(&store->lock);
    struct entry *entry = find_or_queue(store, image, address);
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

static void free_entries(struct image_store *store)
{
    for (size_t i = 0; i < bucket_count(store); i++) {
        for (struct entry *entry = store->buckets[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            free(entry->frames);
            free(entry);
        }
    }
    free(store->buckets);
}

static void free_image_store(struct image_store *store)
{
    for (struct image *image = SLIST_FIRST(&store->image_list), *next; image; image = next) {
        next = SLIST_NEXT(image, link);
        for (size_t file = 0; file < firmware_file_count(image->firmware); file++)
            line_reader_close(image->readers[file]);
        firmware_close(image->firmware);
        free(image);
    }
    free_entries(store);
    string_pool_clear(&store->strings);
    pthread_cond_destroy(&store->resolved);
    pthread_cond_destroy(&store->queued);
    pthread_mutex_destroy(&store->lock);
    wakeup_close(&store->wakeup);
    free(store->images);
    free(store);
}

struct image_store *image_store_open(struct error *error)
{
    struct wakeup wakeup;
    if (!wakeup_open(&wakeup, error))
        return NULL;
    struct image_store *store = must_calloc(1, sizeof *store);
    store->wakeup = wakeup;
    store->images = must_calloc(IMAGE_COUNT, sizeof *store->images);
    store->bucket_bits = FIRST_BUCKET_BITS;
    store->buckets = must_calloc(bucket_count(store), sizeof(struct entry *));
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

void image_store_add(struct image_store *store, uint16_t image, struct firmware *firmware)
{
    if (!firmware)
        return;
    pthread_mutex_lock(&store->lock);
    const bool taken = image_of(store, image);
    if (!taken) {
        struct image *added =
            must_calloc(1, sizeof *added + firmware_file_count(firmware) * sizeof(struct line_reader *));
        added->firmware = firmware;
        SLIST_INSERT_HEAD(&store->image_list, added, link);
        atomic_store_explicit(&store->images[image], added, memory_order_release);
    }
    pthread_mutex_unlock(&store->lock);
    if (taken)
        firmware_close(firmware);
}

const struct firmware *image_store_firmware(struct image_store *store, uint16_t image)
{
    const struct image *found = image_of(store, image);
    return found ? found->firmware : NULL;
}

int image_store_fd(const struct image_store *store)
{
    return store->wakeup.listen_fd;
}

void image_store_acknowledge(struct image_store *store)
{
    wakeup_clear(&store->wakeup);
}
