libitmtop_a_SOURCES += \
	probe/drivers/stlink/server.c \
	probe/drivers/stlink/stlink.c probe/drivers/stlink/stlink.h
