libitmtop_a_SOURCES += \
	src/instruments/calls.c \
	src/instruments/counters.c \
	src/instruments/instrument.h \
	src/instruments/instrument_set.c src/instruments/instrument_set.h \
	src/instruments/match_trial.c \
	src/instruments/spans.c \
	src/instruments/stopwatch.c src/instruments/stopwatch.h \
	src/instruments/timed_functions.c src/instruments/timed_sums.c src/instruments/timed_sums.h \
	src/instruments/traced_calls.c src/instruments/traced_calls.h \
	src/instruments/wakes.c \
	src/instruments/watch.c
