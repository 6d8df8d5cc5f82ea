libitmtop_a_SOURCES += \
	probe/adi/adi.c probe/adi/adi.h \
	probe/adi/raw_swd.c
