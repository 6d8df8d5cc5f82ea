libitmtop_a_SOURCES += \
	src/instruments/bench.c src/instruments/bench.h \
	src/instruments/call_tree.c src/instruments/call_tree.h \
	src/instruments/calls.c \
	src/instruments/counters.c \
	src/instruments/instrument.h \
	src/instruments/plot.c src/instruments/plot.h \
	src/instruments/spans.c \
	src/instruments/stopwatch.c src/instruments/stopwatch.h \
	src/instruments/watch.c
