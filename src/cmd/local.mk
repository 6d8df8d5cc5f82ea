libitmtop_a_SOURCES += \
	src/cmd/check.c \
	src/cmd/command.c src/cmd/command.h \
	src/cmd/decode.c \
	src/cmd/diff.c \
	src/cmd/doctor.c \
	src/cmd/export.c \
	src/cmd/graph.c \
	src/cmd/instructions.c \
	src/cmd/ports.c \
	src/cmd/probes.c \
	src/cmd/record.c \
	src/cmd/report.c \
	src/cmd/samples.c \
	src/cmd/setup.c \
	src/cmd/top.c
