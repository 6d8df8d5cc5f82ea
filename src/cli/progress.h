/* One line on standard error that says how far a command has come, if that is a terminal. */
#ifndef ITMTOP_SRC_CLI_PROGRESS_H
#define ITMTOP_SRC_CLI_PROGRESS_H

#include "probe/base/error.h"
#include "src/format/format.h"

#define PROGRESS_SECONDS 0.25

struct progress {
    bool on_terminal, shown;
    uint64_t shown_ns;
};

struct progress progress_begin(void);
/* It does nothing if the last was only just shown. The text must be the program's own. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
void progress_clear(struct progress *progress);

/* "12.3 MB" */
struct formatted progress_size(uint64_t bytes);

#endif
