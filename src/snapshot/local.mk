libitmtop_a_SOURCES += \
	src/snapshot/call_tree.c src/snapshot/call_tree.h \
	src/snapshot/console.c src/snapshot/console.h \
	src/snapshot/diagnostics.c src/snapshot/diagnostics.h \
	src/snapshot/fault.h \
	src/snapshot/figure.h \
	src/snapshot/histogram.c src/snapshot/histogram.h \
	src/snapshot/kernel_figures.h \
	src/snapshot/lateness.h \
	src/snapshot/measurements.c src/snapshot/measurements.h \
	src/snapshot/placed_sweep.h \
	src/snapshot/sample_table.c src/snapshot/sample_table.h \
	src/snapshot/snapshot.c src/snapshot/snapshot.h \
	src/snapshot/stack_figures.h \
	src/snapshot/step.c src/snapshot/step.h \
	src/snapshot/timed_function.h \
	src/snapshot/timeline.c src/snapshot/timeline.h \
	src/snapshot/traced_steps.c src/snapshot/traced_steps.h \
	src/snapshot/wake_figures.h
