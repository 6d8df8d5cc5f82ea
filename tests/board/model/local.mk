if HAVE_UNICORN
check_LIBRARIES += tests/board/libboard.a
AM_CPPFLAGS += $(UNICORN_CFLAGS)
tests_board_libboard_a_SOURCES = \
	tests/board/model/board.c \
	tests/board/model/bus.c \
	tests/board/model/bus.h \
	tests/board/model/call_ledger.c \
	tests/board/model/call_ledger.h \
	tests/board/model/caller_ledger.c tests/board/model/caller_ledger.h \
	tests/board/model/chips.c \
	tests/board/model/chips.h \
	tests/board/model/clock.c \
	tests/board/model/clock.h \
	tests/board/model/commands.c \
	tests/board/model/core.c \
	tests/board/model/core.h \
	tests/board/model/debug.c \
	tests/board/model/debug.h \
	tests/board/model/debug_port.c \
	tests/board/model/debug_port.h \
	tests/board/model/dwt.c \
	tests/board/model/dwt.h \
	tests/board/model/etf.c \
	tests/board/model/etf.h \
	tests/board/model/etm.c tests/board/model/etm.h \
	tests/board/model/etm_unit.c tests/board/model/etm_unit.h \
	tests/board/model/exceptions.c \
	tests/board/model/history.c \
	tests/board/model/history.h \
	tests/board/model/image.c \
	tests/board/model/image.h \
	tests/board/model/itm.c \
	tests/board/model/itm.h \
	tests/board/model/ledger.c \
	tests/board/model/ledger.h \
	tests/board/model/log.c \
	tests/board/model/log.h \
	tests/board/model/mark.c \
	tests/board/model/mark.h \
	tests/board/model/model.h \
	tests/board/model/monitor_ledger.c \
	tests/board/model/monitor_ledger.h \
	tests/board/model/mtb.c tests/board/model/mtb.h \
	tests/board/model/nvic.c \
	tests/board/model/nvic.h \
	tests/board/model/pause.c \
	tests/board/model/pause.h \
	tests/board/model/rom_table.c \
	tests/board/model/swd_line.c \
	tests/board/model/timers.c \
	tests/board/model/timers.h \
	tests/board/model/tpiu.c \
	tests/board/model/tpiu.h \
	tests/board/model/wire.c \
	tests/board/model/wire.h
BOARD_LIBS = tests/board/libboard.a $(UNICORN_LIBS) $(ELF_LIBS) -lm
endif
