#include "probe/drivers/holder.h"

#include "probe/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number after the last of these options, if the process has it; else `usual`. */
static unsigned long number_after(const struct process *process, const char *const options[2],
                                  unsigned long usual)
{
    const char *last = NULL;
    for (size_t i = 0; i < 2; i++)
        for (const char *at = process->command; (at = strstr(at, options[i]));) {
            at += strlen(options[i]);
            last = !last || at > last ? at : last;
        }
    return last ? strtoul(last + strspn(last, " ="), NULL, 10) : usual;
}

static unsigned long tcl_port(const struct process *process)
{
    const unsigned long port = number_after(process, (const char *[]){"tcl_port", "tcl port"}, 6666);
    return port == number_after(process, (const char *[]){"gdb_port", "gdb port"}, 3333) ? 0 : port;
}

static unsigned long probe_server_port(const struct process *process)
{
    const char *command = process->command;
    if (strstr(command, " server "))
        return number_after(process, (const char *[]){" -p", " --port"}, 5555);
    return strstr(command, " --probe-server ") || strstr(command, " -r ")
               ? number_after(process, (const char *[]){" -R", " --probe-server-port"}, 5555)
               : 0;
}

static unsigned long only_port(const struct process *process)
{
    return process->port_count ? process->ports[0].number : 0;
}

static const struct program {
    const char *word, *name; /* the word is in the name of its file */
    const char *way;
    unsigned long (*port)(const struct process *process);
    const char *cure;
} programs[] = {
    {"openocd", "OpenOCD", "openocd", tcl_port,
     "Start it with -c 'tcl_port 6666', or give its Tcl port as -i openocd:HOST:PORT."},
    {"pyocd", "pyOCD", "pyocd", probe_server_port, "Add --probe-server to its command."},
    {"stlink-server", "stlink-server", "stlink-server", only_port, "Restart it."},
    {"ST-LINK_gdb", "ST's GDB server",
     .cure =
         "Turn on \"Shared ST-LINK\" in STM32CubeIDE's debug configuration, or add --shared to its command."},
    {"JLink", "SEGGER's software",
     .cure = "Start its GDB server with -nohalt, and give -i gdb:localhost:2331."},
    {"probe-rs", "probe-rs",
     .cure = "It cannot share a probe. Let it flash and end, as `probe-rs download` and `probe-rs reset` do: "
             "itmtop shows the RTT and defmt log itself."},
    {"st-util", "st-util", .cure = "It cannot share a probe. Debug through OpenOCD instead."},
    {"itmtop", "another itmtop", .cure = "Close it."},
};

/* A script has its interpreter's name, and its own among the first arguments. */
static bool is_called(const struct process *process, const char *word)
{
    char first[3][256] = {"", "", ""};
    if (strncmp(process->name, "python", strlen("python")) != 0)
        return strstr(process->name, word);
    if (sscanf(process->command, "%255s %255s %255s", first[0], first[1], first[2]) < 2)
        return false;
    const char *script = first[strcmp(first[1], "-m") == 0 ? 2 : 1], *slash = strrchr(script, '/');
    return strstr(slash ? slash : script, word);
}

struct holder_route holder_route(const struct process *holder)
{
    for (const struct program *program = programs; program < programs + COUNT_OF(programs); program++) {
        if (!is_called(holder, program->word))
            continue;
        struct holder_route route = {program->name, .cure = program->cure};
        const struct listening_port *port = program->way ? process_port(holder, program->port(holder)) : NULL;
        if (port)
            snprintf(route.input, sizeof route.input, "%s:127.0.0.1:%u", program->way, port->number);
        return route;
    }
    return (struct holder_route){holder->name, .cure = "Close that program."};
}

bool holder_is_openocd(const struct process *process)
{
    return is_called(process, "openocd");
}

bool holder_takes_trace(const struct process *process)
{
    const char *option = strstr(process->command, "enable_swv");
    return option && !strstr(process->command, "no-enable_swv") &&
           (option[strlen("enable_swv")] != '=' || strchr("tT1yY", option[strlen("enable_swv=")]));
}

bool holder_at(const char *address, struct process *process, struct listening_port *port)
{
    static const char *const here[] = {"localhost:", "127.", "[::1]:"};
    const char *colon = strrchr(address, ':');
    const unsigned long number = colon ? strtoul(colon + 1, NULL, 10) : 0;
    bool is_here = false;
    for (size_t i = 0; i < COUNT_OF(here); i++)
        is_here |= strncmp(address, here[i], strlen(here[i])) == 0;
    const struct listening_port *found =
        is_here && process_listening_on((uint16_t)number, process) ? process_port(process, number) : NULL;
    if (found)
        *port = *found;
    return found;
}
