EXTRA_DIST += tests/bench/bench.py tests/bench/framing.py tests/bench/screen.py

bench: itmtop
	python3 $(srcdir)/tests/bench/bench.py ./itmtop "$${CAPTURES:-$(srcdir)/../shared/captures}" $(MEASURES)
.PHONY: bench
