TESTS += tests/truth/judge_test.sh tests/truth/truth_test.sh
EXTRA_DIST += tests/truth/judge_test.py tests/truth/judge_test.sh tests/truth/needs.sh tests/truth/truth_test.sh
EXTRA_DIST += tests/truth/README tests/truth/bench.py tests/truth/capture.py \
	tests/truth/chips.py tests/truth/faults.py tests/truth/firmware.ld tests/truth/firmware.py \
	tests/truth/history.py tests/truth/judge.py tests/truth/kernel.py tests/truth/lateness.py \
	tests/truth/live.py tests/truth/replay.py tests/truth/run.py \
	tests/truth/runtime.h tests/truth/scenario.py tests/truth/stretch.py tests/truth/summary.py \
	tests/truth/sweep.py tests/truth/timed.py tests/truth/truth.py tests/truth/worst_cases.py

if HAVE_UNICORN
BOARD_RUNNERS += tests/truth/capture
tests_truth_capture_SOURCES = tests/truth/capture.c
tests_truth_capture_LDADD = $(BOARD_LIBS)
endif

# For example: make truth SWEEP='--seeds 1-50 --sources file,pipe'
truth: itmtop $(BOARD_RUNNERS)
	TOP_BUILDDIR='$(abs_builddir)' ARM_CC='$(ARM_CC)' python3 -B $(srcdir)/tests/truth/sweep.py $(SWEEP)
.PHONY: truth
