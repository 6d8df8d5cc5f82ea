libitmtop_a_SOURCES += \
	src/format/format.c src/format/format.h \
	src/format/json_fields.h \
	src/format/json_lines.c src/format/json_lines.h \
	src/format/json_stream.c src/format/json_stream.h \
	src/format/text_table.c src/format/text_table.h \
	src/format/watch_words.c src/format/watch_words.h
