#include "src/snapshot/measurements.h"

#include <stdlib.h>

void measurements_free(const struct measurements *measurements)
{
    free((void *)measurements->calls);
    free((void *)measurements->spans);
    free((void *)measurements->span_counters);
    free((void *)measurements->variables);
}
