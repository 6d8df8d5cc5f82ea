/* Turns a schema into libbabeltrace2's classes, and makes a trace of them. */
#ifndef ITMTOP_SRC_EXPORT_CTF_CTF_CLASSES_H
#define ITMTOP_SRC_EXPORT_CTF_CTF_CLASSES_H

#include "src/export/ctf/ctf_schema.h"

#include <babeltrace2/babeltrace.h>

/*
 * For the caller to release; NULL if memory ran out. Its streams and event classes are in the schema's order,
 * and a packet's context is the core's number alone.
 */
bt_trace *ctf_classes_make_trace(bt_self_component *component, const struct ctf_schema *schema);

#endif
