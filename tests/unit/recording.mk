RECORDING_CLI_TESTS = tests/cli/demo_test.sh tests/cli/recording_test.sh
EXTRA_DIST += $(RECORDING_CLI_TESTS) tests/fixtures/version-1.itmtop tests/fixtures/version-1.json

check_PROGRAMS += tests/support/make-demo
TESTS += $(RECORDING_CLI_TESTS)
THREADED_TESTS += tests/cli/recording_test.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/recording_test
TESTS += tests/unit/recording_test
THREADED_TESTS += tests/unit/recording_test
tests_unit_recording_test_LDADD = $(UNIT_LIBS)
endif
