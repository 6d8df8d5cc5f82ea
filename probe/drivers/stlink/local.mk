libitmtop_a_SOURCES += \
	probe/drivers/stlink/stlink.c probe/drivers/stlink/stlink.h \
	probe/drivers/stlink/stlink_usb.c
