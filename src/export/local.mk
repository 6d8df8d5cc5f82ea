libitmtop_a_SOURCES += \
	src/export/callgrind.c \
	src/export/csv.c \
	src/export/ctf.c \
	src/export/ctf_events.c src/export/ctf_events.h \
	src/export/ctf_graph.h \
	src/export/ctf_packets.c src/export/ctf_packets.h \
	src/export/ctf_process.c src/export/ctf_process.h \
	src/export/ctf_schema.h \
	src/export/destination.c src/export/destination.h \
	src/export/export.h \
	src/export/flamegraph.c \
	src/export/folded.c \
	src/export/formats.c \
	src/export/perfetto.c \
	src/export/perfetto_instruments.c src/export/perfetto_instruments.h \
	src/export/perfetto_watch.c src/export/perfetto_watch.h \
	src/export/stacks.c src/export/stacks.h \
	src/export/story.c src/export/story.h \
	src/export/trace_events.c src/export/trace_events.h

if HAVE_BABELTRACE
libitmtop_a_SOURCES += src/export/ctf_classes.c src/export/ctf_classes.h src/export/ctf_graph.c
else
libitmtop_a_SOURCES += src/export/ctf_graph_absent.c
endif
AM_CPPFLAGS += $(BABELTRACE_CFLAGS)
LDADD += $(BABELTRACE_LIBS)
