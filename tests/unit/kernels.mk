libitmtop_a_SOURCES += \
	probe/target/task_reader.c probe/target/task_reader.h \
	src/symbols/kernels.c src/symbols/kernels.h \
	src/symbols/layout.h \
	src/symbols/variables.c src/symbols/variables.h

if HAVE_DW
libitmtop_a_SOURCES += src/symbols/layout.c
else
libitmtop_a_SOURCES += src/symbols/layout_absent.c
endif

TESTS += tests/board/kernels_test.sh
EXTRA_DIST += tests/board/kernels_test.sh tests/fixtures/kernels/firmware.c tests/fixtures/kernels/layouts.h
