libitmtop_a_SOURCES += \
	probe/monitor/counter.c probe/monitor/counter.h \
	probe/monitor/fault_hook.c probe/monitor/fault_hook.h \
	probe/monitor/fault_vectors.c probe/monitor/fault_vectors.h \
	probe/monitor/monitor.c probe/monitor/monitor.h \
	probe/monitor/safety.c probe/monitor/safety.h \
	probe/monitor/sampler.c probe/monitor/sampler.h \
	probe/monitor/sums.c probe/monitor/sums.h \
	probe/monitor/sweeper.c probe/monitor/sweeper.h \
	probe/monitor/vectors.c probe/monitor/vectors.h
