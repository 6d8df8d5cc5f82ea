libitmtop_a_SOURCES += \
	probe/sources/content.c probe/sources/content.h \
	probe/sources/decompressor.c probe/sources/decompressor.h \
	probe/sources/descriptor.c probe/sources/descriptor.h \
	probe/sources/file.c \
	probe/sources/leftovers.c probe/sources/leftovers.h \
	probe/sources/listener.c \
	probe/sources/pipe.c \
	probe/sources/reader.c probe/sources/reader.h \
	probe/sources/replay.c \
	probe/sources/saleae.c probe/sources/saleae.h \
	probe/sources/serial.c \
	probe/sources/source.h \
	probe/sources/supervisor.c probe/sources/supervisor.h \
	probe/sources/tcp.c \
	probe/sources/two_cores.c
