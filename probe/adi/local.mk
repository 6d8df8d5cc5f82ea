libitmtop_a_SOURCES += \
	probe/adi/adi.c probe/adi/adi.h \
	probe/adi/adi_connect.c \
	probe/adi/adi_queue.h \
	probe/adi/raw_swd.c probe/adi/raw_swd.h
