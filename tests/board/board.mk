if HAVE_UNICORN
check_LIBRARIES += tests/board/libboard.a
tests_board_libboard_a_CPPFLAGS = $(AM_CPPFLAGS) $(UNICORN_CFLAGS)
tests_board_libboard_a_SOURCES = tests/board/board.h \
	tests/board/model/board.c \
	tests/board/model/bus.c \
	tests/board/model/bus.h \
	tests/board/model/call_ledger.c \
	tests/board/model/call_ledger.h \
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
	tests/board/model/nvic.c \
	tests/board/model/nvic.h \
	tests/board/model/pause.c \
	tests/board/model/pause.h \
	tests/board/model/recall.c \
	tests/board/model/recall.h \
	tests/board/model/rom_table.c tests/board/model/swd_line.c \
	tests/board/model/timers.c \
	tests/board/model/timers.h \
	tests/board/model/tpiu.c \
	tests/board/model/tpiu.h \
	tests/board/model/wire.c \
	tests/board/model/wire.h
BOARD_LIBS = tests/board/libboard.a $(UNICORN_LIBS) $(ELF_LIBS) -lm

if HAVE_CMOCKA
BOARD_UNIT_TESTS = tests/unit/board_debug_test tests/unit/board_trace_test tests/unit/fault_status_test
BOARD_BENCH = tests/unit/board_bench.c tests/unit/board_bench.h
check_PROGRAMS += $(BOARD_UNIT_TESTS)
TESTS += $(BOARD_UNIT_TESTS)
tests_unit_board_debug_test_SOURCES = tests/unit/board_debug_test.c $(BOARD_BENCH)
tests_unit_board_debug_test_LDADD = $(BOARD_LIBS) tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_board_trace_test_SOURCES = tests/unit/board_trace_test.c $(BOARD_BENCH)
tests_unit_board_trace_test_LDADD = $(BOARD_LIBS) tests/support/libscenario.a $(UNIT_LIBS)
tests_unit_fault_status_test_SOURCES = tests/unit/fault_status_test.c $(BOARD_BENCH)
tests_unit_fault_status_test_LDADD = $(BOARD_LIBS) tests/support/libscenario.a $(UNIT_LIBS)
endif
endif

EXTRA_DIST += tests/board/README

INSTRUMENTED_TESTS = tests/board/header_test.sh tests/board/instruments_test.sh
TESTS += $(INSTRUMENTED_TESTS)
EXTRA_DIST += $(INSTRUMENTED_TESTS) tests/board/call_ledger.jq \
	tests/fixtures/instrumented/costs.c \
	tests/fixtures/instrumented/every_hook.c \
	tests/fixtures/instrumented/kernel.c \
	tests/fixtures/instrumented/orbstat_hooks.c \
	tests/fixtures/instrumented/work.c \
	tests/fixtures/instrumented/work.h
