LINKS_SOURCES = tests/support/links.c tests/support/links.h

check_PROGRAMS += tests/support/serve-trace
tests_support_serve_trace_SOURCES = tests/support/serve-trace.c $(LINKS_SOURCES)

TESTS += tests/cli/sources_test.sh
THREADED_TESTS += tests/cli/sources_test.sh
EXTRA_DIST += tests/cli/sources_test.sh

if HAVE_CMOCKA
PROBE_TESTS = tests/unit/feed_test tests/unit/message_test tests/unit/reader_test tests/unit/ring_test
check_PROGRAMS += $(PROBE_TESTS)
TESTS += $(PROBE_TESTS)
THREADED_TESTS += $(PROBE_TESTS)
tests_unit_feed_test_LDADD = $(UNIT_LIBS)
tests_unit_message_test_LDADD = $(UNIT_LIBS)
tests_unit_reader_test_SOURCES = tests/unit/reader_test.c $(LINKS_SOURCES)
tests_unit_reader_test_LDADD = $(UNIT_LIBS)
tests_unit_ring_test_LDADD = $(UNIT_LIBS)
endif
