/* Finding the access ports of an ADIv6 debug port in its ROM tables. */
#include "probe/adi/adi.h"
#include "probe/base/memory.h"
#include "tests/support/unit.h"

struct word {
    uint32_t address, value;
};

#define OLD_TABLE(base)                                                                                      \
    {                                                                                                        \
        (base) + 0xff4, 0x10                                                                                 \
    }
#define CORESIGHT(base, architecture)                                                                        \
    {(base) + 0xff4, 0x90},                                                                                  \
    {                                                                                                        \
        (base) + 0xfbc, 0x47700000 | (architecture)                                                          \
    }
#define TABLE(base) CORESIGHT(base, 0x0af7)
#define MEMORY_PORT(base) CORESIGHT(base, 0x0a17)
#define TOP 0x10000
#define UNPOWERED 0x70000

struct debug_port {
    const struct word *words; /* up to one of zeros */
    uint32_t select, select1;
};

static bool ignore_sequence(void *probe, const uint8_t *bytes, size_t size, struct error *error)
{
    (void)probe, (void)bytes, (void)size, (void)error;
    return true;
}

static uint32_t read_register(const struct debug_port *port, uint8_t request)
{
    /* DPIDR, 40 bits of address in DPIDR1, and BASEPTR0; CTRL/STAT, nothing, and TARGETID. */
    static const uint32_t banks[2][3] = {{0x4c013477, 40, TOP | 1}, {0xf0000000, 0, 0x12345001}};
    if (!(request & ADI_AP))
        return banks[request >> 2 & 1][port->select & 3];
    assert_int_equal(port->select1, 0);
    for (const struct word *word = port->words; word->address; word++)
        if (word->address == ((port->select & ~0xfU) | (request & 0xc)))
            return word->value;
    return 0;
}

static enum adi_ack run(void *probe, const struct adi_transfer *transfers, size_t count, struct error *error)
{
    struct debug_port *port = probe;
    (void)error;
    for (const struct adi_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        if (transfer->request & ADI_AP && (port->select & ~0xfffU) == UNPOWERED)
            return ADI_FAULT;
        if (transfer->into)
            *transfer->into = read_register(port, transfer->request);
        else if (transfer->request == DP_SELECT)
            port->select = transfer->value;
        else if (transfer->request == DP_CTRL_STAT && port->select == 5)
            port->select1 = transfer->value;
        else
            assert_false(transfer->request & ADI_AP);
    }
    return ADI_OK;
}

static void expect_ports(const struct word *words, const uint32_t *ports, size_t count)
{
    static const struct adi_wire wire = {.sequence = ignore_sequence, .run = run};
    struct debug_port port = {.words = words, .select1 = 7};
    struct adi adi = {.wire = &wire, .probe = &port};
    struct error error;
    uint32_t dpidr;
    assert_int_equal(adi_connect(&adi, &(struct core_path){0}, &dpidr, &error), ADAPTER_OK);
    assert_int_equal(adi.port_count, count);
    assert_memory_equal(adi.ports, ports, count * sizeof *ports);
}

static void test_nested_tables_are_followed_past_what_is_absent_or_off(void **state)
{
    static const struct word words[] = {TABLE(TOP),
                                        {TOP, 0x10003},
                                        {TOP + 4, 0x20002},
                                        {TOP + 8, (UNPOWERED - TOP) | 3},
                                        {TOP + 12, 0x30003},
                                        OLD_TABLE(0x20000),
                                        {0x20000, 0xfffe2003},
                                        MEMORY_PORT(0x30000),
                                        MEMORY_PORT(0x40000),
                                        MEMORY_PORT(0x02000),
                                        {0}};
    (void)state;
    expect_ports(words, (uint32_t[]){0x40000, 0x2000}, 2);
}

static void test_wide_entries_are_read_whole(void **state)
{
    /* Ahead, beyond 4 GiB, and behind. */
    static const struct word words[] = {TABLE(TOP),
                                        {TOP + 0xfc8, 1},
                                        {TOP, 0x10003},
                                        {TOP + 8, 0x20003},
                                        {TOP + 12, 1},
                                        {TOP + 16, 0xffff2003},
                                        {TOP + 20, ~0U},
                                        MEMORY_PORT(0x20000),
                                        MEMORY_PORT(0x30000),
                                        MEMORY_PORT(0x02000),
                                        {0}};
    (void)state;
    expect_ports(words, (uint32_t[]){0x20000, 0x2000}, 2);
}

static void test_a_table_that_lists_itself_comes_to_an_end(void **state)
{
    static const struct word words[] = {TABLE(TOP), {TOP, 0x10003}, {TOP + 4, 3}, MEMORY_PORT(0x20000), {0}};
    (void)state;
    expect_ports(words, (uint32_t[]){0x20000}, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nested_tables_are_followed_past_what_is_absent_or_off),
        cmocka_unit_test(test_wide_entries_are_read_whole),
        cmocka_unit_test(test_a_table_that_lists_itself_comes_to_an_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
