libitmtop_a_SOURCES += \
	src/cli/crash.c src/cli/crash.h \
	src/cli/export_run.c src/cli/export_run.h \
	src/cli/input_pair.c src/cli/input_pair.h \
	src/cli/messages.c src/cli/messages.h \
	src/cli/options.c src/cli/options.h \
	src/cli/run.c src/cli/run.h \
	src/cli/shared_options.c
