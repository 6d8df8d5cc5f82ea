/* libbabeltrace2's graph: a source that reads struct ctf_message from a pipe, and the sink ctf.fs. */
#ifndef ITMTOP_SRC_EXPORT_CTF_CTF_GRAPH_H
#define ITMTOP_SRC_EXPORT_CTF_CTF_GRAPH_H

#include "probe/base/error.h"
#include "src/export/ctf/ctf_schema.h"

#include <stdio.h>

bool ctf_graph_is_available(struct error *error);

/*
 * Writes a trace from the messages, up to their end, into a folder that must not exist yet. `error` gets just
 * the cause. The library may abort or crash when a write fails, and after false the process is only fit to
 * end.
 */
bool ctf_graph_run(const struct ctf_schema *schema, FILE *messages, const char *folder, struct error *error);

#endif
