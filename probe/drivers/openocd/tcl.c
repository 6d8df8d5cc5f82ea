#include "probe/drivers/openocd/tcl.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define UNASKED "type "
#define REPLY "itmtop "

/*
 * A reply has no status of its own, so the script is wrapped to give "itmtop NUMBER FAILED RESULT". OpenOCD
 * 0.12 polls the target before each of its commands, except inside `capture`.
 */
#define WRAPPER                                                                                              \
    "%s [apply {{} {set news {}; capture {%s"                                                                \
    "set volume [lindex [[expr {[exists -command ocd_wp] ? {ocd_debug_level} : {debug_level}}]] end];%s "    \
    "catch {%s};"                                                                                            \
    "set failed [expr {[catch {%s} result] ni {0 2}}];%s};"                                                  \
    "set news [join [lmap line $news {set line \"" UNASKED "$line\\032\"}] {}];"                             \
    "return \"${news}" REPLY "%u $failed [string map {\\032 ?} $result]\"}}]\032%s"
/*
 * Before 0.12 each command restarts the timer of the target's poll, so inside `capture` a halt would never be
 * seen. Nothing is muted either, since 0.10 logs each change of the level.
 */
#define OLDER_WRAPPER                                                                                        \
    "apply {{} {set news {}; catch {%s}; set failed [expr {[catch {%s} result] ni {0 2}}];"                  \
    "set news [join [lmap line $news {set line \"" UNASKED "$line\\032\"}] {}];"                             \
    "return -code -600 \"${news}" REPLY "%u $failed [string map {\\032 ?} $result]\"}}\032"
#define MUTE "debug_level -3;"
#define UNMUTE "debug_level $volume;"

/*
 * OpenOCD copies each result to its console and to GDB's. Version 0.12 spares one with the code that asks to
 * close a connection, which the Tcl port ignores. Others take that code for an error, so there the log
 * stays muted until a second message, or until OpenOCD is idle if it hangs up before that.
 */
#define QUIET_RETURN "return -level 0 -code -600"
#define END_HUSH "if {[info exists ::itmtop_volume]} {debug_level $::itmtop_volume; unset ::itmtop_volume};"
#define HUSH "set ::itmtop_volume $volume; after 0 {" END_HUSH "};" MUTE

enum {
    END_OF_MESSAGE = 0x1a,
    TELNET_COMMAND = 0xff,
    SCRIPT_LIMIT = 8192,
    PROLOGUE_LIMIT = 2048,
    SERVER_READ = 256, /* what OpenOCD takes from the socket at a time */
    MOST_READS = 16,
    BUSY_PATIENCE_MS = 200,
};

struct tcl {
    struct tcl_setup setup;
    unsigned asked, answered; /* scripts are numbered from 1 */
    bool has_quiet_code, is_older;
    bool owes_blank; /* the reply to a script's second message */
    bool heard_anything, script_failed, broken;
    struct error breakage;
    char prologue[PROLOGUE_LIMIT];
    size_t held;
    char inbox[TCL_MESSAGE_LIMIT];
    char result[TCL_MESSAGE_LIMIT];
};

struct tcl *tcl_open(const struct tcl_setup *setup)
{
    struct tcl *tcl = must_calloc(1, sizeof *tcl);
    tcl->setup = *setup;
    return tcl;
}

void tcl_close(struct tcl *tcl)
{
    close(tcl->setup.fd);
    free(tcl);
}

void tcl_set_prologue(struct tcl *tcl, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(tcl->prologue, sizeof tcl->prologue, format, arguments);
    va_end(arguments);
}

static void reject_port(struct tcl *tcl, const char *what)
{
    tcl->broken = true;
    error_set(
        &tcl->breakage,
        "%s %s. Give OpenOCD's Tcl port: it is 6666, unless tcl_port in the configuration says otherwise.",
        tcl->setup.address, what);
}

static void reject_message(struct tcl *tcl, const char *message)
{
    if (!tcl->answered) {
        reject_port(tcl, "does not answer as the Tcl port of OpenOCD does");
        return;
    }
    tcl->broken = true;
    error_set(&tcl->breakage, "OpenOCD at %s sent '%.60s', which makes no sense. Restart it.",
              tcl->setup.address, message);
}

static void lose_connection(struct tcl *tcl, int failure)
{
    if (!tcl->answered) {
        reject_port(tcl, "hung up at once, as a GDB port that is in use does");
        return;
    }
    tcl->broken = true;
    if (failure && failure != ECONNRESET && failure != EPIPE)
        error_set(&tcl->breakage, "lost the connection to OpenOCD at %s: %s. Check the network.",
                  tcl->setup.address, errno_text(failure).text);
    else
        error_set(&tcl->breakage, "OpenOCD at %s closed the connection. Start it again.", tcl->setup.address);
}

static bool take_reply(struct tcl *tcl, const char *message)
{
    char start[32];
    const size_t length = (size_t)snprintf(start, sizeof start, REPLY "%u ", tcl->answered + 1);
    if (tcl->answered == tcl->asked || strncmp(message, start, length) != 0)
        return false;
    const char *status = message + length;
    if ((*status != '0' && *status != '1') || (status[1] && status[1] != ' '))
        return false;
    tcl->answered++;
    tcl->script_failed = *status == '1';
    snprintf(tcl->result, sizeof tcl->result, "%s", status[1] ? status + 2 : "");
    return true;
}

static void take_message(struct tcl *tcl, char *message, size_t size)
{
    while (size && isspace((unsigned char)message[size - 1]))
        size--;
    message[size] = '\0';
    const bool is_text = strlen(message) == size;
    if (is_text && strncmp(message, UNASKED, strlen(UNASKED)) == 0)
        tcl->setup.hear(tcl->setup.context, message + strlen(UNASKED));
    else if (!size && tcl->owes_blank && tcl->answered == tcl->asked)
        tcl->owes_blank = false;
    else if (!is_text || !take_reply(tcl, message))
        reject_message(tcl, message);
}

static void take_messages(struct tcl *tcl)
{
    char *start = tcl->inbox;
    for (char *end; !tcl->broken && (end = memchr(start, END_OF_MESSAGE, tcl->held)); start = end + 1) {
        tcl->held -= (size_t)(end + 1 - start);
        take_message(tcl, start, (size_t)(end - start));
    }
    memmove(tcl->inbox, start, tcl->held);
    if (!tcl->broken && tcl->held == sizeof tcl->inbox)
        reject_message(tcl, "a message without end");
}

/* OpenOCD's other ports speak first. */
static void check_first_byte(struct tcl *tcl, unsigned char byte)
{
    tcl->heard_anything = true;
    if (byte == '+' || byte == '$')
        reject_port(tcl, "is a GDB port, and connecting to it may have halted the target");
    else if (byte == TELNET_COMMAND)
        reject_port(tcl, "is a telnet port");
}

/* Returns whether anything came. */
static bool receive(struct tcl *tcl)
{
    const ssize_t size = recv(tcl->setup.fd, tcl->inbox + tcl->held, sizeof tcl->inbox - tcl->held, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        lose_connection(tcl, size ? errno : 0);
    if (size <= 0)
        return false;
    if (!tcl->heard_anything)
        check_first_byte(tcl, (unsigned char)tcl->inbox[0]);
    tcl->held += (size_t)size;
    take_messages(tcl);
    return true;
}

static uint64_t deadline_after(int ms)
{
    return host_now_ns() + (uint64_t)ms * NS_PER_MS;
}

/* Returns false once the deadline has passed. */
static bool wait_for(const struct tcl *tcl, short events, uint64_t deadline)
{
    const uint64_t now = host_now_ns();
    if (now < deadline)
        poll(&(struct pollfd){.fd = tcl->setup.fd, .events = events}, 1,
             (int)((deadline - now) / NS_PER_MS) + 1);
    return now < deadline;
}

static bool await_replies(struct tcl *tcl, int patience_ms)
{
    const uint64_t deadline = deadline_after(patience_ms);
    /* One more look after the deadline, in case it was this process that stood still. */
    for (bool in_time = true; in_time && tcl_is_busy(tcl);) {
        in_time = wait_for(tcl, POLLIN, deadline);
        receive(tcl);
    }
    return !tcl->broken && !tcl_is_busy(tcl);
}

static void send_script(struct tcl *tcl, enum tcl_volume volume, const char *script)
{
    char room[SERVER_READ + SCRIPT_LIMIT + PROLOGUE_LIMIT +
              sizeof WRAPPER MUTE HUSH END_HUSH END_HUSH QUIET_RETURN + 32];
    const bool hushed = !tcl->has_quiet_code && !tcl->is_older, muted = volume == TCL_MUTED;
    size_t size = tcl->is_older
                      ? (size_t)snprintf(room + SERVER_READ, sizeof room - SERVER_READ, OLDER_WRAPPER,
                                         tcl->prologue, script, ++tcl->asked)
                      : (size_t)snprintf(room + SERVER_READ, sizeof room - SERVER_READ, WRAPPER,
                                         hushed ? "format %s" : QUIET_RETURN, hushed ? END_HUSH : "",
                                         muted ? MUTE : "", tcl->prologue, script,
                                         hushed  ? HUSH
                                         : muted ? UNMUTE
                                                 : "",
                                         ++tcl->asked, hushed ? END_HUSH "\032" : "");
    /* With both messages ending in one read, OpenOCD serves nobody else while its log is muted. */
    const size_t padding = hushed ? SERVER_READ - 1 - (size - 1) % SERVER_READ : 0;
    const char *text = memset(room + SERVER_READ - padding, ' ', padding);
    size += padding;
    tcl->owes_blank = hushed;
    const uint64_t deadline = deadline_after(tcl->setup.patience_ms);
    for (size_t sent = 0; sent < size && !tcl->broken;) {
        const ssize_t step = send(tcl->setup.fd, text + sent, size - sent, MSG_NOSIGNAL);
        if (step >= 0)
            sent += (size_t)step;
        else if (errno != EAGAIN && errno != EINTR)
            lose_connection(tcl, errno);
        else if (!wait_for(tcl, POLLOUT, deadline))
            lose_connection(tcl, ETIMEDOUT);
    }
}

static enum adapter_status health(const struct tcl *tcl, struct error *error)
{
    if (tcl->broken)
        *error = tcl->breakage;
    return tcl->broken ? ADAPTER_BROKEN : ADAPTER_OK;
}

static enum adapter_status explain_silence(const struct tcl *tcl, struct error *error)
{
    if (tcl->broken)
        return health(tcl, error);
    if (tcl->answered)
        error_set(error, "OpenOCD at %s is busy, as when it writes flash. Wait for it to finish.",
                  tcl->setup.address);
    else
        error_set(error,
                  "%s does not answer. If it is OpenOCD's Tcl port, wait until OpenOCD is not busy. If it is "
                  "a GDB port, connecting to it may have halted the target.",
                  tcl->setup.address);
    return ADAPTER_NO_TARGET;
}

PRINTF_LIKE(4, 0)
static enum adapter_status run_script(struct tcl *tcl, enum tcl_volume volume, struct error *error,
                                      const char *format, va_list arguments)
{
    char script[SCRIPT_LIMIT];
    const int size = vsnprintf(script, sizeof script, format, arguments);
    if (size < 0 || size >= SCRIPT_LIMIT) {
        error_set(error, "a script for OpenOCD is too long. This is a fault in itmtop.");
        return ADAPTER_FAULT;
    }
    if (!await_replies(tcl, MIN_OF(tcl->setup.patience_ms, BUSY_PATIENCE_MS)))
        return explain_silence(tcl, error);
    send_script(tcl, volume, script);
    if (!await_replies(tcl, tcl->setup.patience_ms))
        return explain_silence(tcl, error);
    if (!tcl->script_failed)
        return ADAPTER_OK;
    error_set(error, "OpenOCD refused a command: %.200s. Its console may say more.", tcl->result);
    return ADAPTER_FAULT;
}

enum adapter_status tcl_run(struct tcl *tcl, enum tcl_volume volume, struct error *error, const char *format,
                            ...)
{
    va_list arguments;
    va_start(arguments, format);
    const enum adapter_status outcome = run_script(tcl, volume, error, format, arguments);
    va_end(arguments);
    return outcome;
}

enum adapter_status tcl_ask(struct tcl *tcl, uint32_t *numbers, size_t count, struct error *error,
                            const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const enum adapter_status outcome = run_script(tcl, TCL_MUTED, error, format, arguments);
    va_end(arguments);
    return outcome == ADAPTER_OK ? tcl_numbers(tcl, numbers, count, error) : outcome;
}

/* The quiet code went with the habit of commands to fail with OpenOCD's own codes, which are negative. */
enum adapter_status tcl_learn_quirks(struct tcl *tcl, struct error *error)
{
    const enum adapter_status outcome = tcl_run(
        tcl, TCL_MUTED, error, "expr {[exists -command read_memory] ? [catch {debug_level none}] < 0 : 2}");
    tcl->has_quiet_code = outcome == ADAPTER_OK && strcmp(tcl->result, "1") == 0;
    tcl->is_older = outcome == ADAPTER_OK && strcmp(tcl->result, "2") == 0;
    return outcome;
}

bool tcl_is_busy(const struct tcl *tcl)
{
    return !tcl->broken && (tcl->answered != tcl->asked || tcl->owes_blank);
}

enum adapter_status tcl_listen(struct tcl *tcl, struct error *error)
{
    for (int reads = 0; reads < MOST_READS && !tcl->broken; reads++)
        if (!receive(tcl))
            break;
    return health(tcl, error);
}

const char *tcl_result(const struct tcl *tcl)
{
    return tcl->result;
}

/* Returns what follows the number, or NULL. */
static const char *parse_number(const char *text, uint32_t *number)
{
    const bool hex = strncmp(text, "0x", 2) == 0;
    const char *digits = hex ? text + 2 : text;
    const size_t length = strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789");
    const unsigned long long value = strtoull(digits, NULL, hex ? 16 : 10);
    *number = (uint32_t)value;
    return length && value <= UINT32_MAX ? digits + length : NULL;
}

static bool parse_numbers(const char *text, uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text = i == 0 || *text++ == ' ' ? parse_number(text, &numbers[i]) : NULL;
        if (!text)
            return false;
    }
    return !*text;
}

enum adapter_status tcl_numbers(struct tcl *tcl, uint32_t *numbers, size_t count, struct error *error)
{
    if (!parse_numbers(tcl->result, numbers, count))
        reject_message(tcl, tcl->result);
    return health(tcl, error);
}

bool tcl_quote(const char *name, struct tcl_word *word)
{
    if (!name[0] || strlen(name) > TCL_NAME_LIMIT)
        return false;
    char *out = word->text;
    for (const unsigned char *in = (const unsigned char *)name; *in; in++) {
        const bool plain = *in < 0x80 && (isalnum(*in) || *in == '.' || *in == '_');
        out += snprintf(out, sizeof "\\377", plain ? "%c" : "\\%03o", *in);
    }
    return true;
}
