libitmtop_a_SOURCES += \
	probe/target/budget.c probe/target/budget.h \
	probe/target/builds.c probe/target/builds.h \
	probe/target/bus.c probe/target/bus.h \
	probe/target/capture.c probe/target/capture.h \
	probe/target/change.h \
	probe/target/chips.c probe/target/chips.h \
	probe/target/chips_microchip.c probe/target/chips_nordic.c probe/target/chips_nxp.c \
	probe/target/chips_raspberry_pi.c probe/target/chips_renesas.c probe/target/chips_silabs.c probe/target/chips_st.c \
	probe/target/chips_vendors.h \
	probe/target/clock_keeper.c probe/target/clock_keeper.h \
	probe/target/clock_meter.c probe/target/clock_meter.h \
	probe/target/clock_watch.c probe/target/clock_watch.h \
	probe/target/core.c probe/target/core.h probe/target/core_search.c probe/target/core_search.h \
	probe/target/counter_plan.c probe/target/counter_plan.h \
	probe/target/counter_turns.c probe/target/counter_turns.h \
	probe/target/fault.c probe/target/fault.h \
	probe/target/flash_check.c probe/target/flash_check.h \
	probe/target/flood.c probe/target/flood.h \
	probe/target/guard.c probe/target/guard.h \
	probe/target/inspector.c probe/target/inspector.h \
	probe/target/journal.c probe/target/journal.h \
	probe/target/journal_file.c probe/target/journal_file.h \
	probe/target/leftovers.c probe/target/leftovers.h \
	probe/target/plan.h \
	probe/target/poller.c probe/target/poller.h \
	probe/target/recipe.c probe/target/recipe.h \
	probe/target/registers.h \
	probe/target/standstill.c probe/target/standstill.h \
	probe/target/supervisor.c probe/target/supervisor.h \
	probe/target/swo_link.c probe/target/swo_link.h \
	probe/target/target.c probe/target/target.h probe/target/target_attach.c \
	probe/target/task_reader.c probe/target/task_reader.h \
	probe/target/task_tracer.c probe/target/task_tracer.h \
	probe/target/tick_rate.c probe/target/tick_rate.h \
	probe/target/tuner.c probe/target/tuner.h \
	probe/target/variable_tracer.c probe/target/variable_tracer.h
