/* The CMSIS-DAP driver, and through it the ADIv5 code. */
#include "probe/base/memory.h"
#include "probe/usb/driver.h"
#include "tests/unit/scripted_probe.h"

#include <string.h>

#define GREETING ">00 ff, <00 02 40 00, >00 09, <00 00, >00 04, <00 04 31 2e 32 00, >00 f0, "
#define NO_SWO GREETING "<00 01 01"
#define PREPARE(transport) ">1a 00, <1a 00, >17 " transport ", <17 00, >18 01, <18 00, "
/* It has a buffer of 256 bytes, refuses 200 Mbaud, and answers 100 Mbaud with 10. */
#define WITH_SWO(transport)                                                                                  \
    GREETING "<00 01 45, >00 fd, <00 04 00 01 00 00, " PREPARE(                                              \
        transport) ">19 00 c2 eb 0b, <19 00*4, >19 00 e1 f5 05, <19 80 96 98 00, >18 00, <18 00"
#define START(transport) PREPARE(transport) ">19 40 42 0f 00, <19 40 42 0f 00, >1a 01, <1a 00"

#define SET_UP                                                                                               \
    ">02 01, <02 01, >11 40 42 0f 00, <11 00, >04 00 43 0f, <04 00, >13 00, <13 00, >01 00 01, <01 00, "
#define FROM_JTAG ">12 88 ff*7 9e e7 ff*7 00, <12 00, >05 00 01 02, "
#define FROM_DORMANT                                                                                         \
    ">12 28 ff ba bb bb b3, <12 00, "                                                                        \
    ">12 e0 ff 92 f3 09 62 95 2d 85 86 e9 af dd e3 a2 0e bc 19 a0 f1 ff ff*7 00, <12 00, >05 00 01 02, "
#define SELECT_CORE_0 ">12 80 ff*7 00 99 ff 24 05 20 00 00 00, <12 00, >05 00 01 02, "
#define MINIMAL_V2 "<05 01 01 77 24 c1 0b, "
#define RESCUE_PORT "<05 01 01 27 29 21 10"
#define LINE_RESET ">12 40 ff*7 00, <12 00, >05 00 01 02, "
#define TARGETID(bytes) ">05 00 05 00 1e 00*3 08 00*4 08 02 00*3 06 08 00*4, <05 05 01 " bytes
#define RP2040_TARGETID TARGETID("27 29 00 01")
#define OTHER_TARGETID TARGETID("41 00 82 04")
#define THEN_POWER_UP ", >05 00 02 00 1e 00*3 04 00*3 50, <05 02 01, >05 00 01 06, <05 01 01 00*3 f0"
#define POWER_UP                                                                                             \
    "<05 01 01 77 14 a0 2b, >05 00 03 00 1e 00*3 08 00*4 04 00*3 50, <05 03 01, "                            \
    ">05 00 01 06, <05 01 01 00*3 50, >05 00 01 06, <05 01 01 00*3 f0"
#define CSW_AND_TAR "01 02 00 00 a3 05 00 00 00 20 "
#define READ_AFRESH ">05 00 04 08 00*4 " CSW_AND_TAR "0f, "

static void open_with(const char *steps, bool hid, bool has_trace)
{
    script_open(&script, 64, hid, has_trace);
    script_play(&script, steps);
    adapter = cmsis_dap_driver.open(&script.channel, &error);
}

static enum adapter_status connect_with(const char *steps)
{
    script_play(&script, steps);
    return adapter->memory->connect(adapter, 1000000, words, &error);
}

static void attach(void)
{
    open_with(NO_SWO, false, false);
    assert_int_equal(connect_with(SET_UP FROM_JTAG POWER_UP), ADAPTER_OK);
}

static void start_with(const char *steps)
{
    script_play(&script, steps);
    assert_int_equal(adapter->capture->start(adapter, 1000000, &error), ADAPTER_OK);
}

static void test_each_bad_greeting_has_its_message(void **state)
{
    static const char *const cases[][2] = {
        {"<05 01 01, >00 ff", "does not answer"},
        {">00 ff, <00", "1 bytes in place of 2"},
        {">00 ff, <00 02 40", "3 bytes in place of 4"},
        {">00 ff, <05 01 01", "answers command 05"},
        {">00 ff, <ff", "does not know"},
        {">00 ff, <00 02 08 00", "packet size of 8"},
        {">00 ff, <00 02 ff ff", "packet size of 65535"},
        {">00 ff, <00 09 00*9", "number of 9 bytes"},
        {GREETING "<00 01 02", "cannot do SWD"},
        {GREETING "<00 01 05, >00 fd, <00 04 ff*4", "SWO buffer"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_with(cases[i][0], false, false);
        assert_null(adapter);
        assert_mentions(error, cases[i][1]);
    }
}

static void test_a_dormant_port_is_woken_and_a_missing_one_named(void **state)
{
    (void)state;
    open_with(NO_SWO, false, false);
    assert_string_equal(adapter->firmware, "1.2");
    assert_int_equal(adapter->swo.highest_baud, 0);
    assert_int_equal(connect_with(SET_UP FROM_JTAG "<05 00 07, " FROM_DORMANT POWER_UP), ADAPTER_OK);
    assert_int_equal(words[0], 0x2ba01477);
    assert_int_equal(
        connect_with(SET_UP FROM_JTAG "<05 00 07, " FROM_DORMANT "<05 00 07, " SELECT_CORE_0 "<05 00 07"),
        ADAPTER_NO_TARGET);
    assert_mentions(error, "does not answer on SWD");
}

static void test_a_shared_wire_is_never_powered_up_unselected(void **state)
{
    (void)state;
    open_with(NO_SWO, false, false);
    adapter->path.wanted = 1;
    assert_int_equal(connect_with(SET_UP FROM_JTAG MINIMAL_V2
                                  ">12 80 ff*7 00 99 ff 24 05 20 22 00 00, <12 00, >05 00 01 02, " MINIMAL_V2
                                      RP2040_TARGETID THEN_POWER_UP),
                     ADAPTER_OK);
    assert_true(adapter->path.is_fixed && adapter->path.number == 1);

    /* Another maker's port of that kind falls silent when an RP2040 is called, until a line reset. */
    adapter->path.wanted = 0;
    assert_int_equal(connect_with(SET_UP FROM_JTAG MINIMAL_V2 SELECT_CORE_0
                                  "<05 00 07, " LINE_RESET MINIMAL_V2 OTHER_TARGETID THEN_POWER_UP),
                     ADAPTER_OK);
    assert_false(adapter->path.is_fixed);
}

static void test_an_rp2040_that_missed_its_selection_is_left_unpowered(void **state)
{
#define MIXED_PORTS "<05 01 01 27 20 01 00, "
#define ONES_WIN "<05 01 01 77 2d e1 1b, "
    static const char *const cases[] = {
        SET_UP FROM_JTAG RESCUE_PORT ", " SELECT_CORE_0 RESCUE_PORT,
        SET_UP FROM_JTAG RESCUE_PORT ", " SELECT_CORE_0 "<05 00 07, " LINE_RESET RESCUE_PORT,
        SET_UP FROM_JTAG MINIMAL_V2 SELECT_CORE_0 "<05 00 07, " LINE_RESET MINIMAL_V2 RP2040_TARGETID,
        SET_UP FROM_JTAG MIXED_PORTS SELECT_CORE_0 MIXED_PORTS RP2040_TARGETID,
        SET_UP FROM_JTAG MIXED_PORTS SELECT_CORE_0 MIXED_PORTS OTHER_TARGETID,
        SET_UP FROM_JTAG ONES_WIN SELECT_CORE_0 "<05 00 07, " LINE_RESET ONES_WIN OTHER_TARGETID,
    };
    (void)state;
    open_with(NO_SWO, false, false);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(connect_with(cases[i]), ADAPTER_NO_TARGET);
        assert_mentions(error, "cannot be selected");
    }
}

static void test_a_port_that_ignores_selection_is_not_taken_for_a_core_of_an_rp2040(void **state)
{
    (void)state;
    open_with(NO_SWO, false, false);
    assert_int_equal(
        connect_with(SET_UP FROM_JTAG MINIMAL_V2 SELECT_CORE_0 MINIMAL_V2 OTHER_TARGETID THEN_POWER_UP),
        ADAPTER_OK);
    assert_false(adapter->path.is_fixed);
    assert_int_equal(adapter->path.target_id, 0x04820041);
}

static void test_registers_are_written_only_when_they_change(void **state)
{
    (void)state;
    attach();
    assert_int_equal(read_one(">05 00 03 " CSW_AND_TAR "0f, <05 03 01 01 02 03 04"), ADAPTER_OK);
    assert_int_equal(words[0], 0x04030201);
    script_play(&script, ">06 00 02 00 0f, ~06 02 00 01 11*4 22*4");
    assert_int_equal(adapter->memory->read(adapter, (struct memory_port){.fixed_address = true}, 0x20000000,
                                           words, 2, &error),
                     ADAPTER_OK);
    assert_int_equal(words[1], 0x22222222);
    script_play(&script, ">05 00 02 08 f0 00 00 01 0f, <05 02 01 11 00 77 24");
    assert_int_equal(adapter->port->read_ap(adapter, 1, 0xfc, words, &error), ADAPTER_OK);
    assert_int_equal(words[0], 0x24770011);
    assert_int_equal(read_one(READ_AFRESH "<05 04 01 00*4"), ADAPTER_OK);
}

static void test_reads_split_at_1_kib_and_at_the_packet_size(void **state)
{
    (void)state;
    attach();
    script_play(&script,
                ">05 00 02 01 12 00 00 a3 05 f8 03 00 20, <05 02 01, >06 00 02 00 0f, <06 02 00 01 11*8, "
                ">05 00 01 05 00 04 00 20, <05 01 01, >06 00 0f 00 0f, <06 0f 00 01 22*60, "
                ">06 00 01 00 0f, <06 01 00 01 33*4");
    assert_int_equal(adapter->memory->read(adapter, plain, 0x200003f8, words, 18, &error), ADAPTER_OK);
    assert_int_equal(words[1], 0x11111111);
    assert_int_equal(words[16], 0x22222222);
    assert_int_equal(words[17], 0x33333333);
}

static void test_a_narrow_write_travels_in_its_lane(void **state)
{
    const struct memory_port port = {.cacheable = true, .nonsecure = true};
    (void)state;
    attach();
    script_play(&script, ">05 00 04 01 00 00 00 eb 05 03 00 00 20 0d 00 00 00 5a 0e, <05 04 01 00*4, "
                         ">05 00 04 01 01 00 00 eb 05 02 00 00 20 0d 00 00 34 12 0e, <05 04 01 00*4");
    assert_int_equal(adapter->memory->write(adapter, port, 0x20000003, 0x5a, 1, &error), ADAPTER_OK);
    assert_int_equal(adapter->memory->write(adapter, port, 0x20000002, 0x1234, 2, &error), ADAPTER_OK);
}

#define READ ">05 00 03 " CSW_AND_TAR "0f, "
#define FAULT(status) "<05 03 04, >05 00 02 06 00 1e 00*3, <05 02 01 " status " 00 00 f0"

static void test_wait_and_fault_are_aborted(void **state)
{
    (void)state;
    attach();
    assert_int_equal(read_one(READ FAULT("20")), ADAPTER_FAULT);
    assert_int_equal(read_one(READ_AFRESH "<05 03 02, >05 00 01 00 1f 00*3, <05 01 01"), ADAPTER_FAULT);
    assert_mentions(error, "stayed busy");
    assert_int_equal(read_one(READ_AFRESH "<05 03 04, >05 00 02 06 00 1e 00*3, <05 00 07"),
                     ADAPTER_NO_TARGET);
    assert_mentions(error, "does not answer on SWD");
    assert_int_equal(read_one(READ_AFRESH "<05 03 09"), ADAPTER_NO_TARGET);
    assert_mentions(error, "bits are damaged");
    assert_int_equal(read_one(READ_AFRESH "<05 04 01 00*4"), ADAPTER_OK);
}

static void test_a_write_that_the_wire_damaged_is_no_fault_of_the_bus(void **state)
{
    (void)state;
    attach();
    assert_int_equal(read_one(READ FAULT("80") ", " READ "<05 03 01 07 00*3"), ADAPTER_OK);
    assert_int_equal(words[0], 7);
    assert_int_equal(read_one(READ_AFRESH FAULT("80") ", " READ_AFRESH FAULT("80")), ADAPTER_NO_TARGET);
    assert_mentions(error, "bits are damaged");
    /* The bus may have seen the access, so it is not repeated. */
    assert_int_equal(read_one(READ_AFRESH FAULT("a0")), ADAPTER_FAULT);
}

static void test_a_port_with_full_hprot_is_told_to_look_in_the_cache(void **state)
{
    const struct memory_port port = {.cacheable = true, .has_full_hprot = true};
    (void)state;
    attach();
    script_play(&script, ">05 00 03 01 02 80 00 bb 05 00 00 00 20 0f, <05 03 01 00*4");
    assert_int_equal(adapter->memory->read(adapter, port, 0x20000000, words, 1, &error), ADAPTER_OK);
}

static void test_counts_that_cannot_be_are_refused(void **state)
{
    static const char *const cases[] = {READ "<05 09 01 00*4", READ "<05 02 01 00*4", READ "<05 03 01 00 00"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        attach();
        assert_int_equal(read_one(cases[i]), ADAPTER_BROKEN);
        assert_mentions(error, "makes no sense");
        unplug_and_close(state);
    }
}

static void test_hid_is_polled_until_a_reply_is_not_full(void **state)
{
    (void)state;
    open_with(WITH_SWO("01"), true, false);
    assert_int_equal(script.request_size, 64);
    assert_int_equal(adapter->swo.highest_baud, 10000000);
    assert_int_equal(adapter->swo.trusted_baud, 300000);
    start_with(START("01"));
    expect_swo(">1c 3c, <1c 01 3c 00 61*60, >1c 3c, <1c 01 01 00 62 ee*59", ADAPTER_OK, 61, false);
    assert_memory_equal(bytes + 59, "ab", 2);
    expect_swo(">1c 3c, <1c 81 00 00", ADAPTER_OK, 0, true);
    expect_swo(">1c 3c, <1c 03 3c 00 61*60, >1c 3c, <1c 01 00 00", ADAPTER_OK, 60, true);
    expect_swo(">1c 3c, <1c 01 3d 00 00*60", ADAPTER_BROKEN, 0, false);
}

static void test_manchester_is_asked_for_in_half_bits(void **state)
{
#define PREPARE_MANCHESTER ">1a 00, <1a 00, >17 01, <17 00, >18 02, <18 00, "
    (void)state;
    open_with(GREETING "<00 01 09, >00 fd, <00 04 00 01 00 00, " PREPARE_MANCHESTER
                       ">19 00 84 d7 17, <19 80 96 98 00, >18 00, <18 00",
              false, false);
    assert_int_equal(adapter->swo.highest_baud, 5000000);
    start_with(PREPARE_MANCHESTER ">19 80 84 1e 00, <19 80 84 1e 00, >1a 01, <1a 00");
}

static void test_a_streamed_overrun_taints_what_the_probe_still_holds(void **state)
{
    (void)state;
    open_with(WITH_SWO("02"), false, true);
    start_with(START("02"));
    expect_swo(">1b, <1b 01 00*4, s 00*64", ADAPTER_OK, 0, false);
    expect_swo(">1b, <1b 01 00*4, s 00*64", ADAPTER_OK, 64, false);
    /* In doubt: 64 bytes that waited for this status, 64 that were on their way, and 128 in the probe. */
    expect_swo(">1b, <1b 81 80 00*3, s 00*64", ADAPTER_OK, 64, true);
    expect_swo(">1b, <1b 01 40 00*3, s 00*64", ADAPTER_OK, 64, true);
    expect_swo(">1b, <1b 01 00*4, s 00*64", ADAPTER_OK, 64, true);
    expect_swo(">1b, <1b 01 00*4, s 00*64", ADAPTER_OK, 64, true);
    expect_swo(">1b, <1b 01 00*4, s 00*5", ADAPTER_OK, 64, false);
    expect_swo("!", ADAPTER_OK, 5, true);
    expect_swo("", ADAPTER_BROKEN, 0, false);
    assert_mentions(error, "unplugged");
}

static void test_a_capture_that_has_paused_has_lost_bytes(void **state)
{
    (void)state;
    open_with(WITH_SWO("02"), false, true);
    start_with(START("02"));
    expect_swo(">1b, <1b 01 00*4, s 00*64", ADAPTER_OK, 0, false);
    expect_swo(">1b, <1b 03 00 01 00 00", ADAPTER_OK, 64, true);
}

static void test_a_framing_error_is_told_from_an_overrun(void **state)
{
    (void)state;
    open_with(WITH_SWO("01"), true, false);
    start_with(START("01"));
    expect_swo(">1c 3c, <1c 81 01 00 61", ADAPTER_OK, 1, true);
    assert_false(adapter->read_status.garbled);
    expect_swo(">1c 3c, <1c 41 01 00 61", ADAPTER_OK, 1, true);
    assert_true(adapter->read_status.garbled);
}

static void test_a_capture_that_stops_is_not_taken_for_a_silent_pin(void **state)
{
    (void)state;
    open_with(WITH_SWO("01"), true, false);
    start_with(START("01"));
    /* This probe may be one that never sets the bit. */
    expect_swo(">1c 3c, <1c 00 00 00", ADAPTER_OK, 0, false);
    expect_swo(">1c 3c, <1c 01 00 00", ADAPTER_OK, 0, false);
    expect_swo(">1c 3c, <1c 00 01 00 61", ADAPTER_OK, 1, false);
    expect_swo(">1c 3c, <1c 00 00 00", ADAPTER_NO_TARGET, 0, false);
    assert_mentions(error, "has stopped its capture");
}

static void test_a_small_buffer_limits_a_stream_and_an_hs_probe_is_not_believed(void **state)
{
    const struct usb_device device = {
        .vendor = 0x1209,
        .product = 0x4853,
        .name = "HS-Probe with CMSIS-DAP v1/v2 Support",
        .interfaces = {{.number = 1,
                        .class_code = USB_CLASS_VENDOR,
                        .endpoints = {{0x02, true, 512}, {0x82, true, 512}, {0x83, true, 512}}}},
        .interface_count = 1};
    struct probe_match match = {0};
    (void)state;
    open_with(WITH_SWO("02"), false, true);
    assert_int_equal(adapter->swo.trusted_baud, 2560000);
    assert_true(cmsis_dap_driver.recognize(&device, &match));
    assert_int_equal(match.route.silent_buffer, 256);
    assert_int_equal(match.route.trace_interface, 1);
}

static void test_a_read_ends_before_a_small_buffer_is_half_full(void **state)
{
    (void)state;
    open_with(WITH_SWO("02"), false, true);
    assert_int_equal(connect_with(SET_UP FROM_JTAG POWER_UP), ADAPTER_OK);
    start_with(START("02"));
    script_play(&script,
                ">05 00 02 01 02 00 00 a3 05 00 00 00 20, <05 02 01, >06 00 0c 00 0f, <06 0c 00 01 11*48, "
                ">06 00 02 00 0f, <06 02 00 01 22*8");
    assert_int_equal(adapter->memory->read(adapter, (struct memory_port){.fixed_address = true}, 0x20000000,
                                           words, 14, &error),
                     ADAPTER_OK);
}

static void test_a_report_of_several_packets_is_completed(void **state)
{
    (void)state;
    open_with(">00 ff, >00 ff, >00 ff, >00 ff, <00 02 00 01 00*60, <00*192, " NO_SWO, true, false);
    assert_non_null(adapter);
    assert_int_equal(script.request_size, 256);
}

static void test_trace_is_read_by_its_count_and_never_waits_for_an_end_mark(void **state)
{
    (void)state;
    open_with(
        ">00 ff, <00 02 00 02, >00 09, <00 02 31 00, >00 f0, <00 01 05, >00 fd, <00 04 00 10 00 00, " PREPARE(
            "01") ">19 00 c2 eb 0b, <19 80 96 98 00, >18 00, <18 00",
        false, false);
    start_with(START("01"));
    expect_swo(">1c fc 01, <1c 01 3c 00 61*60", ADAPTER_OK, 60, false);
    assert_int_equal(script.reply_room, 64);
    expect_swo(">1c fc 01, <1c 01 bc 00 61*60, <62*128", ADAPTER_OK, 188, false);
    assert_int_equal(script.reply_room, 128);
    assert_memory_equal(bytes + 59, "ab", 2);
    /* Another probe does send the mark. */
    expect_swo(">1c fc 01, <, <1c 01 3d 00 61*60, <62", ADAPTER_OK, 61, false);
    expect_swo(">1c fc 01, <1c 01 bc 00 61*60, <62*3", ADAPTER_BROKEN, 0, false);
    assert_mentions(error, "67 bytes in place of 192");
}

static void test_atmel_probes_get_long_reports_from_the_first_command(void **state)
{
    static const uint16_t cases[][2] = {{0x2111, 512}, {0x2140, 512}, {0x2141, 512},
                                        {0x2144, 512}, {0x2157, 512}, {0x2169, 512},
                                        {0x216a, 512}, {0x2170, 512}, {0x2145, 64}};
    struct usb_device device = {
        .vendor = 0x03eb,
        .name = "EDBG CMSIS-DAP",
        .interfaces = {{.class_code = USB_CLASS_HID, .endpoints = {{0x01, false, 64}, {0x82, false, 64}}}},
        .interface_count = 1};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct probe_match match = {0};
        device.product = cases[i][0];
        assert_true(cmsis_dap_driver.recognize(&device, &match));
        script_open(&script, 64, true, false);
        script.channel.least_report = match.route.least_report;
        script_play(&script, ">00 ff, <ff");
        assert_null(cmsis_dap_driver.open(&script.channel, &error));
        assert_int_equal(script.request_size, cases[i][1]);
        assert_int_equal(script.reply_room, cases[i][1]);
    }
}

static void test_hid_without_an_out_endpoint_is_found_but_bulk_is_preferred(void **state)
{
    struct usb_device device = {
        .name = "Some CMSIS-DAP",
        .interfaces = {{.number = 1, .class_code = USB_CLASS_HID, .endpoints = {{0x81, false, 64}}},
                       {.number = 4,
                        .class_code = USB_CLASS_VENDOR,
                        .name = "CMSIS-DAP v2",
                        .endpoints = {{0x02, true, 64}, {0x82, true, 64}, {0x83, true, 64}}}},
        .interface_count = 2};
    struct probe_match match = {0};
    (void)state;
    assert_true(cmsis_dap_driver.recognize(&device, &match));
    assert_int_equal(match.route.interface, 4);
    assert_int_equal(match.route.trace.address, 0x83);
    device.interface_count = 1;
    assert_true(cmsis_dap_driver.recognize(&device, &match));
    assert_true(match.route.hid);
    assert_int_equal(match.route.request.address, 0);
    device.name[5] = '\0';
    assert_false(cmsis_dap_driver.recognize(&device, &match));
}

static void test_a_full_backlog_reports_its_loss(void **state)
{
    static struct backlog backlog;
    bool overrun;
    (void)state;
    for (size_t size = 0; size <= BACKLOG_CAPACITY; size += sizeof bytes)
        backlog_add(&backlog, bytes, sizeof bytes);
    for (size_t size = 0; size < BACKLOG_CAPACITY; size += sizeof bytes)
        assert_int_equal(backlog_take(&backlog, bytes, sizeof bytes, &overrun), sizeof bytes);
    assert_true(overrun);
    assert_int_equal(backlog_take(&backlog, bytes, sizeof bytes, &overrun), 0);
    assert_false(overrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_bad_greeting_has_its_message),
        TEST(test_a_dormant_port_is_woken_and_a_missing_one_named),
        TEST(test_a_shared_wire_is_never_powered_up_unselected),
        TEST(test_an_rp2040_that_missed_its_selection_is_left_unpowered),
        TEST(test_a_port_that_ignores_selection_is_not_taken_for_a_core_of_an_rp2040),
        TEST(test_registers_are_written_only_when_they_change),
        TEST(test_reads_split_at_1_kib_and_at_the_packet_size),
        TEST(test_a_narrow_write_travels_in_its_lane),
        TEST(test_wait_and_fault_are_aborted),
        TEST(test_a_write_that_the_wire_damaged_is_no_fault_of_the_bus),
        TEST(test_a_port_with_full_hprot_is_told_to_look_in_the_cache),
        cmocka_unit_test(test_counts_that_cannot_be_are_refused),
        TEST(test_hid_is_polled_until_a_reply_is_not_full),
        TEST(test_manchester_is_asked_for_in_half_bits),
        TEST(test_a_streamed_overrun_taints_what_the_probe_still_holds),
        TEST(test_a_capture_that_has_paused_has_lost_bytes),
        TEST(test_a_framing_error_is_told_from_an_overrun),
        TEST(test_a_capture_that_stops_is_not_taken_for_a_silent_pin),
        TEST(test_a_small_buffer_limits_a_stream_and_an_hs_probe_is_not_believed),
        TEST(test_a_read_ends_before_a_small_buffer_is_half_full),
        TEST(test_a_report_of_several_packets_is_completed),
        TEST(test_trace_is_read_by_its_count_and_never_waits_for_an_end_mark),
        cmocka_unit_test(test_atmel_probes_get_long_reports_from_the_first_command),
        cmocka_unit_test(test_hid_without_an_out_endpoint_is_found_but_bulk_is_preferred),
        cmocka_unit_test(test_a_full_backlog_reports_its_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
