libitmtop_a_SOURCES += \
	probe/sources/descriptor.c probe/sources/descriptor.h \
	probe/sources/file.c \
	probe/sources/leftovers.c probe/sources/leftovers.h \
	probe/sources/listener.c \
	probe/sources/pipe.c \
	probe/sources/reader.c probe/sources/reader.h \
	probe/sources/replay.c \
	probe/sources/serial.c \
	probe/sources/source.h \
	probe/sources/supervisor.c \
	probe/sources/tcp.c
