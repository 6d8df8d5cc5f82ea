libitmtop_a_SOURCES += \
	src/session/elf_watch.c src/session/elf_watch.h \
	src/session/images.c src/session/images.h \
	src/session/player.c src/session/player.h \
	src/session/recorder.c src/session/recorder.h \
	src/session/second_core.c src/session/second_core.h \
	src/session/session.c src/session/session.h
