libitmtop_a_SOURCES += \
	probe/drivers/jlink/jlink_usb.c

if HAVE_JAYLINK
libitmtop_a_SOURCES += probe/drivers/jlink/jlink.c probe/drivers/jlink/jlink.h \
	probe/drivers/jlink/jlink_library.c
AM_CPPFLAGS += $(JAYLINK_CFLAGS)
LDADD += $(JAYLINK_LIBS)
endif
