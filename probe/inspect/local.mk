libitmtop_a_SOURCES += \
	probe/inspect/async_states.c \
	probe/inspect/builds.c probe/inspect/builds.h \
	probe/inspect/fault.c probe/inspect/fault.h \
	probe/inspect/fault_watch.c probe/inspect/fault_watch.h \
	probe/inspect/flash_check.c probe/inspect/flash_check.h \
	probe/inspect/halter.c probe/inspect/halter.h \
	probe/inspect/instruction_job.c \
	probe/inspect/kernel_job.c \
	probe/inspect/kernel_watch.c probe/inspect/kernel_watch.h \
	probe/inspect/logged_memory.c probe/inspect/logged_memory.h \
	probe/inspect/names.c \
	probe/inspect/poller.c \
	probe/inspect/rtt_job.c \
	probe/inspect/stack_job.c \
	probe/inspect/stack_mark.c probe/inspect/stack_mark.h \
	probe/inspect/sweeps.c \
	probe/inspect/target_jobs.c probe/inspect/target_jobs.h \
	probe/inspect/task_agreement.c probe/inspect/task_agreement.h \
	probe/inspect/variable_job.c \
	probe/inspect/vector_reader.c probe/inspect/vector_reader.h
