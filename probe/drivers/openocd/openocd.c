#include "probe/drivers/openocd/openocd.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/adapter.h"
#include "probe/debug/change.h"
#include "probe/debug/hidden_port.h"
#include "probe/debug/registers.h"
#include "probe/drivers/openocd/older.h"
#include "probe/drivers/openocd/tcl.h"
#include "probe/os/dialer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * OpenOCD waits for a full socket, and its debugger with it. So a capture that itmtop started ends by itself
 * if no script comes for this long, as after Ctrl-Z.
 */
#define LOAN_MS "1000"

enum {
    SERVER_TARGETS = 8,
    SERVER_UNITS = 8,
    UNKNOWN_AP = 256,
};

/* One of OpenOCD's targets, as the way to an access port's memory. */
struct route {
    struct tcl_word target;
    uint32_t ap;
};

/* One of OpenOCD's TPIU or SWO objects. */
struct trace_unit {
    struct tcl_word name; /* empty until one is chosen */
    uint32_t ap, base;
};

struct server {
    struct adapter adapter;
    char address[OPENOCD_ADDRESS_SIZE];
    struct tcl *tcl;

    bool is_older;   /* see older.h */
    bool high_level; /* an hla driver or version 0.10, which hide the debug port's registers */
    unsigned core;   /* which of its Cortex-M targets */
    struct tcl_word dap;
    struct route routes[SERVER_TARGETS]; /* the core's is the first */
    size_t route_count;

    bool is_stlink, knows_stlink_model;
    bool has_borrowed;            /* a unit may be enabled by us */
    struct swo_abilities own_swo; /* while nobody else captures */
    uint32_t lent_baud;           /* of our own capture, or 0 */
    uint32_t others_baud;         /* of a capture that the user set up, or 0 */
    uint32_t trace_clock;
    struct trace_unit unit;
    struct notices notices;
};

static struct server *server_of(struct adapter *adapter)
{
    return (struct server *)adapter;
}

#define BANNER "Open On-Chip Debugger "

#define RENEW_LOAN                                                                                           \
    "if {[info exists ::itmtop_timer]} {"                                                                    \
    "set lapse [lindex [after info $::itmtop_timer] 0]; after cancel $::itmtop_timer;"                       \
    "set ::itmtop_timer [after " LOAN_MS " $lapse]"                                                          \
    "} else {lappend news " NOTICE_LAPSE "}"

enum {
    REPLY_PATIENCE_MS = 3000,
    PARTING_PATIENCE_MS = 100,
};

static const char *given_address(void)
{
    const char *address = getenv("ITMTOP_OPENOCD"); // NOLINT(concurrency-mt-unsafe): nothing sets variables
    return address && address[0] ? address : NULL;
}

bool openocd_has_given_address(void)
{
    return given_address();
}

const char *openocd_default_address(void)
{
    const char *address = given_address();
    return address ? address : "127.0.0.1:6666";
}

/*
 * OpenOCD does not announce a reset that it did not make, and its own poll may take the sticky bit. Its state
 * then shows the reset until the next poll, so a script that looks for that runs before every other. Call
 * this after a change to the core's target or to `lent_baud`.
 */
static void server_post_prologue(struct server *server)
{
    tcl_set_prologue(server->tcl,
                     "%sif {[%s curstate] eq {reset}} {lappend news {target_reset mode external}};%s",
                     server->is_older ? OLDER_PROLOGUE : "", server->routes[0].target.text,
                     server->lent_baud ? RENEW_LOAN : "");
}

/* What OpenOCD says unasked. */

#define TRACE "target_trace data "
#define HEX_DIGITS "0123456789abcdef"

enum {
    LARGEST_FETCH = 4096, /* what OpenOCD takes from the probe at a time */
    FULL_MARGIN = 64,
};

/* Each is the start of a message. A resume is announced before the core runs, and so before its trace. */
static const struct {
    const char *start;
    enum adapter_event event;
} meanings[] = {
    {"target_event event halted", ADAPTER_SAW_HALT},  {"target_event event resume", ADAPTER_SAW_HALT},
    {"target_event event step-", ADAPTER_SAW_HALT},   {"target_event event debug-", ADAPTER_SAW_HALT},
    {"target_event event reset-", ADAPTER_SAW_RESET}, {"target_reset ", ADAPTER_SAW_RESET},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* OpenOCD does not pass on a probe's overrun, so a buffer that it found full is taken for one. */
static void check_for_overrun(struct notices *notices, size_t fetched)
{
    notices->piled_up += fetched;
    if (notices->piled_up + FULL_MARGIN >= notices->probe_buffer)
        backlog_note_loss(&notices->trace, FULL_MARGIN);
    if (fetched + FULL_MARGIN < LARGEST_FETCH)
        notices->piled_up = 0;
}

static void take_trace(struct notices *notices, const char *hex)
{
    const size_t digits = strspn(hex, HEX_DIGITS);
    if (hex[digits] || digits % 2) {
        backlog_note_loss(&notices->trace, 0);
        return;
    }
    for (size_t left = digits / 2; left;) {
        uint8_t bytes[LARGEST_FETCH];
        const size_t size = MIN_OF(left, sizeof bytes);
        for (size_t i = 0; i < size; i++, hex += 2)
            bytes[i] = (uint8_t)(digit_value(hex[0]) << 4 | digit_value(hex[1]));
        backlog_add(&notices->trace, bytes, size);
        left -= size;
    }
    check_for_overrun(notices, digits / 2);
}

void notices_hear(void *context, const char *message)
{
    struct notices *notices = context;
    if (starts_with(message, TRACE))
        take_trace(notices, message + strlen(TRACE));
    notices->lapsed |= starts_with(message, NOTICE_LAPSE);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (starts_with(message, meanings[i].start))
            notices->events |= meanings[i].event;
}

/* Memory and access ports, through OpenOCD's targets. Commands name a target, so none is made current. */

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

    /* OpenOCD fetches no trace while a command runs, so each is kept short. */
    WORDS_AT_ONCE = 256,
    REPEATS_AT_ONCE = 16,
};

/* The last script's result, as a name. */
static enum adapter_status server_take_name(struct server *server, struct tcl_word *name, struct error *error)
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
        outcome = tcl_ask(server->tcl, &route->ap, 1, error,
                          "if {[catch {%s cget -ap-num} ap]} {set ap %d}; format %%d $ap", route->target.text,
                          server->high_level ? 0 : UNKNOWN_AP);
    return outcome;
}

/* Without --core, the core is OpenOCD's current target, if that is a Cortex-M. */
static enum adapter_status choose_core(struct server *server, struct error *error)
{
    const struct core_path *path = &server->adapter.path;
    uint32_t info[2] = {0};
    enum adapter_status outcome = tcl_ask(server->tcl, info, COUNT_OF(info), error,
                                          LIST_CORES "set at [lsearch -exact $cores [target current]];"
                                                     "list [llength $cores] [expr {$at < 0 ? 0 : $at}]");
    server->core = path->has_option && path->wanted < info[0] ? path->wanted : info[1];
    if (outcome != ADAPTER_FAULT && (outcome != ADAPTER_OK || info[0]))
        return outcome;
    error_set(error,
              "OpenOCD at %s has no Cortex-M target. Start it with the chip's file, such as "
              "-f target/stm32f4x.cfg.",
              server->address);
    return ADAPTER_FAULT;
}

static enum adapter_status server_find_targets(struct server *server, struct error *error)
{
    uint32_t info[2] = {0};
    enum adapter_status outcome = choose_core(server, error);
    server->route_count = 0;
    if (outcome == ADAPTER_OK)
        outcome = tcl_ask(server->tcl, info, COUNT_OF(info), error,
                          LIST_TARGETS "list [llength $targets] [expr {[[lindex $targets 0] cget -type] eq "
                                       "{hla_target} || ![exists -command $dap]}]",
                          server->core);
    server->high_level = info[1];
    while (outcome == ADAPTER_OK && server->route_count < MIN_OF(MAX_OF(info[0], 1), SERVER_TARGETS))
        outcome = add_route(server, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    server_post_prologue(server);
    outcome = tcl_run(server->tcl, TCL_MUTED, error, "%s cget -dap", server->routes[0].target.text);
    return outcome == ADAPTER_OK ? server_take_name(server, &server->dap, error) : outcome;
}

/* Under ADIv6 a port is known by an address, whose low byte is 0. The core's is then called port 0. */
static bool has_addressed_ports(const struct server *server)
{
    return server->routes[0].ap > UNKNOWN_AP;
}

/* NULL if OpenOCD has no target on that access port. */
static const struct route *server_route(const struct server *server, uint32_t ap)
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

/* The OpenOCD target that reaches `port`, or NULL. It may move `address` to its alias. */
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
    const enum adapter_status outcome = tcl_ask(
        server->tcl, function, 1, error,
        "set target %s; set comparator %" PRIu32 ";" READ_FUNCTION "set function", target, address & ~0xfU);
    return judge(server, outcome, address, error);
}

static enum adapter_status server_read(struct adapter *adapter, struct memory_port port, uint32_t address,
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
        if (port.fixed_address) {
            step = MIN_OF(count - done, REPEATS_AT_ONCE);
            outcome =
                tcl_ask(server->tcl, words + done, step, error,
                        "lmap i [lrepeat %zu 0] {%s read_memory 0x%" PRIx32 " 32 1}", step, target, address);
        } else {
            const uint32_t start = address + 4 * (uint32_t)done;
            step = MIN_OF(count - done, WORDS_AT_ONCE - start / 4 % WORDS_AT_ONCE);
            outcome = tcl_ask(server->tcl, words + done, step, error, "%s read_memory 0x%" PRIx32 " 32 %zu",
                              target, start, step);
        }
    }
    return judge(server, outcome, address, error);
}

/* One script has them all. Each read is a transfer of its own, so each gets a wait, in ms. */
static enum adapter_status server_sample(struct adapter *adapter, struct memory_port port,
                                         const uint32_t *addresses, uint32_t *words, size_t count,
                                         struct error *error)
{
    struct server *server = server_of(adapter);
    char reads[SAMPLED_WORD_LIMIT * sizeof " 0.000 0x00000000"] = "";
    const char *target = NULL;
    for (size_t i = 0, used = 0; i < count; i++) {
        uint32_t address = addresses[i];
        target = target_for(server, port, &address, error);
        used += (size_t)snprintf(reads + used, sizeof reads - used, " 0.%03" PRIu32 " 0x%" PRIx32,
                                 1 + dither_below(&adapter->dither, USB_MICROFRAME_US), address);
    }
    if (!target)
        return ADAPTER_FAULT;
    const enum adapter_status outcome =
        tcl_ask(server->tcl, words, count, error,
                "lmap {wait at} {%s} {after $wait; %s read_memory $at 32 1}", reads, target);
    return judge(server, outcome, addresses[0], error);
}

/*
 * The debugger may set a watchpoint at any moment between our commands, so the comparator is checked in the
 * same one that writes it. Functions 4 to 7 are the watchpoints, on either architecture.
 */
static enum adapter_status write_comparator(struct server *server, const char *target, uint32_t address,
                                            uint32_t value, struct error *error)
{
    uint32_t taken = 0;
    const enum adapter_status outcome = tcl_ask(server->tcl, &taken, 1, error,
                                                "set target %s; set comparator %" PRIu32 ";" READ_FUNCTION
                                                "if {($function & 0xc) == 4} {return 1};"
                                                "$target write_memory 0x%" PRIx32 " 32 %" PRIu32 "; return 0",
                                                target, address & ~0xfU, address, value);
    if (outcome != ADAPTER_OK || !taken)
        return judge(server, outcome, address, error);
    error_set(error, "the debugger has taken the comparator at 0x%08" PRIx32 ".", address & ~0xfU);
    return ADAPTER_FAULT;
}

static enum adapter_status server_write(struct adapter *adapter, struct memory_port port, uint32_t address,
                                        uint32_t value, unsigned width, struct error *error)
{
    struct server *server = server_of(adapter);
    const char *target = target_for(server, port, &address, error);
    if (!target)
        return ADAPTER_FAULT;
    if (width == 4 && is_comparator(address))
        return write_comparator(server, target, address, value, error);
    char wait[32] = "";
    if (port.at_random)
        snprintf(wait, sizeof wait, "after 0.%03" PRIu32 "; ",
                 1 + dither_below(&adapter->dither, USB_MICROFRAME_US));
    const enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error, "%s%s write_memory 0x%" PRIx32 " %u %" PRIu32, wait, target,
                address, 8 * width, value);
    return judge(server, outcome, address, error);
}

static enum adapter_status server_read_ap(struct adapter *adapter, uint8_t ap, uint8_t offset,
                                          uint32_t *value, struct error *error)
{
    struct server *server = server_of(adapter);
    if (server->high_level || has_addressed_ports(server))
        return hidden_port_read(adapter, (uint8_t)server->routes[0].ap, ap, offset, value, error);
    return tcl_ask(server->tcl, value, 1, error, "%s apreg %u %u", server->dap.text, ap, offset);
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

static enum adapter_status server_reach_core(struct server *server, uint32_t *dpidr, struct error *error)
{
    struct core_path *path = &server->adapter.path;
    enum adapter_status outcome =
        path->has_option && path->wanted != server->core ? server_find_targets(server, error) : ADAPTER_OK;
    *dpidr = 0;
    if (outcome == ADAPTER_OK)
        outcome = check_core(server, error);
    if (outcome == ADAPTER_OK && !server->high_level)
        outcome = tcl_ask(server->tcl, dpidr, 1, error, "%s dpreg %d", server->dap.text, DP_DPIDR);
    if (outcome == ADAPTER_OK && (*dpidr >> 12 & 0xf) >= 2)
        outcome =
            tcl_ask(server->tcl, &path->target_id, 1, error, "%s dpreg %d", server->dap.text, DP_TARGETID);
    if (outcome == ADAPTER_OK && server->routes[0].ap == UNKNOWN_AP)
        outcome = find_core_port(server, error);
    path->is_fixed = true;
    path->number = (uint8_t)server->core;
    path->ap = (uint8_t)server->routes[0].ap;
    return outcome;
}

/*
 * OpenOCD captures only while one of its TPIU or SWO objects is enabled. Enabling one also runs the chip's
 * hooks and writes its registers, none of which the journal could undo. So a unit is borrowed with its hooks
 * off, and the registers are put back in the same script.
 */

/* Only a unit that is enabled refuses to be configured. */
#define IS_ENABLED "[catch {$unit configure -port-width [$unit cget -port-width]}]"

/* The target has a hook of its own, which runs whenever a unit is enabled or disabled. */
#define TARGET_HOOK_OFF                                                                                      \
    "set hook [[target current] cget -event trace-config];"                                                  \
    "if {$hook ne {}} {[target current] configure -event trace-config {}};"
#define TARGET_HOOK_ON "if {$hook ne {}} {[target current] configure -event trace-config $hook};"

/* The loan is noted in OpenOCD itself, so that the next run can end it if this one is killed. */
#define GIVE_BACK                                                                                            \
    "if {[info exists ::itmtop_timer]} {after cancel $::itmtop_timer; unset "                                \
    "::itmtop_timer};" OLDER_GIVE_BACK "if {[info exists ::itmtop_loan]} {"                                  \
    "  lassign $::itmtop_loan lent options hooks; unset ::itmtop_loan;"                                      \
    "  if {[$lent cget -output] eq {-}} {" TARGET_HOOK_OFF "catch {$lent disable};" TARGET_HOOK_ON           \
    "    $lent configure {*}$options"                                                                        \
    "  };"                                                                                                   \
    "  catch {$lent configure {*}$hooks}"                                                                    \
    "};"

#define START_LOAN "set ::itmtop_timer [after " LOAN_MS " {catch {apply {{} {" GIVE_BACK "}}}}]; tcl_trace on"

/* With `unit`, `target`, `base`, `clock` and `baud` set, it sets `baud` to what the probe took, or 0. */
#define BORROW                                                                                               \
    "set registers [lmap offset {0x4 0x10 0xf0 0x304} {expr {$base + $offset}}];"                            \
    "set values [lmap address $registers {$target read_memory $address 32 1}];"                              \
    "set options {}; set hooks {};"                                                                          \
    "foreach option {-protocol -formatter -traceclk -pin-freq -output} {"                                    \
    "  lappend options $option [$unit cget $option]"                                                         \
    "};"                                                                                                     \
    "foreach event {pre-enable post-enable pre-disable post-disable} {"                                      \
    "  set body [$unit cget -event $event];"                                                                 \
    "  if {$body ne {}} {lappend hooks -event $event $body; $unit configure -event $event {}}"               \
    "};"                                                                                                     \
    "set ::itmtop_loan [list $unit $options $hooks];"                                                        \
    "$unit configure -protocol uart -traceclk $clock -pin-freq $baud -output -"                              \
    "  -formatter [expr {[lindex $values 3] >> 1 & 1}];" TARGET_HOOK_OFF                                     \
    "if {[catch {$unit enable}]} {set baud 0} else {set baud [$unit cget -pin-freq]};" TARGET_HOOK_ON        \
    "foreach address $registers value $values {"                                                             \
    "  if {[$target read_memory $address 32 1] != $value} {$target write_memory $address 32 $value}"         \
    "};"

#define OLDER_LISTENING_NS (100 * NS_PER_MS)
#define STM32H7_SWO_ALIAS 0x5c003000U

enum {
    FAST_BAUD = 8000000,
    SLOW_BAUD = 2000000,
    STLINK_V3_HIGHEST_BAUD = 24000000,
    STLINK_BUFFER = 2048, /* half of what OpenOCD asks for */
    ONE_FETCH = 4096,
    JLINK_TELLING_MEMORY = 9216, /* OpenOCD then gives it a buffer of two fetches */
    SOCKET_BUFFER = 32768,       /* of trace, which takes twice the room as hex */

    DAP_INFO_CAPABILITIES = 0xf0,
    DAP_INFO_SWO_BUFFER = 0xfd,
    DAP_INFO_PACKET_SIZE = 0xff,
    DAP_CAN_NRZ = 1 << 2,
    DAP_DATA_HEADER = 4,
    FULL_SPEED_PACKET = 64,
    BITS_PER_BYTE = 10,

    DEVID_CAN_NRZ = 1 << 11,
    PART_M7 = 0xc27,
};

/* OpenOCD logs the length and the first three bytes of the probe's answer. `value` stays if it does not. */
static enum adapter_status ask_cmsis_dap(struct server *server, unsigned id, uint32_t *value,
                                         struct error *error)
{
    const enum adapter_status outcome = tcl_run(
        server->tcl, TCL_ALOUD, error,
        "if {![regexp {data (..) (..) (..) (..)} [capture {cmsis-dap cmd 0 %u}] all size a b c]} {error no};"
        "expr {\"0x$c$b$a\" & (1 << 8 * (\"0x$size\" < 3 ? \"0x$size\" : 3)) - 1}",
        id);
    return outcome == ADAPTER_OK      ? tcl_numbers(server->tcl, value, 1, error)
           : outcome == ADAPTER_FAULT ? ADAPTER_OK
                                      : outcome;
}

static enum adapter_status learn_cmsis_dap(struct server *server, uint32_t *baud, struct error *error)
{
    uint32_t capabilities = DAP_CAN_NRZ, buffer = 0, packet = 0;
    enum adapter_status outcome = ask_cmsis_dap(server, DAP_INFO_CAPABILITIES, &capabilities, error);
    if (outcome != ADAPTER_OK || !(capabilities & DAP_CAN_NRZ))
        return outcome;
    outcome = ask_cmsis_dap(server, DAP_INFO_SWO_BUFFER, &buffer, error);
    if (outcome == ADAPTER_OK)
        outcome = ask_cmsis_dap(server, DAP_INFO_PACKET_SIZE, &packet, error);
    if (buffer)
        server->notices.probe_buffer = buffer;
    /* OpenOCD asks for each packet of trace, and on a slow link each takes a frame of 1 ms. */
    const uint64_t carried =
        (uint64_t)(MAX_OF(packet, FULL_SPEED_PACKET) - DAP_DATA_HEADER) * 1000 * BITS_PER_BYTE;
    *baud = (uint32_t)MIN_OF(carried, FAST_BAUD);
    return outcome;
}

/* With less memory the fetch that is thrown away leaves too little behind to fill the next. */
static enum adapter_status learn_jlink(struct server *server, struct error *error)
{
    uint32_t memory = 0;
    const enum adapter_status outcome =
        tcl_ask(server->tcl, &memory, 1, error,
                "if {[regexp {([0-9]+) bytes} [jlink freemem] all size]} {set size} else {error no}");
    server->adapter.quirks.hides_overruns = memory < JLINK_TELLING_MEMORY;
    return outcome == ADAPTER_FAULT ? ADAPTER_OK : outcome;
}

static enum adapter_status server_learn_probe(struct server *server, struct error *error)
{
    uint32_t baud = 0;
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error,
                                          "if {[catch {adapter name} name]} {adapter_name} else {set name}");
    if (outcome != ADAPTER_OK)
        return outcome;
    const char *driver = tcl_result(server->tcl);
    snprintf(server->adapter.name, sizeof server->adapter.name, "OpenOCD (%.32s)", driver);
    server->is_stlink = strcmp(driver, "hla") == 0 || strcmp(driver, "st-link") == 0;
    /*
     * A J-Link holds more, but OpenOCD throws away the fetch that reports an overrun. The only sign of that
     * gap is that the next fetch is full too.
     */
    server->notices.probe_buffer = server->is_stlink ? STLINK_BUFFER : ONE_FETCH;
    const bool is_jlink = strcmp(driver, "jlink") == 0;
    if (server->is_stlink || is_jlink)
        baud = FAST_BAUD;
    const bool is_cmsis_dap = strcmp(driver, "cmsis-dap") == 0;
    if (is_jlink)
        outcome = learn_jlink(server, error);
    else if (is_cmsis_dap && server->is_older)
        server->adapter.why_no_swo = "Before 0.12, OpenOCD cannot capture SWO with a CMSIS-DAP probe. Use a "
                                     "later one, or close it and give -i usb.";
    else if (is_cmsis_dap)
        outcome = learn_cmsis_dap(server, &baud, error);
    if (outcome == ADAPTER_OK)
        outcome = tcl_run(server->tcl, TCL_MUTED, error, "transport select");
    if (strstr(tcl_result(server->tcl), "jtag")) {
        server->adapter.why_no_swo = JTAG_HAS_THE_PIN;
        baud = 0;
    }
    server->own_swo = server->adapter.swo = (struct swo_abilities){baud, baud, SOCKET_BUFFER};
    return outcome;
}

/* It does not say whether it captures, or at what rate, so a capture that is heard is left to the user. */
static enum adapter_status listen_for_older_capture(struct server *server, struct error *error)
{
    backlog_clear(&server->notices.trace);
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, GIVE_BACK "tcl_trace on");
    host_sleep_ns(OLDER_LISTENING_NS);
    if (outcome == ADAPTER_OK)
        outcome = tcl_run(server->tcl, TCL_MUTED, error, "tcl_trace off");
    if (server->notices.trace.size) {
        server->adapter.swo = server->own_swo = (struct swo_abilities){0};
        server->adapter.why_no_swo = "OpenOCD captures SWO already, and before 0.12 it cannot share that. "
                                     "Take `tpiu config` out of its files.";
    }
    return outcome;
}

/* Whatever OpenOCD captures also comes to the Tcl port, so a capture of the user's is shared, at its rate. */
static enum adapter_status server_find_other_capture(struct server *server, struct error *error)
{
    uint32_t info[2] = {0};
    const enum adapter_status outcome =
        server->is_older
            ? ADAPTER_OK
            : tcl_ask(
                  server->tcl, info, COUNT_OF(info), error,
                  "foreach unit [tpiu names] {"
                  "  set output [$unit cget -output];"
                  "  if {$output eq {-} && [info exists ::itmtop_loan]} continue;"
                  "  if {$output ni {{} external} && " IS_ENABLED "} {"
                  "    return [list [$unit cget -pin-freq] [string equal [$unit cget -protocol] manchester]]"
                  "  }"
                  "}; return {0 0}");
    server->adapter.quirks.encoding = info[1] ? SWO_MANCHESTER : SWO_NRZ;
    const uint32_t baud = server->others_baud = encoding_bit_clock(server->adapter.quirks.encoding, info[0]);
    server->adapter.swo = baud ? (struct swo_abilities){baud, baud, SOCKET_BUFFER} : server->own_swo;
    return outcome;
}

/* ADAPTER_FAULT if the unit cannot be reached, or cannot send NRZ. */
static enum adapter_status check_unit(struct server *server, const struct trace_unit *unit,
                                      struct error *error)
{
    uint32_t devid = 0;
    if (!server_route(server, unit->ap))
        return ADAPTER_FAULT;
    const enum adapter_status outcome =
        server_read(&server->adapter, (struct memory_port){.ap = (uint8_t)unit->ap},
                    unit->base + COMPONENT_DEVID, &devid, 1, error);
    return outcome == ADAPTER_OK && !(devid & DEVID_CAN_NRZ) ? ADAPTER_FAULT : outcome;
}

static enum adapter_status try_listed_unit(struct server *server, unsigned index, struct trace_unit *unit,
                                           struct error *error)
{
    uint32_t place[2] = {0};
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, "lindex [tpiu names] %u", index);
    if (outcome == ADAPTER_OK)
        outcome = server_take_name(server, &unit->name, error);
    if (outcome == ADAPTER_OK)
        outcome =
            tcl_ask(server->tcl, place, COUNT_OF(place), error,
                    "set unit %s; set dap %s; if {[$unit cget -dap] ne $dap || " IS_ENABLED "} {error taken};"
                    "list [$unit cget -ap-num] [$unit cget -baseaddr]",
                    unit->name.text, server->dap.text);
    unit->ap = place[0];
    unit->base = place[1];
    return outcome == ADAPTER_OK ? check_unit(server, unit, error) : outcome;
}

/* OpenOCD cannot delete a TPIU object, so it stays, disabled, for the next run to find. */
static enum adapter_status create_unit(struct server *server, struct trace_unit *unit, struct error *error)
{
    *unit = (struct trace_unit){{"itmtop.tpiu"}, server->routes[0].ap, TPIU_USUAL_BASE};
    uint32_t cpuid = 0;
    enum adapter_status outcome = check_unit(server, unit, error);
    if (outcome == ADAPTER_FAULT &&
        server_read(&server->adapter, (struct memory_port){.ap = (uint8_t)unit->ap}, CPUID, &cpuid, 1,
                    error) == ADAPTER_OK &&
        (cpuid >> 4 & 0xfff) == PART_M7) {
        unit->base = STM32H7_SWO_ALIAS;
        outcome = check_unit(server, unit, error);
    }
    if (outcome != ADAPTER_OK)
        return outcome;
    return tcl_run(server->tcl, TCL_MUTED, error,
                   "tpiu create %s -dap %s -ap-num %" PRIu32 " -baseaddr 0x%" PRIx32, unit->name.text,
                   server->dap.text, unit->ap, unit->base);
}

static enum adapter_status choose_unit(struct server *server, struct error *error)
{
    struct trace_unit unit;
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, GIVE_BACK);
    if (outcome != ADAPTER_OK)
        return outcome;
    outcome = ADAPTER_FAULT;
    for (unsigned index = 0; index < SERVER_UNITS && outcome == ADAPTER_FAULT; index++)
        outcome = try_listed_unit(server, index, &unit, error);
    if (outcome == ADAPTER_FAULT)
        outcome = create_unit(server, &unit, error);
    if (outcome == ADAPTER_OK)
        server->unit = unit;
    else if (outcome == ADAPTER_FAULT)
        error_set(error, "OpenOCD knows no trace unit on this chip that can send SWO. Declare it in the "
                         "configuration, with `tpiu create` or `swo create`.");
    return outcome;
}

/* Starts the probe's capture, and runs `then` in the same script. */
static enum adapter_status borrow_unit(struct server *server, uint32_t baud, const char *then,
                                       uint32_t *actual, struct error *error)
{
    const struct trace_unit *unit = &server->unit;
    const enum adapter_status outcome =
        unit->name.text[0] || server->is_older ? ADAPTER_OK : choose_unit(server, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    /* OpenOCD refuses a rate that does not divide the clock, which is for the caller to judge. */
    const uint64_t divisor = MAX_OF(((uint64_t)server->trace_clock + baud / 2) / MAX_OF(baud, 1), 1);
    server->has_borrowed = true;
    if (server->is_older)
        return tcl_ask(server->tcl, actual, 1, error,
                       GIVE_BACK "set target %s; set clock %" PRIu64 "; set baud %" PRIu32 ";" OLDER_BORROW
                                 "%s; set baud",
                       server->routes[0].target.text, divisor * baud, baud, then);
    return tcl_ask(server->tcl, actual, 1, error,
                   GIVE_BACK "set unit %s; set target %s; set base %" PRIu32 "; set clock %" PRIu64
                             "; set baud %" PRIu32 ";" BORROW "%s; set baud",
                   unit->name.text, server_route(server, unit->ap)->target.text, unit->base, divisor * baud,
                   baud, then);
}

/* OpenOCD does not name the ST-Link's model, but refuses a V2 the higher rate, and other hla probes any. */
static enum adapter_status learn_stlink_model(struct server *server, struct error *error)
{
    uint32_t fast = 0, slow = 0;
    /* An older one would log the refusal. */
    enum adapter_status outcome =
        server->is_older ? ADAPTER_OK : borrow_unit(server, FAST_BAUD, GIVE_BACK, &fast, error);
    if (outcome == ADAPTER_OK && !fast)
        outcome = borrow_unit(server, SLOW_BAUD, GIVE_BACK, &slow, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    server->knows_stlink_model = true;
    server->own_swo.trusted_baud = fast ? FAST_BAUD : slow ? SLOW_BAUD : 0;
    server->own_swo.highest_baud = fast ? STLINK_V3_HIGHEST_BAUD : server->own_swo.trusted_baud;
    server->adapter.swo = server->own_swo;
    if (fast || slow)
        return ADAPTER_OK;
    error_set(error, "OpenOCD's probe cannot capture SWO at all. Give --poll, or wire SWO to a UART adapter "
                     "and give --uart.");
    return ADAPTER_FAULT;
}

static enum adapter_status server_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                                   struct error *error)
{
    struct server *server = server_of(adapter);
    *actual = server->others_baud;
    if (server->others_baud)
        return ADAPTER_OK;
    if (!server->is_stlink)
        return borrow_unit(server, baud, GIVE_BACK, actual, error);
    const enum adapter_status outcome =
        server->knows_stlink_model ? ADAPTER_OK : learn_stlink_model(server, error);
    *actual = baud <= adapter->swo.highest_baud ? baud : 0;
    return outcome;
}

static void server_swo_use_clock(struct adapter *adapter, uint32_t trace_clock)
{
    server_of(adapter)->trace_clock = trace_clock;
}

static enum adapter_status listen_along(struct server *server, uint32_t baud, struct error *error)
{
    if (llabs((long long)baud - server->others_baud) <= server->others_baud / 32)
        return tcl_run(server->tcl, TCL_MUTED, error, "tcl_trace on");
    error_set(error,
              "OpenOCD already captures trace at %" PRIu32 " baud, not at %" PRIu32
              ". Take the `tpiu enable` out of its configuration, or correct its -pin-freq.",
              server->others_baud, baud);
    return ADAPTER_FAULT;
}

static void note_loan(struct server *server, uint32_t baud)
{
    server->lent_baud = baud;
    server->notices.lapsed = false;
    server_post_prologue(server);
}

static enum adapter_status start_loan(struct server *server, uint32_t baud, struct error *error)
{
    uint32_t actual = 0;
    const enum adapter_status outcome = borrow_unit(server, baud, START_LOAN, &actual, error);
    note_loan(server, actual ? baud : 0);
    if (outcome != ADAPTER_OK || actual)
        return outcome;
    error_set(error, "OpenOCD's probe cannot capture SWO at %" PRIu32 " baud. Give a lower --baud.", baud);
    return ADAPTER_FAULT;
}

static enum adapter_status server_swo_stop(struct adapter *adapter, struct error *error)
{
    struct server *server = server_of(adapter);
    note_loan(server, 0);
    const enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, "tcl_trace off;" GIVE_BACK);
    return outcome == ADAPTER_OK ? server_find_other_capture(server, error) : outcome;
}

static enum adapter_status server_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct server *server = server_of(adapter);
    const enum adapter_status outcome = server_swo_stop(adapter, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    backlog_clear(&server->notices.trace);
    server->notices.piled_up = 0;
    return (server->others_baud ? listen_along : start_loan)(server, baud, error);
}

static enum adapter_status server_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity,
                                           size_t *size, bool *overrun, struct error *error)
{
    struct server *server = server_of(adapter);
    enum adapter_status outcome = tcl_listen(server->tcl, error);
    if (outcome == ADAPTER_OK && server->lent_baud && server->notices.lapsed) {
        outcome = start_loan(server, server->lent_baud, error);
        /* The probe may still hold bytes from before. */
        backlog_note_loss(&server->notices.trace, server->notices.probe_buffer);
    }
    *size = backlog_take(&server->notices.trace, bytes, capacity, overrun);
    return outcome;
}

static void server_end_capture(struct server *server)
{
    struct error ignored;
    /* Hanging up on a server that is still sending would put an error on its console. */
    tcl_run(server->tcl, TCL_MUTED, &ignored, "tcl_notifications off; tcl_trace off; %s",
            server->has_borrowed ? GIVE_BACK : "");
}

/* The steps for a chip that only OpenOCD knows. */

/*
 * With `unit`, `target` and `clock` set, it runs the unit's pre-enable hook as for NRZ, and takes back each
 * word that it wrote with mww or mmw. `steps` then lists the address, the changed bits and their value of
 * each. The commands halt and reset fail meanwhile.
 */
#define TRY_HOOK                                                                                             \
    "set options {}; set current [target current]; set ::itmtop_writes {}; set steps {};"                    \
    "foreach option {-protocol -traceclk} {lappend options $option [$unit cget $option]};"                   \
    "$unit configure -protocol uart -traceclk $clock; targets $target;"                                      \
    "set failed [catch {apply {{hook} {"                                                                     \
    "  foreach name {halt reset soft_reset_halt} {local proc $name {args} {error refused}};"                 \
    "  local proc mww {address args} {"                                                                      \
    "    set on [target current]; set before [$on read_memory $address 32 1]; upcall mww $address {*}$args;" \
    "    lappend ::itmtop_writes [list $on $address $before [$on read_memory $address 32 1]]"                \
    "  };"                                                                                                   \
    "  uplevel #0 $hook"                                                                                     \
    "}} [$unit cget -event pre-enable]}];"                                                                   \
    "foreach write [lreverse $::itmtop_writes] {"                                                            \
    "  lassign $write on address before after; set bits [expr {$before ^ $after}];"                          \
    "  if {$bits} {catch {$on write_memory $address 32 $before}};"                                           \
    "  if {$bits && !$failed && $on eq $target} {"                                                           \
    "    set steps [linsert $steps 0 [expr {$address + 0}] $bits [expr {$after & $bits}]]"                   \
    "  }"                                                                                                    \
    "};"                                                                                                     \
    "unset ::itmtop_writes; targets $current; $unit configure {*}$options;"

enum {
    HOOK_STEPS = 12,
    STEP_WORDS = 3,
};

/* They go through the journal like any others, so they are undone too. */
static enum adapter_status list_swo_steps(struct adapter *adapter, struct change_list *list,
                                          struct error *error)
{
    struct server *server = server_of(adapter);
    uint32_t words[HOOK_STEPS * STEP_WORDS] = {0};
    if (server->is_older)
        return ADAPTER_OK;
    const enum adapter_status outcome =
        tcl_ask(server->tcl, words, COUNT_OF(words), error,
                "set target %s; set dap %s; set clock %" PRIu32 "; set steps {};"
                "foreach unit [tpiu names] {"
                "  if {[$unit cget -dap] eq $dap && [$unit cget -event pre-enable] ne {} && !" IS_ENABLED
                "} {" TRY_HOOK "break}"
                "};"
                "lrange [concat $steps [lrepeat %zu 0]] 0 %zu",
                server->routes[0].target.text, server->dap.text, server->trace_clock, COUNT_OF(words),
                COUNT_OF(words) - 1);
    /* Without them the chip is treated like any other unknown one. */
    if (outcome != ADAPTER_OK)
        return outcome == ADAPTER_FAULT ? ADAPTER_OK : outcome;
    for (const uint32_t *step = words; step < words + COUNT_OF(words) && step[1]; step += STEP_WORDS)
        change_add(list, (struct change){"a register of OpenOCD's pre-enable hook", CHANGE_FIELD,
                                         step[0] & ~3U, step[1], step[2] & step[1], CHANGE_OPTIONAL});
    return ADAPTER_OK;
}

/* The connection, and the adapter. */

static enum adapter_status voltage(struct adapter *adapter, double *volts, struct error *error)
{
    *volts = -1;
    return tcl_listen(server_of(adapter)->tcl, error);
}

/* The debug port and its speed are OpenOCD's own business. */
static enum adapter_status connect_target(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                          struct error *error)
{
    (void)swd_hz;
    const enum adapter_status outcome = server_reach_core(server_of(adapter), dpidr, error);
    return outcome == ADAPTER_OK ? server_find_other_capture(server_of(adapter), error) : outcome;
}

static unsigned take_events(struct adapter *adapter)
{
    struct notices *notices = &server_of(adapter)->notices;
    const unsigned events = notices->events;
    notices->events = 0;
    return events;
}

static struct tcl *open_tcl(struct server *server, int patience_ms, struct error *error)
{
    const int fd = dial(server->address,
                        "Start OpenOCD, as in `openocd -f interface/stlink.cfg -f target/stm32f4x.cfg`, and "
                        "leave its tcl_port on. If that is not 6666, give -i openocd:HOST:PORT",
                        error);
    return fd < 0 ? NULL
                  : tcl_open(&(struct tcl_setup){fd, server->address, patience_ms, notices_hear,
                                                 &server->notices});
}

static void close_server(struct adapter *adapter)
{
    struct server *server = server_of(adapter);
    struct error ignored;
    server_end_capture(server);
    const bool unfinished = server->has_borrowed && tcl_is_busy(server->tcl);
    tcl_close(server->tcl);
    /* A busy OpenOCD drops this connection at its next reply, but runs a fresh one's script to the end. */
    server->tcl = unfinished ? open_tcl(server, PARTING_PATIENCE_MS, &ignored) : NULL;
    if (server->tcl) {
        server_end_capture(server);
        tcl_close(server->tcl);
    }
    free(server);
}

static const struct memory_ops memory_ops = {
    .connect = connect_target,
    .read = server_read,
    .write = server_write,
    .take_events = take_events,
    .sample = server_sample,
};

static const struct port_ops port_ops = {
    .voltage = voltage, .read_ap = server_read_ap, .list_swo_steps = list_swo_steps};

static const struct capture_ops capture_ops = {
    .nearest_baud = server_swo_nearest_baud,
    .use_clock = server_swo_use_clock,
    .start = server_swo_start,
    .read = server_swo_read,
    .stop = server_swo_stop,
};

static bool check_version(struct server *server, struct error *error)
{
    char *version = server->adapter.firmware;
    if (tcl_learn_quirks(server->tcl, error) != ADAPTER_OK ||
        tcl_run(server->tcl, TCL_MUTED, error, "version") != ADAPTER_OK)
        return false;
    const char *banner = strstr(tcl_result(server->tcl), BANNER);
    const char *number = banner ? banner + strlen(BANNER) : "";
    snprintf(version, sizeof server->adapter.firmware, "%.*s", (int)strcspn(number, " \n"), number);
    /* Vendors number their builds as they like, so it is the command that counts. */
    uint32_t has[2] = {0};
    if (tcl_ask(server->tcl, has, COUNT_OF(has), error,
                "lmap name {read_memory tcl_notifications} {exists -command $name}") != ADAPTER_OK)
        return false;
    server->is_older = !has[0];
    tcl_set_prologue(server->tcl, "%s", server->is_older ? OLDER_PROLOGUE : "");
    return has[0] || has[1] ||
           error_set(
               error,
               "OpenOCD %s at %s is too old: it has no tcl_notifications. Install version 0.10 or later.",
               version, server->address);
}

struct adapter *openocd_open(const char *address, struct error *error)
{
    struct server *server = must_calloc(1, sizeof *server);
    server->adapter = (struct adapter){&memory_ops,
                                       &port_ops,
                                       &capture_ops,
                                       .close = close_server,
                                       .is_shared = true,
                                       .tells_of_resets = true,
                                       .has_servers_memory_type = true};
    server->adapter.sampling = (struct sampling_abilities){REPEATS_AT_ONCE, 1, .are_apart = true};
    snprintf(server->address, sizeof server->address, "%s", address);
    server->tcl = open_tcl(server, REPLY_PATIENCE_MS, error);
    if (!server->tcl) {
        free(server);
        return NULL;
    }
    if (check_version(server, error) && server_find_targets(server, error) == ADAPTER_OK &&
        server_learn_probe(server, error) == ADAPTER_OK &&
        (server->is_older ? listen_for_older_capture : server_find_other_capture)(server, error) ==
            ADAPTER_OK &&
        tcl_run(server->tcl, TCL_MUTED, error, "tcl_notifications on") == ADAPTER_OK)
        return &server->adapter;
    close_server(&server->adapter);
    return NULL;
}
