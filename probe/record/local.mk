libitmtop_a_SOURCES += \
	probe/record/backtrace.h \
	probe/record/checkpoint.h \
	probe/record/fault_reading.c probe/record/fault_reading.h \
	probe/record/feed.c probe/record/feed.h \
	probe/record/firmware_info.h \
	probe/record/handlers.h \
	probe/record/instruction_piece.c probe/record/instruction_piece.h \
	probe/record/kernel_state.c probe/record/kernel_state.h \
	probe/record/kernel_reader.h \
	probe/record/matches.h \
	probe/record/message.c probe/record/message.h \
	probe/record/record.h \
	probe/record/ring.c probe/record/ring.h \
	probe/record/rtt_piece.c probe/record/rtt_piece.h \
	probe/record/settings.c probe/record/settings.h \
	probe/record/stack_sample.c probe/record/stack_sample.h \
	probe/record/sweep.c probe/record/sweep.h \
	probe/record/task_name.h \
	probe/record/variables.c probe/record/variables.h \
	probe/record/wakes.c probe/record/wakes.h
