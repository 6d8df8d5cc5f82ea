check_LIBRARIES = tests/support/libscenario.a
tests_support_libscenario_a_SOURCES = \
	tests/support/encoder.c tests/support/encoder.h \
	tests/support/note.h \
	tests/support/replay.c tests/support/replay.h \
	tests/support/scenario.c tests/support/scenario.h \
	tests/support/script.c tests/support/script.h

check_PROGRAMS += tests/support/make-trace
tests_support_make_trace_LDADD = tests/support/libscenario.a $(LDADD)

if HAVE_CMOCKA
CORE_TESTS = tests/unit/frames_test tests/unit/packet_test tests/unit/profile_test tests/unit/text_test
CORE_TESTS += tests/unit/console_test tests/unit/player_test tests/unit/saved_test tests/unit/timeline_test \
	tests/unit/trigger_test tests/unit/instruments_test tests/unit/histogram_test tests/unit/live_profile_test
THREADED_TESTS += tests/unit/player_test
check_PROGRAMS += $(CORE_TESTS)
TESTS += $(CORE_TESTS)
tests_unit_frames_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_packet_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_profile_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_live_profile_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_histogram_test_LDADD = $(UNIT_LIBS)
tests_unit_text_test_LDADD = $(UNIT_LIBS)
tests_unit_instruments_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_player_test_LDADD = $(UNIT_LIBS)
tests_unit_console_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_saved_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_timeline_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_trigger_test_LDADD = tests/support/libscenario.a $(UNIT_LIBS)
endif

CORE_CLI_TESTS = tests/cli/captures_test.sh tests/cli/export_test.sh tests/cli/listings_test.sh tests/cli/report_test.sh tests/cli/usage_test.sh
TESTS += $(CORE_CLI_TESTS)
THREADED_TESTS += tests/cli/report_test.sh
EXTRA_DIST += $(CORE_CLI_TESTS)
