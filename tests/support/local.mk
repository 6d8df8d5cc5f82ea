check_LIBRARIES += tests/support/libscenario.a
tests_support_libscenario_a_SOURCES = \
	tests/support/encoder.c tests/support/encoder.h \
	tests/support/links.c tests/support/links.h \
	tests/support/note.h \
	tests/support/replay.c tests/support/replay.h \
	tests/support/scenario.c tests/support/scenario.h \
	tests/support/script.c tests/support/script.h
SCENARIO_LIBS = tests/support/libscenario.a $(LDADD)

check_PROGRAMS += tests/support/make-demo tests/support/make-trace tests/support/serve-trace
tests_support_make_trace_LDADD = $(SCENARIO_LIBS)
tests_support_serve_trace_LDADD = $(SCENARIO_LIBS)

EXTRA_DIST += tests/support/harness.sh tests/support/random.h tests/support/unit.h
