libitmtop_a_SOURCES += \
	src/symbols/chip_names.c src/symbols/chip_names.h \
	src/symbols/encoding.c src/symbols/encoding.h \
	src/symbols/source_index.c src/symbols/source_index.h \
	src/symbols/source_search.c src/symbols/source_search.h \
	src/symbols/svd.h \
	ui/short_name.c ui/short_name.h
if HAVE_EXPAT
libitmtop_a_SOURCES += src/symbols/svd.c
else
libitmtop_a_SOURCES += src/symbols/svd_absent.c
endif
