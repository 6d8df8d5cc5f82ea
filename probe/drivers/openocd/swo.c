/*
 * OpenOCD captures only while one of its TPIU or SWO objects is enabled. Enabling one also runs the chip's
 * hooks and writes its registers, none of which the journal could undo. So a unit is borrowed with its hooks
 * off, and the registers are put back in the same script.
 */
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/drivers/openocd/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only a unit that is enabled refuses to be configured. */
#define IS_ENABLED "[catch {$unit configure -port-width [$unit cget -port-width]}]"

/* The target has a hook of its own, which runs whenever a unit is enabled or disabled. */
#define TARGET_HOOK_OFF                                                                                      \
    "set hook [[target current] cget -event trace-config];"                                                  \
    "if {$hook ne {}} {[target current] configure -event trace-config {}};"
#define TARGET_HOOK_ON "if {$hook ne {}} {[target current] configure -event trace-config $hook};"

/* The loan is noted in OpenOCD itself, so that the next run can end it if this one is killed. */
#define GIVE_BACK                                                                                            \
    "if {[info exists ::itmtop_timer]} {after cancel $::itmtop_timer; unset ::itmtop_timer};"                \
    "if {[info exists ::itmtop_loan]} {"                                                                     \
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

    TPIU_DEVID_OFFSET = 0xfc8,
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
    enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error,
                "if {[regexp {([0-9]+) bytes} [jlink freemem] all size]} {set size} else {error no}");
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, &memory, 1, error);
    server->adapter.quirks.hides_overruns = memory < JLINK_TELLING_MEMORY;
    return outcome == ADAPTER_FAULT ? ADAPTER_OK : outcome;
}

enum adapter_status server_learn_probe(struct server *server, struct error *error)
{
    uint32_t baud = 0;
    enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, "adapter name");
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
    if (is_jlink)
        outcome = learn_jlink(server, error);
    else if (strcmp(driver, "cmsis-dap") == 0)
        outcome = learn_cmsis_dap(server, &baud, error);
    if (outcome == ADAPTER_OK)
        outcome = tcl_run(server->tcl, TCL_MUTED, error, "transport select");
    if (strstr(tcl_result(server->tcl), "jtag")) /* the pin is then TDO */
        baud = 0;
    server->own_swo = server->adapter.swo = (struct swo_abilities){baud, baud, SOCKET_BUFFER};
    return outcome;
}

/* Whatever OpenOCD captures also comes to the Tcl port, so a capture of the user's is shared, at its rate. */
enum adapter_status server_find_other_capture(struct server *server, struct error *error)
{
    uint32_t info[2] = {0};
    enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error,
                "foreach unit [tpiu names] {"
                "  set output [$unit cget -output];"
                "  if {$output eq {-} && [info exists ::itmtop_loan]} continue;"
                "  if {$output ni {{} external} && " IS_ENABLED "} {"
                "    return [list [$unit cget -pin-freq] [string equal [$unit cget -protocol] manchester]]"
                "  }"
                "}; return {0 0}");
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, info, COUNT_OF(info), error);
    server->adapter.quirks.encoding = info[1] ? SWO_MANCHESTER : SWO_NRZ;
    const uint32_t baud = server->others_baud = encoding_bit_clock(server->adapter.quirks.encoding, info[0]);
    server->adapter.swo = baud ? (struct swo_abilities){baud, baud, SOCKET_BUFFER} : server->own_swo;
    return outcome;
}

/* A fault means no. */
static enum adapter_status check_unit(struct server *server, const struct trace_unit *unit,
                                      struct error *error)
{
    uint32_t devid = 0;
    if (!server_route(server, unit->ap))
        return ADAPTER_FAULT;
    const enum adapter_status outcome =
        server_read(&server->adapter, (struct memory_port){.ap = (uint8_t)unit->ap},
                    unit->base + TPIU_DEVID_OFFSET, &devid, 1, error);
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
            tcl_run(server->tcl, TCL_MUTED, error,
                    "set unit %s; set dap %s; if {[$unit cget -dap] ne $dap || " IS_ENABLED "} {error taken};"
                    "list [$unit cget -ap-num] [$unit cget -baseaddr]",
                    unit->name.text, server->dap.text);
    if (outcome == ADAPTER_OK)
        outcome = tcl_numbers(server->tcl, place, COUNT_OF(place), error);
    unit->ap = place[0];
    unit->base = place[1];
    return outcome == ADAPTER_OK ? check_unit(server, unit, error) : outcome;
}

/* OpenOCD cannot delete one, so it stays, disabled, for the next run to find. */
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
    enum adapter_status outcome = unit->name.text[0] ? ADAPTER_OK : choose_unit(server, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    /* OpenOCD refuses a rate that does not divide the clock, which is for the caller to judge. */
    const uint64_t divisor = MAX_OF(((uint64_t)server->trace_clock + baud / 2) / MAX_OF(baud, 1), 1);
    server->has_borrowed = true;
    outcome = tcl_run(server->tcl, TCL_MUTED, error,
                      GIVE_BACK "set unit %s; set target %s; set base %" PRIu32 "; set clock %" PRIu64
                                "; set baud %" PRIu32 ";" BORROW "%s; set baud",
                      unit->name.text, server_route(server, unit->ap)->target.text, unit->base,
                      divisor * baud, baud, then);
    return outcome == ADAPTER_OK ? tcl_numbers(server->tcl, actual, 1, error) : outcome;
}

/* OpenOCD does not say which it has, but it refuses a V2 the higher rate, and the hla driver's others any. */
static enum adapter_status learn_stlink_model(struct server *server, struct error *error)
{
    uint32_t fast = 0, slow = 0;
    enum adapter_status outcome = borrow_unit(server, FAST_BAUD, GIVE_BACK, &fast, error);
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

enum adapter_status server_swo_nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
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

void server_swo_use_clock(struct adapter *adapter, uint32_t trace_clock)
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
    server_post_lookout(server);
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

enum adapter_status server_swo_start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct server *server = server_of(adapter);
    const enum adapter_status outcome = server_swo_stop(adapter, error);
    if (outcome != ADAPTER_OK)
        return outcome;
    backlog_clear(&server->notices.trace);
    server->notices.piled_up = 0;
    return (server->others_baud ? listen_along : start_loan)(server, baud, error);
}

enum adapter_status server_swo_read(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                    bool *overrun, struct error *error)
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

enum adapter_status server_swo_stop(struct adapter *adapter, struct error *error)
{
    struct server *server = server_of(adapter);
    note_loan(server, 0);
    const enum adapter_status outcome = tcl_run(server->tcl, TCL_MUTED, error, "tcl_trace off;" GIVE_BACK);
    return outcome == ADAPTER_OK ? server_find_other_capture(server, error) : outcome;
}

void server_end_capture(struct server *server)
{
    struct error ignored;
    /* Hanging up on a server that is still sending would put an error on its console. */
    tcl_run(server->tcl, TCL_MUTED, &ignored, "tcl_notifications off; tcl_trace off; %s",
            server->has_borrowed ? GIVE_BACK : "");
}
