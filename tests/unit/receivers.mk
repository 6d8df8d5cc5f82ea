TESTS += tests/board/receivers_test.sh
EXTRA_DIST += tests/board/receivers_test.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/receivers_test
TESTS += tests/unit/receivers_test
THREADED_TESTS += tests/unit/receivers_test
tests_unit_receivers_test_LDADD = $(UNIT_LIBS)
endif
