#include "src/etm/flow.h"

#include "probe/base/memory.h"
#include "src/elf/thumb.h"
#include "src/elf/thumb_decode.h"

#include <stdlib.h>

#define CACHE_SIZE 16384U
#define LEAST_EXC_RETURN 0xffffff00U /* no code lies here, and a tail chain has such an address */
#define LONGEST_RUN 8192             /* instructions with no branch; more are a wrong path */
#define STEP_BATCH 1024
#define NO_END UINT32_MAX
#define ISB_FIRST 0xf3bf
#define DEBUG_HALT 0x18

enum sort {
    SORT_NONE, /* no ELF file has code here */
    SORT_PLAIN,
    SORT_IF_THEN,
    SORT_BARRIER, /* an ISB, which version 4 counts as a branch */
    SORT_DIRECT,
    SORT_INDIRECT,
    SORT_LOOP, /* of Armv8.1-M, or a branch future */
};

struct known {
    uint32_t address, target; /* the second is a count of instructions for an IT */
    uint8_t size, sort;       /* the size is 0 in a free place */
    bool is_conditional;
    uint8_t traits; /* TRACED_CALLS or TRACED_RETURNS */
    /* The plain instructions from this one on, once they are counted, and a bit for each that is wide. */
    uint16_t plain_count, wide_bits;
};

struct flow {
    struct flow_sink sink;
    const struct firmware *firmware;
    bool is_synced;     /* addresses can be believed */
    bool has_pc;        /* else it waits for an address */
    bool is_lost;       /* a gap has been told, and nothing since */
    bool checks_target; /* `pc` follows from a branch, so an address that comes now must be the same */
    bool may_cancel;    /* the last step is an instruction */
    bool is_refused;
    uint32_t pc;
    unsigned in_block; /* instructions left of an IT block */
    size_t count;
    struct traced_step steps[STEP_BATCH + LONGEST_RUN]; /* that the sink has yet to get */
    struct known cache[CACHE_SIZE];
};

struct flow *flow_new(struct flow_sink sink)
{
    struct flow *flow = must_calloc(1, sizeof *flow);
    flow->sink = sink;
    flow->is_lost = true;
    return flow;
}

void flow_free(struct flow *flow)
{
    free(flow);
}

void flow_use(struct flow *flow, const struct firmware *firmware)
{
    for (size_t i = 0; firmware != flow->firmware && i < CACHE_SIZE; i++)
        flow->cache[i].size = 0;
    flow->firmware = firmware;
}

bool flow_is_sound(const struct flow *flow)
{
    return !flow->is_refused;
}

static enum sort sort_of(const struct thumb_instruction *instruction, uint16_t first, uint16_t second)
{
    const bool loads_pc = instruction->kind == THUMB_LOAD && instruction->transferred_count &&
                          instruction->transferred[instruction->transferred_count - 1] == THUMB_PC;
    if (first >> 11 == 0x1e && (second & 0xd001) == 0xc001)
        return SORT_LOOP;
    if (instruction->kind == THUMB_BRANCH ||
        (instruction->kind == THUMB_CALL && instruction->rm == THUMB_NO_REGISTER))
        return SORT_DIRECT;
    if (loads_pc || instruction->kind == THUMB_CALL || instruction->kind == THUMB_BRANCH_EXCHANGE ||
        instruction->kind == THUMB_TABLE_BRANCH ||
        (instruction->kind == THUMB_COMPUTE && instruction->rd == THUMB_PC))
        return SORT_INDIRECT;
    if (first == ISB_FIRST && (second & 0xfff0) == 0x8f60)
        return SORT_BARRIER;
    return instruction->kind == THUMB_IF_THEN ? SORT_IF_THEN : SORT_PLAIN;
}

static void decode(const struct flow *flow, uint32_t address, struct known *known)
{
    const struct stretch code = firmware_stretch_at(flow->firmware, address);
    const uint16_t first = code.size >= 2 ? load_le16(code.bytes) : 0;
    *known = (struct known){address, .size = (uint8_t)thumb_size(first)};
    if (code.size < known->size || code.kind == STRETCH_DATA)
        return;
    const uint16_t second = known->size == 4 ? load_le16(code.bytes + 2) : 0;
    const struct thumb_instruction instruction = thumb_decode(address, first, second);
    known->sort = (uint8_t)sort_of(&instruction, first, second);
    known->target =
        known->sort == SORT_IF_THEN ? 4 - (uint32_t)__builtin_ctz(first & 0xfU) : instruction.immediate;
    known->is_conditional = instruction.conditional;
    const bool returns =
        known->sort == SORT_INDIRECT &&
        (instruction.kind == THUMB_LOAD ? instruction.rn == THUMB_SP : instruction.rm == THUMB_LR);
    known->traits = instruction.kind == THUMB_CALL ? TRACED_CALLS : returns ? TRACED_RETURNS : 0;
}

/* The result lasts until the next call. */
static inline struct known *look_up(struct flow *flow, uint32_t address)
{
    struct known *known = &flow->cache[address / 2 % CACHE_SIZE];
    if (!known->size || known->address != address)
        decode(flow, address, known);
    return known;
}

static void count_plain(const struct flow *flow, struct known *first)
{
    for (struct known next = *first; next.sort == SORT_PLAIN && first->plain_count < 16;
         decode(flow, next.address + next.size, &next))
        first->wide_bits |= (uint16_t)((next.size == 4) << first->plain_count++);
}

void flow_deliver(struct flow *flow)
{
    const size_t ready = flow->count - flow->may_cancel;
    if (!ready)
        return;
    flow->sink.take_steps(flow->sink.context, flow->steps, ready);
    flow->steps[0] = flow->steps[flow->count - 1];
    flow->count = flow->may_cancel;
}

void flow_end(struct flow *flow)
{
    flow->may_cancel = false;
    flow_deliver(flow);
}

/* There is then room for the longest run. */
static void emit(struct flow *flow, struct traced_step step)
{
    flow->steps[flow->count++] = step;
    flow->may_cancel = step.kind == TRACED_INSTRUCTION;
    if (flow->count >= STEP_BATCH)
        flow_deliver(flow);
}

static void lose(struct flow *flow, enum trace_gap gap)
{
    if (!flow->is_lost)
        emit(flow, (struct traced_step){flow->pc, (uint16_t)gap, TRACED_GAP, 0});
    flow->is_lost = true;
    flow->has_pc = flow->checks_target = false;
    flow->in_block = 0;
}

/* False if there is no such instruction. */
static bool can_run(struct flow *flow, const struct known *known)
{
    flow->is_refused |= known->sort == SORT_LOOP;
    if (known->sort == SORT_NONE || flow->is_refused)
        lose(flow, TRACE_GAP_NO_CODE);
    return flow->has_pc;
}

/* `outcome` is 0, TRACED_FAILED or TRACED_MAY_HAVE_FAILED. */
static void run(struct flow *flow, const struct known *known, unsigned outcome)
{
    const bool is_branch = known->sort >= SORT_DIRECT, is_taken = is_branch && !outcome;
    const bool may_not_branch = is_branch && (known->is_conditional || flow->in_block || !is_taken);
    const unsigned traits = outcome | (may_not_branch ? TRACED_MAY_BRANCH : 0) |
                            (is_taken ? known->traits : 0) |
                            (known->sort >= SORT_BARRIER ? TRACED_HAS_ATOM : 0);
    emit(flow, (struct traced_step){known->address, 0, TRACED_INSTRUCTION, (uint8_t)traits});
    flow->is_lost = false;
    flow->in_block = known->sort == SORT_IF_THEN ? known->target : flow->in_block - (flow->in_block > 0);
    flow->checks_target = is_taken && known->sort == SORT_DIRECT;
    flow->has_pc = !is_taken || known->sort == SORT_DIRECT;
    flow->pc = is_taken ? known->target : known->address + known->size;
}

/*
 * Runs up to the next branch, or else up to `end`, and returns whether it got there. The steps count only
 * then, so that no instruction of a wrong way is told.
 */
static bool run_straight(struct flow *flow, uint32_t end)
{
    struct traced_step *const steps = flow->steps + flow->count;
    uint32_t address = flow->pc;
    unsigned count = 0, in_block = flow->in_block;
    while (address != end && count < LONGEST_RUN) {
        struct known *known = look_up(flow, address);
        /* Each look-up waits for the last one's size, so most instructions are passed with none. */
        if (known->sort == SORT_PLAIN && !in_block && end == NO_END) {
            if (!known->plain_count)
                count_plain(flow, known);
            const unsigned last = MIN_OF(count + known->plain_count, LONGEST_RUN);
            for (unsigned wide = known->wide_bits; count < last; address += 2 + 2 * (wide & 1), wide >>= 1)
                steps[count++] = (struct traced_step){.address = address, .kind = TRACED_INSTRUCTION};
            continue;
        }
        if (known->sort != SORT_PLAIN && known->sort != SORT_IF_THEN) {
            if (!can_run(flow, known))
                return false;
            break;
        }
        steps[count++] =
            (struct traced_step){address, 0, TRACED_INSTRUCTION, in_block ? TRACED_MAY_HAVE_FAILED : 0};
        in_block = known->sort == SORT_IF_THEN ? known->target : in_block - (in_block > 0);
        address += known->size;
    }
    if (count == LONGEST_RUN || (end != NO_END && address != end)) {
        lose(flow, TRACE_GAP_MISFIT);
        return false;
    }
    if (count) {
        flow->count += count - 1;
        emit(flow, steps[count - 1]);
        flow->is_lost = flow->checks_target = false;
    }
    flow->in_block = in_block;
    flow->pc = address;
    return true;
}

/* An atom of version 3 stands for one instruction, and one of version 4 for all up to a branch. */
static void take_atom(struct flow *flow, unsigned version, bool is_executed)
{
    if (!flow->has_pc) {
        lose(flow, TRACE_GAP_MISFIT);
        return;
    }
    if (version == 4 && !run_straight(flow, NO_END))
        return;
    const struct known *known = look_up(flow, flow->pc);
    if (can_run(flow, known))
        run(flow, known, is_executed ? 0 : TRACED_FAILED);
}

static void go_to(struct flow *flow, uint32_t address)
{
    flow->in_block = flow->has_pc && address == flow->pc ? flow->in_block : 0;
    flow->pc = address;
    flow->has_pc = address < LEAST_EXC_RETURN;
    flow->checks_target = false;
}

static void take_address(struct flow *flow, uint32_t address, bool must_agree)
{
    if (must_agree && flow->has_pc && address != flow->pc)
        lose(flow, TRACE_GAP_MISFIT);
    go_to(flow, address);
}

static void take_exception(struct flow *flow, unsigned version, const struct etm_packet *packet)
{
    const bool cancels = packet->cancels && flow->may_cancel;
    const uint32_t resume = version == 4   ? packet->address
                            : cancels      ? flow->steps[flow->count - 1].address
                            : flow->has_pc ? flow->pc
                                           : 0;
    flow->count -= cancels;
    flow->may_cancel &= !cancels;
    if (version == 4 && flow->has_pc && !packet->is_also_target && packet->address < LEAST_EXC_RETURN)
        run_straight(flow, packet->address);
    if (packet->is_entry)
        emit(flow, (struct traced_step){resume < LEAST_EXC_RETURN ? resume : 0, packet->exception,
                                        TRACED_EXCEPTION, 0});
    else if (packet->exception == DEBUG_HALT)
        lose(flow, TRACE_GAP_HALT);
    flow->has_pc = false;
    go_to(flow, version == 4 && packet->is_entry ? UINT32_MAX : packet->address);
}

/* After bytes were lost, an address may build on one that never came. */
static void take_gap(struct flow *flow, unsigned version, const struct etm_packet *packet)
{
    const bool loses_bytes = packet->gap >= TRACE_GAP_LINK;
    flow->is_lost &= !(loses_bytes && flow->is_synced);
    lose(flow, packet->gap);
    flow->is_synced = version == 3 ? packet->has_address : flow->is_synced && !loses_bytes;
    if (packet->has_address)
        go_to(flow, packet->address);
}

void flow_take(void *context, unsigned version, const struct etm_packet *packet)
{
    struct flow *flow = context;
    flow->is_synced |= packet->kind == ETM_SYNC;
    if (flow->is_refused || (!flow->is_synced && packet->kind != ETM_GAP))
        return;
    if (packet->kind == ETM_ATOMS) {
        for (uint32_t i = 0; i < packet->atom_count; i++)
            take_atom(flow, version, packet->atoms >> i & 1);
    } else if (packet->kind == ETM_ADDRESS || (packet->kind == ETM_SYNC && packet->has_address)) {
        take_address(flow, packet->address, flow->checks_target || packet->kind == ETM_SYNC);
    } else if (packet->kind == ETM_EXCEPTION) {
        take_exception(flow, version, packet);
    } else if (packet->kind == ETM_RETURN) {
        emit(flow, (struct traced_step){.kind = TRACED_RETURN});
    } else if (packet->kind == ETM_CYCLES) {
        flow_end(flow);
        flow->sink.take_cycles(flow->sink.context, packet);
    } else if (packet->kind == ETM_GAP) {
        take_gap(flow, version, packet);
    }
}

void flow_break(struct flow *flow, enum trace_gap gap)
{
    lose(flow, gap);
    flow->is_synced = false;
    flow_deliver(flow);
}

/* An MTB has a record for each branch that is taken, so all on the way to `end` must have failed. */
static bool run_to(struct flow *flow, uint32_t end)
{
    unsigned count = 0, in_block = flow->in_block;
    uint32_t address = flow->pc;
    for (; flow->has_pc && address < end && count < LONGEST_RUN; count++) {
        const struct known *known = look_up(flow, address);
        if (!can_run(flow, known) || (known->sort >= SORT_DIRECT && !known->is_conditional && !in_block))
            break;
        in_block = known->sort == SORT_IF_THEN ? known->target : in_block - (in_block > 0);
        address += known->size;
    }
    if (flow->has_pc && address != end)
        lose(flow, TRACE_GAP_MISFIT);
    while (flow->has_pc && count--) {
        const struct known *known = look_up(flow, flow->pc);
        run(flow, known,
            known->sort >= SORT_DIRECT ? TRACED_FAILED
            : flow->in_block           ? TRACED_MAY_HAVE_FAILED
                                       : 0);
    }
    return flow->has_pc;
}

/* The only exception that has this handler, or 0. */
static uint16_t exception_at(const struct flow *flow, uint32_t address)
{
    const struct function *function = firmware_function_at(flow->firmware, address);
    for (uint16_t number = 2; function && function->address == address && number < EXCEPTION_COUNT;
         number++) {
        const struct handler handler = firmware_handler(flow->firmware, number, NULL);
        if (handler.names[0] == function->name && !handler.shared)
            return number;
    }
    return 0;
}

/* Bit 0 of the source marks an exception. A return has two records, which EXC_RETURN joins. */
static void take_record(struct flow *flow, uint32_t source, uint32_t destination)
{
    const uint32_t from = source & ~1U, to = destination & ~1U;
    const bool leaves = to >= LEAST_EXC_RETURN, has_left = from >= LEAST_EXC_RETURN;
    const uint16_t exception = source & 1 && !leaves ? exception_at(flow, to) : 0;
    if (destination & 1)
        lose(flow, TRACE_GAP_OFF);
    if (has_left ? exception != 0 : source & 1 && !leaves) {
        run_to(flow, has_left ? flow->pc : from);
        emit(flow, (struct traced_step){has_left ? 0 : from, exception, TRACED_EXCEPTION, 0});
    } else if (!has_left && run_to(flow, from)) {
        const struct known *known = look_up(flow, from);
        if (can_run(flow, known) &&
            (known->sort < SORT_BARRIER || (known->sort == SORT_DIRECT && known->target != to)))
            lose(flow, TRACE_GAP_MISFIT);
        else if (flow->has_pc)
            run(flow, known, 0);
    }
    if (leaves)
        emit(flow, (struct traced_step){.kind = TRACED_RETURN});
    flow->has_pc = false;
    go_to(flow, to);
}

void flow_take_records(struct flow *flow, const uint8_t *records, size_t size)
{
    for (size_t at = 0; at + 8 <= size && !flow->is_refused; at += 8)
        take_record(flow, load_le32(records + at), load_le32(records + at + 4));
    flow_end(flow);
}
