check_PROGRAMS += tests/board/use-probe

check_DATA += tests/board/no-memory.so
CLEANFILES += tests/board/no-memory.so
tests/board/no-memory.so: tests/board/no-memory.c
	$(AM_V_CCLD)$(MKDIR_P) tests/board && $(CC) -shared -fPIC -o $@ '$(srcdir)/tests/board/no-memory.c'

BOARD_TESTS = \
	tests/board/openocd_test.sh \
	tests/board/task_states_test.sh \
	tests/board/task_findings_test.sh \
	tests/board/receivers_test.sh \
	tests/board/recovery_test.sh \
	tests/board/instruments_test.sh \
	tests/board/instruction_sources_test.sh \
	tests/board/instructions_test.sh \
	tests/board/stacks_test.sh \
	tests/board/monitor_test.sh \
	tests/board/setup_test.sh \
	tests/board/pyocd_test.sh \
	tests/board/sharing_test.sh \
	tests/board/rtt_test.sh \
	tests/board/doctor_test.sh \
	tests/board/faults_test.sh \
	tests/board/ledger_test.sh \
	tests/board/cores_test.sh \
	tests/board/buffer_test.sh \
	tests/board/harm_test.sh \
	tests/board/setup_command_test.sh \
	tests/board/jlink_test.sh \
	tests/board/kernels_test.sh \
	tests/board/chips_test.sh \
	tests/board/usb_test.sh \
	tests/board/comparator_test.sh \
	tests/board/clock_test.sh \
	tests/board/header_test.sh \
	tests/board/hex_file_test.sh \
	tests/board/late_test.sh \
	tests/board/noise_test.sh \
	tests/board/polling_test.sh \
	tests/board/reflash_test.sh \
	tests/board/timing_test.sh \
	tests/board/watch_test.sh
TESTS += $(BOARD_TESTS)
THREADED_TESTS += tests/board/hex_file_test.sh tests/board/reflash_test.sh tests/board/setup_test.sh

# These test the rig and not the program, so `make check` leaves them out.
RIG_TESTS = tests/board/peers_test.sh tests/board/rig_test.sh
RIG_UNIT_TESTS =
check-rig: $(RIG_UNIT_TESTS)
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(RIG_TESTS) $(RIG_UNIT_TESTS)'
.PHONY: check-rig

EXTRA_DIST += \
	$(BOARD_TESTS) \
	$(RIG_TESTS) \
	tests/board/README \
	tests/board/async_test.sh \
	tests/board/board.h \
	tests/board/boardctl \
	tests/board/opencsd-listing.c \
	tests/board/call_ledger.jq \
	tests/board/cargo.sh \
	tests/board/defmt_test.sh \
	tests/board/gdb.sh \
	tests/board/habits.sh \
	tests/board/live.sh \
	tests/board/models.sh \
	tests/board/no-memory.c \
	tests/board/openocd.sh \
	tests/board/peer.sh \
	tests/board/peers/by_pyocd.py \
	tests/board/peers/for_nusb.c \
	tests/board/peers/for_python.c \
	tests/board/peers/probe-rs/Cargo.toml \
	tests/board/peers/probe-rs/src/main.rs \
	tests/board/peers/stlink-server.c \
	tests/board/probe_rs_test.sh \
	tests/board/rig.sh \
	tests/board/rust_test.sh \
	tests/board/usb.sh \
	tests/board/with-probe

include tests/board/model/local.mk
include tests/board/probes/local.mk
