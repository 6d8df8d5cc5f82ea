libitmtop_a_SOURCES += \
	src/pipeline/build_remap.c src/pipeline/build_remap.h \
	src/pipeline/core_async.c \
	src/pipeline/core_checkpoints.c \
	src/pipeline/core_console.c \
	src/pipeline/core_evidence.c \
	src/pipeline/core_faults.c \
	src/pipeline/core_instructions.c \
	src/pipeline/core_kernel.c \
	src/pipeline/core_monitor.c \
	src/pipeline/core_pipeline.c src/pipeline/core_pipeline.h \
	src/pipeline/core_publish.c \
	src/pipeline/core_range.c \
	src/pipeline/core_stacks.c \
	src/pipeline/core_steps.c \
	src/pipeline/core_wakes.c \
	src/pipeline/elf_check.c src/pipeline/elf_check.h \
	src/pipeline/input_diagnostics.c src/pipeline/input_diagnostics.h \
	src/pipeline/pipeline.c src/pipeline/pipeline.h \
	src/pipeline/reader_feedback.c src/pipeline/reader_feedback.h \
	src/pipeline/screen_history.c src/pipeline/screen_history.h \
	src/pipeline/sink.h \
	src/pipeline/trigger.c src/pipeline/trigger.h
