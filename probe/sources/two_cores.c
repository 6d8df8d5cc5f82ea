/* Two cores behind one probe or server. Each has a supervisor, and they take turns on the reader thread. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/sources/source.h"
#include "probe/sources/supervisor.h"

#include <stdlib.h>
#include <string.h>

/* Choosing another debug port on the wire takes a dozen transfers, so there a turn is long. */
#define LEAST_LONG_TURN_US 30000
#define LONG_TURN_SPREAD_US 60000

/* The first core's adapter, as the second sees it. */
struct borrowed {
    struct adapter adapter;
    struct source *owner;
    uint32_t swd_hz;
    bool is_selected; /* the wire leads to the second core's own debug port */
    struct core_path owners_path;
};

struct two_cores {
    struct source source;
    struct source *cores[2];
    struct borrowed *borrowed; /* NULL if the second has a connection of its own */
    struct feed *feed;
    uint8_t current;
    uint64_t turn_end;
    struct dither dither;
    struct error failure; /* of the second */
};

static enum adapter_status select_second(struct borrowed *borrowed, struct adapter *real, uint32_t *dpidr,
                                         struct error *error)
{
    borrowed->owners_path = borrowed->is_selected ? borrowed->owners_path : real->path;
    borrowed->is_selected = true;
    real->path = (struct core_path){.has_option = true, .wanted = 1};
    return real->memory->connect(real, borrowed->swd_hz, dpidr, error);
}

/* NULL, and an error, unless the owner has reached its core. */
static struct adapter *reach(struct adapter *adapter, struct error *error)
{
    struct borrowed *borrowed = (struct borrowed *)adapter;
    struct adapter *real = supervisor_adapter(borrowed->owner);
    if (!real)
        error_set(error, "the first core is out of reach too.");
    else if (real->path.is_fixed && !borrowed->is_selected &&
             select_second(borrowed, real, &(uint32_t){0}, error) != ADAPTER_OK)
        return NULL;
    return real;
}

/* Only the owner may close a probe that has broken. */
static enum adapter_status tame(enum adapter_status status)
{
    return status == ADAPTER_BROKEN ? ADAPTER_NO_TARGET : status;
}

/* Connecting again would restart the owner's capture, so a shared debug port is left as it is. */
static enum adapter_status connect_second(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                          struct error *error)
{
    struct borrowed *borrowed = (struct borrowed *)adapter;
    borrowed->swd_hz = swd_hz;
    struct adapter *real = reach(adapter, error);
    *dpidr = 0;
    if (!real)
        return ADAPTER_NO_TARGET;
    adapter->sampling = real->sampling;
    adapter->ignores_memory_type = real->ignores_memory_type;
    adapter->has_servers_memory_type = real->has_servers_memory_type;
    adapter->is_shared = real->is_shared;
    adapter->tells_of_resets = real->tells_of_resets;
    adapter->path.target_id = real->path.target_id;
    if (!borrowed->is_selected)
        return ADAPTER_OK;
    const enum adapter_status outcome = select_second(borrowed, real, dpidr, error);
    adapter->path = real->path;
    return tame(outcome);
}

static enum adapter_status read_second(struct adapter *adapter, struct memory_port port, uint32_t address,
                                       uint32_t *words, size_t count, struct error *error)
{
    struct adapter *real = reach(adapter, error);
    return real ? tame(real->memory->read(real, port, address, words, count, error)) : ADAPTER_NO_TARGET;
}

static enum adapter_status write_second(struct adapter *adapter, struct memory_port port, uint32_t address,
                                        uint32_t value, unsigned width, struct error *error)
{
    struct adapter *real = reach(adapter, error);
    return real ? tame(real->memory->write(real, port, address, value, width, error)) : ADAPTER_NO_TARGET;
}

static enum adapter_status sample_second(struct adapter *adapter, struct memory_port port,
                                         const uint32_t *addresses, uint32_t *words, size_t count,
                                         struct error *error)
{
    struct adapter *real = reach(adapter, error);
    return real ? tame(real->memory->sample(real, port, addresses, words, count, error)) : ADAPTER_NO_TARGET;
}

static enum adapter_status read_second_port(struct adapter *adapter, uint8_t ap, uint8_t offset,
                                            uint32_t *value, struct error *error)
{
    struct adapter *real = reach(adapter, error);
    return real ? tame(real->port->read_ap(real, ap, offset, value, error)) : ADAPTER_NO_TARGET;
}

/* If this fails, the owner's accesses would reach the wrong core, so it must attach again. */
static void give_back(struct borrowed *borrowed)
{
    struct adapter *real = borrowed && borrowed->is_selected ? supervisor_adapter(borrowed->owner) : NULL;
    struct error error;
    if (!real)
        return;
    borrowed->is_selected = false;
    real->path = (struct core_path){.has_option = true, .wanted = borrowed->owners_path.number};
    const enum adapter_status outcome = real->memory->connect(real, borrowed->swd_hz, &(uint32_t){0}, &error);
    if (outcome != ADAPTER_OK)
        supervisor_fail(borrowed->owner, outcome, &error);
}

static void close_borrowed(struct adapter *adapter)
{
    give_back((struct borrowed *)adapter);
}

static void change_turn(struct two_cores *pair)
{
    const struct adapter *real = supervisor_adapter(pair->cores[0]);
    const bool is_long = pair->borrowed && real && real->path.is_fixed;
    give_back(pair->borrowed);
    pair->current = !pair->current && real && !pair->failure.message[0];
    pair->turn_end =
        is_long ? host_now_ns() +
                      (LEAST_LONG_TURN_US + dither_below(&pair->dither, LONG_TURN_SPREAD_US)) * UINT64_C(1000)
                : 0;
    if (pair->current)
        supervisor_limit_naps(pair->cores[1], supervisor_patience_ms(pair->cores[0]));
}

static enum source_step step(struct source *source, struct feed *feed, struct error *error)
{
    struct two_cores *pair = (struct two_cores *)source;
    struct source *core = pair->cores[pair->current];
    pair->feed = feed;
    feed_set_core(feed, pair->current);
    const enum source_step outcome = core->ops->step(core, feed, pair->current ? &pair->failure : error);
    feed_set_core(feed, 0);
    if (!pair->current && outcome != SOURCE_AGAIN)
        return outcome;
    if (host_now_ns() >= pair->turn_end && (pair->current || !supervisor_is_behind(core)))
        change_turn(pair);
    return SOURCE_AGAIN;
}

static void close_both(struct source *source)
{
    struct two_cores *pair = (struct two_cores *)source;
    for (uint8_t core = 2; core--;) {
        if (pair->feed)
            feed_set_core(pair->feed, core);
        pair->cores[core]->ops->close(pair->cores[core]);
    }
    free(pair->borrowed);
    free(pair);
}

static const struct source_ops two_cores_source = {.step = step, .close = close_both};

struct source *two_cores_adopt(struct source *first, const struct adapter_search *search,
                               const struct reader_options *second, struct error *error)
{
    static const struct memory_ops memory_ops = {connect_second, read_second, write_second,
                                                 .sample = sample_second};
    static const struct port_ops port_ops = {.read_ap = read_second_port};
    struct adapter_search own = *search;
    struct borrowed *borrowed = NULL;
    struct adapter *adapter;
    /* OpenOCD has a target for each core, and tells a connection of the halts of both. */
    if (strncmp(search->again, "openocd", strlen("openocd")) == 0) {
        adapter = adapters_reopen(search, second, &own, error);
    } else {
        borrowed = must_calloc(1, sizeof *borrowed);
        *borrowed = (struct borrowed){{&memory_ops, &port_ops, .close = close_borrowed}, .owner = first};
        adapter = &borrowed->adapter;
    }
    if (!adapter) {
        first->ops->close(first);
        return NULL;
    }
    own.remark[0] = '\0';
    struct two_cores *pair = must_calloc(1, sizeof *pair);
    pair->source = *first;
    pair->source.ops = &two_cores_source;
    pair->cores[0] = first;
    pair->cores[1] = supervisor_adopt(adapter, &own, second);
    pair->borrowed = borrowed;
    return &pair->source;
}
