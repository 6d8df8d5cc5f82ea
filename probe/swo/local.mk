libitmtop_a_SOURCES += \
	probe/swo/baud_search.c probe/swo/baud_search.h \
	probe/swo/capture.c probe/swo/capture.h \
	probe/swo/clock_choice.c probe/swo/clock_choice.h \
	probe/swo/clock_stop_meter.c probe/swo/clock_stop_meter.h \
	probe/swo/clock_watch.c probe/swo/clock_watch.h \
	probe/swo/counter_plan.c probe/swo/counter_plan.h \
	probe/swo/counter_turns.c probe/swo/counter_turns.h \
	probe/swo/flood.c probe/swo/flood.h \
	probe/swo/sample_rate.c probe/swo/sample_rate.h \
	probe/swo/swo_link.c probe/swo/swo_link.h \
	probe/swo/task_tracer.c probe/swo/task_tracer.h \
	probe/swo/variable_tracer.c probe/swo/variable_tracer.h
