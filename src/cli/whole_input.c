#include "src/cli/whole_input.h"

#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "src/cli/run.h"

static bool keep_last(void *context, const struct snapshot *snapshot, struct image_store *store,
                      struct error *error)
{
    struct whole_input *input = context;
    (void)error;
    input->store = store;
    if (snapshot->state == CAPTURE_ENDED)
        input->snapshot = snapshot_retain(snapshot);
    return true;
}

bool whole_input_read(struct whole_input *input, struct session_options options, struct error *error)
{
    options.pace = PACE_COMMAND;
    *input = (struct whole_input){.session = session_open(&options, error)};
    if (!input->session)
        return false;
    const bool fine = run_session(input->session, keep_last, input, error);
    if (!session_finish(input->session, error) || !fine)
        return false;
    if (signals_caught() && !options.reader.follow && path_is_plain_file(options.reader.input))
        return error_set(error, "stopped before the end of %s, so there is no result.",
                         path_name(options.reader.input));
    return input->snapshot || error_set(error, "no trace came. itmtop doctor finds out why.");
}

void whole_input_close(const struct whole_input *input)
{
    snapshot_release(input->snapshot);
    if (input->session)
        session_close(input->session);
}
