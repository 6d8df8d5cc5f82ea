/* The numbers of a saved snapshot's fields. They never change, and none is used again. */
#ifndef ITMTOP_SRC_SAVED_SNAPSHOT_SCHEMAS_H
#define ITMTOP_SRC_SAVED_SNAPSHOT_SCHEMAS_H

#include "src/saved/schema.h"

/* Tags beside those of snapshot_schema. */
enum {
    TAG_SETTINGS = 20,
    TAG_CHUNK = 21,
    TAG_CONSOLE_LINE = 22,
    TAG_STEPS = 20, /* beside those of chunk_schema */
};

extern const struct schema *const snapshot_schema;
extern const struct schema *const chunk_schema;
extern const struct schema *const console_line_schema;

#endif
