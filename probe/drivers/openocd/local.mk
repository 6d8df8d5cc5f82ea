libitmtop_a_SOURCES += \
	probe/drivers/openocd/older.h \
	probe/drivers/openocd/openocd.c probe/drivers/openocd/openocd.h \
	probe/drivers/openocd/tcl.c probe/drivers/openocd/tcl.h
