if !MACOS
libitmtop_a_SOURCES += \
	probe/system/linux/calls.c \
	probe/system/linux/process.c \
	probe/system/linux/uart.c \
	probe/system/linux/usb.c
endif
