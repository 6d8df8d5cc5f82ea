libitmtop_a_SOURCES += \
	probe/recording/chunk_preamble.c probe/recording/chunk_preamble.h \
	probe/recording/codec.h \
	probe/recording/format.c probe/recording/format.h \
	probe/recording/unpacker.c probe/recording/unpacker.h \
	probe/recording/writer.c probe/recording/writer.h

if HAVE_ZSTD
libitmtop_a_SOURCES += probe/recording/codec.c
else
libitmtop_a_SOURCES += probe/recording/codec_absent.c
endif

dist_man_MANS += man/itmtop-recording.5
