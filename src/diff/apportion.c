#include "src/diff/apportion.h"

#include "src/query/derived.h"

#include <math.h>

/* Right 99 times in 100. That is enough, as only the functions of a load that has changed are tested. */
#define SIGMAS 2.58

static bool is_placed(const struct figures *figures, uint16_t context)
{
    return context != CONTEXT_UNKNOWN && (context != CONTEXT_THREAD || !figures->task_count);
}

static double unplaced_weight(const struct figures *figures, const struct hot_functions *hot,
                              const struct hot_function *row)
{
    double weight = 0;
    for (size_t i = row->first_site; i < row->first_site + row->site_count; i++)
        weight += is_placed(figures, hot->sites[i].context) ? 0 : (double)hot->sites[i].weight;
    return weight;
}

struct context_weights apportion_weigh(const struct figures *figures, const struct hot_functions *hot)
{
    struct context_weights weights = {0};
    for (size_t i = 0; i < figures->sample_rows; i++)
        if (is_placed(figures, figures->samples[i].context))
            weights.placed[figures->samples[i].context] += (double)figures->samples[i].weight;
    for (const struct hot_function *row = hot->rows; row < hot->rows + hot->count; row++)
        *(is_placed(figures, row->context) ? &weights.placed[row->context] : &weights.unplaced) +=
            unplaced_weight(figures, hot, row);
    return weights;
}

/* The part of `own + others`, which are weights, that is truly the function's. */
struct part {
    double value, least, most;
};

/* How far locked or missing samples may move a share: the error that any number of them would leave. */
static double traced_bias(const struct figures *figures, double weight)
{
    struct figures endless = *figures;
    endless.sampling = sample_quality_by_chance(1e18, true);
    endless.sampling.step = figures->sampling.step;
    endless.sampling.missing = figures->sampling.missing;
    const struct figure share = figures_sample_load(&endless, whole_part(weight));
    return share.certainty ? share.error : 1;
}

static struct part find_part(const struct figures *figures, double own, double others)
{
    const struct sample_quality *sampling = &figures->sampling;
    const double traced = sampling->traced_part, polled = 1 - traced;
    const double share = (own + others) / (double)figures->sample_weight, value = own / (own + others);
    /* Wilson's score interval, for as many samples as the two kinds are worth together. */
    const double prior =
        SIGMAS * SIGMAS / share *
        (traced * traced / fmax(sampling->traced, 1) + polled * polled / fmax(sampling->polled, 1));
    const double middle = (value + prior / 2) / (1 + prior),
                 half = sqrt(prior * value * (1 - value) + prior * prior / 4) / (1 + prior);
    const double bias =
        traced * ((1 - value) * traced_bias(figures, own) + value * traced_bias(figures, others)) / share;
    return (struct part){value, fmax(value - hypot(value - middle + half, bias), 0),
                         fmin(value + hypot(middle + half - value, bias), 1)};
}

struct reading apportion_share(const struct noise *noise, const struct context_weights *all,
                               const struct hot_functions *hot, const struct hot_function *row)
{
    const struct figures *figures = noise->figures;
    if (!row->function || !is_placed(figures, row->context))
        return (struct reading){0};
    bool runs_in[CONTEXT_COUNT] = {false};
    double own = unplaced_weight(figures, hot, row), together = 0;
    for (size_t i = 0; i < figures->sample_rows; i++) {
        const struct sample_count *sample = &figures->samples[i];
        if (sample->build == row->build && sample->address - row->address < row->function->size &&
            is_placed(figures, sample->context)) {
            runs_in[sample->context] = true;
            own += (double)sample->weight;
        }
    }
    struct reading load = {0};
    for (size_t context = 0; context < CONTEXT_COUNT; context++) {
        if (!runs_in[context])
            continue;
        const struct reading one = noise_read_context(noise, (uint16_t)context);
        if (!one.figure.certainty || one.unbounded || figure_lacks_error(one.figure))
            return (struct reading){0};
        load.figure.value += one.figure.value;
        load.figure.error += one.figure.error + one.up;
        load.margin += one.margin + one.up;
        together += all->placed[context];
    }
    if (together <= 0)
        return (struct reading){0};

    const double others = fmax(together - own, 0), whole = load.figure.value;
    const struct part part = find_part(figures, own, others);
    /* The functions with no context may all run in these. */
    const double least = find_part(figures, own, others + all->unplaced).least;
    const double down = whole * fmax(part.value - least, 0), up = whole * fmax(part.most - part.value, 0);
    return (struct reading){
        {whole * part.value, FIGURE_ESTIMATE, fmax(down, up) + load.figure.error * part.value},
        load.margin * part.value,
        .down = down,
        .up = up};
}

struct reading apportion_towards(struct reading share, struct reading other)
{
    const double towards = other.figure.value > share.figure.value ? share.up : share.down;
    return (struct reading){.figure = share.figure, .margin = hypot(share.margin, towards)};
}
