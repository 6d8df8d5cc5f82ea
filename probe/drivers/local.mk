libitmtop_a_SOURCES += \
	probe/drivers/adapters.c probe/drivers/adapters.h \
	probe/drivers/blackmagic.c \
	probe/drivers/holder.c probe/drivers/holder.h \
	probe/drivers/port_receiver.c \
	probe/drivers/probes.c \
	probe/drivers/uart_receiver.c
