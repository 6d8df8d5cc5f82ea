libitmtop_a_SOURCES += \
	src/profile/basis.h \
	src/profile/coverage.h \
	src/profile/diagnose.c \
	src/profile/durations.c \
	src/profile/fault_log.c src/profile/fault_log.h \
	src/profile/figures.c src/profile/figures.h \
	src/profile/heap_history.c src/profile/heap_history.h \
	src/profile/kernel_deadlocks.c \
	src/profile/kernel_inversions.c \
	src/profile/kernel_log.c src/profile/kernel_log.h src/profile/kernel_log_state.h \
	src/profile/late_figures.c \
	src/profile/late_tally.c src/profile/late_tally.h \
	src/profile/length.c \
	src/profile/loads.c \
	src/profile/monitored.c src/profile/monitored.h \
	src/profile/monitored_durations.c \
	src/profile/monitored_figures.c \
	src/profile/period_search.c src/profile/period_search.h \
	src/profile/phase_fit.c src/profile/phase_fit.h \
	src/profile/profile.c src/profile/profile.h \
	src/profile/profile_lateness.c \
	src/profile/profile_polls.c \
	src/profile/profile_state.h \
	src/profile/profile_steps.c \
	src/profile/profile_tasks.c \
	src/profile/profile_turns.c \
	src/profile/recent.c src/profile/recent.h \
	src/profile/shares.c \
	src/profile/snapshot_builder.c src/profile/snapshot_builder.h \
	src/profile/stack_log.c src/profile/stack_log.h \
	src/profile/sweep_fit.c src/profile/sweep_fit.h \
	src/profile/switch_ring.h \
	src/profile/tally.c src/profile/tally.h \
	src/profile/turn_figures.c \
	src/profile/task_roster.c src/profile/task_roster.h
