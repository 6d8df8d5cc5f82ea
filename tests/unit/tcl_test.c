/* The Tcl port's framing, against a server whose every byte is written beforehand. */
#include "tests/support/unit.h"

#include "probe/base/memory.h"
#include "probe/drivers/openocd/openocd.h"
#include "probe/drivers/openocd/tcl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define END "\032"

struct rig {
    int server;
    struct tcl *tcl;
    struct error error;
    struct notices notices;
};

static void say_bytes(struct rig *rig, const void *bytes, size_t size)
{
    assert_int_equal(write(rig->server, bytes, size), size);
}

static void say(struct rig *rig, const char *text)
{
    say_bytes(rig, text, strlen(text));
}

static enum adapter_status ask(struct rig *rig)
{
    return tcl_run(rig->tcl, TCL_ALOUD, &rig->error, "version");
}

static struct rig *open_rig(int patience_ms)
{
    struct rig *rig = must_calloc(1, sizeof *rig);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    rig->server = ends[1];
    rig->notices.probe_buffer = 8192;
    rig->tcl = tcl_open(&(struct tcl_setup){ends[0], "there:1", patience_ms, notices_hear, &rig->notices});
    return rig;
}

/* One that has answered script 1, as OpenOCD 0.12 does. */
static struct rig *open_greeted_rig(int patience_ms)
{
    struct rig *rig = open_rig(patience_ms);
    say(rig, "itmtop 1 0 1" END END);
    assert_int_equal(tcl_learn_quirks(rig->tcl, &rig->error), ADAPTER_OK);
    return rig;
}

static void close_rig(struct rig *rig)
{
    tcl_close(rig->tcl);
    close(rig->server);
    free(rig);
}

static void expect_error(const struct rig *rig, const char *part)
{
    if (!strstr(rig->error.message, part))
        fail_msg("no '%s' in: %s", part, rig->error.message);
}

static size_t scripts_received(const struct rig *rig)
{
    size_t count = 0;
    for (char byte; read(rig->server, &byte, 1) == 1;)
        count += byte == END[0];
    return count;
}

static void expect_trace(struct rig *rig, const char *want, size_t size, bool want_overrun)
{
    static uint8_t bytes[16384];
    bool overrun;
    assert_int_equal(backlog_take(&rig->notices.trace, bytes, sizeof bytes, &overrun), size);
    if (want)
        assert_memory_equal(bytes, want, size);
    assert_int_equal(overrun, want_overrun);
}

static void unasked_messages_come_between_replies(void **state)
{
    (void)state;
    struct rig *rig = open_greeted_rig(60000);
    say(rig, "type target_trace data 001aff\r\n" END "type target_event event halted\r\n" END
             "itmtop 2 0 type target_reset mode run\n" END "type target_trace data 7e\r\n" END);
    assert_int_equal(ask(rig), ADAPTER_OK);
    assert_string_equal(tcl_result(rig->tcl), "type target_reset mode run");
    assert_int_equal(rig->notices.events, ADAPTER_SAW_HALT);
    expect_trace(rig, "\x00\x1a\xff\x7e", 4, false);
    close_rig(rig);
}

static void a_message_may_be_cut_anywhere(void **state)
{
    (void)state;
    struct rig *rig = open_greeted_rig(60000);
    for (const char *byte = "type target_trace data c0de\r\n" END "type target_reset mode halt\r\n" END;
         *byte; byte++) {
        say_bytes(rig, byte, 1);
        assert_int_equal(tcl_listen(rig->tcl, &rig->error), ADAPTER_OK);
    }
    assert_int_equal(rig->notices.events, ADAPTER_SAW_RESET);
    expect_trace(rig, "\xc0\xde", 2, false);
    close_rig(rig);
}

static void each_event_has_its_meaning(void **state)
{
    (void)state;
    static const struct {
        const char *message;
        unsigned events;
    } cases[] = {
        {"target_event event resume-start", ADAPTER_SAW_HALT},
        {"target_event event step-end", ADAPTER_SAW_HALT},
        {"target_event event debug-resumed", ADAPTER_SAW_HALT},
        {"target_event event reset-end", ADAPTER_SAW_RESET},
        {"target_event event gdb-detach", 0},
        {"target_state state running", 0},
        {"", 0},
    };
    struct rig *rig = open_rig(0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig->notices.events = 0;
        notices_hear(&rig->notices, cases[i].message);
        assert_int_equal(rig->notices.events, cases[i].events);
    }
    close_rig(rig);
}

static void hear_zeros(struct rig *rig, int size)
{
    char message[16384];
    snprintf(message, sizeof message, "target_trace data %0*d", 2 * size, 0);
    notices_hear(&rig->notices, message);
}

static void damaged_trace_and_a_full_probe_are_losses(void **state)
{
    (void)state;
    struct rig *rig = open_rig(0);
    notices_hear(&rig->notices, "target_trace data abc");
    expect_trace(rig, NULL, 0, true);
    notices_hear(&rig->notices, "target_trace data 00zz");
    expect_trace(rig, NULL, 0, true);
    hear_zeros(rig, 4096);
    hear_zeros(rig, 3000);
    hear_zeros(rig, 4096);
    expect_trace(rig, NULL, 11192, false);
    hear_zeros(rig, 4096);
    expect_trace(rig, NULL, 4096, true);
    close_rig(rig);
}

static void an_error_in_a_script_is_a_fault(void **state)
{
    (void)state;
    struct rig *rig = open_greeted_rig(60000);
    say(rig, "itmtop 2 1 failed to read memory" END);
    assert_int_equal(ask(rig), ADAPTER_FAULT);
    expect_error(rig, "failed to read memory");
    say(rig, "itmtop 3 0 " END);
    assert_int_equal(ask(rig), ADAPTER_OK);
    assert_string_equal(tcl_result(rig->tcl), "");
    close_rig(rig);
}

static void a_late_reply_answers_no_later_script(void **state)
{
    (void)state;
    struct rig *rig = open_greeted_rig(20);
    scripts_received(rig);
    assert_int_equal(ask(rig), ADAPTER_NO_TARGET);
    assert_int_equal(ask(rig), ADAPTER_NO_TARGET);
    expect_error(rig, "is busy");
    assert_int_equal(scripts_received(rig), 1);
    say(rig, "itmtop 2 0 late" END);
    assert_int_equal(ask(rig), ADAPTER_NO_TARGET);
    assert_int_equal(scripts_received(rig), 1);
    say(rig, "itmtop 3 0 late too" END);
    assert_int_equal(tcl_listen(rig->tcl, &rig->error), ADAPTER_OK);
    say(rig, "itmtop 4 0 in time" END);
    assert_int_equal(ask(rig), ADAPTER_OK);
    assert_string_equal(tcl_result(rig->tcl), "in time");
    close_rig(rig);
}

static void without_the_quiet_code_a_second_message_ends_in_the_same_read(void **state)
{
    (void)state;
    char sent[4096];
    struct rig *rig = open_rig(20);
    say(rig, "itmtop 1 0 0" END END);
    assert_int_equal(tcl_learn_quirks(rig->tcl, &rig->error), ADAPTER_OK);
    assert_int_equal(scripts_received(rig), 2);
    say(rig, "itmtop 2 0 a" END);
    assert_int_equal(ask(rig), ADAPTER_NO_TARGET);
    const ssize_t size = read(rig->server, sent, sizeof sent);
    assert_true(size > 0 && size % 256 == 0 && sent[size - 1] == END[0]);
    assert_true((char *)memchr(sent, END[0], (size_t)size) >= sent + size - 256);
    say(rig, END);
    assert_int_equal(tcl_listen(rig->tcl, &rig->error), ADAPTER_OK);
    assert_false(tcl_is_busy(rig->tcl));
    say(rig, END);
    assert_int_equal(tcl_listen(rig->tcl, &rig->error), ADAPTER_BROKEN);
    close_rig(rig);
}

static void a_reply_out_of_form_breaks_the_connection(void **state)
{
    (void)state;
    static const char *const replies[] = {
        END,
        "0x1234" END,
        "itmtop 1 0 again" END,
        "itmtop 3 0 early" END,
        "itmtop 2 2 " END,
        "itmtop 2 00" END,
        "itmtop 2 " END,
        "itmtop 2 0 a" END "itmtop 3 0 unasked" END,
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct rig *rig = open_greeted_rig(60000);
        say(rig, replies[i]);
        assert_int_equal(ask(rig), ADAPTER_BROKEN);
        expect_error(rig, "makes no sense");
        assert_int_equal(tcl_listen(rig->tcl, &rig->error), ADAPTER_BROKEN);
        close_rig(rig);
    }
}

static void a_nul_byte_hides_nothing(void **state)
{
    (void)state;
    static const char reply[] = "itmtop 2 0 0x1\0 0x2" END;
    struct rig *rig = open_greeted_rig(60000);
    say_bytes(rig, reply, sizeof reply - 1);
    assert_int_equal(ask(rig), ADAPTER_BROKEN);
    close_rig(rig);
}

static void a_message_without_end_is_refused(void **state)
{
    (void)state;
    static const char filler[TCL_MESSAGE_LIMIT / 16] = "type ";
    struct rig *rig = open_greeted_rig(60000);
    for (int i = 1; i <= 16; i++) {
        say_bytes(rig, filler, sizeof filler);
        assert_int_equal(tcl_listen(rig->tcl, &rig->error), i < 16 ? ADAPTER_OK : ADAPTER_BROKEN);
    }
    expect_error(rig, "without end");
    close_rig(rig);
}

static void numbers_are_exactly_those_asked_for(void **state)
{
    (void)state;
    static const char *const results[] = {
        "0xffffffff 17", "",
        "0x1",           "0x1 0x2 0x3",
        "0x1  0x2",      "0x1 0x",
        "0x1 -1",        "0x1 0x100000000",
        "0x1 0x2g",      "1 99999999999999999999999",
        "0x1 0x0x2",
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        struct rig *rig = open_greeted_rig(60000);
        uint32_t numbers[2];
        say(rig, "itmtop 2 0 ");
        say(rig, results[i]);
        say(rig, END);
        assert_int_equal(ask(rig), ADAPTER_OK);
        assert_int_equal(tcl_numbers(rig->tcl, numbers, 2, &rig->error), i ? ADAPTER_BROKEN : ADAPTER_OK);
        assert_true(i || (numbers[0] == UINT32_MAX && numbers[1] == 17));
        close_rig(rig);
    }
}

static void other_ports_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"+", "is a GDB port"},
        {"\xff\xfb\x03", "is a telnet port"},
        {"invalid command name" END, "does not answer as the Tcl port"},
        {"", "hung up at once"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = open_rig(60000);
        say(rig, cases[i][0]);
        shutdown(rig->server, SHUT_WR);
        assert_int_equal(ask(rig), ADAPTER_BROKEN);
        expect_error(rig, cases[i][1]);
        close_rig(rig);
    }
}

static void a_closed_connection_has_a_cure(void **state)
{
    (void)state;
    struct rig *rig = open_greeted_rig(60000);
    shutdown(rig->server, SHUT_RDWR);
    assert_int_equal(ask(rig), ADAPTER_BROKEN);
    assert_string_equal(rig->error.message, "OpenOCD at there:1 closed the connection. Start it again.");
    close_rig(rig);
}

static void a_name_becomes_one_inert_word(void **state)
{
    (void)state;
    struct tcl_word word;
    char longest[TCL_NAME_LIMIT + 2] = {0};
    assert_true(tcl_quote("stm32h7x.cpu_0", &word));
    assert_string_equal(word.text, "stm32h7x.cpu_0");
    assert_true(tcl_quote("a} [$;\n\\\032\xff"
                          "1",
                          &word));
    assert_string_equal(word.text, "a\\175\\040\\133\\044\\073\\012\\134\\032\\3771");
    assert_false(tcl_quote("", &word));
    memset(longest, '{', TCL_NAME_LIMIT);
    assert_true(tcl_quote(longest, &word));
    longest[TCL_NAME_LIMIT] = '{';
    assert_false(tcl_quote(longest, &word));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unasked_messages_come_between_replies),
        cmocka_unit_test(a_message_may_be_cut_anywhere),
        cmocka_unit_test(each_event_has_its_meaning),
        cmocka_unit_test(damaged_trace_and_a_full_probe_are_losses),
        cmocka_unit_test(an_error_in_a_script_is_a_fault),
        cmocka_unit_test(a_late_reply_answers_no_later_script),
        cmocka_unit_test(without_the_quiet_code_a_second_message_ends_in_the_same_read),
        cmocka_unit_test(a_reply_out_of_form_breaks_the_connection),
        cmocka_unit_test(a_nul_byte_hides_nothing),
        cmocka_unit_test(a_message_without_end_is_refused),
        cmocka_unit_test(numbers_are_exactly_those_asked_for),
        cmocka_unit_test(other_ports_are_named),
        cmocka_unit_test(a_closed_connection_has_a_cure),
        cmocka_unit_test(a_name_becomes_one_inert_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
