/* What the system tells of another program on this host. Another user's programs are seen only by root. */
#ifndef ITMTOP_PROBE_OS_PROCESS_H
#define ITMTOP_PROBE_OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROCESS_PORT_LIMIT 16

struct process {
    long id;
    char name[32];      /* raw text */
    char command[8192]; /* its arguments, with a space before and after each; raw text */
    struct listening_port {
        uint16_t number;
        bool has_client;
    } ports[PROCESS_PORT_LIMIT];
    size_t port_count;
};

/* Each returns whether there is such a program, besides this one. Neither opens the device or the port. */
bool process_holding(const char *device, struct process *process);
bool process_listening_on(uint16_t port, struct process *process);

/* NULL if it does not listen there. */
static inline const struct listening_port *process_port(const struct process *process, unsigned long number)
{
    for (size_t i = 0; i < process->port_count; i++)
        if (process->ports[i].number == number)
            return &process->ports[i];
    return NULL;
}

#endif
