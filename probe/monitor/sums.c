#include "probe/monitor/sums.h"

#include "probe/base/memory.h"

#include <math.h>
#include <string.h>

#define LONGEST_COUNT (UINT64_C(1) << 31) /* from which a length cannot be told from a negative one */
#define CALIBRATION_ERROR 0.25            /* of a cost, where the core is not as `monitor_costs` assumes */
#define OWN_ERROR 0.1
#define NEW_EXTREME_CYCLES 12.0
#define STACKING_CYCLES 30 /* of a core's entry and return, at most */
#define PATH_CYCLES 3      /* by which the paths between two readings differ, in the routine for any clock */

uint32_t image_row_of(const struct monitor_image *image, uint32_t number)
{
    if (number < FIRST_WRAPPED || number >= image->exceptions)
        return 0;
    const uint32_t block = image->words[(MONITOR_BLOCKS_AT + number) / 4] >> 8 * (number % 4) & 0xff;
    return image_block(image, block, 3) ? block : 0;
}

const uint32_t *image_block(const struct monitor_image *image, uint32_t block, uint32_t count)
{
    return block && block + count <= image->blocks
               ? image->words + (MONITOR_BLOCKS_AT + block * MONITOR_BLOCK) / 4
               : NULL;
}

uint32_t image_block_at(const struct monitor_image *image, uint32_t address)
{
    const uint32_t offset = address - image->address - (uint32_t)MONITOR_BLOCKS_AT;
    return offset % MONITOR_BLOCK == 0 && image_block(image, offset / MONITOR_BLOCK, 1)
               ? offset / MONITOR_BLOCK
               : 0;
}

/* One call of sums_take(). */
struct taking {
    struct sums *sums;
    const struct monitor_image *image;
    struct sums_scale scale;
    struct sweep *sweep;
    unsigned closed;
    uint64_t began, ended; /* in counts */
    double own_cycles, own_error;
    bool is_sound;
};

/* The latest time up to the sweep's end with these 32 bits. */
static uint64_t time_of(const struct taking *taking, uint32_t count)
{
    return taking->ended - (uint32_t)((uint32_t)taking->ended - count);
}

/* The cycles of so many lengths that sum to `counts`. */
static uint64_t cycles_of(const struct taking *taking, uint64_t counts, uint64_t lengths)
{
    const struct sums_scale *scale = &taking->scale;
    const double bias =
        (double)scale->costs.bias * scale->cycles_per_count + scale->costs.inner * scale->slowness;
    return (uint64_t)fmax(round((double)counts * scale->cycles_per_count - bias * (double)lengths),
                          (double)lengths);
}

static struct summed_lengths lengths_of(const struct taking *taking, uint32_t count, uint64_t total,
                                        uint32_t min, uint32_t max)
{
    return (struct summed_lengths){count, cycles_of(taking, total, count), cycles_of(taking, min, 1),
                                   cycles_of(taking, max, 1)};
}

static uint32_t bucket_of(const uint32_t *buckets, unsigned index)
{
    return buckets[index / 2] >> 16 * (index % 2) & 0xffff;
}

/* Lists the runs that the buckets from `first` on have gained, within `least` and `most`. Returns the bins.
 */
static uint64_t take_bins(struct taking *taking, const uint32_t *now, const uint32_t *before, unsigned first,
                          unsigned count, uint32_t least, uint32_t most)
{
    struct sweep *sweep = taking->sweep;
    const size_t earlier = sweep->bin_count;
    for (unsigned zeros = count; zeros-- && sweep->bin_count < SWEEP_BIN_LIMIT;) {
        const uint16_t runs = (uint16_t)(bucket_of(now, first + zeros) - bucket_of(before, first + zeros));
        const double low = zeros + 1 < count ? ceil(sqrt(ldexp(1, 31 - (int)zeros))) : 0;
        const double high = zeros ? ceil(sqrt(ldexp(1, 32 - (int)zeros))) - 1 : most;
        if (runs && low <= most && high >= least)
            sweep->bins[sweep->bin_count++] =
                (struct summed_bin){cycles_of(taking, (uint64_t)fmax(low, least), 1),
                                    cycles_of(taking, (uint64_t)fmin(high, most), 1), runs};
    }
    return sweep->bin_count - earlier;
}

static uint64_t runs_in(const struct summed_bin *bins, uint64_t count)
{
    uint64_t runs = 0;
    while (count--)
        runs += bins[count].runs;
    return runs;
}

/* The buckets are read after the bank was closed, so they also have the first runs of the open one. */
static void take_histograms(struct taking *taking, struct summed_interrupt *summed,
                            const struct monitor_row *row, struct row_sums *before)
{
    uint32_t self_min = UINT32_MAX, self_max = 0, wall_min = UINT32_MAX, wall_max = 0;
    for (const struct monitor_bank *bank = row->banks; bank < row->banks + 2; bank++) {
        if (bank->self_max <= 1)
            continue;
        self_min = MIN_OF(self_min, MIN_OF(bank->plain_min, bank->preempted_min));
        self_max = MAX_OF(self_max, bank->self_max);
        wall_min = MIN_OF(wall_min, bank->wall_min);
        wall_max = MAX_OF(wall_max, bank->wall_max);
    }
    struct sweep *sweep = taking->sweep;
    const size_t first = sweep->bin_count;
    if (self_min <= self_max)
        summed->self_bins =
            take_bins(taking, row->buckets, before->buckets, 0, SELF_BUCKETS, self_min, self_max);
    if (wall_min <= wall_max)
        summed->wall_bins =
            take_bins(taking, row->buckets, before->buckets, SELF_BUCKETS, WALL_BUCKETS, wall_min, wall_max);
    const int64_t early = before->early_runs + (int64_t)runs_in(sweep->bins + first, summed->self_bins) -
                          (int64_t)summed->self.count;
    /* A bucket has wrapped, or runs were too short for the last one. */
    if (early < 0 && first + 2 <= SWEEP_BIN_LIMIT) {
        sweep->bins[first] = (struct summed_bin){summed->self.min, summed->self.max, summed->self.count};
        sweep->bins[first + 1] = (struct summed_bin){summed->wall.min, summed->wall.max, summed->wall.count};
        summed->self_bins = 1;
        summed->wall_bins = summed->wall.total > summed->self.total;
        sweep->bin_count = first + 1 + (size_t)summed->wall_bins;
    }
    before->early_runs = MAX_OF(early, 0);
    summed->early_runs = (uint64_t)before->early_runs;
    memcpy(before->buckets, row->buckets, sizeof before->buckets);
}

static void take_periods(const struct taking *taking, struct summed_interrupt *summed,
                         const struct monitor_bank *bank, struct row_sums *before)
{
    const uint64_t last = time_of(taking, bank->last_entry), count = summed->self.count,
                   scale = taking->scale.cycles_per_count;
    const uint64_t total = last - before->last_entry;
    /* Both extremes are among the periods, unless the clock went back or round. */
    const bool adds_up = total <= UINT32_MAX && total >= bank->period_max + (count - 1) * bank->period_min &&
                         total <= bank->period_min + (count - 1) * bank->period_max;
    if (!before->last_entry)
        summed->untimed_periods = count - 1;
    else if (count == 1 && last > before->last_entry)
        summed->period = (struct summed_lengths){1, total * scale, total * scale, total * scale};
    else if (!adds_up)
        summed->untimed_periods = count;
    else
        summed->period =
            (struct summed_lengths){count, total * scale, bank->period_min * scale, bank->period_max * scale};
    /* SysTick's count goes back when ticks are lost. */
    taking->sweep->head.may_cut_runs |= taking->scale.costs.bias && before->last_entry &&
                                        !summed->period.count &&
                                        (total <= UINT32_MAX || last < before->last_entry);
    before->last_entry = last;
}

static void count_own_cost(struct taking *taking, const struct summed_interrupt *summed)
{
    const struct monitor_costs *costs = &taking->scale.costs;
    const struct sweep *sweep = taking->sweep;
    const double runs = (double)summed->self.count;
    const double preempted =
        fmin((double)runs_in(sweep->bins + sweep->bin_count - summed->wall_bins, summed->wall_bins), runs);
    /* Of n lengths in no order, ln n are new extremes. There are up to six kinds. */
    const double extremes = runs > 0 ? 3 * log(runs) * NEW_EXTREME_CYCLES : 0;
    taking->own_cycles +=
        runs * costs->plain + preempted * costs->preempted + (runs > 0 ? costs->opening : 0) + extremes;
    taking->own_error += extremes;
}

static void take_row(struct taking *taking, uint32_t number, const struct monitor_row *row)
{
    struct row_sums *before = &taking->sums->rows[number];
    const struct monitor_bank *bank = &row->banks[taking->closed];
    struct sweep *sweep = taking->sweep;
    struct summed_interrupt *summed = &sweep->interrupts[sweep->interrupt_count++];
    *summed = (struct summed_interrupt){.number = number};
    const uint32_t count = bank->count - before->count;
    if (count && (count < LONGEST_COUNT || !before->count)) {
        const uint64_t self = bank->self_total - before->self_total[taking->closed],
                       wall = self + (bank->nested_total - before->nested_total[taking->closed]);
        const uint32_t self_min = MIN_OF(bank->plain_min, bank->preempted_min),
                       wall_min = MIN_OF(bank->plain_min, bank->wall_min),
                       wall_max = MAX_OF(bank->self_max, bank->wall_max);
        taking->is_sound &= wall_max < LONGEST_COUNT && self >= (uint64_t)count * self_min &&
                            self <= (uint64_t)count * bank->self_max && wall >= (uint64_t)count * wall_min &&
                            wall <= (uint64_t)count * wall_max;
        summed->self = lengths_of(taking, count, self, self_min, bank->self_max);
        summed->wall = lengths_of(taking, count, wall, wall_min, wall_max);
        summed->worst_wall = cycles_of(taking, bank->worst_wall, 1);
        const uint64_t entry = time_of(taking, bank->worst_entry);
        /* Earlier, the cost of the runs that preempted it was not taken out. */
        taking->is_sound &= entry >= taking->sums->scaled_at;
        summed->worst_entry = (entry - MIN_OF(taking->began, entry)) * taking->scale.cycles_per_count;
        take_periods(taking, summed, bank, before);
        summed->late_address = row->late_addresses[taking->closed];
        before->count = bank->count;
    }
    before->self_total[taking->closed] = bank->self_total;
    before->nested_total[taking->closed] = bank->nested_total;
    take_histograms(taking, summed, row, before);
    count_own_cost(taking, summed);
}

static bool is_newer(const struct span_bank *bank, const struct span_bank *than)
{
    return bank->tag && (!than->tag || (int16_t)((bank->tag >> 16) - (than->tag >> 16)) > 0);
}

static void take_slot(struct taking *taking, uint32_t block, const struct span_slot *slot, bool is_counter)
{
    struct slot_sums *before = &taking->sums->slots[block];
    const struct span_bank *last = &before->bank;
    const struct span_bank now =
        is_newer(&slot->banks[taking->closed], last) ? slot->banks[taking->closed] : *last;
    const uint64_t scale = taking->scale.cycles_per_count;
    const bool is_busy = now.tag >> 8 & 0xff;
    const uint32_t busy = now.busy + (is_busy ? (uint32_t)taking->ended - now.since : 0);
    const uint32_t time = now.time - last->time, ended = now.ended - last->ended;
    struct summed_span summed = {slot->unit, slot->banks[0].begun, slot->banks[0].ended, .amount = time,
                                 .whole = busy - before->busy};
    if (!is_counter)
        summed = (struct summed_span){slot->unit,
                                      .begun = now.begun - last->begun,
                                      .ended = ended,
                                      .time = time * scale,
                                      .busy = (busy - before->busy) * scale,
                                      .longest = MIN_OF(now.longest, time) * scale};
    /* The length of an operation that outlasts the counter has wrapped. */
    if (!is_counter && ended && taking->ended - before->idle_at > UINT32_MAX && last->tag >> 8 & 0xff) {
        taking->sweep->head.lost_spans += ended;
        summed.ended = summed.time = summed.longest = 0;
    }
    taking->is_sound &= summed.busy <= (taking->ended - taking->began + 1) * scale + summed.time;
    *before = (struct slot_sums){
        now, busy, is_busy && !ended && last->tag >> 8 & 0xff ? before->idle_at : taking->began};
    if (taking->sweep->span_count < SWEEP_SPAN_LIMIT)
        taking->sweep->spans[taking->sweep->span_count++] = summed;
    else
        taking->sweep->head.lost_spans++;
}

/* Takes the monitor's own part out of each operation, and out of busy time too unless operations overlapped.
 */
static void trim_spans(struct sweep *sweep, uint64_t own)
{
    uint64_t all_busy = 0, all_cut = 0;
    for (struct summed_span *span = sweep->spans; span < sweep->spans + sweep->span_count; span++) {
        const uint64_t cut = MIN_OF(own * span->ended, span->time);
        const uint64_t busy_cut = !span->unit ? (span->busy >= all_busy ? all_cut : 0)
                                  : span->busy + span->longest >= span->time ? MIN_OF(cut, span->busy)
                                                                             : 0;
        all_busy += span->busy;
        all_cut += busy_cut;
        span->busy -= busy_cut;
        span->time -= cut;
        span->longest -= MIN_OF(own, span->longest);
    }
}

static void end_no_sooner(struct taking *taking, uint32_t count)
{
    const uint32_t later = count - (uint32_t)taking->ended;
    taking->ended += later < LONGEST_COUNT / 2 ? later : 0;
}

static void note_slot_time(struct taking *taking, uint32_t block, const struct span_slot *slot,
                           bool is_counter)
{
    if (!is_counter && is_newer(&slot->banks[taking->closed], &taking->sums->slots[block].bank))
        end_no_sooner(taking, slot->banks[taking->closed].since);
}

static void note_row_time(struct taking *taking, uint32_t number, const struct monitor_row *row)
{
    const uint32_t count = row->banks[taking->closed].count - taking->sums->rows[number].count;
    if (count && count < LONGEST_COUNT)
        end_no_sooner(taking, row->banks[taking->closed].last_entry);
}

static void visit(struct taking *taking,
                  void (*for_row)(struct taking *, uint32_t, const struct monitor_row *),
                  void (*for_slot)(struct taking *, uint32_t, const struct span_slot *, bool))
{
    const struct monitor_image *image = taking->image;
    struct monitor_row row;
    struct span_slot slot;
    for (uint32_t number = 0, rows = 0; number < image->exceptions && rows < SWEEP_INTERRUPT_LIMIT;
         number++) {
        if (image_row_of(image, number)) {
            for_row(taking, number,
                    memcpy(&row, image_block(image, image_row_of(image, number), 3), sizeof row));
            rows++;
        }
    }
    const uint32_t lists[] = {image->state.units, image->state.operations + MONITOR_BLOCK,
                              image->state.counters};
    for (size_t list = 0, slots = 0; list < COUNT_OF(lists); list++)
        for (uint32_t block = image_block_at(image, lists[list]); block && slots++ < BLOCK_LIMIT;
             block = image_block_at(image, slot.next))
            for_slot(taking, block, memcpy(&slot, image_block(image, block, 1), sizeof slot), list == 2);
}

bool sums_take(struct sums *sums, const struct monitor_image *image, unsigned closed, uint32_t reading,
               struct sums_scale scale, struct sweep *sweep)
{
    const uint64_t began = sums->time ? sums->time : (UINT64_C(1) << 40) + reading;
    const uint32_t passed = reading - (uint32_t)began;
    struct taking taking = {sums,   image, scale,          sweep,
                            closed, began, began + passed, .is_sound = passed < LONGEST_COUNT};
    if (scale.cycles_per_count > 1 && !sums->scaled_at)
        sums->scaled_at = began;
    sweep->head = (struct sweep_head){.lost_spans = image->state.lost_spans - sums->lost_spans};
    sweep->interrupt_count = sweep->bin_count = sweep->span_count = 0;
    /* The bank was closed some time after the reading, so the sweep ends with the last run that is in it. */
    visit(&taking, note_row_time, note_slot_time);
    visit(&taking, take_row, take_slot);
    trim_spans(sweep, (uint64_t)(scale.costs.span * scale.slowness));

    const uint32_t grown = image->state.own - sums->own, sampling = (uint32_t)MIN_OF(sums->sampling, grown);
    const double nested = (double)(grown - sampling) * scale.cycles_per_count;
    const double doubt = scale.is_nominal ? 0 : CALIBRATION_ERROR, rounding = scale.cycles_per_count - 1;
    const double own = (double)sampling * scale.cycles_per_count + taking.own_cycles * scale.slowness +
                       nested * (1 - (double)scale.costs.plain / scale.costs.nested);
    sweep->head.cycles = (taking.ended - began) * scale.cycles_per_count;
    sweep->head.own_cycles = (uint64_t)fmin(own, (double)sweep->head.cycles);
    sweep->head.own_error = (uint64_t)(own * (OWN_ERROR + doubt) + taking.own_error);
    const double paths = scale.costs.bias ? PATH_CYCLES : 0;
    sweep->head.run_error = (uint64_t)ceil(doubt * scale.slowness * scale.costs.inner + rounding + paths);
    sweep->head.span_error = (uint64_t)ceil(doubt * scale.slowness * scale.costs.span + rounding + paths);
    /* That routine measures its own cost, and so takes the stacking of a run that preempts it for its own. */
    sweep->head.depth_error = scale.costs.bias ? STACKING_CYCLES : 0;
    sweep->head.nested_error =
        (uint64_t)ceil(doubt * scale.slowness * (scale.costs.inner + scale.costs.outer) + rounding);
    sums->time = taking.ended;
    sums->own = image->state.own;
    sums->sampling -= sampling;
    sums->lost_spans = image->state.lost_spans;
    return taking.is_sound;
}

void sums_break_off(struct sums *sums)
{
    for (size_t number = 0; number < COUNT_OF(sums->rows); number++)
        sums->rows[number].last_entry = 0;
}
