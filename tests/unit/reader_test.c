#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/os/serial_port.h"
#include "probe/sources/reader.h"
#include "tests/support/links.h"
#include "tests/support/note.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/serial.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

/* The input, in the test's own folder. */
#define PATH "./input"

enum {
    LARGE_SIZE = 5 << 20, /* more than a file's ring holds */
    ODD_BAUD = 1234567,
};

struct rig {
    char folder[32];
    uint8_t *noise; /* LARGE_SIZE bytes */
    struct reader *reader;
    enum source_timing timing;
    uint64_t host_time;
};

static int set_up(void **state)
{
    struct rig *rig = must_calloc(1, sizeof *rig);
    uint64_t seed = 3;
    rig->noise = must_calloc(LARGE_SIZE, 1);
    for (size_t i = 0; i < LARGE_SIZE; i++)
        rig->noise[i] = (uint8_t)(i < 256 ? i : random_next(&seed));
    snprintf(rig->folder, sizeof rig->folder, "/tmp/itmtop-XXXXXX");
    *state = rig;
    return mkdtemp(rig->folder) ? chdir(rig->folder) : -1;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    const int status = rmdir(rig->folder);
    free(rig->noise);
    free(rig);
    return status;
}

static int clean_up(void **state)
{
    struct rig *rig = *state;
    reader_close(rig->reader);
    rig->reader = NULL;
    unlink(PATH);
    return 0;
}

static void write_to(const char *path, int flags, const void *bytes, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);
    assert_true(fd >= 0);
    send_all(fd, bytes, size);
    close(fd);
}

static struct note note_of(struct record record, enum record_type type)
{
    struct note note;
    assert_int_equal(record.type, type);
    assert_true(note_decode(&record, &note));
    return note;
}

static void start(struct rig *rig, struct reader_options options, enum source_timing timing,
                  const char *label)
{
    struct error error;
    settings_set(&options.settings, SETTING_CLOCK_HZ, 72000000);
    rig->reader = reader_open(&options, &error);
    if (!rig->reader)
        fail_msg("%s", error.message);
    rig->timing = timing;
    rig->host_time = 0;

    const struct record first = reader_next(rig->reader);
    const struct settings settings = settings_decode(&first);
    assert_int_equal(first.type, RECORD_SETTINGS);
    assert_int_equal(settings_get(&settings, SETTING_CLOCK_HZ, 0), 72000000);
    assert_int_equal(settings_get(&settings, SETTING_TIMING, UINT64_MAX), timing);
    const struct note note = note_of(reader_next(rig->reader), RECORD_LABEL);
    assert_int_equal(note.what, LABEL_SOURCE);
    assert_string_equal(note.text, label);
}

/* The next record but host time, whose rules it checks. */
static struct record next(struct rig *rig)
{
    struct record record;
    bool stamped = false;
    while ((record = reader_next(rig->reader)).type == RECORD_HOST_TIME) {
        const uint64_t time = note_of(record, RECORD_HOST_TIME).value;
        assert_true(rig->timing != TIMING_NONE && time >= rig->host_time);
        rig->host_time = time;
        stamped = true;
    }
    assert_true(record.type != RECORD_TRACE || stamped || rig->timing == TIMING_NONE);
    return record;
}

static void expect_bytes(struct rig *rig, const void *bytes, size_t size)
{
    for (size_t got = 0; got < size;) {
        const struct record record = next(rig);
        assert_int_equal(record.type, RECORD_TRACE);
        assert_in_range(record.size, 1, size - got);
        assert_int_equal(memcmp(record.payload, (const uint8_t *)bytes + got, record.size), 0);
        got += record.size;
    }
}

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in \"%s\"", part, text);
}

static void expect_note(struct rig *rig, enum record_type type, uint32_t what, const char *part)
{
    const struct note note = note_of(next(rig), type);
    assert_int_equal(note.what, what);
    assert_contains(note.text, part);
}

static void expect_end(struct rig *rig)
{
    assert_string_equal(note_of(next(rig), RECORD_END).text, "");
}

static void expect_silence(struct rig *rig)
{
    for (int i = 0; i < 3; i++)
        assert_int_equal(reader_next(rig->reader).type, RECORD_HOST_TIME);
}

static void expect_refusal(struct reader_options options, enum error_kind kind, const char *part)
{
    struct error error;
    assert_null(reader_open(&options, &error));
    assert_contains(error.message, part);
    assert_int_equal(error.kind, kind);
}

static void a_file_arrives_whole_whatever_the_duration(void **state)
{
    struct rig *rig = *state;
    write_to(PATH, 0, rig->noise, LARGE_SIZE);
    start(rig, (struct reader_options){.input = PATH, .duration_ns = 1}, TIMING_NONE, "input");
    expect_bytes(rig, rig->noise, LARGE_SIZE);
    expect_end(rig);
    expect_end(rig);
}

static void a_stop_delivers_what_was_read(void **state)
{
    struct rig *rig = *state;
    write_to(PATH, 0, rig->noise, LARGE_SIZE);
    start(rig, (struct reader_options){.input = PATH}, TIMING_NONE, "input");
    struct record record = next(rig);
    reader_stop(rig->reader);
    size_t got = 0;
    for (; record.type == RECORD_TRACE; record = next(rig)) {
        assert_int_equal(memcmp(record.payload, rig->noise + got, record.size), 0);
        got += record.size;
    }
    assert_int_equal(record.type, RECORD_END);
    assert_in_range(got, 1, LARGE_SIZE - 1);
}

static void closing_needs_no_consumer(void **state)
{
    struct rig *rig = *state;
    write_to(PATH, 0, rig->noise, LARGE_SIZE);
    start(rig, (struct reader_options){.input = PATH}, TIMING_NONE, "input");
    assert_int_equal(next(rig).type, RECORD_TRACE);
    clean_up(state);
}

static void a_followed_file_may_grow_shrink_and_be_replaced(void **state)
{
    struct rig *rig = *state;
    write_to(PATH, 0, "first", 5);
    start(rig, (struct reader_options){.input = PATH, .follow = true}, TIMING_LOOSE, "input");
    expect_bytes(rig, "first", 5);
    write_to(PATH, O_APPEND, rig->noise, 1000);
    expect_bytes(rig, rig->noise, 1000);

    write_to(PATH, O_TRUNC, "cut", 3);
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_bytes(rig, "cut", 3);

    /* Rewritten, and never seen to be shorter. */
    write_to(PATH, 0, "new", 3);
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_bytes(rig, "new", 3);

    write_to("other", 0, "new file", 8);
    assert_int_equal(rename("other", PATH), 0);
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_bytes(rig, "new file", 8);
    reader_stop(rig->reader);
    expect_end(rig);
}

static void a_fifo_waits_for_its_writer_and_ends_with_it(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(mkfifo(PATH, 0600), 0);
    start(rig, (struct reader_options){.input = PATH}, TIMING_LOOSE, "input");
    expect_silence(rig);
    write_to(PATH, 0, rig->noise, 200000);
    expect_bytes(rig, rig->noise, 200000);
    expect_end(rig);
}

static void a_followed_fifo_takes_one_writer_after_another(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(mkfifo(PATH, 0600), 0);
    const uint64_t began = host_now_ns();
    start(rig, (struct reader_options){.input = PATH, .follow = true}, TIMING_LOOSE, "input");
    write_to(PATH, 0, "one", 3);
    const uint64_t gone = host_now_ns() - began;
    expect_bytes(rig, "one", 3);
    /* A stamp from after the writer went, and some more, show that the reader has seen it go. */
    while (note_of(reader_next(rig->reader), RECORD_HOST_TIME).value < gone)
        continue;
    expect_silence(rig);
    write_to(PATH, 0, "two", 3);
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_bytes(rig, "two", 3);
    reader_stop(rig->reader);
    expect_end(rig);
}

static void the_duration_ends_a_silent_source(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(mkfifo(PATH, 0600), 0);
    start(rig, (struct reader_options){.input = PATH, .duration_ns = 30 * NS_PER_MS}, TIMING_LOOSE, "input");
    expect_end(rig);
    assert_true(rig->host_time >= 30 * NS_PER_MS);
}

static void take_as_stdin(int fd)
{
    assert_int_equal(dup2(fd, STDIN_FILENO), STDIN_FILENO);
}

static void standard_input_may_be_a_file_or_a_pipe_but_no_terminal(void **state)
{
    struct rig *rig = *state;
    const struct reader_options options = {.input = "-"};
    write_to(PATH, 0, "file", 4);
    take_as_stdin(open(PATH, O_RDONLY));
    start(rig, options, TIMING_NONE, "standard input");
    expect_bytes(rig, "file", 4);
    expect_end(rig);
    clean_up(state);

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    take_as_stdin(ends[0]);
    start(rig, options, TIMING_LOOSE, "standard input");
    send_all(ends[1], "pipe", 4);
    close(ends[1]);
    expect_bytes(rig, "pipe", 4);
    expect_end(rig);

    const struct port port = port_plug(PATH);
    take_as_stdin(port.slave);
    expect_refusal(options, ERROR_USAGE, "standard input is a terminal");
    port_unplug(&port);
}

static struct reader_options serial_options(uint64_t baud)
{
    struct reader_options options = {.input = PATH};
    settings_set(&options.settings, SETTING_BAUD, baud);
    return options;
}

static void a_serial_port_is_raw_at_any_rate_and_is_put_back(void **state)
{
    struct rig *rig = *state;
    const struct port port = port_plug(PATH);
    struct termios before = {0}, after = {0};
    assert_int_equal(tcgetattr(port.slave, &before), 0);
    assert_true(before.c_iflag & IXON);
    send_all(port.master, "stale\n", 6);

    start(rig, serial_options(ODD_BAUD), TIMING_LIVE, PATH);
    assert_int_equal(uart_baud(port.slave), ODD_BAUD);
    expect_refusal(serial_options(ODD_BAUD), ERROR_FAILED, "Close the program that is using it");
    port_send(&port, rig->noise, 20000); /* it starts with every byte value */
    expect_bytes(rig, rig->noise, 20000);
    expect_silence(rig);
    reader_stop(rig->reader);
    expect_end(rig);

    assert_int_equal(tcgetattr(port.slave, &after), 0);
    assert_true(after.c_iflag == before.c_iflag && after.c_oflag == before.c_oflag);
    assert_true(after.c_cflag == before.c_cflag && after.c_lflag == before.c_lflag);
    assert_memory_equal(after.c_cc, before.c_cc, sizeof before.c_cc);
    port_unplug(&port);
}

static void a_serial_port_may_be_unplugged_and_return(void **state)
{
    struct rig *rig = *state;
    struct port port = port_plug(PATH);
    start(rig, serial_options(2000000), TIMING_LIVE, PATH);
    port_unplug(&port);
    expect_note(rig, RECORD_LINK, LINK_DOWN, "Plug it back in");
    expect_silence(rig);

    port = port_plug(PATH);
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_note(rig, RECORD_LINK, LINK_UP, "");
    port_send(&port, rig->noise, 256);
    expect_bytes(rig, rig->noise, 256);
    port_unplug(&port);
}

static atomic_int framing_errors;

/* In the C library's place, to give a pseudo-terminal the counts of a real port. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request != TIOCGICOUNT)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    *(struct serial_icounter_struct *)argument = (struct serial_icounter_struct){.frame = framing_errors};
    return 0;
}

static void a_framing_error_spoils_only_the_bytes_around_it(void **state)
{
    struct rig *rig = *state;
    const struct port port = port_plug(PATH);
    start(rig, serial_options(2000000), TIMING_LIVE, PATH);
    for (int round = 0; round < 3; round++) {
        framing_errors++;
        port_send(&port, (const uint8_t *)"bad", 3);
        host_sleep_ns(50 * NS_PER_MS);
    }
    for (int round = 0; round < 10; round++) {
        host_sleep_ns(20 * NS_PER_MS);
        port_send(&port, (const uint8_t *)"+", 1);
    }
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    struct record record;
    while ((record = next(rig)).type != RECORD_TRACE)
        assert_true(record.type == RECORD_GAP || strstr(note_of(record, RECORD_NOTICE).text, "no stop bit"));
    assert_int_equal(record.payload[0], '+');
    port_unplug(&port);
}

static void a_serial_port_needs_a_possible_baud_rate(void **state)
{
    (void)state;
    const struct port port = port_plug(PATH);
    expect_refusal((struct reader_options){.input = PATH}, ERROR_USAGE, "--baud");
    expect_refusal(serial_options(UINT64_C(1) << 32 | 9600), ERROR_USAGE, "--baud");
    port_unplug(&port);
}

static void serve_twice(struct rig *rig, int family)
{
    const struct server server = server_bind(family);
    if (server.fd < 0)
        skip();
    assert_int_equal(listen(server.fd, 1), 0);
    start(rig, (struct reader_options){.input = server.input}, TIMING_LIVE, server.input);
    expect_silence(rig);
    server_send(&server, rig->noise, LARGE_SIZE);
    expect_bytes(rig, rig->noise, LARGE_SIZE);
    expect_note(rig, RECORD_LINK, LINK_DOWN, "closed the connection");
    expect_note(rig, RECORD_GAP, GAP_LINK, "");
    expect_note(rig, RECORD_LINK, LINK_UP, "");

    const int fd = accept(server.fd, NULL, NULL);
    send_all(fd, "again", 5);
    expect_bytes(rig, "again", 5);
    /* Closing without lingering resets the connection. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
    expect_note(rig, RECORD_LINK, LINK_DOWN, "reset");
    reader_close(rig->reader);
    rig->reader = NULL;
    close(server.fd);
}

static void tcp_reconnects(void **state)
{
    serve_twice(*state, AF_INET);
}

static void tcp_reconnects_over_ipv6(void **state)
{
    serve_twice(*state, AF_INET6);
}

static void only_a_patient_reader_waits_for_its_server(void **state)
{
    struct rig *rig = *state;
    const struct server server = server_bind(AF_INET);
    expect_refusal((struct reader_options){.input = server.input}, ERROR_FAILED, "refused. Start the server");
    start(rig, (struct reader_options){.input = server.input, .patient = true}, TIMING_LIVE, server.input);
    expect_note(rig, RECORD_LINK, LINK_DOWN, "refused. Start the server");
    expect_silence(rig);
    assert_int_equal(listen(server.fd, 1), 0);
    expect_note(rig, RECORD_LINK, LINK_UP, ""); /* and no gap, for nothing came before */
    reader_stop(rig->reader);
    expect_end(rig);
    close(server.fd);
}

/* The server has sent more than the reader could take, so bytes are unread when it stops. */
static void tcp_hangs_up_with_no_reset(void **state)
{
    struct rig *rig = *state;
    const struct server server = server_bind(AF_INET);
    assert_int_equal(listen(server.fd, 1), 0);
    start(rig, (struct reader_options){.input = server.input}, TIMING_LIVE, server.input);
    const int fd = accept(server.fd, NULL, NULL);
    while (send(fd, rig->noise, LARGE_SIZE, MSG_DONTWAIT) > 0)
        continue;
    reader_stop(rig->reader);
    assert_int_equal(recv(fd, &(char){0}, 1, 0), 0);
    close(fd);
    close(server.fd);
}

static void bad_inputs_are_explained(void **state)
{
    (void)state;
    static const struct {
        const char *input;
        enum error_kind kind;
        const char *part;
    } cases[] = {
        {"jtag:0123", ERROR_FAILED, "-i takes a recording, a capture file, a FIFO, - for"},
        {"jtag:0123", ERROR_FAILED,
         "tcp:HOST:PORT, or usb[:SERIAL], openocd, stlink-server or pyocd[:HOST:PORT]"},
        {"./absent.bin", ERROR_FAILED, "cannot open ./absent.bin: No such file"},
        {".", ERROR_FAILED, ". is a directory"},
        {"tcp:", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp:3443", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp::3443", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp:fe80::1:0", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp:[::1", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp:[::1]", ERROR_USAGE, "is not HOST:PORT"},
        {"tcp:localhost:", ERROR_USAGE, "from 1 to 65535"},
        {"tcp:localhost:0", ERROR_USAGE, "from 1 to 65535"},
        {"tcp:localhost:65536", ERROR_USAGE, "from 1 to 65535"},
        {"tcp:localhost:-1", ERROR_USAGE, "from 1 to 65535"},
        {"tcp:localhost:swo", ERROR_USAGE, "from 1 to 65535"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal((struct reader_options){.input = cases[i].input}, cases[i].kind, cases[i].part);
}

/* Root is refused nothing, so the refusal is given, not provoked. */
static void a_forbidden_port_names_the_group(void **state)
{
    (void)state;
    struct error error;
    const struct port port = port_plug(PATH);
    path_explain(PATH, EACCES, &error);
    assert_contains(error.message, "dialout");
    port_unplug(&port);
    write_to(PATH, 0, "", 0);
    path_explain(PATH, EACCES, &error);
    assert_contains(error.message, "Permission denied. Check its permissions");
}

#define READER_TEST(name) cmocka_unit_test_teardown(name, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        READER_TEST(a_file_arrives_whole_whatever_the_duration),
        READER_TEST(a_stop_delivers_what_was_read),
        READER_TEST(closing_needs_no_consumer),
        READER_TEST(a_followed_file_may_grow_shrink_and_be_replaced),
        READER_TEST(a_fifo_waits_for_its_writer_and_ends_with_it),
        READER_TEST(a_followed_fifo_takes_one_writer_after_another),
        READER_TEST(the_duration_ends_a_silent_source),
        READER_TEST(standard_input_may_be_a_file_or_a_pipe_but_no_terminal),
        READER_TEST(a_serial_port_is_raw_at_any_rate_and_is_put_back),
        READER_TEST(a_serial_port_may_be_unplugged_and_return),
        READER_TEST(a_framing_error_spoils_only_the_bytes_around_it),
        READER_TEST(a_serial_port_needs_a_possible_baud_rate),
        READER_TEST(tcp_reconnects),
        READER_TEST(tcp_reconnects_over_ipv6),
        READER_TEST(only_a_patient_reader_waits_for_its_server),
        READER_TEST(tcp_hangs_up_with_no_reset),
        READER_TEST(bad_inputs_are_explained),
        READER_TEST(a_forbidden_port_names_the_group),
    };
    alarm(120); /* only ends a hang */
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
