#include "ui/session_keys.h"

#include "src/session/recorder.h"
#include "src/snapshot/timed_function.h"
#include "src/snapshot/timeline.h"
#include "src/snapshot/wake_figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SKIPPED_WINDOWS = 10
};

static bool is_replay(const struct session_keys *keys, const struct snapshot *latest)
{
    return session_player(keys->session) &&
           (latest->state == CAPTURE_REPLAY ||
            (latest->state == CAPTURE_ENDED && session_can_rewind(keys->session) &&
             !snapshot_is_saved(latest)));
}

struct playback session_keys_playback(const struct session_keys *keys)
{
    struct player *player = session_player(keys->session);
    return player ? player_state(player) : (struct playback){0};
}

static bool controls_ports(const struct snapshot *latest)
{
    return latest->state != CAPTURE_REPLAY && latest->state != CAPTURE_ENDED &&
           settings_has(&latest->settings, SETTING_PORTS);
}

/* Only a source with a debug port names the chip. */
static bool reads_memory(const struct snapshot *latest)
{
    return latest->state != CAPTURE_REPLAY && latest->state != CAPTURE_ENDED && latest->chip[0];
}

static void watch(struct session_keys *keys, const struct snapshot *latest, const char *name)
{
    if (latest->total.measurements.variable_count >= POLLED_VARIABLE_LIMIT)
        keys->refused =
            !error_set(&keys->message, "At most %d variables can be watched.", POLLED_VARIABLE_LIMIT);
    else if (session_watch(keys->session, latest->build, name, &keys->message))
        error_set(&keys->message, "Sampling %s.", name);
    else
        keys->refused = true;
}

void session_keys_offer(const struct session_keys *keys, const struct scene *scene, enum key_scope scope,
                        bool offered[ACTION_COUNT])
{
    const bool ended = scene->latest->state == CAPTURE_ENDED, replay = is_replay(keys, scene->latest);
    offered[ACTION_INTERVAL] = !ended;
    offered[ACTION_CONSOLE_PORT] = scope == SCOPE_CONSOLE && controls_ports(scene->latest);
    offered[ACTION_WATCH] = scope == SCOPE_WATCH && reads_memory(scene->latest);
    offered[ACTION_SAVE] = !is_moving(scene) && !snapshot_is_saved(scene->snapshot);
    offered[ACTION_JUMP] = replay;
    offered[ACTION_STEP] = replay && scene->playback.paused && !scene->frozen;
    offered[ACTION_PAUSE] = offered[ACTION_FASTER] = replay && !ended;
}

/* In the seconds that a replay is paced by. */
static double window_length(const struct session_keys *keys, const struct snapshot *snapshot)
{
    if (keys->interval > 0)
        return keys->interval;
    return snapshot->interval.seconds > 0 ? snapshot->interval.seconds
                                          : snapshot->interval.cycles / NOMINAL_CLOCK_HZ;
}

/* A window closes at its last packet, or at the next stamp of host time, so only near its nominal end. */
static void seek_window(struct session_keys *keys, const struct snapshot *latest, double window)
{
    const double due = (fmax(window, 1) - 0.5) * window_length(keys, latest);
    keys->moved = session_seek(keys->session, due, window_length(keys, latest), &keys->message);
    keys->refused = !keys->moved;
}

/* In seconds: the time of a frozen snapshot, or else the player's target, which a seek may have moved. */
static double starting_point(const struct session_keys *keys, const struct scene *scene)
{
    return scene->frozen ? scene->snapshot->due : session_keys_playback(keys).target;
}

static void skip_windows(struct session_keys *keys, const struct scene *scene, int count)
{
    const double window = ceil(starting_point(keys, scene) / window_length(keys, scene->latest) - 0.4);
    seek_window(keys, scene->latest, window + count);
}

static void step(struct session_keys *keys, const struct scene *scene)
{
    struct player *player = session_player(keys->session);
    if (scene->snapshot == scene->latest || !session_can_rewind(keys->session)) {
        player_step(player);
        keys->moved = true;
    } else {
        player_pause(player, true);
        skip_windows(keys, scene, 1);
    }
}

static void act_on_replay(struct session_keys *keys, const struct scene *scene, enum action action)
{
    struct player *player = session_player(keys->session);
    const struct playback playback = session_keys_playback(keys);
    switch (action) {
    case ACTION_PAUSE:
        player_pause(player, !playback.paused);
        keys->moved = playback.paused;
        break;
    case ACTION_STEP:
        step(keys, scene);
        break;
    case ACTION_STEP_BACK:
        player_pause(player, true);
        skip_windows(keys, scene, -1);
        break;
    case ACTION_FASTER:
    case ACTION_SLOWER:
        player_set_speed(player, playback.speed * (action == ACTION_FASTER ? 2 : 0.5));
        break;
    case ACTION_JUMP:
        prompt_ask(&keys->prompt, action, "Jump to: ", "as in 12s, 0:04:12, +5s or -5s  Esc Cancel", "");
        break;
    default:
        skip_windows(keys, scene, action == ACTION_SKIP ? SKIPPED_WINDOWS : -SKIPPED_WINDOWS);
    }
}

static bool refuse(struct session_keys *keys, const char *why)
{
    error_set(&keys->message, "%s", why);
    return keys->refused = true;
}

static bool toggle_console_port(struct session_keys *keys, const struct snapshot *latest)
{
    if (!controls_ports(latest))
        return refuse(keys, "Port 0 can be turned on only where itmtop has set up live trace itself.");
    const bool on = !(settings_get(&latest->settings, SETTING_PORTS, 0) & 1);
    session_set_console_port(keys->session, on);
    error_set(&keys->message, on ? "Turning port 0 on. The firmware's prints will wait for the link."
                                 : "Putting port 0 back as it was.");
    return true;
}

bool session_keys_time(struct session_keys *keys, const struct scene *scene, uint16_t build, uint32_t address,
                       bool on)
{
    const struct measurements *measured = &scene->latest->total.measurements;
    const struct function *function =
        firmware_function_at(image_store_firmware(scene->store, build), address);
    const char *name = function ? function->name : "";
    for (size_t i = 0; on && i < measured->timed_count; i++)
        if (measured->timed[i].is_on && measured->timed[i].address == address &&
            measured->timed[i].build == build)
            return true;
    if (build != scene->latest->build)
        return !refuse(keys, "That function is of an earlier build.");
    keys->refused = scene->core || !controls_ports(scene->latest);
    if (keys->refused) {
        error_set(&keys->message, "Timing needs live SWO that itmtop has set up, on Armv8-M. " SPAN_ADVICE,
                  name, name);
        return false;
    }
    session_time_function(keys->session, build, address, on);
    error_set(&keys->message, on ? "Putting comparators on %.200s." : "Taking the comparators off %.200s.",
              name);
    return true;
}

bool session_keys_wakes(struct session_keys *keys, const struct scene *scene, uint16_t context)
{
    const struct task_figures *task = figures_task(&scene->latest->total, context);
    const struct wake_figures *wakes = figures_wakes(&scene->latest->total, context);
    if (!task || !task->id)
        return !refuse(keys, "Choose a task first.");
    if (scene->core || !controls_ports(scene->latest))
        return wakes || !refuse(keys, "Tracing wakes needs live SWO that itmtop has set up.");
    const bool stops = wakes && wakes->is_on;
    session_trace_wakes(keys->session, scene->latest->build, stops ? 0 : task->id);
    keys->refused = false;
    error_set(&keys->message,
              stops ? "Taking the comparator off the task." : "Putting a comparator on the task.");
    return !stops;
}

bool session_keys_act(struct session_keys *keys, const struct scene *scene, enum action action,
                      enum key_scope scope)
{
    char name[64];
    keys->in_timeline = scope == SCOPE_TIMELINE;
    if (scene->core && (action == ACTION_CONSOLE_PORT || action == ACTION_WATCH))
        return refuse(keys, "That is only for core 0.");
    if (action == ACTION_CONSOLE_PORT)
        return toggle_console_port(keys, scene->latest);
    if (action == ACTION_SAVE && !scene->snapshot->has_trace)
        return refuse(keys, "There is nothing to save yet.");
    if (action == ACTION_INTERVAL && snapshot_is_saved(scene->latest))
        return refuse(keys, "A saved snapshot has only the window that it was saved with.");
    if (action == ACTION_WATCH && !reads_memory(scene->latest))
        return refuse(keys, "Adding a variable needs a live target behind a probe or a server.");
    if (action == ACTION_WATCH) {
        prompt_ask(&keys->prompt, action, "Watch: ", "as in motor.speed  Esc Cancel", "");
    } else if (action == ACTION_SAVE) {
        snapshot_propose_name(name, sizeof name);
        prompt_ask(&keys->prompt, action, "Save as: ", "Enter Save  Esc Cancel", name);
    } else if (action == ACTION_INTERVAL) {
        prompt_ask(&keys->prompt, action, "Window: ", "as in 200ms or 5s  Esc Cancel", "");
    } else if (action == ACTION_JUMP && !is_replay(keys, scene->latest) && keys->in_timeline) {
        prompt_ask(&keys->prompt, action, "Cursor to: ", "as in 1.574984s  Esc Cancel", "");
    } else if (action < ACTION_PAUSE || action > ACTION_JUMP) {
        return false;
    } else if (is_replay(keys, scene->latest)) {
        act_on_replay(keys, scene, action);
    } else if (snapshot_is_saved(scene->latest)) {
        refuse(keys, "A saved snapshot is one moment, and cannot be played. A recording made with -o can.");
    } else {
        refuse(keys, "This key is for the replay of a file. Live, p freezes the screen.");
    }
    return true;
}

/* 0:04:12 or 4:12, as the header has it, or a time with a unit. */
static bool parse_position(const char *text, const struct snapshot *latest, double *seconds)
{
    *seconds = 0;
    for (const char *colon; (colon = strchr(text, ':')); text = colon + 1) {
        if (colon == text || strspn(text, "0123456789") != (size_t)(colon - text))
            return false;
        *seconds = (*seconds + strtod(text, NULL)) * 60;
    }
    struct time_span span;
    if (!parse_time_span(text, &span))
        return false;
    *seconds += span.in_cycles ? span.amount / (double)settings_get(&latest->settings, SETTING_CLOCK_HZ,
                                                                    (uint64_t)NOMINAL_CLOCK_HZ)
                               : span.amount;
    return *seconds < 1e9;
}

static void jump(struct session_keys *keys, const struct scene *scene, const char *text)
{
    const struct snapshot *latest = scene->latest;
    const int direction = (*text == '+') - (*text == '-');
    double seconds;
    uint64_t cycle;
    if (!parse_position(text + abs(direction), latest, &seconds)) {
        refuse(keys, "That is no time. Write it as in 12s, 0:04:12, +5s or -5s.");
        return;
    }
    keys->jump_is_pending = keys->in_timeline && !direction;
    keys->jump_seconds = seconds;
    if (keys->jump_is_pending && timeline_cycle_at(scene->snapshot->timeline, seconds, &cycle))
        return;
    /* An absolute time is shown by the window that holds it. */
    const double length = window_length(keys, latest);
    if (!is_replay(keys, latest))
        refuse(keys, "The timeline does not hold that time.");
    else if (direction)
        seek_window(keys, latest, round((starting_point(keys, scene) + direction * seconds) / length));
    else
        seek_window(keys, latest, ceil(seconds / length - 1e-6));
}

/* A paused replay is read again, since its next window was already cut at the old length. */
static void set_interval(struct session_keys *keys, const struct scene *scene, double seconds)
{
    const bool still = scene->playback.paused || scene->latest->state == CAPTURE_ENDED;
    session_set_interval(keys->session, seconds);
    keys->interval = seconds;
    if (still && !scene->frozen && is_replay(keys, scene->latest) && session_can_rewind(keys->session))
        skip_windows(keys, scene, 0);
    else
        error_set(&keys->message, "The next windows are %.3g s long.", seconds);
}

static void save(struct session_keys *keys, const struct scene *scene, const char *path)
{
    /* The file opens at a trigger's event only if that trigger froze the snapshot. */
    struct snapshot copy = *scene->snapshot;
    copy.saved_as_window = !scene->since_start;
    if (!scene->triggered)
        copy.firing = (struct firing){0};
    keys->refused = !session_save(keys->session, &copy, scene->store, path, &keys->message);
    if (!keys->refused)
        error_set(&keys->message, "Saved %.900s. Give it to itmtop to see it again.", path);
}

void session_keys_answer(struct session_keys *keys, const struct scene *scene, enum action action)
{
    const char *text = keys->prompt.text;
    double seconds;
    if (!*text)
        return;
    if (action == ACTION_SAVE) {
        save(keys, scene, text);
    } else if (action == ACTION_WATCH) {
        watch(keys, scene->latest, text);
    } else if (action == ACTION_JUMP) {
        jump(keys, scene, text);
    } else if (parse_interval(text, &seconds)) {
        set_interval(keys, scene, seconds);
    } else {
        refuse(keys, "A window is " INTERVAL_RANGE ", as in 200ms.");
    }
}
