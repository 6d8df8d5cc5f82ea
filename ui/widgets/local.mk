libitmtop_a_SOURCES += \
	ui/widgets/border.c ui/widgets/border.h \
	ui/widgets/canvas.c ui/widgets/canvas.h \
	ui/widgets/chart.c ui/widgets/chart.h \
	ui/widgets/comparison.c ui/widgets/comparison.h \
	ui/widgets/field.c \
	ui/widgets/outline.c ui/widgets/outline.h \
	ui/widgets/scroll.c ui/widgets/scroll.h \
	ui/widgets/table.c ui/widgets/table.h \
	ui/widgets/table_draw.c \
	ui/widgets/table_state.h
