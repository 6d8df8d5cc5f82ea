libitmtop_a_SOURCES += \
	probe/drivers/adapters.c probe/drivers/adapters.h \
	probe/drivers/blackmagic.c \
	probe/drivers/probes.c \
	probe/drivers/uart_receiver.c
