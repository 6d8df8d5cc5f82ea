libitmtop_a_SOURCES += \
	probe/swo/capture.c probe/swo/capture.h \
	probe/swo/clock_choice.c probe/swo/clock_choice.h \
	probe/swo/counter_turns.c probe/swo/counter_turns.h \
	probe/swo/function_timer.c probe/swo/function_timer.h \
	probe/swo/match_proof.c probe/swo/match_proof.h \
	probe/swo/sample_rate.c probe/swo/sample_rate.h \
	probe/swo/trace_buffer.c probe/swo/trace_buffer.h \
	probe/swo/trace_route.c probe/swo/trace_route.h \
	probe/swo/swo_link.c probe/swo/swo_link.h \
	probe/swo/turns.c probe/swo/turns.h \
	probe/swo/comparators.c probe/swo/comparators.h \
	probe/swo/wake_tracer.c probe/swo/wake_tracer.h
