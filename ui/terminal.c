#include "ui/terminal.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "ui/base/keys.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#undef wakeup /* term.h has a macro for each capability */

#define MOUSE_OFF "\033[?1000l\033[?1006l"

enum {
    ESCAPE_DELAY_MS = 25
};

static const int watched_signals[] = {SIGWINCH, SIGTSTP, SIGCONT};
static const int fatal_signals[] = {FATAL_SIGNALS};

static struct {
    FILE *keyboard;
    SCREEN *screen;
    struct point pointer;
    attr_t attributes[ROLE_COUNT];
    struct sigaction previous[COUNT_OF(watched_signals)];
    struct wakeup events;
    volatile sig_atomic_t stop_requested;
} terminal;

static void on_signal(int number)
{
    const int saved = errno;
    if (number == SIGTSTP)
        terminal.stop_requested = 1;
    wakeup_signal(&terminal.events);
    errno = saved;
}

/* Before curses starts, which would otherwise put in handlers that are not async-signal-safe. */
static void watch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        sigaction(watched_signals[i], NULL, &terminal.previous[i]);
        if (watched_signals[i] != SIGTSTP || terminal.previous[i].sa_handler != SIG_IGN)
            sigaction(watched_signals[i], &action, NULL);
    }
}

/* Restores the terminal at a fatal signal. It is prepared early, since a handler may not call curses. */
static struct {
    struct termios modes;
    char reset[256];
    struct sigaction previous[COUNT_OF(fatal_signals)];
} crash_restore;

static void crash_restore_disarm(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &crash_restore.previous[i], NULL);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* In the background the terminal is the shell's, and was put back already. */
    const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground < 0 || foreground == getpgrp()) {
        const ssize_t written = write(STDOUT_FILENO, crash_restore.reset, strlen(crash_restore.reset));
        (void)written;
        tcsetattr(STDOUT_FILENO, TCSANOW, &crash_restore.modes);
    }
    crash_restore_disarm();

    /* A bad access comes again on return, with its address intact for a core dump or a sanitizer. */
    if (info->si_code <= 0 || number != SIGSEGV)
        raise(number);
}

static void crash_restore_arm(const struct termios *modes, bool mouse)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    char *reset = memcpy(crash_restore.reset, MOUSE_OFF, sizeof MOUSE_OFF);
    size_t length = mouse ? strlen(reset) : 0;
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        bool in_padding = false; /* $<5> asks for a delay, and is not to be sent */
        for (const char *at = tigetstr(capabilities[i]); at && *at && length < sizeof crash_restore.reset - 1;
             at++) {
            in_padding |= at[0] == '$' && at[1] == '<';
            if (!in_padding)
                reset[length++] = *at;
            in_padding &= *at != '>';
        }
    }
    reset[length] = '\0';
    crash_restore.modes = *modes;

    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &crash_restore.previous[i]);
        if (crash_restore.previous[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

static void choose_attributes(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const bool coloured =
        !(no_colour && *no_colour) && has_colors() && start_color() == OK && use_default_colors() == OK;
    /* With direct colour, numbers above 7 are not the palette's. */
    const int colours = !coloured ? 0 : COLORS > 256 ? 8 : COLORS;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct look look = theme_look(role, colours);
        const short pair = (short)(role + 1);
        terminal.attributes[role] = (look.bold ? A_BOLD : 0) | (look.reverse ? A_REVERSE : 0);
        if (coloured && init_pair(pair, look.foreground, look.background) == OK)
            terminal.attributes[role] |= (attr_t)COLOR_PAIR(pair);
    }
}

static void set_up_keys(void)
{
    /* Terminals often send these whatever their description says. */
    static const struct {
        const char *sequence;
        int code;
    } common[] = {{"\033[H", KEY_HOME}, {"\033OH", KEY_HOME},  {"\033[1~", KEY_HOME}, {"\033[F", KEY_END},
                  {"\033OF", KEY_END},  {"\033[4~", KEY_END},  {"\033[Z", KEY_BTAB},  {"\033[A", KEY_UP},
                  {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT}};
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (key_defined(common[i].sequence) == 0)
            define_key(common[i].sequence, common[i].code);
}

/* Returns whether the terminal reports the mouse. Curses turns that off in endwin(), and on again at the next
 * refresh. */
static bool set_up_mouse(void)
{
    mouseinterval(0); /* a press acts at once, with no wait for a double click */
    return mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL) != 0;
}

/* NULL if $TERM is usable. It is called before curses starts, so that an unusable terminal is not touched. */
static const char *terminal_type_problem(void)
{
    int found;
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
        return "is unknown";
    const bool addressable = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return addressable ? NULL : "cannot move its cursor";
}

static bool start_curses(struct error *error)
{
    struct termios modes;
    terminal.keyboard = fopen("/dev/tty", "re");
    if (!terminal.keyboard || tcgetattr(STDOUT_FILENO, &modes) != 0)
        return error_set(error,
                         "cannot read keys from the terminal: %s. Run itmtop in a terminal (with ssh, "
                         "add -t), or use `itmtop report`.",
                         errno_text(errno).text);

    const char *name = getenv("TERM");
    const char *fault = terminal_type_problem();
    if (!fault)
        terminal.screen = newterm(NULL, stdout, terminal.keyboard);
    if (!terminal.screen)
        return error_set(error,
                         "the terminal type \"%s\" %s. Set TERM to one such as xterm-256color, or use "
                         "`itmtop report`.",
                         name ? name : "", fault ? fault : "cannot be set up");
    crash_restore_arm(&modes, set_up_mouse());
    choose_attributes();
    set_up_keys();
    curs_set(0);
    leaveok(stdscr, TRUE);
    return true;
}

static void release(void)
{
    if (terminal.screen) {
        if (!isendwin())
            endwin();
        delscreen(terminal.screen);
    }
    if (terminal.keyboard)
        fclose(terminal.keyboard);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        sigaction(watched_signals[i], &terminal.previous[i], NULL);
    wakeup_close(&terminal.events);
}

bool terminal_open(struct error *error)
{
    if (!wakeup_open(&terminal.events, error))
        return false;
    watch_signals();
    if (start_curses(error))
        return true;
    release();
    return false;
}

void terminal_close(void)
{
    release();
    crash_restore_disarm();
}

int terminal_key_fd(void)
{
    return fileno(terminal.keyboard);
}

/* The sequence of a key that we do not know must not act as Esc and then as its letters. */
static int after_escape(void)
{
    int code = getch();
    if (code != '[' && code != 'O') {
        if (code != ERR)
            ungetch(code);
        return PRESS_ESCAPE;
    }
    do
        code = getch();
    while (code >= ' ' && code < '@');
    return PRESS_OTHER;
}

static int take_mouse(void)
{
    MEVENT event;
    /* Curses gives one key for all that came together, as a tap's press and release do, the newest first. */
    do
        if (getmouse(&event) != OK)
            return PRESS_OTHER;
    while (!(event.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED)));
    terminal.pointer = (struct point){event.x, event.y};
    if (event.bstate & BUTTON4_PRESSED)
        return PRESS_WHEEL_UP;
    return event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN : PRESS_CLICK;
}

struct point terminal_pointer(void)
{
    return terminal.pointer;
}

int terminal_key(void)
{
    static const int keys[][2] = {
        {ERR, PRESS_NONE},
        {'\n', PRESS_ENTER},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_SHIFT_TAB},
        {KEY_F(1), PRESS_F1},
        {KEY_F(10), PRESS_F10},
        {KEY_F(4), PRESS_F4},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},
    };
    const int code = getch();
    if (code == KEY_MOUSE)
        return take_mouse();
    if (code == PRESS_ESCAPE)
        return after_escape();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] == code)
            return keys[i][1];
    return code > 0 && code < PRESS_UP ? code : PRESS_OTHER;
}

int terminal_event_fd(void)
{
    return terminal.events.listen_fd;
}

/* Curses takes the terminal again at the next refresh. */
static void stop_until_continued(void)
{
    endwin();
    signals_stop(SIGTSTP);
}

void terminal_suspend(void)
{
    endwin();
}

void terminal_handle_events(void)
{
    wakeup_clear(&terminal.events);
    if (terminal.stop_requested) {
        terminal.stop_requested = 0;
        stop_until_continued();
    } else if (!isendwin()) {
        reset_prog_mode(); /* after SIGSTOP, the shell has set modes of its own */
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal_invalidate();
}

struct rect terminal_area(void)
{
    return (struct rect){0, 0, COLS, LINES};
}

void terminal_show(const struct surface *surface)
{
    erase();
    for (int y = 0; y < surface->height; y++) {
        for (int x = 0; x < surface->width; x++) {
            const struct cell *cell = surface_cell(surface, x, y);
            if (!cell->text[0] || (cell->role == ROLE_TEXT && strcmp(cell->text, " ") == 0))
                continue;
            (void)attrset((int)terminal.attributes[cell->role]);
            mvaddstr(y, x, cell->text);
        }
    }
    refresh();
}

void terminal_invalidate(void)
{
    clearok(curscr, TRUE);
}
