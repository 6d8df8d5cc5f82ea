TESTS += tests/board/receivers_test.sh
EXTRA_DIST += tests/board/receivers_test.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/receivers_test tests/unit/serial_port_test
TESTS += tests/unit/receivers_test tests/unit/serial_port_test
THREADED_TESTS += tests/unit/receivers_test
tests_unit_serial_port_test_LDADD = $(UNIT_LIBS)
tests_unit_receivers_test_LDADD = $(UNIT_LIBS)
tests_unit_receivers_test_LDFLAGS = -Wl,--wrap=tcflush
endif
