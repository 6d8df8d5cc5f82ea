libitmtop_a_SOURCES += \
	src/cmd/check.c src/cmd/check_options.c src/cmd/check_options.h \
	src/cmd/command.c src/cmd/command.h \
	src/cmd/crash.c src/cmd/crash.h \
	src/cmd/decode.c \
	src/cmd/diff.c src/cmd/diff_options.c src/cmd/diff_options.h \
	src/cmd/doctor.c \
	src/cmd/doctor_chart.c src/cmd/doctor_chart.h \
	src/cmd/doctor_target.c src/cmd/doctor_target.h \
	src/cmd/doctor_trace.c src/cmd/doctor_trace.h \
	src/cmd/export.c src/cmd/export_raw.c src/cmd/export_state.h \
	src/cmd/graph.c src/cmd/graph_options.c src/cmd/graph_options.h \
	src/cmd/input_options.c src/cmd/input_options.h \
	src/cmd/listing_options.c src/cmd/listing_options.h \
	src/cmd/options.c src/cmd/options.h \
	src/cmd/output_options.c src/cmd/output_options.h \
	src/cmd/ports.c \
	src/cmd/progress.c src/cmd/progress.h \
	src/cmd/report.c \
	src/cmd/run.c src/cmd/run.h \
	src/cmd/samples.c \
	src/cmd/setup.c \
	src/cmd/setup_dialects.c \
	src/cmd/setup_plan.c src/cmd/setup_plan.h \
	src/cmd/setup_script.c src/cmd/setup_script.h \
	src/cmd/stream.c src/cmd/stream.h \
	src/cmd/target_options.c src/cmd/target_options.h \
	src/cmd/top.c \
	src/cmd/watch_options.c src/cmd/watch_options.h \
	src/cmd/whole_input.c src/cmd/whole_input.h
