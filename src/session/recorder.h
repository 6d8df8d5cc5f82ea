/* Makes a recording of a session: its firmware, and then each record on its way to the pipeline. */
#ifndef ITMTOP_SRC_SESSION_RECORDER_H
#define ITMTOP_SRC_SESSION_RECORDER_H

#include "probe/reader.h"
#include "probe/recording/writer.h"
#include "src/symbols/firmware.h"

struct recorder_options {
    const char *path; /* NULL for no recording */
    bool force, no_elf;
};

struct recorder {
    struct writer *writer;
    struct settings overrides;
    bool drops_images;
};

/* `firmware` is the command line's, or NULL. Close the writer when done. */
bool recorder_open(struct recorder *recorder, const struct recorder_options *options,
                   const struct reader_options *reader, const struct firmware *firmware, struct error *error);
void recorder_take(const struct recorder *recorder, const struct record *record);

#endif
