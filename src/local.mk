libitmtop_a_SOURCES += \
	src/saved/shape.c src/saved/shape.h \
	src/saved/shapes.c src/saved/shapes.h \
	src/saved/snapshot_codec.c src/saved/snapshot_codec.h \
	src/symbols/facts.c src/symbols/facts.h \
	src/timeline/console.c src/timeline/console.h \
	src/timeline/keeper.c src/timeline/keeper.h \
	src/timeline/query.c src/timeline/query.h \
	src/timeline/strip.c src/timeline/strip.h \
	src/timeline/timeline.c src/timeline/timeline.h \
	src/timeline/walk.c src/timeline/walk.h \
	src/util/signals.c src/util/signals.h \
	src/util/text.c src/util/text.h \
	src/util/units.c src/util/units.h \
	src/util/wire.c src/util/wire.h
