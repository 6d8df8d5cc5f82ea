libitmtop_a_SOURCES += \
	probe/recording/chunk_preamble.c \
	probe/recording/codec.c probe/recording/codec.h \
	probe/recording/format.c probe/recording/format.h \
	probe/recording/seek.c probe/recording/seek.h \
	probe/recording/unpacker.c probe/recording/unpacker.h \
	probe/recording/writer.c probe/recording/writer.h

dist_man_MANS += man/itmtop-recording.5
