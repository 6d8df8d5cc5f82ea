check_PROGRAMS =
check_DATA =
TESTS =
THREADED_TESTS =
TEST_EXTENSIONS = .sh
# Some tests send SIGHUP, which nohup would leave ignored.
SH_LOG_COMPILER = env --default-signal=HUP bash
AM_TESTS_ENVIRONMENT = export ITMTOP='$(abs_builddir)/itmtop' TOP_SRCDIR='$(abs_srcdir)' TOP_BUILDDIR='$(abs_builddir)';
UNIT_LIBS = $(LDADD) $(CMOCKA_LIBS)
EXTRA_DIST += tests/support/harness.sh tests/support/random.h tests/support/unit.h

# Tests start in this order, so the longest come first.
include tests/unit/openocd.mk
include tests/unit/target.mk
include tests/unit/receivers.mk
include tests/unit/doctor.mk
include tests/unit/kernels.mk
include tests/unit/probe.mk
include tests/unit/symbols.mk
include tests/unit/core.mk
include tests/unit/evidence.mk
include tests/unit/naming.mk
include tests/unit/recording.mk
include tests/unit/reload.mk
include tests/unit/chips.mk
include tests/unit/toolchains.mk
include tests/unit/usb.mk
include tests/unit/watch.mk
include tests/cli/budgets.mk
include tests/cli/ctf.mk
include tests/screen/local.mk
include tests/soak/local.mk
include tests/board/board.mk
include tests/board/probes.mk
include tests/fuzz/local.mk
include tests/truth/local.mk

PROJECT_TESTS = tests/cli/completion_test.sh tests/cli/layers_test.sh tests/cli/manual_test.sh
TESTS += $(PROJECT_TESTS)
EXTRA_DIST += $(PROJECT_TESTS)

# Those that ThreadSanitizer has something to say about.
check-threaded:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(THREADED_TESTS)' \
		check_PROGRAMS='$(filter-out $(filter-out $(THREADED_TESTS),$(TESTS)),$(check_PROGRAMS))'
.PHONY: check-threaded

EXTRA_DIST += tests/bench/bench.py tests/bench/framing.py tests/bench/screen.py
bench: itmtop
	python3 $(srcdir)/tests/bench/bench.py ./itmtop "$${CAPTURES:-$(srcdir)/../shared/captures}" $(MEASURES)
.PHONY: bench
