libitmtop_a_SOURCES += \
	src/export/callgrind.c \
	src/export/csv.c \
	src/export/export.h \
	src/export/flamegraph.c \
	src/export/folded.c \
	src/export/formats.c \
	src/export/stacks.c src/export/stacks.h \
	src/export/step_spool.c src/export/step_spool.h \
	src/export/sweep_spool.c src/export/sweep_spool.h
