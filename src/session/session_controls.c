/* What the user may change while a session runs. */
#include "src/session/session_state.h"
#include "src/session/snapshot_file.h"

void session_apply_controls(struct session *session)
{
    if (atomic_load_explicit(&session->interval, memory_order_relaxed) > 0) {
        session->decoding.interval = atomic_exchange(&session->interval, 0);
        pipeline_set_interval(session->pipeline, session->decoding.interval);
    }
    enum port_option option = atomic_load_explicit(&session->port_option, memory_order_relaxed);
    if (option != PORT_AS_IT_IS &&
        reader_request(session->reader,
                       &(struct request){.kind = REQUEST_CONSOLE, .subject = option == PORT_ON}))
        atomic_compare_exchange_strong(&session->port_option, &option, PORT_AS_IT_IS);
}

void session_set_interval(struct session *session, double seconds)
{
    atomic_store(&session->interval, seconds);
}

void session_set_console_port(struct session *session, bool on)
{
    atomic_store(&session->port_option, on ? PORT_ON : PORT_OFF);
}

struct player *session_player(const struct session *session)
{
    return session->reading.follow ? NULL : session->player;
}

bool session_can_rewind(const struct session *session)
{
    return session->can_rewind;
}

bool session_seek(struct session *session, double due, struct error *error)
{
    const struct playback playback = player_state(session->player);
    /* In mid-seek the decoder may be anywhere. */
    const bool rewind = due <= playback.position + 1e-9 || (playback.seeking && session->can_rewind);
    if (rewind && !session->can_rewind)
        return error_set(error,
                         "Going back reads the input again, which needs a file, and no recording with -o.");
    struct reader *reader = rewind ? reader_open(&session->reading, error) : NULL;
    if (rewind && !reader)
        return false;
    pthread_mutex_lock(&session->lock);
    struct reader *unused = rewind ? session->next_reader : NULL;
    if (rewind)
        session->next_reader = reader;
    player_seek(session->player, due, rewind);
    pthread_mutex_unlock(&session->lock);
    reader_close(unused);
    return true;
}

bool session_save(const struct session *session, const struct snapshot *snapshot, const char *path,
                  struct error *error)
{
    return snapshot_save(snapshot, session->store, path, session->no_elf, error);
}
