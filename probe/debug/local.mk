libitmtop_a_SOURCES += \
	probe/debug/adapter.h \
	probe/debug/backlog.c probe/debug/backlog.h \
	probe/debug/bus.c probe/debug/bus.h \
	probe/debug/change.h \
	probe/debug/core.c probe/debug/core.h \
	probe/debug/core_search.c \
	probe/debug/dither.c probe/debug/dither.h \
	probe/debug/hidden_port.c probe/debug/hidden_port.h \
	probe/debug/journal.c probe/debug/journal.h \
	probe/debug/journal_file.c \
	probe/debug/monitor_ram.c probe/debug/monitor_ram.h \
	probe/debug/registers.h \
	probe/debug/trace_memory.c probe/debug/trace_memory.h
