libitmtop_a_SOURCES += \
	src/symbols/image_store.c src/symbols/image_store.h \
	src/symbols/line_reader.c src/symbols/line_reader.h \
	src/symbols/line_reader_bfd.c \
	src/symbols/line_table.c src/symbols/line_table.h \
	src/symbols/source_index.c src/symbols/source_index.h \
	src/symbols/source_search.c src/symbols/source_search.h \
	src/symbols/source_text.c src/symbols/source_text.h
