#include "src/session/player.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PROGRESS_NS (250 * NS_PER_MS)

struct player {
    struct wakeup wakeup;
    atomic_bool rewinding; /* the decoder asks after each record, so without the lock */
    pthread_mutex_t lock;
    struct playback state;
    unsigned steps;
    bool ended, stopping;
    double origin; /* what was due at `origin_ns` */
    uint64_t origin_ns;
};

static void play_on_from_here(struct player *player)
{
    player->origin = player->state.position;
    player->origin_ns = host_now_ns();
}

struct player *player_open(struct error *error)
{
    struct player *player = must_calloc(1, sizeof *player);
    if (!wakeup_open(&player->wakeup, error)) {
        free(player);
        return NULL;
    }
    pthread_mutex_init(&player->lock, NULL);
    player->state.speed = 1;
    return player;
}

void player_close(struct player *player)
{
    if (!player)
        return;
    pthread_mutex_destroy(&player->lock);
    wakeup_close(&player->wakeup);
    free(player);
}

/* In milliseconds; negative for as long as it is paused. */
static int time_to_wait(struct player *player, double due)
{
    if (!player->origin_ns)
        play_on_from_here(player);
    if (player->stopping || player->state.seeking || due <= player->state.position)
        return 0;
    if (player->state.paused)
        return player->steps ? 0 : -1;
    const double played = (double)(host_now_ns() - player->origin_ns) / 1e9;
    return (int)fmin(fmax(ceil(((due - player->origin) / player->state.speed - played) * 1e3), 0), 60e3);
}

bool player_admit(struct player *player, double due, bool last)
{
    pthread_mutex_lock(&player->lock);
    for (int wait_ms; (wait_ms = time_to_wait(player, due));) {
        pthread_mutex_unlock(&player->lock);
        wakeup_wait(&player->wakeup, wait_ms);
        pthread_mutex_lock(&player->lock);
    }
    const bool seeking = player->state.seeking && !player->stopping;
    const bool stale = seeking && atomic_load(&player->rewinding);
    const bool arrived = !stale && (!seeking || last || due >= player->state.target);
    /* A long seek shows how far it has come. */
    const bool admitted = arrived || (!stale && host_now_ns() - player->origin_ns >= PROGRESS_NS);
    if (arrived) {
        player->steps =
            last ? 0 : player->steps - (player->steps && !seeking && due > player->state.position);
        player->state.target = due;
        player->state.seeking = false;
        player->ended = last;
    }
    if (admitted)
        player->state.position = due;
    if (admitted && seeking)
        play_on_from_here(player);
    pthread_mutex_unlock(&player->lock);
    return admitted;
}

bool player_must_rewind(struct player *player, bool wait)
{
    while (wait || atomic_load_explicit(&player->rewinding, memory_order_relaxed)) {
        pthread_mutex_lock(&player->lock);
        const bool stopping = player->stopping, rewinding = atomic_exchange(&player->rewinding, false);
        pthread_mutex_unlock(&player->lock);
        if (stopping || rewinding)
            return !stopping;
        wakeup_wait(&player->wakeup, -1);
    }
    return false;
}

struct playback player_state(struct player *player)
{
    pthread_mutex_lock(&player->lock);
    const struct playback state = player->state;
    pthread_mutex_unlock(&player->lock);
    return state;
}

static void begin_order(struct player *player)
{
    pthread_mutex_lock(&player->lock);
    play_on_from_here(player);
}

static void end_order(struct player *player)
{
    pthread_mutex_unlock(&player->lock);
    wakeup_signal(&player->wakeup);
}

void player_pause(struct player *player, bool paused)
{
    begin_order(player);
    player->state.paused = paused;
    player->steps = 0;
    end_order(player);
}

void player_step(struct player *player)
{
    begin_order(player);
    player->state.paused = true;
    player->steps++;
    end_order(player);
}

void player_set_speed(struct player *player, double speed)
{
    begin_order(player);
    player->state.speed = fmin(fmax(speed, PLAYER_LEAST_SPEED), PLAYER_MOST_SPEED);
    end_order(player);
}

void player_seek(struct player *player, double due, bool rewind)
{
    begin_order(player);
    player->ended &= !rewind;
    player->state.seeking = !player->ended;
    if (player->state.seeking)
        player->state.target = due;
    player->steps = 0;
    if (rewind)
        atomic_store(&player->rewinding, true);
    end_order(player);
}

void player_cancel_seek(struct player *player)
{
    begin_order(player);
    player->state.target = player->state.position;
    end_order(player);
}

void player_stop(struct player *player)
{
    begin_order(player);
    player->stopping = true;
    end_order(player);
}
