libitmtop_a_SOURCES += \
	probe/sources/descriptor.c probe/sources/descriptor.h \
	probe/sources/file.c \
	probe/sources/leftovers.c probe/sources/leftovers.h \
	probe/sources/listener.c probe/sources/listener.h \
	probe/sources/pause.c probe/sources/pause.h \
	probe/sources/pipe.c probe/sources/pipe.h \
	probe/sources/reader.c probe/sources/reader.h \
	probe/sources/replay.c \
	probe/sources/serial.c \
	probe/sources/source.c probe/sources/source.h \
	probe/sources/supervisor.c \
	probe/sources/tcp.c
