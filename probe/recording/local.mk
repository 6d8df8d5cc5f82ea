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
dist_man_MANS += man/itmtop-recording.5

demo_DATA = $(DEMO_RECORDING) $(DEMO_SOURCES_LIST)
EXTRA_DIST += $(DEMO_RECORDING) $(DEMO_SUMS)

# Records the demo again on the virtual board. It goes by target time, so a busy host changes no figure.
DEMO_RECORDING = firmware/demo/demo.itmtop
DEMO_SUMS = firmware/demo/demo.sums
demo-recording: itmtop firmware/motor.elf tests/support/make-demo
	cd firmware && TOP_BUILDDIR='$(abs_builddir)' '$(abs_srcdir)/tests/board/with-probe' stlink-v3 --patient \
		--firmware motor.elf -- \
		../itmtop record -o take.itmtop --force --clock 16MHz --ports 0 --watch motor.speed --time ,6s motor.elf
	tests/support/make-demo firmware/take.itmtop '$(srcdir)/$(DEMO_RECORDING)'
	rm firmware/take.itmtop
	$(am__cd) '$(srcdir)' && sha256sum $(DEMO_SOURCES_LIST) >$(DEMO_SUMS)
.PHONY: demo-recording
