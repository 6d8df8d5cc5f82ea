/* The libbfd half of line_reader.h: the child process, and the look-ups that go to it. */
#include "probe/base/system.h"
#include "src/symbols/line_reader.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/elf/libbfd.h"
#include "src/symbols/line_table.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For one look-up. The slowest in an 18 MB file takes 40 ms. */
#define TIME_LIMIT_SECONDS 10

/* The child answers an address with one of these for each frame, and then one with no path. */
struct reply {
    uint32_t line;
    char function[PATH_MAX], path[PATH_MAX];
};

/* Linkers leave the lines of discarded code at address 0, and libbfd mixes them into the real ones. */
static uint32_t end_of_lines_at_zero(bfd *file)
{
    asection *section = bfd_get_section_by_name(file, ".debug_line");
    if (!section)
        section = bfd_get_section_by_name(file, ".zdebug_line");
    bfd_byte *bytes = NULL;
    if (!section || !bfd_malloc_and_get_section(file, section, &bytes))
        return section ? UINT32_MAX : 0;
    const struct line_sections sections = {.lines = {bytes, (size_t)section->size},
                                           .big_endian = bfd_big_endian(file)};
    uint32_t end = 0;
    for (size_t offset = 0; offset < sections.lines.size;) {
        struct line_table table;
        offset = line_table_read(&table, &sections, offset);
        for (size_t i = 0; i < table.sequence_count; i++)
            if (table.sequences[i].low == 0)
                end = MAX_OF(end, table.sequences[i].high);
        line_table_free(&table);
    }
    free(bytes);
    return end;
}

static asection *section_at(const bfd *file, uint32_t address)
{
    const flagword wanted = SEC_ALLOC | SEC_HAS_CONTENTS;
    for (asection *section = file->sections; section; section = section->next)
        if ((section->flags & wanted) == wanted && address - section->vma < section->size)
            return section;
    return NULL;
}

/* libbfd takes a path with a drive letter for a relative one, and puts directories before it. */
static const char *from_last_drive(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (isalpha((unsigned char)slash[1]) && slash[2] == ':' && (slash[3] == '/' || slash[3] == '\\'))
            path = slash + 1;
    return path;
}

static void send_frames(bfd *file, uint32_t address)
{
    /*
     * Given symbols, libbfd names inlined C++ functions after the symbol around them. Given NULL instead of
     * this empty table, it cannot read compressed sections.
     */
    static asymbol *no_symbols[1];
    address |= 1; /* within the same instruction; stabs count from a function's address with its Thumb bit */
    asection *section = section_at(file, address);
    const char *path = NULL, *function = NULL;
    unsigned line = 0;
    if (!section ||
        !bfd_find_nearest_line(file, section, no_symbols, address - section->vma, &path, &function, &line) ||
        !line)
        return;
    for (bool more = true; more && path && path[0];
         more = bfd_find_inliner_info(file, &path, &function, &line)) {
        struct reply reply = {.line = line};
        text_copy(reply.function, sizeof reply.function, function ? function : "");
        text_copy(reply.path, sizeof reply.path, from_last_drive(path));
        send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL);
    }
}

static void exit_at_once(void)
{
    _exit(EXIT_FAILURE);
}

/* The parent's handlers would undo the target's set-up, and its descriptors would hold the probe. */
static void leave_parent(int socket)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGALRM};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = _exit, .sa_flags = SA_ONSTACK}, NULL);
        sigdelset(&blocked, fatal[i]);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    atexit(exit_at_once); /* the last to be registered runs first */
    dup2(socket, STDIN_FILENO);
    system_close_from(STDIN_FILENO + 1);
}

static _Noreturn void serve(struct firmware_content content)
{
    struct libbfd_input input = {.content = content};
    alarm(TIME_LIMIT_SECONDS);
    bfd *file = libbfd_open(&input, content.bytes[EI_DATA] == ELFDATA2MSB ? "elf32-big" : "elf32-little");
    const uint32_t discarded_end = file ? end_of_lines_at_zero(file) : 0;
    uint32_t address;
    while (file && recv(STDIN_FILENO, &address, sizeof address, MSG_WAITALL) == sizeof address) {
        alarm(TIME_LIMIT_SECONDS);
        if (address >= discarded_end)
            send_frames(file, address);
        alarm(0);
        send(STDIN_FILENO, &(struct reply){0}, sizeof(struct reply), MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_child(struct libbfd_lines *lines)
{
    int ends[2];
    lines->child = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    libbfd_lock(); /* so that the child's copy of libbfd is not in the middle of a call */
    lines->child = fork();
    if (lines->child == 0) {
        leave_parent(ends[1]);
        serve(lines->content);
    }
    libbfd_unlock();
    lines->socket = ends[0];
    close(ends[1]);
    if (lines->child < 0)
        close(ends[0]);
}

size_t libbfd_lines_locate(struct libbfd_lines *lines, uint32_t address, struct string_pool *strings,
                           struct frame frames[FRAME_LIMIT])
{
    if (!lines->child)
        start_child(lines);
    if (lines->child < 0)
        return 0;
    send(lines->socket, &address, sizeof address, MSG_NOSIGNAL);
    struct reply reply;
    for (size_t depth = 0; recv(lines->socket, &reply, sizeof reply, MSG_WAITALL) == sizeof reply;) {
        if (!reply.path[0])
            return depth;
        depth = MIN_OF(depth + 1, FRAME_LIMIT);
        frames[depth - 1] =
            (struct frame){reply.function[0] ? string_pool_name(strings, reply.function) : NULL,
                           string_pool_path(strings, reply.path), reply.line};
    }
    libbfd_lines_close(lines);
    return 0;
}

void libbfd_lines_close(struct libbfd_lines *lines)
{
    if (lines->child > 0) {
        shutdown(lines->socket, SHUT_RDWR); /* which ends the child */
        close(lines->socket);
        waitpid(lines->child, NULL, 0);
    }
    lines->child = -1;
}
