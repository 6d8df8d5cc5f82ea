/* Memory and access ports, through OpenOCD's targets. Each is named in its command, so none is made current.
 */
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/drivers/openocd/server.h"

#include <inttypes.h>

#define CORE_ROM_TABLE 0xe00ff000U

/* Sets `cores` to the Cortex-M targets. */
#define LIST_CORES                                                                                           \
    "set cores {};"                                                                                          \
    "foreach t [target names] {if {[$t cget -type] in {cortex_m hla_target}} {lappend cores $t}};"

/* Takes a core's number, and sets `targets` to those on its debug port, the core first. */
#define LIST_TARGETS                                                                                         \
    LIST_CORES "set targets [list [lindex $cores %u]];"                                                      \
               "set dap [[lindex $targets 0] cget -dap];"                                                    \
               "foreach t [target names] {"                                                                  \
               "  if {$t ni $targets && [$t cget -type] in {cortex_m mem_ap} && [$t cget -dap] eq $dap} {"   \
               "    lappend targets $t"                                                                      \
               "  }"                                                                                         \
               "};"

/*
 * With `target` and `comparator` set, it sets `function`. Reading that register clears the bit by which
 * OpenOCD tells which watchpoint was hit, so for a comparator that holds one of its watchpoints the value is
 * made up. It takes the lowest that is free, and leaves the address behind in one that it frees.
 */
#define READ_FUNCTION                                                                                        \
    "set listing {}; set theirs 0;"                                                                          \
    "if {[target current] eq $target} {set listing [wp]};"                                                   \
    "set watched [lmap {all at} [regexp -all -inline {address: (0x[0-9a-f]+)} $listing] {expr {$at + 0}}];"  \
    "for {set at 0xe0001020} {$at <= $comparator} {incr at 16} {"                                            \
    "  set k [expr {$watched eq {} ? -1 : [lsearch $watched [expr {[$target read_memory $at 32 1] + 0}]]}];" \
    "  set theirs [expr {$k >= 0}];"                                                                         \
    "  if {$theirs} {set watched [lreplace $watched $k $k]}"                                                 \
    "};"                                                                                                     \
    "set function [expr {$theirs ? 6 : [$target read_memory [expr {$comparator + 8}] 32 1]}];"

enum {
    DP_DPIDR = 0x00,
    DP_TARGETID = 0x24, /* with its bank */
    APS_SEARCHED = 8,
    USUAL_AHB_IDR = 0x24770011,
    CSW_DEVICE_ENABLED = 1 << 6,

    /* OpenOCD fetches no trace while a command runs, so each is kept short. */
    WORDS_AT_ONCE = 256,
    REPEATS_AT_ONCE = 16,
};

enum adapter_status server_take_name(struct server *server, struct tcl_word *name, struct error *error)
{
    if (tcl_quote(tcl_result(server->tcl), name))
        return ADAPTER_OK;
    error_set(error, "OpenOCD has an object called '%.40s'. Give it a name of 1 to %d bytes.",
              tcl_result(server->tcl), TCL_NAME_LIMIT);
    return ADAPTER_FAULT;
}

static enum adapter_status add_route(struct server *server, struct error *error)
{
    struct route *route = &server->routes[server->route_count];
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, LIST_TARGETS "lindex $targets %zu",
                                          server->core, server->route_count++);
    if (outcome == ADAPTER_OK)
        outcome = server_take_name(server, &route->target, error);
    if (outcome == ADAPTER_OK)
        outcome = tcl_run(server->tcl, TCL_MUTED, error,
                          "if {[catch {%s cget -ap-num} ap]} {set ap %d}; format %%d $ap", route->target.text,
                          server->high_level ? 0 : UNKNOWN_AP);
    return outcome == ADAPTER_OK ? tcl_numbers(server->tcl, &route->ap, 1, error) : outcome;
}

/* Unless another is wanted, it is the current target, if that is a Cortex-M. */
static enum adapter_status choose_core(struct server *server, struct error *error)
{
    const struct core_path *path = &server->adapter.path;
    uint32_t info[2] = {0};
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error,
                                          LIST_CORES "set at [lsearch -exact $cores [target current]];"
                                                     "list [llength $cores] [expr {$at < 0 ? 0 : $at}]");
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, info, COUNT_OF(info), error);
    server->core = path->has_option && path->wanted < info[0] ? path->wanted : info[1];
    if (outcome != ADAPTER_FAULT && (outcome != ADAPTER_OK || info[0]))
        return outcome;
    error_set(error,
              "OpenOCD at %s has no Cortex-M target. Start it with the chip's file, such as "
              "-f target/stm32f4x.cfg.",
              server->address);
    return ADAPTER_FAULT;
}

enum adapter_status server_find_targets(struct server *server, struct error *error)
{
    uint32_t info[2] = {0};
    enum adapter_status outcome = choose_core(server, error);
    server->route_count = 0;
    if (outcome == ADAPTER_OK)
        outcome = tcl_run(
            server->tcl, TCL_MUTED, error,
            LIST_TARGETS "list [llength $targets] [string equal [[lindex $targets 0] cget -type] hla_target]",
            server->core);
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, info, COUNT_OF(info), error);
    server->high_level = info[1];
    while (outcome == ADAPTER_OK && server->route_count < MIN_OF(MAX_OF(info[0], 1), SERVER_TARGETS))
        outcome = add_route(server, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    server_post_lookout(server);
    outcome = tcl_run(server->tcl, TCL_MUTED, error, "%s cget -dap", server->routes[0].target.text);
    return outcome == ADAPTER_OK ? server_take_name(server, &server->dap, error) : outcome;
}

/* Under ADIv6 a port is known by an address, whose low byte is 0. The core's is then called port 0. */
static bool has_addressed_ports(const struct server *server)
{
    return server->routes[0].ap > UNKNOWN_AP;
}

const struct route *server_route(const struct server *server, uint32_t ap)
{
    if (ap == 0 && has_addressed_ports(server))
        return &server->routes[0];
    for (size_t i = 0; i < server->route_count; i++)
        if (server->routes[i].ap == ap)
            return &server->routes[i];
    return NULL;
}

static enum adapter_status check_core(struct server *server, struct error *error)
{
    const enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, "%s read_memory 0x%x 32 1",
                                                server->routes[0].target.text, CPUID);
    if (outcome != ADAPTER_FAULT)
        return outcome;
    error_set(error,
              "OpenOCD cannot reach the target. Check the board's power and the wires; if the probe was "
              "unplugged, restart OpenOCD.");
    return ADAPTER_NO_TARGET;
}

/* OpenOCD fails in the same words for a bad address and for a target that has gone. */
static enum adapter_status judge(struct server *server, enum adapter_status outcome, uint32_t address,
                                 struct error *error)
{
    if (outcome != ADAPTER_FAULT)
        return outcome;
    outcome = check_core(server, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    error_set(error, "the target refused an access to 0x%08" PRIx32 ".", address);
    return ADAPTER_FAULT;
}

/* Where the configuration names none, OpenOCD takes the first AHB port. */
static enum adapter_status find_core_port(struct server *server, struct error *error)
{
    uint32_t ap = 0;
    for (unsigned number = 0; number < APS_SEARCHED; number++) {
        uint32_t idr = 0;
        const enum adapter_status outcome =
            server_read_ap(&server->adapter, (uint8_t)number, AP_IDR, &idr, error);
        if (outcome != ADAPTER_OK && outcome != ADAPTER_FAULT)
            return outcome;
        if ((idr & 0x1e00f) == 0x10001 || (idr & 0x1e00f) == 0x10005) {
            ap = number;
            break;
        }
    }
    server->routes[0].ap = ap;
    return ADAPTER_OK;
}

static enum adapter_status read_dp(struct server *server, unsigned address, uint32_t *value,
                                   struct error *error)
{
    const enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error, "%s dpreg %u", server->dap.text, address);
    return outcome == ADAPTER_OK ? tcl_numbers(server->tcl, value, 1, error) : outcome;
}

enum adapter_status server_reach_core(struct server *server, uint32_t *dpidr, struct error *error)
{
    struct core_path *path = &server->adapter.path;
    enum adapter_status outcome =
        path->has_option && path->wanted != server->core ? server_find_targets(server, error) : ADAPTER_OK;
    *dpidr = 0;
    if (outcome == ADAPTER_OK)
        outcome = check_core(server, error);
    if (outcome == ADAPTER_OK && !server->high_level)
        outcome = read_dp(server, DP_DPIDR, dpidr, error);
    if (outcome == ADAPTER_OK && (*dpidr >> 12 & 0xf) >= 2)
        outcome = read_dp(server, DP_TARGETID, &path->target_id, error);
    if (outcome == ADAPTER_OK && server->routes[0].ap == UNKNOWN_AP)
        outcome = find_core_port(server, error);
    path->is_fixed = true;
    path->number = (uint8_t)server->core;
    path->ap = (uint8_t)server->routes[0].ap;
    return outcome;
}

/* The chip's maker signs the top table, which lies at one of a few addresses. */
static enum adapter_status find_rom_table(struct server *server, uint32_t *base, struct error *error)
{
    static const uint32_t places[] = {CORE_ROM_TABLE, 0xe00fe000, 0xe00fd000, 0xf0000000};
    const struct memory_port port = {.ap = (uint8_t)server->routes[0].ap};
    *base = CORE_ROM_TABLE;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uint32_t id[12]; /* PIDR4 to 7, PIDR0 to 3 and CIDR0 to 3 */
        const enum adapter_status outcome =
            server_read(&server->adapter, port, places[i] + 0xfd0, id, COUNT_OF(id), error);
        if (outcome == ADAPTER_FAULT)
            continue;
        if (outcome != ADAPTER_OK)
            return outcome;
        const bool is_table = (id[8] & 0xff) == 0x0d && (id[9] & 0xff) == 0x10;
        const bool by_arm = (id[0] & 0xf) == 4 && (id[6] & 7) == 3 && (id[5] >> 4 & 0xf) == 0xb;
        if (is_table && !by_arm) {
            *base = places[i];
            break;
        }
    }
    return ADAPTER_OK;
}

/* With an hla driver the core's port is the only one, and its registers are made up from what can be seen. */
static enum adapter_status infer_ap(struct server *server, uint8_t ap, uint8_t offset, uint32_t *value,
                                    struct error *error)
{
    *value = 0;
    if (ap != (uint8_t)server->routes[0].ap)
        return ADAPTER_OK;
    if (offset != AP_BASE) {
        *value = offset == AP_IDR ? USUAL_AHB_IDR : offset == AP_CSW ? CSW_DEVICE_ENABLED : 0;
        return ADAPTER_OK;
    }
    const enum adapter_status outcome = find_rom_table(server, value, error);
    *value |= 3; /* present, and in the usual format */
    return outcome;
}

enum adapter_status server_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset, uint32_t *value,
                                   struct error *error)
{
    struct server *server = server_of(adapter);
    if (server->high_level || has_addressed_ports(server))
        return infer_ap(server, ap, offset, value, error);
    const enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error, "%s apreg %u %u", server->dap.text, ap, offset);
    return outcome == ADAPTER_OK ? tcl_numbers(server->tcl, value, 1, error) : outcome;
}

/* It may move `address` to its alias. */
static const char *target_for(const struct server *server, struct memory_port port, uint32_t *address,
                              struct error *error)
{
    const struct route *route = server_route(server, port.ap);
    if (!route && port.alias) {
        route = &server->routes[0];
        *address += port.alias;
    }
    if (!route)
        error_set(
            error,
            "OpenOCD has no target on access port %u. Add a mem_ap target for it to the configuration; with "
            "an ST-Link, that takes interface/stlink-dap.cfg.",
            port.ap);
    return route ? route->target.text : NULL;
}

static bool is_comparator(uint32_t address)
{
    return address >= DWT_COMP(0) && address < DWT_COMP(16);
}

static enum adapter_status read_function(struct server *server, const char *target, uint32_t address,
                                         uint32_t *function, struct error *error)
{
    enum adapter_status outcome = tcl_run(
        server->tcl, TCL_MUTED, error,
        "set target %s; set comparator %" PRIu32 ";" READ_FUNCTION "set function", target, address & ~0xfU);
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, function, 1, error);
    return judge(server, outcome, address, error);
}

enum adapter_status server_read(struct adapter *adapter, struct memory_port port, uint32_t address,
                                uint32_t *words, size_t count, struct error *error)
{
    struct server *server = server_of(adapter);
    const char *target = target_for(server, port, &address, error);
    if (!target)
        return ADAPTER_FAULT;
    if (is_comparator(address) && address % 16 == DWT_FUNCTION(0) % 16 && count == 1)
        return read_function(server, target, address, words, error);
    enum adapter_status outcome = ADAPTER_OK;
    for (size_t done = 0, step; done < count && outcome == ADAPTER_OK; done += step) {
        const uint32_t start = address + 4 * (uint32_t)done;
        step = MIN_OF(count - done, WORDS_AT_ONCE - start / 4 % WORDS_AT_ONCE);
        outcome = tcl_run(server->tcl, TCL_MUTED, error, "%s read_memory 0x%" PRIx32 " 32 %zu", target, start,
                          step);
        if (outcome == ADAPTER_OK)
            outcome = tcl_numbers(server->tcl, words + done, step, error);
    }
    return judge(server, outcome, address, error);
}

enum adapter_status server_read_repeated(struct adapter *adapter, struct memory_port port, uint32_t address,
                                         uint32_t *words, size_t count, struct error *error)
{
    struct server *server = server_of(adapter);
    const char *target = target_for(server, port, &address, error);
    if (!target)
        return ADAPTER_FAULT;
    enum adapter_status outcome = ADAPTER_OK;
    for (size_t done = 0, step; done < count && outcome == ADAPTER_OK; done += step) {
        step = MIN_OF(count - done, REPEATS_AT_ONCE);
        outcome =
            tcl_run(server->tcl, TCL_MUTED, error,
                    "lmap i [lrepeat %zu 0] {%s read_memory 0x%" PRIx32 " 32 1}", step, target, address);
        if (outcome == ADAPTER_OK)
            outcome = tcl_numbers(server->tcl, words + done, step, error);
    }
    return judge(server, outcome, address, error);
}

/*
 * The debugger may set a watchpoint at any moment between our commands, so the comparator is checked in the
 * same one that writes it. Functions 4 to 7 are the watchpoints, on either architecture.
 */
static enum adapter_status write_comparator(struct server *server, const char *target, uint32_t address,
                                            uint32_t value, struct error *error)
{
    uint32_t taken = 0;
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error,
                                          "set target %s; set comparator %" PRIu32 ";" READ_FUNCTION
                                          "if {($function & 0xc) == 4} {return 1};"
                                          "$target write_memory 0x%" PRIx32 " 32 %" PRIu32 "; return 0",
                                          target, address & ~0xfU, address, value);
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, &taken, 1, error);
    if (outcome != ADAPTER_OK || !taken)
        return judge(server, outcome, address, error);
    error_set(error, "the debugger has taken the comparator at 0x%08" PRIx32 ".", address & ~0xfU);
    return ADAPTER_FAULT;
}

enum adapter_status server_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                 uint32_t value, unsigned width, struct error *error)
{
    struct server *server = server_of(adapter);
    const char *target = target_for(server, port, &address, error);
    if (!target)
        return ADAPTER_FAULT;
    if (width == 4 && is_comparator(address))
        return write_comparator(server, target, address, value, error);
    const enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error, "%s write_memory 0x%" PRIx32 " %u %" PRIu32, target, address,
                8 * width, value);
    return judge(server, outcome, address, error);
}
