libitmtop_a_SOURCES += \
	src/cli/check_options.c src/cli/check_options.h \
	src/cli/demo.c src/cli/demo.h \
	src/cli/diff_options.c src/cli/diff_options.h \
	src/cli/graph_options.c src/cli/graph_options.h \
	src/cli/input_options.c src/cli/input_options.h \
	src/cli/listing_options.c src/cli/listing_options.h \
	src/cli/options.c src/cli/options.h \
	src/cli/output_options.c src/cli/output_options.h \
	src/cli/progress.c src/cli/progress.h \
	src/cli/run.c src/cli/run.h \
	src/cli/stream.c src/cli/stream.h \
	src/cli/target_options.c src/cli/target_options.h \
	src/cli/watch_options.c src/cli/watch_options.h \
	src/cli/whole_input.c src/cli/whole_input.h
