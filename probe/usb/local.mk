libitmtop_a_SOURCES += \
	probe/adapter.h \
	probe/usb/probes.h
