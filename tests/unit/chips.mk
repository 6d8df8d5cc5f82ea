if HAVE_CMOCKA
check_PROGRAMS += tests/unit/chips_test
TESTS += tests/unit/chips_test
tests_unit_chips_test_SOURCES = tests/unit/chips_test.c tests/unit/chip_sheets.c tests/unit/chip_sheets.h
tests_unit_chips_test_LDADD = $(UNIT_LIBS)
endif

TESTS += tests/board/chips_test.sh
EXTRA_DIST += tests/board/chips_test.sh
