#include "src/query/sample_sites.h"

#include "src/query/names.h"

#include <math.h>

struct visitor {
    struct site_request request;
    void (*visit)(void *context, const struct site *site);
    void *context;
    double samples_per_weight;
    uint64_t weight, amount; /* so far */
};

static const struct location nowhere;

static void withhold_place(struct site *site, const struct figures *figures)
{
    if (!figures_sample_load(figures, site->code->weight).certainty) {
        site->code = NULL;
        site->function = "(share withheld)";
        site->address = ADDRESS_OTHER;
        site->location = &nowhere;
    } else if (!figures_line_load(figures, site->weight).certainty) {
        site->address = site->code->address;
        site->location = &nowhere;
    }
}

static void visit_context(struct visitor *visitor, uint16_t context)
{
    const struct site_request *request = &visitor->request;
    struct hot_functions hot = hot_functions_collect(request->figures, request->store, context);
    for (const struct hot_function *function = hot.rows; function < hot.rows + hot.count; function++) {
        struct name_buffer buffer;
        const char *name = name_function(function, &buffer);
        const struct sample_count *sites = hot.sites + function->first_site;
        for (const struct sample_count *site = sites; site < sites + function->site_count; site++) {
            const uint64_t before = visitor->amount;
            visitor->weight += site->weight;
            visitor->amount = (uint64_t)llround((double)visitor->weight * visitor->samples_per_weight);
            struct site place = {context,
                                 site->build,
                                 site->address,
                                 function,
                                 name,
                                 request->with_lines ? hot_site_locate(request->store, site, LOOKUP_WAIT)
                                                     : &nowhere,
                                 visitor->amount - before,
                                 site->weight};
            withhold_place(&place, request->figures);
            visitor->visit(visitor->context, &place);
        }
    }
    hot_functions_free(&hot);
}

void sites_visit(struct site_request request, void (*visit)(void *context, const struct site *site),
                 void *context)
{
    const struct figures *figures = request.figures;
    bool sampled[CONTEXT_COUNT] = {false};
    uint64_t count = 0, weight = 0;
    for (const struct sample_count *row = figures->samples; row < figures->samples + figures->sample_rows;
         row++) {
        if (request.contexts && !request.contexts[row->context])
            continue;
        sampled[row->context] = true;
        count += row->count;
        weight += row->weight;
        if (request.with_lines) /* all are queued before any is waited for */
            hot_site_locate(request.store, row, LOOKUP_NO_WAIT);
    }
    struct visitor visitor = {request, visit, context, weight ? (double)count / (double)weight : 0, 0, 0};
    for (size_t i = 0; i < CONTEXT_COUNT; i++)
        if (sampled[i])
            visit_context(&visitor, (uint16_t)i);
}
