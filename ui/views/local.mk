libitmtop_a_SOURCES += \
	ui/views/baseline.c ui/views/baseline.h \
	ui/views/by_function.c \
	ui/views/by_place.c \
	ui/views/call_tree.c \
	ui/views/calls.c \
	ui/views/code.c ui/views/code.h \
	ui/views/concerns.c \
	ui/views/console.c \
	ui/views/detail.c \
	ui/views/document.c ui/views/document.h \
	ui/views/faults.c \
	ui/views/flame.c \
	ui/views/functions.c \
	ui/views/grouping.c ui/views/grouping.h \
	ui/views/health.c \
	ui/views/help.c \
	ui/views/instructions.c \
	ui/views/interrupts.c \
	ui/views/list.c \
	ui/views/namesakes.c \
	ui/views/memory_rows.c ui/views/memory_rows.h \
	ui/views/notice.c ui/views/notice.h \
	ui/views/overview.c \
	ui/views/source.c \
	ui/views/spans.c \
	ui/views/stack_view.c ui/views/stack_view.h \
	ui/views/steps.c \
	ui/views/tasks.c \
	ui/views/timed.c \
	ui/views/timeline.c ui/views/timeline.h \
	ui/views/timeline_lanes.c \
	ui/views/timeline_words.c \
	ui/views/view.c ui/views/view.h \
	ui/views/watch.c
