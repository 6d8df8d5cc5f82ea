libitmtop_a_SOURCES += \
	src/saved/schema.c src/saved/schema.h \
	src/saved/snapshot_codec.c src/saved/snapshot_codec.h \
	src/saved/snapshot_schemas.c src/saved/snapshot_schemas.h \
	src/saved/wire.c src/saved/wire.h
