if MACOS
libitmtop_a_SOURCES += \
	probe/system/macos/calls.c \
	probe/system/macos/uart.c \
	probe/system/macos/unknowns.c
endif
