libitmtop_a_SOURCES += \
	src/diff/difference.c src/diff/difference.h \
	src/diff/noise.c src/diff/noise.h \
	src/diff/output.h src/diff/output_json.c src/diff/output_text.c \
	src/diff/side.c src/diff/side.h
