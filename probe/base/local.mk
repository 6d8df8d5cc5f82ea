libitmtop_a_SOURCES += \
	probe/base/atomic_file.c probe/base/atomic_file.h \
	probe/base/bytes.h \
	probe/base/colour_code.c probe/base/colour_code.h \
	probe/base/error.c probe/base/error.h \
	probe/base/host.c probe/base/host.h \
	probe/base/memory.c probe/base/memory.h \
	probe/base/path.c probe/base/path.h \
	probe/base/signals.c probe/base/signals.h \
	probe/base/system.h \
	probe/base/text.c probe/base/text.h \
	probe/base/units.c probe/base/units.h \
	probe/base/whole_file.c probe/base/whole_file.h
