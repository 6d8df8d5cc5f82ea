libitmtop_a_SOURCES += \
	probe/drivers/gdb/gdb_client.c probe/drivers/gdb/gdb_client.h
