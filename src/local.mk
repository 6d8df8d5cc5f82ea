libitmtop_a_SOURCES += \
	src/report/format.c src/report/format.h \
	src/util/text.c src/util/text.h
