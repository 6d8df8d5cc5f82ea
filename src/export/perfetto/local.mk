libitmtop_a_SOURCES += \
	src/export/perfetto/encoding.h \
	src/export/perfetto/json_encoding.c \
	src/export/perfetto/perfetto.c \
	src/export/perfetto/perfetto_instruments.c src/export/perfetto/perfetto_instruments.h \
	src/export/perfetto/perfetto_sweeps.c src/export/perfetto/perfetto_sweeps.h \
	src/export/perfetto/protobuf_encoding.c \
	src/export/perfetto/trace_events.c src/export/perfetto/trace_events.h
