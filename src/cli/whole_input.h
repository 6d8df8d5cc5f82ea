/* An input that has been read to its end, and is kept open for its names. */
#ifndef ITMTOP_SRC_CLI_WHOLE_INPUT_H
#define ITMTOP_SRC_CLI_WHOLE_INPUT_H

#include "src/session/session.h"

struct whole_input {
    struct session *session;
    const struct snapshot *snapshot; /* the last */
    struct image_store *store;
};

/* A signal ends a live source in good order, but fails a file. Close it whatever comes of it. */
bool whole_input_read(struct whole_input *input, struct session_options options, struct error *error);
void whole_input_close(const struct whole_input *input);

#endif
