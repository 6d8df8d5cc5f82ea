/* A probe that only captures, while someone else sets up the target. It may be unplugged and come back. */
#ifndef ITMTOP_PROBE_SOURCES_LISTENER_H
#define ITMTOP_PROBE_SOURCES_LISTENER_H

#include "probe/drivers/adapters.h"
#include "probe/sources/source.h"

/* It owns the adapter, which `search` has found. */
struct source *listener_adopt(struct adapter *adapter, const struct adapter_search *search,
                              const struct reader_options *options);

#endif
