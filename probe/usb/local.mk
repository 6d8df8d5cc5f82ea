libitmtop_a_SOURCES += \
	probe/usb/channel.c probe/usb/channel.h \
	probe/usb/device.c probe/usb/device.h \
	probe/usb/driver.h \
	probe/usb/usb_channel.c

# To put the rules elsewhere, give udevrulesdir=FOLDER to both `make` and `make install`.
udevrulesdir = $(prefix)/lib/udev/rules.d
dist_udevrules_DATA = probe/usb/60-itmtop.rules
AM_CPPFLAGS += -DUDEV_RULES_DIR='"$(udevrulesdir)"'
