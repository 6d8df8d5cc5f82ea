/* Calls that POSIX or one of the systems lacks. Each system has them in its folder under probe/system. */
#ifndef ITMTOP_PROBE_BASE_SYSTEM_H
#define ITMTOP_PROBE_BASE_SYSTEM_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* These two make descriptors that do not block, and that close on exec. They set errno. */
bool system_pipe(int ends[2]);
int system_stream_socket(int family);

/* Gives the file that many more bytes of the disk. Returns an errno value, or 0. */
int system_grow_file(int fd, off_t size);

struct timespec system_change_time(const struct stat *file);
char **system_environment(void);
/* In English, from any thread. */
void system_describe_error(int number, char *text, size_t size);

/* These three are safe in a signal handler. */
const char *system_own_program(void);
/* Closes each descriptor from `first` on, past any library that is preloaded. */
void system_close_from(int first);
void system_forbid_core_dump(void);

#endif
