/*
 * A target whose memory and registers lie, to all that reads them: attaching, the ROM table, kernels, stacks,
 * faults, the monitor, RTT and an MTB. What is read goes on through the pipeline to the reports. Whatever it
 * says, the core is never halted or reset, and no memory is written but the monitor's, RTT's block, and
 * a vector table that VTOR has named.
 *
 * Input: a byte that picks one of the boards that make-seeds has dumped, and then lies of 8 bytes each: the
 * word, counted in the order in which words are first read (2 bytes); when it begins, in 8 ms; an enum
 * manner; and a value.
 */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/whole_file.h"
#include "probe/debug/registers.h"
#include "probe/sources/leftovers.h"
#include "probe/sources/supervisor.h"
#include "src/kernel/firmware_info.h"
#include "src/pipeline/pipeline.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define BOARDS "tests/fuzz/out/seeds/boards/"
#define LENGTH_NS (2 * NS_PER_SECOND)
#define LONGEST_NS (120 * NS_PER_SECOND) /* a step that takes so long does not end by itself */
#define AIRCR 0xe000ed0cU

enum {
    ACCESS_NS = 500000,
    CYCLES_IN_A_MICROSECOND = 16,
    LIE_LIMIT = 64,
    LIE_TICK_MS = 8,
    RING_CAPACITY = 1 << 20,
};

/* As the board's `dump` writes them. */
static const struct address_range regions[] = {
    {0x08000000, 64 << 10}, {0x20000000, 128 << 10}, {0xe0000000, 1 << 20}};
#define WORD_COUNT (((64 + 128 + 1024) << 10) / 4)

static const char *const boards[] = {"model-freertos",
                                     "model-zephyr",
                                     "model-threadx",
                                     "model-rtx5",
                                     "model-chibios",
                                     "model-nuttx",
                                     "model-small-UCOS_2",
                                     "model-small-RIOT",
                                     "model-small-RT_THREAD_4",
                                     "storm-m4",
                                     "storm-m0plus",
                                     "fault",
                                     "saved-fault",
                                     "rtt"};

enum manner {
    MANNER_REPLACE,
    MANNER_FLIP,
    MANNER_GROW,    /* by the value in each millisecond */
    MANNER_FLICKER, /* it is replaced at every other access */
    MANNER_POINT,   /* to its own address, plus the value's low byte less 128 */
    MANNER_FAULT,
    MANNER_COUNT
};

struct lie {
    uint32_t place, value;
    uint64_t from_ns;
    enum manner manner;
};

static struct {
    uint64_t now, accesses;
    const struct firmware *firmware;
    struct lie lies[LIE_LIMIT];
    size_t lie_count;
    uint32_t tables[LIE_LIMIT], table_count; /* the values that VTOR has shown; the last place is reused */
    uint32_t words[WORD_COUNT];
    uint32_t places[WORD_COUNT], place_count; /* from 1; 0 until the word is read */
} target;

__typeof__(host_now_ns) STAND_IN(host_now_ns);
__typeof__(host_sleep_ns) STAND_IN(host_sleep_ns);
__typeof__(poll) STAND_IN(poll);
__typeof__(leftovers_take_over) STAND_IN(leftovers_take_over);
__typeof__(adapters_reopen) STAND_IN(adapters_reopen);

void STAND_IN(host_sleep_ns)(uint64_t duration)
{
    target.now += duration;
    REQUIRE(target.now < LONGEST_NS);
}

uint64_t STAND_IN(host_now_ns)(void)
{
    STAND_IN(host_sleep_ns)(1000);
    return target.now;
}

int STAND_IN(poll)(struct pollfd *watched, nfds_t count, int timeout_ms)
{
    (void)watched, (void)count;
    REQUIRE(timeout_ms >= 0);
    STAND_IN(host_sleep_ns)((uint64_t)timeout_ms * NS_PER_MS);
    return 0;
}

/* So that no journal is read or written. */
bool STAND_IN(leftovers_take_over)(struct target *attached, const char *input, struct error *why)
{
    (void)attached, (void)input, (void)why;
    return true;
}

/* So that no real probe is sought. */
struct adapter *STAND_IN(adapters_reopen)(const struct adapter_search *first,
                                          const struct reader_options *options, struct adapter_search *search,
                                          struct error *error)
{
    (void)first, (void)options;
    search->trouble = PROBE_ABSENT;
    error_set(error, "it is gone");
    return NULL;
}

static uint32_t *word_at(uint32_t address)
{
    uint32_t *first = target.words;
    for (size_t i = 0; i < COUNT_OF(regions); first += regions[i++].size / 4)
        if (address - regions[i].address < regions[i].size)
            return first + (address - regions[i].address) / 4;
    return NULL;
}

static uint32_t tell(const struct lie *lie, uint32_t address, uint32_t truth)
{
    switch (lie->manner) {
    case MANNER_FLIP:
        return truth ^ lie->value;
    case MANNER_GROW:
        return truth + lie->value * (uint32_t)((target.now - lie->from_ns) / NS_PER_MS);
    case MANNER_FLICKER:
        return target.accesses % 2 ? truth : lie->value;
    case MANNER_POINT:
        return address + (lie->value & 0xff) - 128;
    default:
        return lie->value;
    }
}

static bool is_in_a_table(uint32_t address, uint32_t size)
{
    for (size_t i = 0; i < target.table_count; i++)
        if (address - target.tables[i] < size)
            return true;
    return false;
}

static bool read_word(uint32_t address, uint32_t *value)
{
    const uint32_t *word = word_at(address);
    REQUIRE(address % 4 == 0);
    if (!word)
        return false;
    uint32_t *place = &target.places[word - target.words];
    *place = *place ? *place : ++target.place_count;
    *value = address == DWT_CYCCNT ? (uint32_t)(target.now * CYCLES_IN_A_MICROSECOND / 1000) : *word;
    for (const struct lie *lie = target.lies; lie < target.lies + target.lie_count; lie++) {
        if (lie->place != *place || target.now < lie->from_ns)
            continue;
        if (lie->manner == MANNER_FAULT)
            return false;
        *value = tell(lie, address, *value);
    }
    if (address == VTOR && !is_in_a_table(*value, 1)) {
        target.table_count += target.table_count < LIE_LIMIT;
        target.tables[target.table_count - 1] = *value;
    }
    return true;
}

static enum adapter_status end_access(bool is_fine, struct error *error)
{
    target.accesses++;
    STAND_IN(host_sleep_ns)(ACCESS_NS);
    return is_fine || error_set(error, "no such word") ? ADAPTER_OK : ADAPTER_FAULT;
}

static enum adapter_status connect(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                   struct error *error)
{
    (void)swd_hz;
    adapter->path.is_fixed = true;
    *dpidr = 0x2ba01477;
    return end_access(true, error);
}

static enum adapter_status read_words(struct adapter *adapter, struct memory_port port, uint32_t address,
                                      uint32_t *words, size_t count, struct error *error)
{
    bool is_fine = true;
    (void)adapter;
    for (uint32_t i = 0; is_fine && i < count; i++)
        is_fine = read_word(address + (port.fixed_address ? 0 : 4 * i), &words[i]);
    return end_access(is_fine, error);
}

static enum adapter_status sample(struct adapter *adapter, struct memory_port port, const uint32_t *addresses,
                                  uint32_t *words, size_t count, struct error *error)
{
    bool is_fine = true;
    (void)adapter, (void)port;
    for (size_t i = 0; is_fine && i < count; i++)
        is_fine = read_word(addresses[i], &words[i]);
    return end_access(is_fine, error);
}

static bool is_ours(uint32_t address)
{
    uint32_t offset, state, record;
    const char *name = firmware_variable_at(target.firmware, address, &offset);
    if (name)
        return strcmp(name, "itmtop_monitor_state") == 0 || strcmp(name, "_SEGGER_RTT") == 0;
    /* The monitor's settings lie on either side of its state, and their symbols have no size. */
    return firmware_symbol(target.firmware, "itmtop_monitor_state", &state) &&
           firmware_symbol(target.firmware, "itmtop_fault_record", &record) && address >= state - 64 &&
           address < record;
}

static enum adapter_status write_word(struct adapter *adapter, struct memory_port port, uint32_t address,
                                      uint32_t value, unsigned width, struct error *error)
{
    uint32_t *word = word_at(address);
    (void)adapter, (void)port;
    REQUIRE(address % width == 0 && address != AIRCR && !(address == DHCSR && value & DHCSR_C_HALT));
    REQUIRE(address >= 0x40000000 || is_ours(address) || is_in_a_table(address, 1024));
    if (word && address != DHCSR)
        memcpy((uint8_t *)word + address % 4, &value, width);
    return end_access(word, error);
}

static void close_adapter(struct adapter *adapter)
{
    (void)adapter;
}

struct board {
    struct image_store *store;
    struct whole_file dump;
    struct reader_options options;
};

static const struct board *board_of(size_t index)
{
    static struct board loaded[COUNT_OF(boards)];
    struct board *board = &loaded[index];
    struct error error;
    char path[128];
    if (board->store)
        return board;
    snprintf(path, sizeof path, BOARDS "%s.dump", boards[index]);
    REQUIRE(!whole_file_read(path, sizeof target.words, &board->dump) &&
            board->dump.size == sizeof target.words);
    snprintf(path, sizeof path, BOARDS "%s.elf", boards[index]);
    struct firmware *firmware = firmware_open(&(struct firmware_file){path, 0}, 1, &error);
    board->store = image_store_open(&error);
    REQUIRE(firmware && board->store);
    image_store_add(board->store, 0, firmware);
    REQUIRE(firmware_info_gather(&board->options.info, firmware,
                                 (struct firmware_info_options){.wanted = true}, &error));
    return board;
}

static void start_target(const struct board *board, struct input input)
{
    memset(&target, 0, sizeof target);
    memcpy(target.words, board->dump.bytes, sizeof target.words);
    *word_at(DHCSR) &= ~DHCSR_S_RESET_ST;
    target.firmware = image_store_firmware(board->store, 0);
    for (; input.size >= 8 && target.lie_count < LIE_LIMIT; take_bytes(&input, 8))
        target.lies[target.lie_count++] =
            (struct lie){load_le16(input.bytes), load_le32(input.bytes + 4),
                         (uint64_t)input.bytes[2] * LIE_TICK_MS * NS_PER_MS, input.bytes[3] % MANNER_COUNT};
}

struct consumer {
    struct ring *ring;
    struct feed *feed;
    struct pipeline *pipeline;
    const struct snapshot *latest;
    bool has_ended;
};

static void keep_latest(void *context, const struct snapshot *snapshot, double due)
{
    struct consumer *consumer = context;
    (void)due;
    snapshot_release(consumer->latest);
    consumer->latest = snapshot;
}

static bool pass_request(void *context, const struct request *request)
{
    const struct consumer *consumer = context;
    return feed_put_request(consumer->feed, request);
}

/* The ring has no look that does not wait, so a record of no known type marks its end. */
static void consume(struct consumer *consumer)
{
    REQUIRE(ring_reserve(consumer->ring, 0));
    ring_commit(consumer->ring, UINT32_MAX, 0);
    for (struct record record; (record = ring_next(consumer->ring)).type != UINT32_MAX;) {
        union message_storage storage;
        const struct message message = message_decode(&record, &storage);
        consumer->has_ended = consumer->has_ended || !pipeline_feed(consumer->pipeline, &message);
    }
}

static void capture(const struct board *board, struct consumer *consumer)
{
    static const struct memory_ops memory = {connect, read_words, write_word, NULL, sample};
    struct adapter adapter = {&memory, .close = close_adapter,
                              .sampling = {.most_words = SAMPLED_WORD_LIMIT, .usual_repeats = 4}};
    struct error error = {0};
    struct source *source = supervisor_adopt(&adapter, &(struct adapter_search){0}, &board->options);
    enum source_step step = SOURCE_AGAIN;
    feed_setting(consumer->feed, SETTING_TIMING, TIMING_LIVE);
    feed_settings(consumer->feed, &board->options.info.hooks);
    while (step == SOURCE_AGAIN && feed_tick(consumer->feed)) {
        step = source->ops->step(source, consumer->feed, &error);
        consume(consumer);
    }
    REQUIRE(step != SOURCE_FAILED || error.message[0]);
    source->ops->close(source);
    feed_finish(consumer->feed, step == SOURCE_FAILED ? error.message : NULL);
    consume(consumer);
}

void fuzz_one(struct input input)
{
    const struct board *board = board_of(take_byte(&input) % COUNT_OF(boards));
    struct error error;
    struct consumer consumer = {ring_create(RING_CAPACITY, &error), .has_ended = false};
    start_target(board, input);
    consumer.feed = feed_create(consumer.ring, TIMING_LIVE, LENGTH_NS, &error);
    consumer.pipeline = pipeline_new(&(struct pipeline_options){.store = board->store},
                                     (struct pipeline_output){keep_latest, pass_request, &consumer});
    capture(board, &consumer);
    REQUIRE(consumer.has_ended && consumer.latest);
    if (consumer.latest->has_trace) {
        free(report_as_json(consumer.latest, board->store));
        report_as_text(consumer.latest, board->store);
    }
    snapshot_release(consumer.latest);
    pipeline_free(consumer.pipeline);
    feed_destroy(consumer.feed);
    ring_destroy(consumer.ring);
}
