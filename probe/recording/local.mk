libitmtop_a_SOURCES += \
	probe/recording/codec.h \
	probe/recording/draft.c probe/recording/draft.h \
	probe/recording/format.c probe/recording/format.h \
	probe/recording/image.c probe/recording/image.h \
	probe/recording/recap.c probe/recording/recap.h \
	probe/recording/replay.c \
	probe/recording/unpacker.c probe/recording/unpacker.h \
	probe/recording/writer.c probe/recording/writer.h \
	src/cmd/demo.c src/cmd/demo.h \
	src/cmd/record.c \
	src/session/images.c src/session/images.h \
	src/session/recorder.c src/session/recorder.h

if HAVE_ZSTD
libitmtop_a_SOURCES += probe/recording/codec.c
else
libitmtop_a_SOURCES += probe/recording/codec_absent.c
endif

demodir = $(pkgdatadir)/demo
AM_CPPFLAGS += -DINSTALLED_DEMO='"$(demodir)"' -DSOURCE_TREE='"$(srcdir)"'
