#include "tests/support/scenario.h"

#include "probe/base/memory.h"
#include "tests/support/random.h"

const uint32_t scenario_ids[ACTOR_COUNT] = {14, 15, 44, 34, 0x20000400, 0x20000440, 0x20000480};

/* In order of rising urgency, as enum scenario_actor is. */
static const struct {
    uint32_t period, shortest, longest;
} interrupts[ACTOR_CONTROL] = {{45011, 120, 190}, {72000, 150, 420}, {18013, 900, 2600}, {7207, 80, 260}};

struct world {
    const struct scenario *scenario;
    struct truth *truth;
    struct bytes out;
    uint64_t seed, now, stamped;
    bool dropping;
    unsigned task, depth;
    uint64_t due[ACTOR_CONTROL], last_entry[ACTOR_CONTROL];
    struct {
        unsigned actor;
        uint64_t entered, self;
        uint32_t work_left;
    } stack[ACTOR_CONTROL];
};

static void send(struct world *world, unsigned discriminator, uint32_t value, unsigned size)
{
    const struct scenario *scenario = world->scenario;
    /* The draws are made whatever the rates are, so that loss does not change what the system does. */
    const bool lost = random_between(&world->seed, 0, 999) < scenario->lost;
    const bool delayed = random_between(&world->seed, 0, 999) < scenario->delayed;
    if ((discriminator == 1 && scenario->no_exceptions) || (discriminator == 2 && scenario->no_samples))
        return;
    if (lost && !world->dropping) {
        bytes_add(&world->out, 0x70);
        world->truth->overflows++;
    }
    world->dropping = lost;
    if (lost)
        return;
    if (discriminator == 17 && scenario->tasks_on_port)
        encode_stimulus(&world->out, SCENARIO_TASK_PORT, value, size);
    else
        encode_hardware(&world->out, discriminator, value, size);
    if (scenario->no_timestamps)
        return;
    /* A late timestamp gives some time between the packet's and the last one's. */
    const uint64_t time = delayed ? (world->stamped + 1 + world->now) / 2 : world->now;
    encode_timestamp(&world->out, (uint32_t)(time - world->stamped - 1), delayed ? 1 : 0);
    world->truth->cycles = world->stamped = time;
}

static void send_exception(struct world *world, unsigned function, uint32_t number)
{
    send(world, 1, function << 12 | number, 2);
}

static unsigned running(const struct world *world)
{
    return world->depth ? world->stack[world->depth - 1].actor : world->task;
}

static void take_sample(struct world *world)
{
    const unsigned actor = running(world);
    uint32_t address = world->scenario->code[actor].address, size = world->scenario->code[actor].size;
    if (!size) {
        address = 0x08001000 + 0x100 * actor;
        size = 0x40;
    }
    address += 2 * random_between(&world->seed, 0, size / 2 - 1);
    if (world->scenario->place_sample)
        address = world->scenario->place_sample(world->scenario->firmware, address);
    send(world, 2, actor == ACTOR_IDLE ? 0 : address, actor == ACTOR_IDLE ? 1 : 4);
    world->truth->actors[actor].samples++;
}

static void charge(struct world *world, uint64_t cycles)
{
    world->now += cycles;
    if (world->depth) {
        world->stack[world->depth - 1].self += cycles;
    } else {
        world->truth->thread_cycles += cycles;
        world->truth->actors[world->task].self += cycles;
    }
}

/* Ends on no sample's cycle, so that the next packet has a timestamp of its own. */
static void spend(struct world *world, uint64_t cycles)
{
    uint64_t until = world->now + cycles;
    until += until % SCENARIO_SAMPLE_PERIOD == 0;
    while (until / SCENARIO_SAMPLE_PERIOD > world->now / SCENARIO_SAMPLE_PERIOD) {
        charge(world, SCENARIO_SAMPLE_PERIOD - world->now % SCENARIO_SAMPLE_PERIOD);
        take_sample(world);
    }
    charge(world, until - world->now);
}

static void widen(uint64_t *min, uint64_t *max, uint64_t value)
{
    *min = *min ? MIN_OF(*min, value) : value;
    *max = MAX_OF(*max, value);
}

/* The most urgent interrupt that is due and may preempt, or ACTOR_COUNT. `next` is when one next will be. */
static unsigned most_urgent(const struct world *world, uint64_t *next)
{
    unsigned found = ACTOR_COUNT;
    *next = UINT64_MAX;
    for (unsigned actor = world->depth ? running(world) + 1 : 0; actor < ACTOR_CONTROL; actor++) {
        found = world->due[actor] <= world->now ? actor : found;
        *next = MIN_OF(*next, world->due[actor]);
    }
    return found;
}

static void enter(struct world *world, unsigned actor)
{
    struct actor_truth *truth = &world->truth->actors[actor];
    send_exception(world, 1, scenario_ids[actor]);
    world->due[actor] += interrupts[actor].period;
    world->stack[world->depth].actor = actor;
    world->stack[world->depth].entered = world->now;
    world->stack[world->depth].self = 0;
    world->stack[world->depth++].work_left =
        random_between(&world->seed, interrupts[actor].shortest, interrupts[actor].longest);
    truth->depth = MAX_OF(truth->depth, world->depth);
    if (truth->runs++)
        widen(&truth->period_min, &truth->period_max, world->now - world->last_entry[actor]);
    world->last_entry[actor] = world->now;
    spend(world, 10);
    if (actor != ACTOR_PENDSV)
        return;
    const unsigned next = random_between(&world->seed, ACTOR_CONTROL, ACTOR_IDLE);
    world->truth->switches += next != world->task;
    world->task = next;
    send(world, 17, scenario_ids[next], 4);
    spend(world, 10);
}

static void leave(struct world *world)
{
    const unsigned actor = running(world);
    struct actor_truth *truth = &world->truth->actors[actor];
    send_exception(world, 2, scenario_ids[actor]);
    world->depth--;
    const uint64_t self = world->stack[world->depth].self,
                   wall = world->now - world->stack[world->depth].entered;
    truth->self += self;
    truth->wall += wall;
    widen(&truth->self_min, &truth->self_max, self);
    widen(&truth->wall_min, &truth->wall_max, wall);

    uint64_t next;
    spend(world, 4);
    if (most_urgent(world, &next) != ACTOR_COUNT) /* a tail chain has no return */
        return;
    spend(world, 4);
    send_exception(world, 3, world->depth ? scenario_ids[running(world)] : 0);
    spend(world, 2);
}

struct bytes scenario_run(const struct scenario *scenario, struct truth *truth)
{
    struct world world = {
        .scenario = scenario, .truth = truth, .seed = scenario->seed, .task = ACTOR_CONTROL, .now = 100};
    *truth = (struct truth){0};
    for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++)
        world.due[actor] = random_between(&world.seed, 200, interrupts[actor].period);
    send(&world, 17, scenario_ids[world.task], 4);
    world.now += 10;
    send_exception(&world, 3, 0);

    for (;;) {
        uint64_t next;
        const unsigned urgent = most_urgent(&world, &next);
        if (urgent != ACTOR_COUNT) {
            enter(&world, urgent);
        } else if (!world.depth && world.now >= scenario->cycles) {
            break;
        } else if (!world.depth) {
            spend(&world, next - world.now);
        } else if (world.stack[world.depth - 1].work_left) {
            const uint32_t work = (uint32_t)MIN_OF(world.stack[world.depth - 1].work_left, next - world.now);
            world.stack[world.depth - 1].work_left -= work;
            spend(&world, work);
        } else {
            leave(&world);
        }
    }
    spend(&world, 10);
    send(&world, 17, scenario_ids[world.task], 4);
    return world.out;
}
