libitmtop_a_SOURCES += \
	src/export/ctf/ctf.c \
	src/export/ctf/ctf_events.c src/export/ctf/ctf_events.h \
	src/export/ctf/ctf_graph.h \
	src/export/ctf/ctf_packets.c src/export/ctf/ctf_packets.h \
	src/export/ctf/ctf_process.c src/export/ctf/ctf_process.h \
	src/export/ctf/ctf_schema.h

if HAVE_BABELTRACE
libitmtop_a_SOURCES += src/export/ctf/ctf_graph.c
else
libitmtop_a_SOURCES += src/export/ctf/ctf_graph_absent.c
endif
AM_CPPFLAGS += $(BABELTRACE_CFLAGS)
LDADD += $(BABELTRACE_LIBS)
