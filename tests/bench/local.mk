EXTRA_DIST += tests/bench/bench.py tests/bench/board.py tests/bench/framing.py tests/bench/instructions.py tests/bench/monitor.py tests/bench/screen.py \
	tests/bench/polls.py tests/bench/timed_share.py

bench: itmtop $(BOARD_RUNNERS)
	ARM_CC='$(ARM_CC)' python3 $(srcdir)/tests/bench/bench.py ./itmtop "$${CAPTURES:-$(srcdir)/../shared/captures}" $(MEASURES)
.PHONY: bench
