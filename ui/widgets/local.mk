libitmtop_a_SOURCES += \
	ui/widgets/border.c ui/widgets/border.h \
	ui/widgets/canvas.c ui/widgets/canvas.h \
	ui/widgets/comparison.c ui/widgets/comparison.h \
	ui/widgets/field.c \
	ui/widgets/match.c ui/widgets/match.h \
	ui/widgets/meter.c ui/widgets/meter.h \
	ui/widgets/outline.c ui/widgets/outline.h \
	ui/widgets/scroll.c ui/widgets/scroll.h \
	ui/widgets/sparkline.c ui/widgets/sparkline.h \
	ui/widgets/table.c ui/widgets/table.h \
	ui/widgets/table_draw.c \
	ui/widgets/table_state.h
