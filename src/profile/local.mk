libitmtop_a_SOURCES += \
	src/profile/basis.h \
	src/profile/durations.c \
	src/profile/length.c \
	src/profile/loads.c \
	src/profile/shares.c \
	src/profile/details.c \
	src/profile/diagnostics.c src/profile/diagnostics.h \
	src/profile/figure.h \
	src/profile/figures.c src/profile/figures.h \
	src/profile/histogram.c src/profile/histogram.h \
	src/profile/measurements.c src/profile/measurements.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/profile_state.h \
	src/profile/profile_steps.c \
	src/profile/profile_tasks.c \
	src/profile/publisher.h \
	src/profile/retime.c \
	src/profile/sample_table.c src/profile/sample_table.h \
	src/profile/scaled_total.c src/profile/scaled_total.h \
	src/profile/snapshot.c src/profile/snapshot.h \
	src/profile/step.c src/profile/step.h \
	src/profile/tally.c src/profile/tally.h \
	src/profile/task_roster.c src/profile/task_roster.h \
	src/profile/value.c src/profile/value.h
