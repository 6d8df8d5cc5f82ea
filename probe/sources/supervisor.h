/* What two_cores.c needs of the source for one core behind a debug port. */
#ifndef ITMTOP_PROBE_SOURCES_SUPERVISOR_H
#define ITMTOP_PROBE_SOURCES_SUPERVISOR_H

#include "probe/sources/source.h"

/* It takes the adapter over. */
struct source *supervisor_adopt(struct adapter *adapter, const struct adapter_search *search,
                                const struct reader_options *options);
/* NULL unless it is attached to its core. */
struct adapter *supervisor_adapter(const struct source *source);
/* As if one of its own accesses had failed so. */
void supervisor_fail(struct source *source, enum adapter_status status, const struct error *error);
/* Whether the probe holds much trace, and how long its trace can otherwise wait. */
bool supervisor_is_behind(const struct source *source);
int supervisor_patience_ms(const struct source *source);
void supervisor_limit_naps(struct source *source, int most_ms);

/* two_cores.c. It takes `first` over, which `search` has found. */
struct source *two_cores_adopt(struct source *first, const struct adapter_search *search,
                               const struct reader_options *second, struct error *error);

#endif
