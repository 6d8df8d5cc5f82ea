#include "probe/swo/trace_route.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <math.h>

#define OVERFLOWS_TO_TRY 3   /* of the last 32 reports: slower sampling gets its chance first */
#define OVERFLOWS_TO_JUDGE 4 /* of the last eight */
#define DAMAGE_TO_FAIL 3     /* of the last eight */
#define CLEAN_REPORTS 8      /* after which an overflow means that the load has changed */
#define FAILURE_LIMIT 3
#define USABLE_SHARE 0.7 /* of the read rate: polling takes the rest of the debug port's time */
#define TRIAL_SHARE 0.5  /* the same for exception trace alone, which leaves room for tasks */
/* A reader that takes longer to empty the buffer gives stale trace whenever it cannot keep up. */
#define SLOW_SECONDS 0.05
#define STALE_NS (250 * NS_PER_MS)
#define USUAL_LAG_NS (30 * NS_PER_MS) /* the decoder allows for so much from any probe */

static const char too_slow[] =
    "This probe or server reads the chip's trace buffer too slowly for this firmware.";

void route_record_add(struct route_record *record, const struct trace_health *health)
{
    const double kept = 0.75;
    record->overflowed = record->overflowed << 1 | (health->overflows && !health->noise);
    record->damaged = record->damaged << 1 | (health->damage || health->noise);
    record->reports++;
    if (!(record->overflowed & 1))
        return;
    const uint64_t spare = health->sample_bytes + health->overflows;
    record->bytes = record->bytes * kept + (double)(health->bytes - MIN_OF(spare, health->bytes));
    record->cycles = record->cycles * kept + (double)health->cycles;
}

static double carried(const struct route_record *record)
{
    return record->cycles > 0 ? record->bytes / record->cycles : 0;
}

bool route_buffer_would_gain(const struct route_record *swo, double read_rate)
{
    return __builtin_popcount(swo->overflowed) >= OVERFLOWS_TO_TRY && carried(swo) < USABLE_SHARE * read_rate;
}

enum route_verdict route_judge_buffer(const struct route_record *buffer, const struct route_record *swo)
{
    const uint32_t last_eight = 0xff;
    if (__builtin_popcount(buffer->overflowed & last_eight) < OVERFLOWS_TO_JUDGE)
        return ROUTE_KEEP;
    if (buffer->reports >= 8 + CLEAN_REPORTS && !(buffer->overflowed >> 8 & last_eight))
        return ROUTE_IS_UNSURE;
    return carried(buffer) <= carried(swo) ? ROUTE_IS_WORSE : ROUTE_KEEP;
}

bool trace_route_is_open(const struct target *target, const struct reader_options *options)
{
    return target->chip->trace_buffer && target->options.via == VIA_AUTO && !target->etm_wants_buffer &&
           !reader_options_exclude_buffer(options);
}

static uint32_t own_ports(const struct target *target)
{
    return target->options.ports | hooks_ports(&target->info->hooks);
}

uint32_t trace_route_ports(struct target *target)
{
    return own_ports(target) | (bus_read(&target->bus, ITM_TER) & ~target->hooked_ports);
}

/* Firmware that has turned a port on will do so again after a reset, even if itmtop has silenced it since. */
static bool finds_ports(struct trace_route *route)
{
    struct target *target = route->link->target;
    route->firmware_ports |= trace_route_ports(target) & ~own_ports(target);
    return route->firmware_ports | own_ports(target);
}

static bool is_forced(const struct trace_route *route)
{
    return route->link->target->options.via == VIA_BUFFER;
}

static bool is_wanted(const struct trace_route *route)
{
    return route->swo_obstacle || route->swo_is_silent || route->swo_overflows;
}

static void tell_why_not(struct trace_route *route, const char *why)
{
    feed_notice(route->link->feed, "no-trace-buffer", false, "%s", why);
}

static void refuse(struct trace_route *route, const char *why)
{
    route->refusal = why;
    if (why && !is_forced(route))
        tell_why_not(route, why);
}

static void tell_of_ports(struct trace_route *route)
{
    if (route->told_of_ports)
        return;
    route->told_of_ports = true;
    tell_why_not(route,
                 "The chip's trace buffer needs no SWO and absorbs bursts, but a stimulus port is in use, "
                 "and prints would hang if the probe were unplugged. To use it anyway, give --via buffer.");
}

static bool is_slow(const struct trace_buffer *buffer)
{
    return buffer->size > SLOW_SECONDS * buffer->read_rate;
}

static bool chooses_buffer(struct trace_route *route)
{
    struct trace_buffer *buffer = &route->buffer;
    const bool has_ports = finds_ports(route);
    if (!is_wanted(route) || route->refusal)
        return false;
    if (has_ports) {
        tell_of_ports(route);
        return false;
    }
    const char *why = trace_buffer_find(buffer);
    /* Where SWO works, its trace has told the demand already. */
    if (!why && is_slow(buffer) && !route->swo_overflows &&
        trace_buffer_measure_demand(buffer) > TRIAL_SHARE * buffer->read_rate)
        why = too_slow;
    if (bus_fine(&route->link->target->bus))
        refuse(route, why);
    return !why;
}

static void warn_of_ports(struct trace_route *route)
{
    if (route->told_of_ports)
        return;
    route->told_of_ports = finds_ports(route);
    if (route->told_of_ports)
        feed_notice(
            route->link->feed, "prints-wait", true,
            "The firmware's prints now wait for itmtop to read the trace buffer. They hang while it is "
            "stopped or the probe is unplugged, until it runs again or the board's power is cut.");
}

static void enter_buffer(struct trace_route *route)
{
    struct swo_link *link = route->link;
    struct feed *feed = link->feed;
    trace_buffer_fit(&route->buffer);
    if (!route->uses_buffer)
        route->swo_search = link->baud_search;
    link->baud_search = (struct baud_search){0};
    route->uses_buffer = true;
    route->told_of_ports = false;
    feed_setting(feed, SETTING_BUFFER_BYTES, route->buffer.size);
    feed_setting(feed, SETTING_BUFFER_READ_RATE, route->buffer.read_rate);
    feed_withdraw(feed, "no-trace-buffer");
    feed_withdraw(feed, "baud-lowered");
    feed_withdraw(feed, "baud-unsure");
    const bool lacks_clock =
        route->swo_obstacle && route->swo_obstacle == link->target->chip->trace_clock_runs.otherwise;
    feed_notice(feed, "trace-buffer", false,
                "Trace is read from the chip's buffer over the debug port, since %s.%s%s",
                is_forced(route)                     ? "--via buffer was given"
                : lacks_clock                        ? "SWO has no clock"
                : route->swo_overflows               ? "bursts overflowed SWO"
                : route->swo_is_silent               ? "none came on SWO"
                : route->buffer.own_swo.highest_baud ? "the firmware uses the SWO pin"
                                                     : "the probe cannot capture SWO",
                lacks_clock ? " " : "", lacks_clock ? route->swo_obstacle : "");
}

static void leave_buffer(struct trace_route *route)
{
    struct swo_link *link = route->link;
    if (!route->uses_buffer)
        return;
    route->uses_buffer = false;
    link->baud_search = route->swo_search;
    feed_setting(link->feed, SETTING_BUFFER_BYTES, 0);
    feed_withdraw(link->feed, "trace-buffer");
    feed_withdraw(link->feed, "prints-wait");
}

void trace_route_leave_buffer(struct trace_route *route)
{
    trace_buffer_remove(&route->buffer);
    leave_buffer(route);
}

const char *trace_route_choose(struct trace_route *route)
{
    struct swo_link *link = route->link;
    struct target *target = link->target;
    trace_buffer_remove(&route->buffer);
    route->buffer.has_failed = false;
    route->on_buffer = (struct route_record){0};
    const char *obstacle = !is_forced(route) ? target_swo_obstacle(target)
                           : route->refusal  ? route->refusal
                                             : trace_buffer_find(&route->buffer);
    if (is_forced(route) && !target->chip->trace_buffer)
        bus_fail(&target->bus, "%s Leave out --via.", obstacle);
    route->swo_obstacle = obstacle;
    const bool is_chosen =
        is_forced(route) ? !obstacle : trace_route_is_open(target, link->options) && chooses_buffer(route);
    if (!bus_fine(&target->bus))
        return obstacle;
    if (is_chosen || route->uses_buffer)
        link->is_all_noise = false;
    (is_chosen ? enter_buffer : leave_buffer)(route);
    return is_chosen ? NULL : obstacle;
}

void trace_route_hear(struct trace_route *route, const struct trace_health *health)
{
    struct swo_link *link = route->link;
    if (health->first_byte < link->settled_from || !link->capture.baud || link->target->turn != TURN_TIMED)
        return;
    if (route->uses_buffer) {
        route_record_add(&route->on_buffer, health);
        return;
    }
    route_record_add(&route->on_swo, health);
    route->swo_is_silent &= health->noise;
    link->awaits_route = trace_route_is_open(link->target, link->options) && !route->refusal &&
                         __builtin_popcount(route->on_swo.overflowed) <= OVERFLOWS_TO_TRY;
}

/* The decoder holds trace against the host's clock, so it must know how late that may be. */
static void tell_lag(struct trace_route *route)
{
    const uint64_t lag_ns = route->buffer.lag.longest_ns;
    if (lag_ns <= MAX_OF(route->told_lag_ns, USUAL_LAG_NS))
        return;
    route->told_lag_ns = lag_ns + lag_ns / 4;
    feed_setting(route->link->feed, SETTING_LAG_NS, route->told_lag_ns);
}

/* Unasked: whether SWO or polling would do better than the buffer. */
static bool has_better_route(struct trace_route *route, bool is_silent)
{
    const bool has_swo = route->swo_overflows && !route->swo_obstacle;
    const enum route_verdict verdict =
        has_swo ? route_judge_buffer(&route->on_buffer, &route->on_swo) : ROUTE_KEEP;
    if (is_silent)
        refuse(route, "No trace came from the chip's trace buffer.");
    else if (route->buffer.lag.longest_ns > STALE_NS && is_slow(&route->buffer))
        refuse(route, too_slow);
    else if (verdict == ROUTE_IS_WORSE)
        refuse(route, "The chip's trace buffer was tried, but it carried no more than SWO does.");
    if (verdict == ROUTE_IS_UNSURE) {
        route->swo_overflows = false;
        route->on_swo = (struct route_record){0};
    }
    return finds_ports(route) || route->refusal || verdict == ROUTE_IS_UNSURE;
}

static bool must_restart_buffer(struct trace_route *route, bool is_silent)
{
    struct trace_buffer *buffer = &route->buffer;
    tell_lag(route);
    if (trace_buffer_is_taken(buffer)) {
        refuse(route, "A debugger or the firmware has taken the chip's trace buffer, so it is left to them.");
        return true;
    }
    /* No wire can damage these bytes, so damage means that reading has lost its place among the frames. */
    if (buffer->has_failed || __builtin_popcount(route->on_buffer.damaged & 0xff) >= DAMAGE_TO_FAIL) {
        if (++route->failures == FAILURE_LIMIT)
            refuse(route, "The chip's trace buffer cannot be read reliably through this probe.");
        return true;
    }
    if (!is_forced(route))
        return has_better_route(route, is_silent);
    warn_of_ports(route);
    return false;
}

/* It looks before trace is broken off, since SWO still works. */
static bool buffer_would_gain(struct trace_route *route)
{
    struct trace_buffer *buffer = &route->buffer;
    if (!route_buffer_would_gain(&route->on_swo, HUGE_VAL) || !route->link->clock.hertz)
        return false;
    if (!buffer->read_rate)
        refuse(route, trace_buffer_find(buffer));
    return !route->refusal &&
           route_buffer_would_gain(&route->on_swo, (double)buffer->read_rate / route->link->clock.hertz);
}

bool trace_route_must_change(struct trace_route *route, bool is_silent)
{
    struct swo_link *link = route->link;
    if (route->uses_buffer)
        return link->capture.baud && must_restart_buffer(route, is_silent);
    if (route->refusal || !trace_route_is_open(link->target, link->options) ||
        (!link->capture.baud && !route->swo_obstacle))
        return false;
    route->swo_is_silent |= is_silent || link->is_all_noise;
    route->swo_overflows = buffer_would_gain(route);
    if (!is_wanted(route))
        return false;
    const bool knew_of_ports = route->firmware_ports | own_ports(link->target);
    if (!knew_of_ports && !finds_ports(route))
        return true;
    tell_of_ports(route);
    return false;
}
