libitmtop_a_SOURCES += \
	probe/drivers/stlink/stlink.c
