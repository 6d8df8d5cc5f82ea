/*
 * Runs libbabeltrace2's graph in a child process. Its sink aborts when it cannot write the metadata, and
 * writes the streams through mapped memory, so a full disk would else end itmtop before it could clean up.
 */
#ifndef ITMTOP_SRC_EXPORT_CTF_CTF_PROCESS_H
#define ITMTOP_SRC_EXPORT_CTF_CTF_PROCESS_H

#include "probe/base/error.h"
#include "src/export/ctf/ctf_schema.h"

#include <stdio.h>
#include <sys/types.h>

struct ctf_process {
    FILE *messages; /* a pipe to the child; it has an error once the child has failed */
    int cause_fd;   /* a pipe from the child, for why it failed */
    pid_t id;
    const char *folder;
    size_t stream_count;
};

/* The folder is an empty one. */
bool ctf_process_start(struct ctf_process *process, const struct ctf_schema *schema, const char *folder,
                       struct error *error);
/* Waits for the child. True if the whole trace is on the disk. */
bool ctf_process_finish(struct ctf_process *process, struct error *error);

#endif
