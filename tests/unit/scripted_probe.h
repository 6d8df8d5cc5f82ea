/* The one probe that a driver's test talks to, and the steps that are the same for every driver. */
#ifndef ITMTOP_TESTS_UNIT_SCRIPTED_PROBE_H
#define ITMTOP_TESTS_UNIT_SCRIPTED_PROBE_H

#include "tests/support/unit.h"
#include "tests/unit/usb_script.h"

#define TEST(name) cmocka_unit_test_teardown(name, unplug_and_close)

static const struct memory_port plain = {0};
static struct script script;
static struct adapter *adapter;
static struct error error;
static uint32_t words[256];
static uint8_t bytes[16384];

static inline int unplug_and_close(void **state)
{
    (void)state;
    script_play(&script, "!");
    if (adapter)
        adapter_close(adapter);
    adapter = NULL;
    return 0;
}

static inline enum adapter_status read_one(const char *steps)
{
    script_play(&script, steps);
    return adapter->memory->read(adapter, plain, 0x20000000, words, 1, &error);
}

static inline void expect_swo(const char *steps, enum adapter_status outcome, size_t size, bool overrun)
{
    size_t got;
    bool lost;
    script_play(&script, steps);
    assert_int_equal(adapter->capture->read(adapter, bytes, sizeof bytes, &got, &lost, &error), outcome);
    assert_int_equal(lost, overrun);
    assert_int_equal(got, size);
}

#endif
