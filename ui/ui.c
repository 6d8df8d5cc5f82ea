#include "ui/ui.h"

#include "probe/base/host.h"
#include "probe/base/signals.h"
#include "probe/base/text.h"
#include "ui/base/keys.h"
#include "ui/screen.h"
#include "ui/terminal.h"

#include <errno.h>
#include <poll.h>

struct ui {
    struct session *session;
    struct screen *screen; /* NULL until the first snapshot */
    struct surface surface;
    struct source_places sources;
    struct image_store *second_store; /* NULL until a snapshot has a second core */
    bool indexing;
    bool stale; /* something has changed since the last drawing */
    bool ended, done;
};

enum {
    WATCH_KEYS,
    WATCH_TERMINAL,
    WATCH_SESSION,
    WATCH_IMAGE_STORE,
    WATCH_SECOND_STORE,
    WATCH_SOURCES,
    WATCH_SIGNALS,
    WATCH_COUNT
};

/* A failure after there was trace waits until the user quits, since the figures are still worth reading. */
static bool take_snapshot(struct ui *ui, struct error *error)
{
    const struct snapshot *snapshot = session_take(ui->session);
    if (!snapshot)
        return true;
    const bool has_trace = snapshot->has_trace;
    ui->ended = snapshot->state == CAPTURE_ENDED;
    ui->stale = true;
    if (snapshot->second_core)
        ui->second_store = session_second_store(ui->session);
    if (ui->screen)
        screen_receive(ui->screen, snapshot);
    else
        ui->screen = screen_open(snapshot, ui->session, ui->sources, ui->surface.ascii);
    return !ui->ended || has_trace || session_succeeded(ui->session, error);
}

static void draw(struct ui *ui)
{
    const struct rect area = terminal_area();
    screen_draw(ui->screen, surface_clear(&ui->surface, area.width, area.height));
    terminal_show(&ui->surface);
    ui->stale = false;
}

/* Returns whether there was a key. */
static bool take_key(struct ui *ui)
{
    const int key = terminal_key();
    if (key == PRESS_NONE)
        return false;
    const bool pointed = key == PRESS_CLICK || key == PRESS_WHEEL_UP || key == PRESS_WHEEL_DOWN;
    const enum key_effect effect =
        pointed ? screen_point(ui->screen, key, terminal_pointer()) : screen_press(ui->screen, key);
    struct edit edit;
    if (effect == EFFECT_EDIT && screen_edit(ui->screen, &edit)) {
        terminal_suspend();
        editor_run(edit, terminal_key_fd());
        terminal_handle_events();
    }
    if (effect == EFFECT_REPAINT)
        terminal_invalidate();
    ui->stale |= effect != EFFECT_NONE;
    ui->done |= effect == EFFECT_QUIT;
    return true;
}

static bool wait_for_events(struct ui *ui, int timeout_ms, struct error *error)
{
    struct image_store *store = session_image_store(ui->session);
    struct pollfd watches[WATCH_COUNT] = {
        [WATCH_KEYS] = {terminal_key_fd(), ui->screen ? POLLIN : 0, 0},
        [WATCH_TERMINAL] = {terminal_event_fd(), POLLIN, 0},
        [WATCH_SESSION] = {session_fd(ui->session), POLLIN, 0},
        [WATCH_IMAGE_STORE] = {ui->screen ? image_store_fd(store) : -1, POLLIN, 0},
        [WATCH_SECOND_STORE] = {ui->second_store ? image_store_fd(ui->second_store) : -1, POLLIN, 0},
        [WATCH_SOURCES] = {ui->screen && ui->indexing ? source_index_fd(ui->sources.index) : -1, POLLIN, 0},
        [WATCH_SIGNALS] = {signals_fd(), POLLIN, 0},
    };
    if (poll(watches, WATCH_COUNT, timeout_ms) < 0)
        return errno == EINTR || error_set(error, "cannot wait for keys: %s", errno_text(errno).text);

    ui->done |= (watches[WATCH_KEYS].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    if (watches[WATCH_TERMINAL].revents) {
        terminal_handle_events();
        ui->stale = true;
    }
    ui->indexing &= !watches[WATCH_SOURCES].revents;
    if (watches[WATCH_SECOND_STORE].revents)
        image_store_acknowledge(ui->second_store);
    if (watches[WATCH_IMAGE_STORE].revents || watches[WATCH_SECOND_STORE].revents ||
        watches[WATCH_SOURCES].revents) {
        image_store_acknowledge(store);
        screen_lines_arrived(ui->screen);
        ui->stale = true;
    }
    return !watches[WATCH_SESSION].revents || signals_caught() || take_snapshot(ui, error);
}

static bool loop(struct ui *ui, struct error *error)
{
    while (!ui->done && !signals_caught()) {
        if (ui->screen && ui->stale)
            draw(ui);
        /* Curses may hold more keys than poll() can see, so sleep only when it has none. */
        const bool pressed = ui->screen && take_key(ui);
        if (!wait_for_events(ui, pressed ? 0 : -1, error))
            return false;
    }
    return !ui->ended || session_succeeded(ui->session, error);
}

static bool run_on_terminal(struct ui *ui, struct error *error)
{
    if (!terminal_open(error))
        return false;
    const bool succeeded = loop(ui, error);
    terminal_close();
    if (ui->screen)
        screen_close(ui->screen);
    surface_free(&ui->surface);
    return succeeded;
}

bool ui_run(struct session_options options, struct error *error)
{
    host_keep_freed_memory();
    options.pace = PACE_SCREEN;
    options.pipeline.keeps_history = true;
    options.reader.patient = true;
    struct ui ui = {.session = session_open(&options, error),
                    .surface = {.ascii = !text_locale_is_utf8()},
                    .indexing = options.sources.folder_count > 0};
    if (!ui.session)
        return false;
    struct source_index *index =
        ui.indexing ? source_index_open(options.sources.folders, options.sources.folder_count,
                                        SOURCE_INDEX_LIMIT, error)
                    : NULL;
    ui.sources = (struct source_places){&options.sources, index};
    const bool shown = (!ui.indexing || index) && run_on_terminal(&ui, error);
    source_index_close(index);
    const bool succeeded = shown && session_finish(ui.session, error);
    session_close(ui.session);
    return succeeded;
}
