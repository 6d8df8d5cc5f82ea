libitmtop_a_SOURCES += \
	probe/drivers/adapters.c probe/drivers/adapters.h \
	probe/drivers/blackmagic.c probe/drivers/blackmagic.h \
	probe/drivers/probes.c \
	probe/drivers/uart_pump.c probe/drivers/uart_pump.h \
	probe/drivers/uart_receiver.c
