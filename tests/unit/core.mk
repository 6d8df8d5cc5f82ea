SCENARIO_FILES = tests/support/encoder.c tests/support/encoder.h tests/support/scenario.c tests/support/scenario.h

check_PROGRAMS += tests/support/make-trace
tests_support_make_trace_SOURCES = tests/support/make-trace.c $(SCENARIO_FILES)
