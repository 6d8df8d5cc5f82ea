libitmtop_a_SOURCES += \
	ui/album.c ui/album.h \
	ui/editor.c \
	ui/editor.h \
	ui/excerpt.c ui/excerpt.h \
	ui/header.c \
	ui/header.h \
	ui/key_bar.c \
	ui/key_bar.h \
	ui/keys.c \
	ui/keys.h \
	ui/layout.c \
	ui/layout.h \
	ui/moment.c ui/moment.h \
	ui/prompt.c \
	ui/prompt.h \
	ui/remote.c ui/remote.h \
	ui/rescue.c \
	ui/rescue.h \
	ui/scene.h \
	ui/screen.c \
	ui/screen.h \
	ui/short_name.c ui/short_name.h \
	ui/terminal.c \
	ui/terminal.h \
	ui/theme.c \
	ui/theme.h \
	ui/ui.c \
	ui/ui.h \
	ui/views/baseline.c \
	ui/views/baseline.h \
	ui/views/by_function.c \
	ui/views/by_place.c \
	ui/views/calls.c \
	ui/views/code.c \
	ui/views/code.h \
	ui/views/console.c \
	ui/views/detail.c ui/views/detail.h \
	ui/views/document.c \
	ui/views/document.h \
	ui/views/functions.c \
	ui/views/grouping.c \
	ui/views/grouping.h \
	ui/views/health.c \
	ui/views/help.c \
	ui/views/instructions.c \
	ui/views/interrupt_detail.c \
	ui/views/interrupts.c \
	ui/views/namesakes.c \
	ui/views/namesakes.h \
	ui/views/notice.c \
	ui/views/notice.h \
	ui/views/overview.c \
	ui/views/source.c \
	ui/views/spans.c \
	ui/views/task_detail.c \
	ui/views/tasks.c \
	ui/views/timeline.c ui/views/timeline.h \
	ui/views/timeline_lanes.c \
	ui/views/timeline_words.c \
	ui/views/view.c \
	ui/views/view.h \
	ui/views/watch.c \
	ui/widgets/canvas.c \
	ui/widgets/canvas.h \
	ui/widgets/comparison.c \
	ui/widgets/comparison.h \
	ui/widgets/field.c \
	ui/widgets/frame.c \
	ui/widgets/frame.h \
	ui/widgets/match.c \
	ui/widgets/match.h \
	ui/widgets/meter.c \
	ui/widgets/meter.h \
	ui/widgets/outline.c \
	ui/widgets/outline.h \
	ui/widgets/scroll.c \
	ui/widgets/scroll.h \
	ui/widgets/sparkline.c \
	ui/widgets/sparkline.h \
	ui/widgets/table.c \
	ui/widgets/table_draw.c \
	ui/widgets/table_state.h \
	ui/widgets/table.h
