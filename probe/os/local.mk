libitmtop_a_SOURCES += \
	probe/os/connection.c probe/os/connection.h \
	probe/os/dialer.c probe/os/dialer.h \
	probe/os/process.h \
	probe/os/serial_port.c probe/os/serial_port.h
