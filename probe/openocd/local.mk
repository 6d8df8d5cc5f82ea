libitmtop_a_SOURCES += \
	probe/openocd/access.c \
	probe/openocd/notices.c probe/openocd/notices.h \
	probe/openocd/openocd.c probe/openocd/openocd.h \
	probe/openocd/server.h \
	probe/openocd/swo.c \
	probe/openocd/tcl.c probe/openocd/tcl.h
