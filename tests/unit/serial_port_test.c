/* A serial port's rates and modes, behind a stand-in for Linux's drivers. */
#include "probe/os/serial_port.h"
#include "tests/support/unit.h"

#include <asm/termbits.h>
#include <stdarg.h>
#include <sys/ioctl.h>

static struct termios2 modes;
static uint32_t drivers_limit;

/* In the C library's place. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    struct termios2 *given = va_arg(arguments, struct termios2 *);
    va_end(arguments);
    (void)fd;
    if (request == TCSETS2)
        modes = *given;
    if (modes.c_ospeed > drivers_limit)
        modes.c_ospeed = drivers_limit;
    if (request == TCGETS2)
        *given = modes;
    return request == TCSETS2 || request == TCGETS2 ? 0 : -1;
}

static uint32_t rate_of(uint16_t vendor, uint16_t product, uint32_t limit, uint32_t baud)
{
    struct serial_port port = {.fd = -1, .identity = {.vendor = vendor, .product = product}};
    drivers_limit = limit;
    const uint32_t rate = serial_port_try(&port, baud);
    const struct termios2 during = modes;
    serial_port_release(&port);
    modes = during;
    return rate;
}

static void test_a_cp2102_is_told_from_a_faster_chip_with_its_ids(void **state)
{
    (void)state;
    assert_int_equal(rate_of(0x10c4, 0xea60, 1000000, 1000000), 921600);
    assert_int_equal(rate_of(0x10c4, 0xea60, 1000000, 2000000), 921600);
    assert_int_equal(rate_of(0x10c4, 0xea60, 1000000, 500000), 500000);
    assert_int_equal(rate_of(0x10c4, 0xea60, 3000000, 1000000), 1000000);
    assert_int_equal(modes.c_ospeed, 1000000);
}

static void test_only_a_cp210x_is_asked_to_check_its_input(void **state)
{
    (void)state;
    rate_of(0x10c4, 0xea60, 3000000, 2000000);
    assert_int_equal(modes.c_iflag, IGNBRK | INPCK);
    rate_of(0x067b, 0x2303, 3000000, 2000000);
    assert_int_equal(modes.c_iflag, IGNBRK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cp2102_is_told_from_a_faster_chip_with_its_ids),
        cmocka_unit_test(test_only_a_cp210x_is_asked_to_check_its_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
