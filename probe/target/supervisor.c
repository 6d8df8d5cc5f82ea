#include "probe/target/supervisor.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/target/inspector.h"
#include "probe/target/registers.h"
#include "probe/target/swo_link.h"

#include <stdlib.h>

#define POLL_NS (10 * NS_PER_MS)

struct supervisor {
    const struct reader_options *options;
    struct adapter_search search;
    struct feed *feed;
    struct target target;
    struct inspector *inspector;
    bool attached;
    uint64_t poll_due;
    struct swo_link link;
};

struct supervisor *supervisor_new(struct adapter *adapter, const struct adapter_search *search,
                                  const struct reader_options *options)
{
    struct supervisor *supervisor = must_calloc(1, sizeof *supervisor);
    supervisor->options = options;
    supervisor->search = *search;
    supervisor->inspector = inspector_new();
    supervisor->link.target = &supervisor->target;
    supervisor->link.options = options;
    target_init(&supervisor->target, adapter, &options->wishes);
    return supervisor;
}

static void introduce(struct supervisor *supervisor)
{
    const struct target *target = &supervisor->target;
    const bool unknown = target->chip == &chip_generic;
    feed_note(supervisor->feed, RECORD_LABEL, LABEL_CHIP, 0,
              unknown ? target->core.name : target->chip->name);
    if (supervisor->search.remark[0])
        feed_notice(supervisor->feed, "other-source", true, "%s", supervisor->search.remark);
    if (unknown && !target->wishes.chip && !target->wishes.no_setup)
        feed_notice(supervisor->feed, "unknown-chip", false,
                    "This %s is in no chip that itmtop knows (designer 0x%03x), so it got only the steps "
                    "that all need. If "
                    "no trace comes, have the firmware turn on the SWO pin and the trace clock, or name a "
                    "chip like it with --chip.",
                    target->core.name, target->core.designer);
}

static bool attach(struct supervisor *supervisor)
{
    struct target *target = &supervisor->target;
    if (!target_check_power(target) || !target_connect(target) || !target_identify(target))
        return false;
    introduce(supervisor);
    if (!target_start_counter(target))
        return false;
    const char *obstacle = target_swo_obstacle(target);
    if (obstacle)
        return bus_fail(&target->bus, "%s", obstacle);
    if (!target->wishes.no_verify)
        inspector_verify(supervisor->inspector);
    swo_link_find_clock(&supervisor->link);
    return swo_link_start(&supervisor->link);
}

static void serve_requests(struct supervisor *supervisor)
{
    for (struct request request; feed_take_request(supervisor->feed, &request);) {
        if (request.kind == REQUEST_HEALTH)
            swo_link_review(&supervisor->link, &request.health);
        else
            inspector_follow(supervisor->inspector, &request);
    }
}

static void capture_step(struct supervisor *supervisor)
{
    struct bus *bus = &supervisor->target.bus;
    struct capture *capture = &supervisor->link.capture;
    const bool more = capture_read(capture, bus);
    if (host_now_ns() >= supervisor->poll_due || capture_is_full(capture)) {
        supervisor->poll_due = host_now_ns() + POLL_NS;
        capture_pass_on(capture, supervisor->feed);
        serve_requests(supervisor);
        swo_link_vary_sampling(&supervisor->link);
    } else if (!more) {
        inspector_step(supervisor->inspector, &supervisor->target, &supervisor->options->facts,
                       supervisor->feed);
    }
    if (!more)
        feed_nap(supervisor->feed, capture_patience_ms(capture, bus));
}

bool supervisor_step(struct supervisor *supervisor, struct feed *feed, struct error *error)
{
    supervisor->feed = supervisor->link.feed = feed;
    if (supervisor->attached)
        capture_step(supervisor);
    else
        supervisor->attached = attach(supervisor);
    if (!bus_fine(&supervisor->target.bus))
        *error = supervisor->target.bus.error;
    return bus_fine(&supervisor->target.bus);
}

void supervisor_free(struct supervisor *supervisor)
{
    struct adapter *adapter = supervisor->target.bus.adapter;
    if (!target_restore(&supervisor->target) && supervisor->feed)
        feed_notice(supervisor->feed, "not-restored", true,
                    "The target could not be reached to undo the set-up, so its trace is still on. That does "
                    "no harm, "
                    "unless stimulus ports are on; cutting its power ends it.");
    adapter->ops->close(adapter);
    inspector_free(supervisor->inspector);
    free(supervisor);
}
