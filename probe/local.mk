libitmtop_a_SOURCES += \
	probe/base/bytes.h \
	probe/base/error.c probe/base/error.h \
	probe/base/host.c probe/base/host.h \
	probe/base/memory.c probe/base/memory.h \
	probe/record.c probe/record.h \
	probe/settings.c probe/settings.h
