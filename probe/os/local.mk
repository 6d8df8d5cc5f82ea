libitmtop_a_SOURCES += \
	probe/os/dialer.c probe/os/dialer.h \
	probe/os/serial_port.c probe/os/serial_port.h \
	probe/os/uart_linux.c
