libitmtop_a_SOURCES += \
	probe/drivers/pyocd/pyocd.c probe/drivers/pyocd/pyocd.h \
	probe/drivers/pyocd/remote.c probe/drivers/pyocd/remote.h \
	probe/drivers/pyocd/wire.c
