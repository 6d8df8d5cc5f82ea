libitmtop_a_SOURCES += \
	src/timeline/query.c src/timeline/query.h \
	src/timeline/strip.c src/timeline/strip.h \
	src/timeline/timeline_builder.c src/timeline/timeline_builder.h \
	src/timeline/walk.c src/timeline/walk.h
