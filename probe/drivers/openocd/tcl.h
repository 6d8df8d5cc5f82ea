/* A connection to OpenOCD's Tcl port: scripts and their results, with unasked messages in between. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_TCL_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_TCL_H

#include "probe/debug/adapter.h"

enum {
    TCL_MESSAGE_LIMIT = 65536,
    TCL_NAME_LIMIT = 100,
};

struct tcl;

struct tcl_setup {
    int fd;              /* a non-blocking socket, which tcl_close() closes */
    const char *address; /* for errors; it outlives the connection */
    int patience_ms;     /* how long to wait for a reply */
    /* Gets each unasked message, without the "type " in front and the line end. */
    void (*hear)(void *context, const char *message);
    void *context;
};

/* What OpenOCD logs goes to its console and to GDB's, so all but a script that reads the log run muted. */
enum tcl_volume {
    TCL_ALOUD,
    TCL_MUTED,
};

struct tcl *tcl_open(const struct tcl_setup *setup);
void tcl_close(struct tcl *tcl);
/* Finds out whether this OpenOCD has a cheaper way to keep replies off its console. */
enum adapter_status tcl_learn_quirks(struct tcl *tcl, struct error *error);
/* A short script to run before every other. What it adds to the list `news` goes to `hear`. */
void tcl_set_prologue(struct tcl *tcl, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Runs a script in a scope of its own. ADAPTER_FAULT means that it raised an error, and ADAPTER_NO_TARGET
 * that OpenOCD is busy: the script may still run later, and no other is sent until it has.
 */
enum adapter_status tcl_run(struct tcl *tcl, enum tcl_volume volume, struct error *error, const char *format,
                            ...) PRINTF_LIKE(4, 5);
/* Whether a script is still unanswered. */
bool tcl_is_busy(const struct tcl *tcl);
/* Passes the unasked messages that have come to `hear`, without waiting. */
enum adapter_status tcl_listen(struct tcl *tcl, struct error *error);

/* The result of the last script that ran, without white space at its end. It is raw text. */
const char *tcl_result(const struct tcl *tcl);
/* The result must be exactly `count` numbers of 32 bits; any other breaks the connection. */
enum adapter_status tcl_numbers(struct tcl *tcl, uint32_t *numbers, size_t count, struct error *error);
/* tcl_run(), muted, and then tcl_numbers(). */
enum adapter_status tcl_ask(struct tcl *tcl, uint32_t *numbers, size_t count, struct error *error,
                            const char *format, ...) PRINTF_LIKE(5, 6);

/* A name in a form that Tcl takes as one word and nothing else, also inside braces. */
struct tcl_word {
    char text[4 * TCL_NAME_LIMIT + 1];
};
/* Fails if the name is empty or too long. */
bool tcl_quote(const char *name, struct tcl_word *word);

#endif
