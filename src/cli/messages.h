/* What a command tells the user on standard error, and how it ends. */
#ifndef ITMTOP_SRC_CLI_MESSAGES_H
#define ITMTOP_SRC_CLI_MESSAGES_H

#include "probe/base/error.h"
#include "src/format/format.h"
#include "src/snapshot/snapshot.h"

enum exit_status {
    STATUS_SUCCESS = 0,
    STATUS_LIMIT = 1,
    STATUS_USAGE = 2,
    STATUS_FAILURE = 3,
};

/* Flushes standard output. False if any write to it has failed. */
bool finish_output(struct error *error);

/* Prints a message after the program's name, with control characters escaped. */
void tell_user(const char *text);
void tell_userf(const char *format, ...) PRINTF_LIKE(1, 2);
/* Skips a repeat of its last message, since the cause of a stall is often the command's final error too. */
void tell_trouble(const char *text);
/* Tells of each diagnostic that is a warning. */
void print_warnings(const struct figures *figures);
/* The same, but for the one with this code, which may be NULL. */
void print_warnings_except(const struct figures *figures, const char *code);
/* Tells of the diagnostic with this code, if there is one. */
void print_diagnostic(const struct figures *figures, const char *code);
/* Tells only of trace that itmtop itself dropped. */
void print_drops(const struct figures *figures);

#define PROGRESS_SECONDS 0.25 /* between updates */

/* A line that says how far a command has come. It is shown only if standard error is a terminal. */
struct progress {
    bool on_terminal, shown;
    uint64_t shown_ns;
};

struct progress progress_begin(void);
/* Skips an update that comes too soon. The text is not escaped, so it must be the program's own. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
void progress_clear(struct progress *progress);

/* "12.3 MB" */
struct formatted progress_size(uint64_t bytes);

#endif
