libitmtop_a_SOURCES += \
	probe/drivers/stlink/stlink.c probe/drivers/stlink/stlink.h \
	probe/drivers/stlink/stlink_command.c probe/drivers/stlink/stlink_command.h \
	probe/drivers/stlink/stlink_memory.c \
	probe/drivers/stlink/stlink_swo.c \
	probe/drivers/stlink/stlink_usb.c
