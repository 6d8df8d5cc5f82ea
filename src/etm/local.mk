libitmtop_a_SOURCES += \
	src/etm/flow.c src/etm/flow.h \
	src/etm/link.c src/etm/link.h \
	src/etm/packets.c src/etm/packets.h \
	src/etm/version3.c \
	src/etm/version4.c
